use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{OWNERS, Remark, Shared, comment, masked};
use crate::{
    domain::{
        Artifact, ArtifactId, ConversationId, ConversationKey, Finding, Handoff, HandoffId, HandoffPacket, Map, Report,
        ReturnPacket, ReturnStatus,
    },
    engine::commands::owners::HandoffRequest,
    http::{
        App,
        auth::Caller,
        endpoint::Api,
        extract::{Body, Id, List, PathId, Text},
        problem::Problem,
    },
    runtime::Window,
};

pub fn add(api: &mut Api) {
    api.tag = "handoffs";
    api.add(
        "POST /v1/conversations/{id}/handoffs",
        OWNERS,
        hand_off,
        "Hand a conversation to a specialist or a chain. A worker carries on at once; people and outside bots get an offer.",
    )
    .takes::<NewHandoff>()
    .gives::<Handoff>(201, "It has a new owner.");
    api.add(
        "GET /v1/conversations/{id}/handoffs",
        OWNERS,
        list_handoffs,
        "List a conversation's handoffs. Oldest first, each with its packet.",
    )
    .lists::<Handoff>();
    api.add("POST /v1/handoffs/{id}/accept", OWNERS, accept_handoff, "Take an offer.")
        .takes::<Remark>()
        .gives::<Handoff>(200, "It is accepted.");
    api.add(
        "POST /v1/handoffs/{id}/decline",
        OWNERS,
        decline_handoff,
        "Turn an offer down. It goes to the specialist's fallback.",
    )
    .takes::<Remark>()
    .gives::<Handoff>(200, "It is declined.");
    api.add(
        "POST /v1/conversations/{id}/return-packets",
        OWNERS,
        post_return_packet,
        "Report as the owner. For people and outside bots; `out_of_scope` gives the request back to triage.",
    )
    .takes::<NewReturnPacket>()
    .gives::<ReturnPacket>(201, "It is recorded, and its reply is sent.");
    api.add(
        "GET /v1/conversations/{id}/return-packets",
        OWNERS,
        list_return_packets,
        "List what specialists reported. Oldest first.",
    )
    .lists::<ReturnPacket>();
    api.add("GET /v1/artifacts/{id}", OWNERS, get_artifact, "Read large content that a packet or a message refers to.")
        .gives::<Artifact>(200, "The whole content.");
}

/// Where a conversation should go, and what is asked of the receiver.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"to": "human", "message": "Please check the bank statement."}))]
struct NewHandoff {
    to: String,
    message: Text,
    summary: Option<String>,
    reason: Option<String>,
    /// Merged into the conversation's context; the receiver's `forward_context` then decides what crosses.
    context: Option<Map>,
    /// 409 unless the conversation is still at this `version`.
    expected_version: Option<u64>,
    /// The person, where several share one key.
    by: Option<Id>,
}

/// An owner's report. Its `actions` are Baton's to fill in, from the ledger.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"status": "complete", "reply": "Your parcel left today.", "summary": ["Shipped."]}))]
struct NewReturnPacket {
    status: ReturnStatus,
    /// 409 unless the conversation is still under this handoff.
    handoff_id: Option<HandoffId>,
    /// The person, where several share one key.
    by: Option<Id>,
    /// All that the customer sees.
    reply: Option<String>,
    /// Up to five points.
    #[serde(default)]
    #[schemars(length(max = 5))]
    summary: Vec<String>,
    #[serde(default)]
    findings: Vec<Finding>,
    /// Ids of this case's actions, or of help articles.
    #[serde(default)]
    evidence: Vec<String>,
    #[serde(default)]
    next_actions: Vec<String>,
    #[serde(default)]
    open_questions: Vec<String>,
    #[serde(default)]
    remaining_work: Vec<String>,
}

/// These are kept in the conversation's state, which has to stay small.
fn require_small(field: &str, record: &impl serde::Serialize) -> Result<(), Problem> {
    Text::<200_000>::try_from(json!(record).to_string()).map(drop).map_err(|problem| Problem::invalid(field, problem))
}

