//! The web console: files built into the binary. They hold no data, so they need no key; the pages call the API.

use std::sync::Arc;

use axum::{Json, Router, http::header, response::IntoResponse, routing::get};
use serde_json::json;

use crate::runtime::Desk;

/// Only the console's own files run, they call only this server, and no string can become markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
    trusted-types 'none'";

/// Listed one by one, since Cargo notices a change to an `include_str!` file but not to an embedded folder.
macro_rules! assets {
    ($($path:literal,)*) => { &[$((concat!("/console/", $path), include_str!(concat!("assets/", $path))),)*] };
}

const PAGE: &str = include_str!("assets/index.html");
const ASSETS: &[(&str, &str)] = assets![
    "api.js",
    "dom.js",
    "format.js",
    "icon.svg",
    "live.js",
    "main.js",
    "pages/approvals.js",
    "pages/conversation.js",
    "pages/corrections.js",
    "pages/inbox.js",
    "pages/overview.js",
    "pages/review.js",
    "pages/sign-in.js",
    "pages/try.js",
    "pages/unanswered.js",
    "parts/announcements.js",
    "parts/charts.js",
    "parts/chat.js",
    "parts/commands.js",
    "parts/dialog.js",
    "parts/draft-records.js",
    "parts/draft.js",
    "parts/follow.js",
    "parts/guard.js",
    "parts/icons.js",
    "parts/keys.js",
    "parts/outbox.js",
    "parts/pending.js",
    "parts/period.js",
    "parts/place.js",
    "parts/quality.js",
    "parts/records.js",
    "parts/rows.js",
    "parts/suggestions.js",
    "parts/timeline.js",
    "parts/verdict.js",
    "parts/widgets.js",
    "parts/writing.js",
    "shell.js",
    "styles/base.css",
    "styles/conversation.css",
    "styles/layout.css",
    "styles/lists.css",
    "theme.js",
];

pub fn router<S: Clone + Send + Sync + 'static>(desk: Arc<Desk>) -> Router<S> {
    // Lets the page ask for a key without first making a call that fails.
    let access = async move || {
        let needs_key = desk.keys().any().await.unwrap_or(true);
        ([(header::CACHE_CONTROL, "no-store")], Json(json!({ "needs_key": needs_key })))
    };
    let router = Router::new().route("/", get(async || file("/", PAGE))).route("/console/access.json", get(access));
    ASSETS.iter().fold(router, |router, &(path, content)| router.route(path, get(async move || file(path, content))))
}

fn file(path: &str, content: &'static str) -> impl IntoResponse + use<> {
    let media_type = match path.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "same-origin"),
        // An upgrade must not leave a browser with a mix of old and new modules.
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, content)
}
