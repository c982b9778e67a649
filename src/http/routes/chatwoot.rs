//! Where Chatwoot sends its agent bot's events.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, StatusCode},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Shared;
use crate::{
    channels::{Channel, chatwoot::Credentials},
    domain::Map,
    http::{
        endpoint::{Access, Api},
        extract::{self, Params},
        problem::Problem,
    },
    runtime::DeskError,
};

const SIGNATURE: &str = "X-Chatwoot-Signature";
const TIMESTAMP: &str = "X-Chatwoot-Timestamp";

pub fn add(api: &mut Api) {
    api.tag = "chatwoot";
    api.add(
        "POST /v1/chatwoot",
        Access::Open,
        hear_from_chatwoot,
        "Take an event from Chatwoot. This is the agent bot's URL. It takes Chatwoot's signature, or a secret in the URL, \
         in place of a key, and answers 404 unless `[chatwoot]` is configured.",
    )
    .takes::<ChatwootEvent>()
    .query::<UrlSecret>()
    .header(SIGNATURE, "`sha256=` and the hex HMAC of `{timestamp}.{body}`.")
    .header(TIMESTAMP, "Unix seconds, within five minutes of now.")
    .gives_nothing("It is on disk, or is no business of the bot's.")
    .gives_problem(500, "The database is unavailable. Chatwoot would not retry a 503.");
}

/// An agent-bot event, as Chatwoot sends it.
#[derive(Deserialize, JsonSchema)]
struct ChatwootEvent {
    #[serde(flatten)]
    fields: Map,
}

#[derive(Deserialize, JsonSchema)]
struct UrlSecret {
    /// The configured `url_secret`.
    secret: Option<String>,
}

async fn hear_from_chatwoot(
    State(app): Shared,
    Params(UrlSecret { secret }): Params<UrlSecret>,
    headers: HeaderMap,
    request: Request,
) -> Result<StatusCode, Problem> {
    let not_configured =
        || Problem::new(StatusCode::NOT_FOUND, "not_configured", "This desk has no `[chatwoot]` section.");
    let chatwoot = app.channels.chatwoot.as_ref().ok_or_else(not_configured)?;
    let unauthorized = |detail| Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
    let header = |name| headers.get(name)?.to_str().ok();
    let credentials =
        Credentials { signature: header(SIGNATURE), timestamp: header(TIMESTAMP), url_secret: secret.as_deref() };
    let proof = credentials.check(&chatwoot.settings, app.desk.now()).map_err(unauthorized)?;
    let (body, _upload) = extract::bytes(request, &app).await?;
    proof.covers(&body).map_err(unauthorized)?;
    let event = Value::Object(extract::parse::<ChatwootEvent>(&body)?.fields);
    match Box::pin(chatwoot.receive(&app.desk, event)).await {
        Ok(()) => Ok(StatusCode::NO_CONTENT),
        Err(DeskError::Store(error)) => {
            tracing::error!(%error, "an event from Chatwoot failed in the database");
            Err(Problem::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "database_unavailable",
                "The database failed or is full.",
            ))
        }
        Err(error) => Err(error.into()),
    }
}