async fn hand_off(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    body: Body<NewHandoff>,
) -> Result<(StatusCode, Json<Handoff>), Problem> {
    let NewHandoff { to, message, summary, reason, context, expected_version, by } = body.value;
    require_small("summary", &summary).and(require_small("reason", &reason))?;
    if !caller.is_staff() && context.is_some() {
        // Tools are bound to the context, so only the desk's own systems may vouch for it.
        return Err(Problem::forbidden("An external specialist may not set it.").in_field("context"));
    }
    let request = HandoffRequest { to, message: message.0, summary, reason, context: masked(context) };
    let actor = caller.actor(by.as_deref()).having_seen(expected_version);
    let mut handoff = app.desk.hand_off(&id, request, &actor).await?;
    if !caller.is_staff() {
        handoff.packet = HandoffPacket::default();
        handoff.withheld_keys.clear();
    }
    Ok((StatusCode::CREATED, Json(handoff)))
}

/// The conversation's key, if it has ever been handed to the caller.
async fn key_for(app: &App, caller: &Caller, id: &ConversationId) -> Result<ConversationKey, Problem> {
    let state = app.desk.state(id).await?;
    let involved = caller.specialist().is_none_or(|name| state.case.handoffs.iter().any(|handoff| handoff.to == name));
    involved.then_some(state.key).ok_or_else(|| Problem::not_found("conversation"))
}

async fn list_handoffs(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    window: Window,
) -> Result<Json<List<Handoff>>, Problem> {
    let page = app.desk.handoffs(key_for(&app, &caller, &id).await?, window).await?;
    Ok(List::of(page, |handoff| caller.specialist().is_none_or(|name| handoff.to == name).then_some(handoff)))
}

async fn answer(
    app: &App,
    caller: &Caller,
    id: &HandoffId,
    accept: bool,
    remark: Remark,
) -> Result<Json<Handoff>, Problem> {
    let (actor, reason) = (remark.actor(caller), comment(remark.comment)?);
    Ok(Json(app.desk.answer_offer(id, accept, &actor, reason.as_deref()).await?))
}

async fn accept_handoff(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<HandoffId>,
    body: Body<Remark>,
) -> Result<Json<Handoff>, Problem> {
    answer(&app, &caller, &id, true, body.value).await
}

async fn decline_handoff(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<HandoffId>,
    body: Body<Remark>,
) -> Result<Json<Handoff>, Problem> {
    answer(&app, &caller, &id, false, body.value).await
}

async fn post_return_packet(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    body: Body<NewReturnPacket>,
) -> Result<(StatusCode, Json<ReturnPacket>), Problem> {
    let NewReturnPacket {
        status,
        handoff_id,
        by,
        reply,
        summary,
        findings,
        evidence,
        next_actions,
        open_questions,
        remaining_work,
    } = body.value;
    let report = Report { status, reply, summary, findings, evidence, next_actions, open_questions, remaining_work };
    require_small("body", &report)?;
    let packet = app.desk.post_return(&id, handoff_id.as_ref(), report, &caller.actor(by.as_deref())).await?;
    Ok((StatusCode::CREATED, Json(packet)))
}

async fn list_return_packets(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    window: Window,
) -> Result<Json<List<ReturnPacket>>, Problem> {
    let page = app.desk.return_packets(key_for(&app, &caller, &id).await?, window).await?;
    Ok(List::of(page, |packet| caller.specialist().is_none_or(|name| packet.specialist == name).then_some(packet)))
}

async fn get_artifact(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ArtifactId>,
) -> Result<Json<Artifact>, Problem> {
    let artifact = app.desk.artifact(&id).await?;
    if !caller.is_staff() {
        let state = app.desk.state(&artifact.conversation_id).await?;
        let in_packet = state.assignment().into_iter().flat_map(|assignment| &assignment.handoff.packet.artifacts);
        let given = in_packet
            .chain(state.request.iter().flat_map(|request| &request.artifacts))
            .any(|given| given.id == artifact.id);
        if !given || caller.sees_from(&state).is_err() {
            return Err(Problem::not_found("artifact"));
        }
    }
    Ok(Json(artifact))
}
