//! The API's reference at `/docs`: Swagger UI, under Baton's name.

use std::sync::Arc;

use axum::{
    Router,
    extract::Path,
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use utoipa_swagger_ui::Config;

use super::problem::Problem;

const PAGE: &str = "index.html";

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/docs", get(async || Redirect::to("/docs/")))
        .route("/docs/", get(async || file(PAGE)))
        .route("/docs/{*name}", get(async |Path(name): Path<String>| file(&name)))
}

fn file(name: &str) -> Result<Response, Problem> {
    let config = Arc::new(Config::from("/openapi.json").validator_url("none").use_base_layout());
    let file = utoipa_swagger_ui::serve(name, config).ok().flatten().ok_or_else(|| Problem::not_found("file"))?;
    let content_type = [(header::CONTENT_TYPE, file.content_type)];
    if name != PAGE {
        return Ok((content_type, file.bytes).into_response());
    }
    let page = String::from_utf8_lossy(&file.bytes).replace("<title>Swagger UI", "<title>API reference · Baton");
    Ok((content_type, page).into_response())
}
