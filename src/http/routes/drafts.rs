use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Remark, STAFF, Shared, comment};
use crate::{
    domain::{Draft, DraftId, DraftState},
    http::{
        auth::Caller,
        endpoint::Api,
        extract::{Body, Id, List, Params, PathId, Text},
        problem::Problem,
    },
    runtime::{MOST_STAFF_TEXT_BYTES, Window},
};

pub fn add(api: &mut Api) {
    api.tag = "drafts";
    api.add("GET /v1/drafts", STAFF, list_drafts, "List drafts. The pending ones, unless another state is asked for.")
        .query::<DraftFilter>()
        .lists::<Draft>();
    api.add(
        "POST /v1/drafts/{id}/send",
        STAFF,
        send_draft,
        "Send a draft, as it is or in other words. The conversation stays with Baton. One that the conversation has \
         overtaken gets 409 `stale_draft`.",
    )
    .takes::<Sending>()
    .gives::<Draft>(200, "It is sent.");
    api.add(
        "POST /v1/drafts/{id}/discard",
        STAFF,
        discard_draft,
        "Discard a draft. The customer still waits, so the conversation becomes yours.",
    )
    .takes::<Remark>()
    .gives::<Draft>(200, "It is discarded.");
}

#[derive(Deserialize, JsonSchema)]
struct DraftFilter {
    state: Option<DraftState>,
    /// Only this conversation's.
    conversation_id: Option<Id>,
}

/// How a draft is sent. All are optional.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"text": "I have found the second charge. One moment, please."}))]
struct Sending {
    /// Sent as your own reply, in the draft's place. A yes to it is no consent. A change in spacing alone is no edit.
    text: Option<Text<MOST_STAFF_TEXT_BYTES>>,
    /// The person, where several share one key.
    by: Option<Id>,
    /// 409 unless the conversation is still at this `version`.
    expected_version: Option<u64>,
}

async fn list_drafts(
    State(app): Shared,
    Params(filter): Params<DraftFilter>,
    window: Window,
) -> Result<Json<List<Draft>>, Problem> {
    let conversation = filter.conversation_id.map(Id::typed);
    let state = filter.state.unwrap_or(DraftState::Pending);
    Ok(List::of(app.desk.drafts(conversation.as_ref(), state, window).await?, Some))
}

async fn send_draft(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<DraftId>,
    body: Body<Sending>,
) -> Result<Json<Draft>, Problem> {
    let Sending { text, by, expected_version } = body.value;
    let actor = caller.actor(by.as_deref()).having_seen(expected_version);
    Ok(Json(app.desk.send_draft(&id, text.as_deref(), &actor).await?))
}

async fn discard_draft(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<DraftId>,
    body: Body<Remark>,
) -> Result<Json<Draft>, Problem> {
    let (actor, comment) = (body.value.actor(&caller), comment(body.value.comment)?);
    Ok(Json(app.desk.discard_draft(&id, comment.as_deref(), &actor).await?))
}
