use std::time::Duration;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{CustomerIdentity, PARTIES, Shared, masked, visible};
use crate::{
    domain::{
        Address, Conversation, ConversationId, Customer, Map, Message, MessageId, RecordId, Role, SentAt, TextFormat,
    },
    engine::commands::prepared::Incoming,
    http::{
        auth::{Audience, Caller},
        endpoint::Api,
        extract::{Body, Id, List, LongText, Params, PathId},
        problem::Problem,
        tokens::Claims,
    },
    runtime::Window,
};

const LONGEST_WAIT_SECONDS: f64 = 300.0;

pub fn add(api: &mut Api) {
    api.tag = "messages";
    api.add(
        "POST /v1/conversations/{id}/messages",
        PARTIES,
        post_message,
        "Post a message. It is on disk before the answer, and creates the conversation if that is new. A staff reply \
         (`agent`) is a takeover. It cannot begin a conversation that was erased in the last 30 days. \
         A repeated `id` or `Idempotency-Key` gives the first one's result; with another body, 409.",
    )
    .takes::<NewMessage>()
    .query::<Patience>()
    .header("Idempotency-Key", "Names the request within its conversation, for as long as that is stored.")
    .gives::<MessageResult>(200, "The turn has ended.")
    .gives::<MessageResult>(202, "The message is stored, and its turn goes on.");
    api.add(
        "GET /v1/conversations/{id}/messages",
        PARTIES,
        list_messages,
        "Read the transcript. Oldest first. Only staff see notes.",
    )
    .lists::<Message>();
}

