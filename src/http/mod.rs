//! The HTTP interface.

mod auth;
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

use axum::{
    Router,
    http::{HeaderName, HeaderValue, Method, StatusCode, header},
    middleware,
    response::{IntoResponse, Response},
};
use tokio_util::sync::CancellationToken;
use tower_http::{
    catch_panic::CatchPanicLayer,
    cors::{AllowOrigin, CorsLayer},
};

pub use self::server::serve;
use self::{auth::Gate, problem::Problem, uploads::Uploads};
use crate::{channels::Channels, runtime::Desk};

pub struct App {
    desk: Arc<Desk>,
    channels: Channels,
    gate: Gate,
    uploads: Uploads,
    spec: String,
    /// The service has begun to stop: streams end, and it is no longer ready.
    draining: CancellationToken,
    /// No more turns will end here, so waiting calls are answered as they stand.
    drained: CancellationToken,
}

pub fn router(desk: Arc<Desk>, channels: Channels, draining: CancellationToken, drained: CancellationToken) -> Router {
    let api = routes::api();
    let limits = &desk.settings.limits;
    let (gate, uploads) = (Gate::new(limits.requests_per_second), Uploads::new(limits.body_bytes));
    let app = Arc::new(App { gate, uploads, spec: spec::document(&api), desk, channels, draining, drained });
    let router = api
        .into_router(&app)
        .merge(reference::router())
        .merge(widget_files::router(&app.desk.settings))
        .merge(crate::console::router(app.desk.clone()))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "no_such_route", "There is no such route. See /docs."))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "This route does not take that method.")
        })
        .layer(CatchPanicLayer::custom(|_| -> Response {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "Baton failed.").into_response()
        }));
    let settings = &app.desk.settings;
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
        .allow_headers([header::AUTHORIZATION, header::CONTENT_TYPE, named("idempotency-key"), named("last-event-id")])
        .max_age(Duration::from_mins(10))
        .expose_headers([header::RETRY_AFTER, named("x-request-id"), unknown_parameters::HEADER])
}
