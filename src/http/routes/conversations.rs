use std::time::Duration;

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{ADMINS, Acting, BACKENDS, CustomerIdentity, OWNERS, PARTIES, Remark, STAFF, Shared, masked, visible};
use crate::{
    domain::{
        ArtifactRef, Choice, Conversation, ConversationId, Map, Owner, Priority, Role, SentAt, Status, TextFormat,
        one_line,
    },
    engine::commands::prepared::Incoming,
    http::{
        auth::Caller,
        endpoint::Api,
        extract::{Body, Id, List, LongText, Params, PathId},
        problem::Problem,
        tokens::{Claims, Holder, Token},
    },
    runtime::{ConversationFilter, Search, Window},
};

pub const MOST_LINES: usize = 1_000;
const LONGEST_TOKEN_SECONDS: u64 = 24 * 3600;

pub fn add(api: &mut Api) {
    api.tag = "conversations";
    api.add(
        "POST /v1/conversations",
        BACKENDS,
        create_conversation,
        "Start a conversation. The customer's messages at the end of the transcript are answered in the background; the rest is history.",
    )
    .takes::<NewConversation>()
    .gives::<Conversation>(201, "It is stored.");
    api.add(
        "GET /v1/conversations",
        OWNERS,
        list_conversations,
        "List or search conversations. Newest first. An external specialist sees those that it owns.",
    )
    .query::<Filter>()
    .lists::<Conversation>();
    api.add("GET /v1/conversations/{id}", PARTIES, get_conversation, "Read a conversation's status and owner.")
        .gives::<Conversation>(200, "The conversation.");
    api.add(
        "DELETE /v1/conversations/{id}",
        ADMINS,
        erase_conversation,
        "Erase a conversation. Only keyed hashes remain: of its `once_per` actions, so that nothing can be paid twice, \
         and for 30 days of its id.",
    )
    .query::<Erasure>()
    .gives_nothing("It is erased.");
    api.add("GET /v1/conversations/{id}/owner", STAFF, get_owner, "See who owns a conversation.")
        .gives::<OwnerResponse>(200, "The owner.");
    api.add(
        "DELETE /v1/conversations/{id}/owner",
        STAFF,
        reset_owner,
        "Hand a conversation back to triage. What the customer has had no answer to is triaged at once; otherwise \
         Baton waits for their next message. Doing it again changes nothing.",
    )
    .query::<Acting>()
    .gives::<OwnerResponse>(200, "Nobody owns it.");
    api.add(
        "POST /v1/conversations/{id}/close",
        STAFF,
        close_conversation,
        "Close the case. Pending approvals are cancelled, and the next message opens a new case.",
    )
    .takes::<Remark>()
    .gives::<Conversation>(200, "It is closed.");
    api.add(
        "POST /v1/conversations/{id}/tokens",
        BACKENDS,
        mint_token,
        "Mint a token for a browser widget. Its holder can write as this customer and read this conversation's public side, and no more.",
    )
    .takes::<NewToken>()
    .gives::<Token>(201, "Send it as a bearer token, or as `?token=` from an EventSource.");
}

/// One message of a transcript. A Message that was read from Baton can be posted as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Line {
    pub text: LongText,
    pub role: Option<Role>,
    pub format: Option<TextFormat>,
    /// When it was written, for words such as "yesterday".
    pub sent_at: Option<SentAt>,
    /// Ignored.
    #[serde(rename = "choices")]
    _choices: Option<Vec<Choice>>,
    /// Ignored.
    #[serde(rename = "id")]
    _id: Option<String>,
    /// Ignored.
    #[serde(rename = "author")]
    _author: Option<String>,
    /// Ignored.
    #[serde(rename = "original")]
    _original: Option<ArtifactRef>,
    /// Ignored.
    #[serde(rename = "created_at")]
    _created_at: Option<String>,
}

/// A conversation to start.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"id": "ticket-7", "customer": {"id": "cus_1"}, "messages": [{"text": "Is the service down?"}]}))]
struct NewConversation {
    /// Baton makes one up if there is none.
    id: Option<Id>,
    customer: Option<CustomerIdentity>,
    context: Option<Map>,
    /// The transcript so far.
    #[serde(default, alias = "transcript")]
    #[schemars(length(max = MOST_LINES))]
    messages: Vec<Line>,
}

