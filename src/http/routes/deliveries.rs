//! What the outbox holds, and what it has given up on.

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ADMINS, Shared};
use crate::{
    domain::{DeliveryId, FailedDelivery, QueuedDelivery},
    http::{
        endpoint::Api,
        extract::{Id, List, Params, PathId},
        problem::Problem,
    },
    runtime::Window,
};

pub fn add(api: &mut Api) {
    api.tag = "deliveries";
    api.add(
        "GET /v1/deliveries",
        ADMINS,
        list_deliveries,
        "List the webhooks and Chatwoot calls that wait to be sent. Oldest first.",
    )
    .query::<Destination>()
    .lists::<QueuedDelivery>();
    api.add(
        "POST /v1/deliveries/send",
        ADMINS,
        send_deliveries,
        "Send the queued deliveries now. Their pauses end, and a webhook that answered 410 is enabled again.",
    )
    .query::<Destination>()
    .gives::<Requeued>(202, "They are due.");
    api.add(
        "GET /v1/failed-deliveries",
        ADMINS,
        list_failed_deliveries,
        "List the webhooks and Chatwoot calls that were given up on. Oldest first.",
    )
    .query::<Destination>()
    .lists::<FailedDelivery>();
    api.add(
        "POST /v1/failed-deliveries/retry",
        ADMINS,
        retry_deliveries,
        "Send all failed deliveries again. Those of unknown outcome are left, to be sent or discarded one by one.",
    )
    .query::<Destination>()
    .gives::<Requeued>(202, "They are queued.");
    api.add(
        "POST /v1/failed-deliveries/{id}/retry",
        ADMINS,
        retry_delivery,
        "Send a failed delivery again. It keeps its `webhook-id`, and gets the whole retry schedule.",
    )
    .gives::<Requeued>(202, "It is queued.");
    api.add("DELETE /v1/failed-deliveries/{id}", ADMINS, discard_delivery, "Discard a failed delivery.")
        .gives_nothing("It is off the list.");
}

#[derive(Deserialize, JsonSchema)]
struct Destination {
    /// Only those for this webhook, or for `chatwoot`.
    endpoint: Option<Id>,
}

/// How many deliveries are queued again.
#[derive(Serialize, JsonSchema)]
struct Requeued {
    count: u64,
}

async fn list_deliveries(
    State(app): Shared,
    Params(Destination { endpoint }): Params<Destination>,
    window: Window,
) -> Result<Json<List<QueuedDelivery>>, Problem> {
    Ok(List::of(app.desk.queued_deliveries(endpoint.as_deref(), window).await?, Some))
}

async fn send_deliveries(
    State(app): Shared,
    Params(Destination { endpoint }): Params<Destination>,
) -> Result<(StatusCode, Json<Requeued>), Problem> {
    let count = app.desk.send_deliveries_now(endpoint.as_deref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Requeued { count })))
}

async fn list_failed_deliveries(
    State(app): Shared,
    Params(Destination { endpoint }): Params<Destination>,
    window: Window,
) -> Result<Json<List<FailedDelivery>>, Problem> {
    Ok(List::of(app.desk.failed_deliveries(endpoint.as_deref(), window).await?, Some))
}

async fn retry_deliveries(
    State(app): Shared,
    Params(Destination { endpoint }): Params<Destination>,
) -> Result<(StatusCode, Json<Requeued>), Problem> {
    let count = app.desk.retry_deliveries(endpoint.as_deref()).await?;
    Ok((StatusCode::ACCEPTED, Json(Requeued { count })))
}

async fn retry_delivery(
    State(app): Shared,
    PathId(id): PathId<DeliveryId>,
) -> Result<(StatusCode, Json<Requeued>), Problem> {
    app.desk.retry_delivery(&id).await?;
    Ok((StatusCode::ACCEPTED, Json(Requeued { count: 1 })))
}

async fn discard_delivery(State(app): Shared, PathId(id): PathId<DeliveryId>) -> Result<StatusCode, Problem> {
    app.desk.discard_delivery(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
