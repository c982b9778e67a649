//! The widget's script, and the sample desk's page that shows it.

use axum::{Router, http::header, response::Html, routing::get};

use crate::{channels::widget::SCRIPT, config::Settings, sample};

pub fn router<S: Clone + Send + Sync + 'static>(settings: &Settings) -> Router<S> {
    let headers = [(header::CONTENT_TYPE, "text/javascript; charset=utf-8"), (header::CACHE_CONTROL, "max-age=600")];
    let router = Router::new().route("/widget.js", get(async move || (headers, SCRIPT.as_str())));
    if !settings.calls_sample_office {
        return router;
    }
    let script = [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")];
    router
        .route("/demo", get(async || Html(sample::DEMO_PAGE)))
        .route("/demo.js", get(async move || (script, sample::DEMO_SCRIPT)))
}
