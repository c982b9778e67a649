use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Remark, STAFF, Shared, comment};
use crate::{
    domain::{Action, ActionId, ActionState, Approval, ApprovalId, ApprovalState},
    engine::commands::decisions::ApprovalChoice,
    http::{
        App,
        auth::Caller,
        endpoint::Api,
        extract::{Body, Id, List, Params, PathId},
        problem::Problem,
    },
    runtime::Window,
};

pub fn add(api: &mut Api) {
    api.tag = "approvals";
    api.add(
        "GET /v1/approvals",
        STAFF,
        list_approvals,
        "List approvals. The pending ones, unless another state is asked for.",
    )
    .query::<ApprovalFilter>()
    .lists::<Approval>();
    api.add(
        "POST /v1/approvals/{id}/approve",
        STAFF,
        approve,
        "Approve a held call. It runs once, with its frozen arguments, whoever owns the conversation by then. If a \
         person does, it returns to their queue with the result in `unsent_notices`. \
         If its tool's rules no longer allow it, the answer is 409 `no_longer_allowed`, the approval is cancelled, and \
         the conversation goes to people.",
    )
    .takes::<Remark>()
    .gives::<Approval>(200, "It is approved, and runs in the background.");
    api.add(
        "POST /v1/approvals/{id}/reject",
        STAFF,
        reject,
        "Reject a held call. The customer is told, and the specialist reads the comment.",
    )
    .takes::<Remark>()
    .gives::<Approval>(200, "It is rejected.");
    api.add(
        "GET /v1/actions",
        STAFF,
        list_actions,
        "Read the ledger. `state=unknown` gives the writes that a person has to settle.",
    )
    .query::<ActionFilter>()
    .lists::<Action>();
    api.add(
        "POST /v1/actions/{id}/settle",
        STAFF,
        settle_action,
        "Say whether a write of unknown outcome happened. That includes a failed one that `may_have_acted`. `not_done` lets it be tried again.",
    )
    .takes::<Settlement>()
    .gives::<Action>(200, "It is settled.");
}

#[derive(Deserialize, JsonSchema)]
struct ApprovalFilter {
    state: Option<ApprovalState>,
    /// Only this conversation's.
    conversation_id: Option<Id>,
}

#[derive(Deserialize, JsonSchema)]
struct ActionFilter {
    state: Option<ActionState>,
    /// Only this conversation's.
    conversation_id: Option<Id>,
}

/// Whether a write happened.
#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Done,
    NotDone,
}

/// What a person found in the system that was called.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"outcome": "done", "comment": "It is on the statement."}))]
struct Settlement {
    outcome: Outcome,
    /// The person, where several share one key.
    by: Option<Id>,
    comment: Option<String>,
}

async fn list_approvals(
    State(app): Shared,
    Params(filter): Params<ApprovalFilter>,
    window: Window,
) -> Result<Json<List<Approval>>, Problem> {
    let conversation = filter.conversation_id.map(Id::typed);
    let state = filter.state.unwrap_or(ApprovalState::Pending);
    Ok(List::of(app.desk.approvals(conversation.as_ref(), state, window).await?, Some))
}

async fn list_actions(
    State(app): Shared,
    Params(filter): Params<ActionFilter>,
    window: Window,
) -> Result<Json<List<Action>>, Problem> {
    let conversation = filter.conversation_id.map(Id::typed);
    Ok(List::of(app.desk.actions(conversation.as_ref(), filter.state, window).await?, Some))
}

async fn decide(
    app: &App,
    caller: &Caller,
    id: &ApprovalId,
    choice: ApprovalChoice,
    remark: Remark,
) -> Result<Json<Approval>, Problem> {
    let (actor, comment) = (remark.actor(caller), comment(remark.comment)?);
    Ok(Json(app.desk.decide(id, choice, &actor, comment.as_deref()).await?))
}

async fn approve(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ApprovalId>,
    body: Body<Remark>,
) -> Result<Json<Approval>, Problem> {
    decide(&app, &caller, &id, ApprovalChoice::Approve, body.value).await
}

async fn reject(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ApprovalId>,
    body: Body<Remark>,
) -> Result<Json<Approval>, Problem> {
    decide(&app, &caller, &id, ApprovalChoice::Reject, body.value).await
}

async fn settle_action(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ActionId>,
    body: Body<Settlement>,
) -> Result<Json<Action>, Problem> {
    let Settlement { outcome, by, comment: given } = body.value;
    Ok(Json(
        app.desk
            .settle(&id, outcome == Outcome::Done, &caller.actor(by.as_deref()), comment(given)?.as_deref())
            .await?,
    ))
}