/// A message to store and, if it is a customer's, to answer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"text": "I was charged twice for my subscription last month and I want a refund", "customer": {"id": "cus_1"}}))]
struct NewMessage {
    text: LongText,
    /// Your own id for it, unique within the conversation.
    id: Option<Id>,
    /// `customer` by default. `assistant` is for the external specialist that owns the conversation.
    role: Option<Role>,
    format: Option<TextFormat>,
    /// For a staff reply or a note: the person, where several share one key.
    author: Option<Id>,
    customer: Option<CustomerIdentity>,
    /// Merged into the conversation's context, key by key.
    context: Option<Map>,
    /// When it was written, for words such as "yesterday". By default, when it arrives, in UTC.
    sent_at: Option<SentAt>,
    /// The id of the last of Baton's replies that the customer had been shown. If a later one asks them to confirm
    /// something, a yes in this message does not count, and they are asked again.
    last_seen: Option<Id>,
    /// 409 unless the conversation is still at this `version`, and 404 if there is none.
    expected_version: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct Patience {
    /// Seconds to wait for the turn to end: 30 by default, and 0 to be answered as soon as the message is stored.
    #[schemars(range(min = 0, max = LONGEST_WAIT_SECONDS))]
    wait: Option<f64>,
}

/// A stored message, and what came of it.
#[derive(Serialize, JsonSchema)]
struct MessageResult {
    message: Message,
    conversation: Conversation,
    /// Empty until the turn has ended, and while a person or an outside bot owns the conversation.
    replies: Vec<Message>,
}

/// Holds the message to what its sender may say, and gives its role.
fn permitted_role(caller: &Caller, message: &NewMessage) -> Result<Role, Problem> {
    let only = match caller.audience {
        Audience::Admin | Audience::Agent => return Ok(message.role.unwrap_or_default()),
        Audience::Channel | Audience::Customer => Role::Customer,
        Audience::Specialist => Role::Assistant,
    };
    let own_identity = |given: &CustomerIdentity| {
        caller.claims.as_ref().and_then(Claims::customer).is_some_and(|id| **id == *given.id)
            && given.attributes.is_empty()
    };
    let vouches = caller.audience == Audience::Channel;
    let refused = [
        ("role", message.role.is_some_and(|role| role != only)),
        ("customer", !vouches && message.customer.as_ref().is_some_and(|given| !own_identity(given))),
        ("context", !vouches && message.context.is_some()),
        ("expected_version", caller.audience != Audience::Specialist && message.expected_version.is_some()),
        ("format", !vouches && message.format == Some(TextFormat::Email)),
    ];
    match refused.iter().find(|(_, refused)| *refused) {
        Some((field, _)) => Err(Problem::forbidden("This key or token may not set it to that.").in_field(field)),
        None => Ok(only),
    }
}

fn idempotency_key(headers: &HeaderMap) -> Result<Option<String>, Problem> {
    let key = headers
        .get("idempotency-key")
        .map(|value| Id::try_from(String::from_utf8_lossy(value.as_bytes()).trim_matches('"').to_owned()));
    Ok(key.transpose().map_err(|problem| Problem::invalid("Idempotency-Key", problem))?.map(|key| key.0))
}

fn address_of_reply(id: Id) -> Result<Address, Problem> {
    let address = id.typed::<MessageId>().own_address();
    address.ok_or_else(|| Problem::invalid("last_seen", "It must be an id that Baton gave a message."))
}

fn shown(caller: &Caller, mut message: Message) -> Option<Message> {
    caller.redact(&mut message);
    (caller.is_staff() || message.role != Role::Note).then_some(message)
}

async fn post_message(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    Params(Patience { wait }): Params<Patience>,
    headers: HeaderMap,
    body: Body<NewMessage>,
) -> Result<(StatusCode, Json<MessageResult>), Problem> {
    let wait = Some(wait.unwrap_or(30.0)).filter(|seconds| (0.0..=LONGEST_WAIT_SECONDS).contains(seconds));
    let wait =
        wait.ok_or_else(|| Problem::invalid("wait", format!("It must be from 0 to {LONGEST_WAIT_SECONDS} seconds.")))?;
    let (role, message) = (permitted_role(&caller, &body.value)?, body.value);
    if caller.claims.is_some() {
        visible(&app, &caller, &id).await?;
    }
    if caller.is_visitor() {
        app.channels.widget.limits.admit_message(&id, &message.text)?;
    }
    let holder = caller.claims.as_ref().and_then(Claims::customer);
    let holder = holder.map(|id| Customer { id: id.clone(), attributes: Map::new() });
    let incoming = Incoming {
        id: message.id.map(Id::typed),
        idempotency_key: idempotency_key(&headers)?,
        role,
        text: message.text.0,
        format: message.format.unwrap_or_default(),
        customer: holder.or(message.customer.map(Into::into)),
        context: masked(message.context),
        sent_at: message.sent_at,
        seen_until: message.last_seen.map(address_of_reply).transpose()?,
    };
    // They keep the connection's whole read buffer alive, and the wait can be long.
    drop(headers);
    let actor = caller.actor(message.author.as_deref()).having_seen(message.expected_version);
    let mut accepted = Box::pin(app.desk.accept(&id, incoming, &actor)).await?;
    if accepted.repeated {
        // An outside bot may have lost the conversation since.
        caller.sees_from(&accepted.state)?;
    }
    caller.redact(&mut accepted.message);
    let replies =
        app.desk.replies(&mut accepted, Duration::from_secs_f64(wait), app.controls.drained.cancelled()).await?;
    let status = if replies.is_some() { StatusCode::OK } else { StatusCode::ACCEPTED };
    let conversation = caller.view(&accepted.state);
    Ok((status, Json(MessageResult { message: accepted.message, conversation, replies: replies.unwrap_or_default() })))
}

async fn list_messages(
    State(app): Shared,
    caller: Caller,
    PathId(id): PathId<ConversationId>,
    window: Window,
) -> Result<Json<List<Message>>, Problem> {
    let (state, from) = visible(&app, &caller, &id).await?;
    Ok(List::of(app.desk.messages(state.key, window.starting_after(from)).await?, |message| shown(&caller, message)))
}
