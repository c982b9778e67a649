use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Acting, STAFF, Shared};
use crate::{
    domain::{Conversation, ConversationId},
    http::{
        auth::Caller,
        endpoint::Api,
        extract::{Body, Id, Params, PathId},
        problem::Problem,
    },
};

pub fn add(api: &mut Api) {
    api.add(
        "POST /v1/conversations/{id}/assignee",
        STAFF,
        assign,
        "Take a conversation, or give it to a colleague. If a bot has it, that is a takeover. If another person has \
         it, the answer is 409 `already_assigned` and names them, unless `replaces` does.",
    )
    .takes::<NewAssignee>()
    .gives::<Conversation>(200, "It is assigned.");
    api.add(
        "DELETE /v1/conversations/{id}/assignee",
        STAFF,
        return_to_queue,
        "Return a conversation to its queue of people. A customer who is waiting keeps their place.",
    )
    .query::<Acting>()
    .gives::<Conversation>(200, "It has no assignee.");
}

/// Who should have a conversation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"assignee": "night-shift"}))]
struct NewAssignee {
    /// By default, the caller.
    assignee: Option<Id>,
    /// The colleague from whom it is knowingly taken.
    replaces: Option<Id>,
    /// The person who does this, where several share one key.
    by: Option<Id>,
}

async fn assign(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    body: Body<NewAssignee>,
) -> Result<Json<Conversation>, Problem> {
    let NewAssignee { assignee, replaces, by } = body.value;
    let actor = caller.actor(by.as_deref());
    let person = assignee.as_deref().unwrap_or(&actor.person);
    Ok(Json(app.desk.assign(&id, person, replaces.as_deref(), &actor).await?.conversation()))
}

async fn return_to_queue(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    Params(acting): Params<Acting>,
) -> Result<Json<Conversation>, Problem> {
    Ok(Json(app.desk.return_to_queue(&id, &acting.actor(&caller)).await?.conversation()))
}