#[derive(Deserialize, JsonSchema)]
struct Filter {
    /// A specialist's name.
    owner: Option<Id>,
    status: Option<Status>,
    priority: Option<Priority>,
    /// Only those in which the customer waits for the desk, longest first.
    waiting: Option<bool>,
    /// Words that must all be in its messages, its notes, its id or its customer's fields. Only for staff.
    q: Option<String>,
    /// The customer's `id`, or their `email`. Only for staff.
    customer: Option<String>,
    /// A person's name. Only for staff.
    assignee: Option<String>,
    /// Only those that have an assignee, or only those that have none.
    assigned: Option<bool>,
    /// Only those in which this procedure took a step. Only for staff.
    procedure: Option<String>,
    /// Only those in which the article with this id was quoted, offered or given to a model. Only for staff.
    article: Option<String>,
    /// Only those that had a turn under this version of the desk. With `procedure` or `article`, it is the turn that
    /// used that. Only for staff.
    desk_version: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Erasure {
    /// 409 unless the conversation is still at this `version`.
    expected_version: Option<u64>,
}

/// Who owns a conversation.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Ownership")]
struct OwnerResponse {
    /// Null when nobody does.
    owner: Option<Owner>,
}

/// Whom a token is for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"customer": {"id": "cus_1"}}))]
struct NewToken {
    customer: CustomerIdentity,
    context: Option<Map>,
    /// In seconds; an hour by default.
    #[schemars(range(min = 1, max = LONGEST_TOKEN_SECONDS))]
    expires_in: Option<u64>,
}

async fn create_conversation(
    State(app): Shared,
    caller: Caller,
    body: Body<NewConversation>,
) -> Result<(StatusCode, Json<Conversation>), Problem> {
    let NewConversation { id, customer, context, messages } = body.value;
    if messages.len() > MOST_LINES {
        return Err(Problem::invalid("messages", format!("It can have {MOST_LINES} messages.")));
    }
    if !caller.is_staff() && messages.iter().any(|line| matches!(line.role, Some(Role::Note | Role::Agent))) {
        return Err(Problem::forbidden("Only staff can write as staff.").in_field("messages"));
    }
    let id = id.map_or_else(|| format!("con_{:032x}", rand::random::<u128>()).into(), Id::typed);
    let lines = messages.into_iter().map(|Line { text, role, format, sent_at, .. }| Incoming {
        sent_at,
        text: text.0,
        role: role.unwrap_or_default(),
        format: format.unwrap_or_default(),
        ..Incoming::default()
    });
    let state = app.desk.create(&id, customer.map(Into::into), masked(context), lines.collect()).await?;
    Ok((StatusCode::CREATED, Json(caller.view(&state))))
}

async fn list_conversations(
    State(app): Shared,
    caller: Caller,
    Params(filter): Params<Filter>,
    window: Window,
) -> Result<Json<List<Conversation>>, Problem> {
    let Filter { owner, status, priority, waiting, q, customer, assignee, assigned, procedure, article, desk_version } =
        filter;
    let for_staff = |field: &str, value: Option<String>| match value.filter(|value| !value.trim().is_empty()) {
        Some(_) if !caller.is_staff() => Err(Problem::forbidden("Only staff may search by it.").in_field(field)),
        value => value
            .map(|value| Ok(Id::try_from(value).map_err(|problem| Problem::invalid(field, problem))?.0))
            .transpose(),
    };
    let search = Search {
        text: for_staff("q", q.map(|text| one_line(&text)))?,
        customer: for_staff("customer", customer)?,
        procedure: for_staff("procedure", procedure)?,
        article: for_staff("article", article)?,
        desk_version: for_staff("desk_version", desk_version)?,
    };
    let filter = ConversationFilter {
        owner: caller.specialist().map(str::to_owned).or(owner.map(|owner| owner.0)),
        status,
        priority,
        assignee: for_staff("assignee", assignee)?,
        is_assigned: assigned,
        waiting: waiting.unwrap_or(false),
        ..ConversationFilter::default()
    };
    let page = app.desk.conversations(filter, &search, window).await?;
    Ok(List::of(page, |state| caller.sees_from(&state).is_ok().then(|| caller.view(&state))))
}

async fn get_conversation(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
) -> Result<Json<Conversation>, Problem> {
    Ok(Json(caller.view(&visible(&app, &caller, &id).await?.0)))
}

async fn erase_conversation(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    Params(erasure): Params<Erasure>,
) -> Result<StatusCode, Problem> {
    app.desk.erase(&id, &caller.actor(None).having_seen(erasure.expected_version)).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn get_owner(State(app): Shared, PathId(id): PathId<ConversationId>) -> Result<Json<OwnerResponse>, Problem> {
    Ok(Json(OwnerResponse { owner: app.desk.state(&id).await?.owner().cloned() }))
}

async fn reset_owner(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    Params(acting): Params<Acting>,
) -> Result<Json<OwnerResponse>, Problem> {
    Ok(Json(OwnerResponse { owner: app.desk.reset(&id, &acting.actor(&caller)).await?.owner().cloned() }))
}

async fn close_conversation(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    body: Body<Remark>,
) -> Result<Json<Conversation>, Problem> {
    let (actor, comment) = (body.value.actor(&caller), super::comment(body.value.comment)?);
    Ok(Json(app.desk.close(&id, &actor, comment.as_deref()).await?.conversation()))
}

async fn mint_token(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    body: Body<NewToken>,
) -> Result<(StatusCode, Json<Token>), Problem> {
    let NewToken { customer, context, expires_in } = body.value;
    let seconds = Some(expires_in.unwrap_or(3600)).filter(|seconds| (1..=LONGEST_TOKEN_SECONDS).contains(seconds));
    let seconds = seconds
        .ok_or_else(|| Problem::invalid("expires_in", format!("It must be from 1 to {LONGEST_TOKEN_SECONDS}.")))?;
    let (customer, expires_at) = (customer.into(), app.desk.now() + Duration::from_secs(seconds));
    let conversation_key = app.desk.identify(&id, &customer, &masked(context)).await?.key;
    let holder = Holder::Customer { customer: customer.id, key_id: caller.key.map(|key| key.id) };
    Ok((StatusCode::CREATED, Json(Claims { conversation: id, conversation_key, expires_at, holder }.sign(&app.desk))))
}
