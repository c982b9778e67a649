use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    CustomerIdentity, STAFF, Shared,
    conversations::{Line, MOST_LINES},
    masked,
};
use crate::{
    domain::{ConversationId, Correction, CorrectionId, Map, Role, SentAt, TextFormat, TriageDecision},
    http::{
        endpoint::Api,
        extract::{Body, List, LongText, PathId},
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
    api.add(
        "POST /v1/conversations/{id}/corrections",
        STAFF,
        correct_route,
        "Correct the route. The conversation moves at once, the first decision stays in the log, and triage learns within seconds.",
    )
    .takes::<NewCorrection>()
    .gives::<Correction>(201, "It is stored.");
    api.add("GET /v1/corrections", STAFF, list_corrections, "List what triage has been taught.").lists::<Correction>();
    api.add("DELETE /v1/corrections/{id}", STAFF, remove_correction, "Make triage forget a correction.")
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
    category: String,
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

async fn correct_route(
    State(app): Shared,
    PathId(id): PathId<ConversationId>,
    body: Body<NewCorrection>,
) -> Result<(StatusCode, Json<Correction>), Problem> {
    Ok((StatusCode::CREATED, Json(app.desk.correct(&id, &body.value.category).await?)))
}

async fn list_corrections(State(app): Shared, window: Window) -> Result<Json<List<Correction>>, Problem> {
    Ok(List::of(app.desk.corrections(window).await?, Some))
}

async fn remove_correction(State(app): Shared, PathId(id): PathId<CorrectionId>) -> Result<StatusCode, Problem> {
    app.desk.remove_correction(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
