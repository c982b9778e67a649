use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Acting, CustomerIdentity, STAFF, Shared,
    conversations::{Line, MOST_LINES},
    masked,
};
use crate::{
    domain::{ConversationId, Correction, CorrectionId, Map, Role, SentAt, TextFormat, TriageDecision},
    engine::commands::corrections,
    http::{
        auth::Caller,
        endpoint::Api,
        extract::{Body, Id, List, LongText, Params, PathId},
        problem::Problem,
    },
    runtime::Window,
    triage::Input,
};

/// Of a long transcript, triage reads this many of the customer's latest messages.
const MESSAGES_READ: usize = 12;

pub fn add(api: &mut Api) {
    api.tag = "triage";
    api.add("POST /v1/triage", STAFF, triage, "Triage a text or a transcript. Nothing is stored.")
        .takes::<TriageRequest>()
        .gives::<TriageDecision>(200, "The decision.");
    api.add("GET /v1/conversations/{id}/route", STAFF, get_route, "See what a correction would teach triage.")
        .gives::<Routing>(200, "The text and its route.")
        .gives_problem(409, "The customer has not written yet.");
    api.add(
        "POST /v1/conversations/{id}/corrections",
        STAFF,
        correct_route,
        "Correct the route. Triage learns within seconds, and its first decision stays in the log. The conversation \
         moves at once, unless a person has taken it or the customer asked for one.",
    )
    .takes::<NewCorrection>()
    .gives::<Correction>(201, "It is stored.");
    api.add("GET /v1/corrections", STAFF, list_corrections, "List what triage has been taught.").lists::<Correction>();
    api.add(
        "DELETE /v1/corrections/{id}",
        STAFF,
        remove_correction,
        "Undo a correction. Triage forgets it, and the conversation stays where it is.",
    )
    .query::<Acting>()
    .gives_nothing("It is removed.");
}

/// Either `text` or `messages`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"text": "I was charged twice for my subscription last month and I want a refund"}))]
struct TriageRequest {
    text: Option<LongText>,
    format: Option<TextFormat>,
    /// Only the customer's messages are read.
    #[schemars(length(max = MOST_LINES))]
    messages: Option<Vec<Line>>,
    /// For rules.
    customer: Option<CustomerIdentity>,
    /// For rules.
    context: Option<Map>,
    /// When it was written, for words such as "yesterday". By default that of the last message, or else now, in UTC.
    sent_at: Option<SentAt>,
}

/// Where a conversation should have gone.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"category": "billing"}))]
struct NewCorrection {
    /// Not the route that it has already.
    category: String,
    /// The person, where several share one key.
    by: Option<Id>,
    /// 409 unless the conversation is still at this `version`.
    expected_version: Option<u64>,
}

/// A conversation's latest request, as triage saw it.
#[derive(Serialize, JsonSchema)]
struct Routing {
    /// What a correction would be learned from.
    text: String,
    /// Where triage sent it, or where a correction since has. Null if triage abstained.
    category: Option<String>,
    /// Whether a correction would move the conversation too.
    would_move: bool,
}

async fn triage(State(app): Shared, body: Body<TriageRequest>) -> Result<Json<TriageDecision>, Problem> {
    let TriageRequest { text, format, messages, customer, context, sent_at } = body.value;
    let sent_at = sent_at.or_else(|| messages.as_ref()?.last()?.sent_at.clone());
    let today = sent_at.map_or(app.desk.now().date(), |sent_at| sent_at.date);
    let from_customer = |line: &Line| line.role.unwrap_or_default() == Role::Customer;
    let mut lines = match (text, messages) {
        (Some(text), None) => vec![(text, format)],
        (None, Some(lines)) => lines.into_iter().filter(from_customer).map(|line| (line.text, line.format)).collect(),
        _ => return Err(Problem::invalid("text", "Give either `text` or `messages`.")),
    };
    let mut texts = Vec::new();
    for (text, format) in lines.split_off(lines.len().saturating_sub(MESSAGES_READ)) {
        texts.push(app.desk.clean(text.0, format.unwrap_or_default()).await?.text);
    }
    if texts.is_empty() {
        return Err(Problem::invalid("messages", "It has no message from the customer."));
    }
    let (text, customer, context) = (texts.join("\n\n"), customer.map(Into::into), masked(context));
    let input = Input { text: &text, customer: customer.as_ref(), context: &context, language: None, today };
    Ok(Json(app.desk.triage(&input).await))
}

async fn get_route(State(app): Shared, PathId(id): PathId<ConversationId>) -> Result<Json<Routing>, Problem> {
    let state = app.desk.state(&id).await?;
    Ok(Json(Routing {
        text: corrections::text_to_learn(&state)?,
        category: state.case.route().cloned(),
        would_move: corrections::is_moved_by_a_correction(&state),
    }))
}

async fn correct_route(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    body: Body<NewCorrection>,
) -> Result<(StatusCode, Json<Correction>), Problem> {
    let NewCorrection { category, by, expected_version } = body.value;
    let actor = caller.actor(by.as_deref()).having_seen(expected_version);
    Ok((StatusCode::CREATED, Json(app.desk.correct(&id, &category, &actor).await?)))
}

async fn list_corrections(State(app): Shared, window: Window) -> Result<Json<List<Correction>>, Problem> {
    Ok(List::of(app.desk.corrections(window).await?, Some))
}

async fn remove_correction(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<CorrectionId>,
    Params(acting): Params<Acting>,
) -> Result<StatusCode, Problem> {
    app.desk.remove_correction(&id, &acting.actor(&caller)).await?;
    Ok(StatusCode::NO_CONTENT)
}
