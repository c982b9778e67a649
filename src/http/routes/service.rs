use std::time::Duration;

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
        problem::{Answer, Problem},
    },
};

const DATABASE_PATIENCE: Duration = Duration::from_secs(2);
/// The heartbeat writes every second.
const LONGEST_WITHOUT_A_WRITE: Duration = Duration::from_secs(3);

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

async fn readiness(State(app): Shared) -> Answer<Json<Health>> {
    let answered = tokio::time::timeout(DATABASE_PATIENCE, app.desk.store.has_keys()).await;
    let not_ready = |detail| Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "not_ready", detail));
    match answered {
        _ if app.draining.is_cancelled() => not_ready("The service is stopping."),
        Ok(Ok(_)) if app.desk.store.time_since_last_write() > LONGEST_WITHOUT_A_WRITE => {
            not_ready("Nothing can be written to the database.")
        }
        Ok(Ok(_)) => Ok(health().await),
        _ => not_ready("The database does not answer."),
    }
}

async fn metrics(State(app): Shared) -> Answer<impl IntoResponse> {
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], app.desk.metrics().await?))
}

async fn openapi(State(app): Shared) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], app.spec.clone())
}
