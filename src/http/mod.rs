//! The HTTP interface.

mod auth;
mod controls;
mod endpoint;
mod extract;
mod guard;
mod problem;
mod reference;
mod routes;
mod server;
mod spec;
mod tokens;
mod unknown_parameters;
mod uploads;
mod widget_files;

use std::{sync::Arc, time::Duration};

pub use axum::Router;
use axum::{
    http::{HeaderName, HeaderValue, Method, StatusCode, header},
    middleware,
    response::{IntoResponse, Response},
};
use tower_http::{
    catch_panic::CatchPanicLayer,
    cors::{AllowOrigin, CorsLayer},
};

use self::{auth::Gate, problem::Problem, uploads::Uploads};
pub use self::{
    controls::{Controls, ReloadRequest, Reloaded},
    server::{serve, serve_latest},
};
use crate::{channels::Channels, runtime::Desk};

/// What the routes share. A reload makes a new one, and the requests under way keep theirs.
pub struct App {
    desk: Arc<Desk>,
    channels: Arc<Channels>,
    gate: Gate,
    uploads: Uploads,
    spec: String,
    controls: Controls,
}

pub fn router(desk: Arc<Desk>, channels: Arc<Channels>, controls: Controls) -> Router {
    let (api, settings) = (routes::api(), desk.settings());
    let (gate, uploads) = (Gate::new(settings.limits.requests_per_second), Uploads::new(settings.limits.body_bytes));
    let app = Arc::new(App { gate, uploads, spec: spec::document(&api), desk, channels, controls });
    let router = api
        .into_router(&app)
        .merge(reference::router())
        .merge(widget_files::router(&settings))
        .merge(crate::console::router(app.desk.clone()))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "no_such_route", "There is no such route. See /docs."))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "This route does not take that method.")
        })
        .layer(CatchPanicLayer::custom(|_| -> Response {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "Baton failed.").into_response()
        }));
    let origins = &[settings.desk.cors_origins.as_slice(), &settings.widget.anonymous_origins].concat();
    let router = if origins.is_empty() { router } else { router.layer(cors(origins)) };
    router.layer(middleware::from_fn_with_state(app.clone(), guard::every_request)).with_state(app)
}

fn cors(origins: &[String]) -> CorsLayer {
    let listed = origins.iter().filter_map(|origin| HeaderValue::from_str(origin).ok());
    let named = HeaderName::from_static;
    CorsLayer::new()
        .allow_origin(if origins.iter().any(|origin| origin == "*") {
            AllowOrigin::any()
        } else {
            AllowOrigin::list(listed)
        })
        .allow_methods([Method::GET, Method::POST, Method::DELETE])
        .allow_headers([
            header::AUTHORIZATION,
            header::CONTENT_TYPE,
            named("idempotency-key"),
            named("last-event-id"),
            named("traceparent"),
        ])
        .max_age(Duration::from_mins(10))
        .expose_headers([header::RETRY_AFTER, named("x-request-id"), unknown_parameters::HEADER])
}
