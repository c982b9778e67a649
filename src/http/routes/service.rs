use axum::{
    Json,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    response::IntoResponse,
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{STAFF, Shared};
use crate::{
    domain::Map,
    http::{
        endpoint::{Access, Api},
        problem::Problem,
    },
};

pub fn add(api: &mut Api) {
    api.tag = "service";
    api.add("GET /healthz", Access::Open, health, "See that the process is up.").gives::<Health>(200, "It is up.");
    api.add(
        "GET /readyz",
        Access::Open,
        readiness,
        "See that it can take work. 503 while the database does not answer, or nothing can be written to it.",
    )
    .gives::<Health>(200, "It is ready.");
    api.add("GET /metrics", STAFF, metrics, "Read this process's Prometheus metrics.")
        .gives_text("text/plain", "The metrics.");
    api.add("GET /openapi.json", Access::Open, openapi, "Read this document.")
        .gives::<Map>(200, "The same for every desk.");
}

/// All is well.
#[derive(Serialize, JsonSchema)]
struct Health {
    status: &'static str,
}

async fn health() -> Json<Health> {
    Json(Health { status: "ok" })
}

async fn readiness(State(app): Shared) -> Result<Json<Health>, Problem> {
    let not_ready = |detail| Problem::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", detail);
    let database = app.desk.check_database().await;
    if app.controls.draining.is_cancelled() {
        return Err(not_ready("The service is stopping."));
    }
    database.map_err(not_ready)?;
    Ok(health().await)
}

async fn metrics(State(app): Shared) -> Result<impl IntoResponse, Problem> {
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], app.desk.metrics().await?))
}

async fn openapi(State(app): Shared) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], app.spec.clone())
}
