//! Takes messages in.

use crate::{
    domain::{
        Address, ArtifactRef, Customer, Escalation, Happened, Map, Meaning, Message, OwnerKind, PendingMessage,
        Receipt, Role, State, json_bytes,
    },
    engine::{
        change::Change,
        commands::{closing, prepared::PreparedMessage},
        error::{Halt, Refusal},
        ownership::{
            actor::Actor,
            handoff::{escalate, replace_removed_owner},
        },
        requests::{outcome::note_reaction, routing::record_decision},
    },
    intake::Uncut,
};

pub const MOST_PENDING_MESSAGES: usize = 256;
/// The one reason to ignore a message that follows from its words.
pub const THANKS_AFTER_THE_END: &str = "thanks or a goodbye after the case ended";
/// The part of the state that a customer's words can fill may hold this many of the longest messages.
const STATE_IN_MESSAGES: usize = 400;
const LEAST_STATE_BYTES: usize = 1_000_000;

/// `number` is that of the message's event.
pub enum Posted {
    New { message: Box<Message>, number: i64 },
    Repeat { number: i64 },
}

/// A message as it was stored.
struct StoredMessage {
    message: Message,
    /// The number of its event.
    number: i64,
    /// For specialists: the whole of the new text, if it was cut.
    uncut: Option<ArtifactRef>,
}

/// Stores a message, unless its id or its idempotency key shows that it is stored already.
pub fn post(change: &mut Change<'_>, prepared: &PreparedMessage, actor: &Actor) -> Result<Posted, Halt> {
    for name in &prepared.names {
        let Some(receipt) = change.receipt(&name.receipt_key)? else { continue };
        if receipt.fingerprint != name.fingerprint {
            return Err(Refusal::conflict_in(name.field, "id_reused", "It was first used for another message.").into());
        }
        return Ok(Posted::Repeat { number: receipt.number });
    }
    actor.require_current(change.state())?;
    if prepared.incoming.role != Role::Customer {
        change.attribute_to(&actor.name);
    }
    identify(change, prepared.incoming.customer.as_ref(), &prepared.incoming.context)?;
    let StoredMessage { message, number, .. } = store_and_act(change, prepared, actor)?;
    for name in &prepared.names {
        change.store_receipt(Receipt { key: name.receipt_key.clone(), fingerprint: name.fingerprint.clone(), number });
    }
    Ok(Posted::New { message: Box::new(message), number })
}

/// Starts a conversation from a transcript. Only the `unanswered` messages at its end are acted on.
pub fn import(
    change: &mut Change<'_>,
    customer: Option<&Customer>,
    context: &Map,
    history: &[PreparedMessage],
    unanswered: &[PreparedMessage],
) -> Result<(), Halt> {
    if !change.is_new() {
        return Err(Refusal::conflict_in("id", "conversation_exists", "This conversation already exists.").into());
    }
    identify(change, customer, context)?;
    let actor = Actor::named("imported");
    for prepared in history {
        let stored = store(change, prepared, &actor);
        if prepared.incoming.role == Role::Customer {
            change.add_to_request(&pending(&stored, prepared));
        }
    }
    for prepared in unanswered {
        store_and_act(change, prepared, &actor)?;
    }
    Ok(())
}

/// Says whose conversation it is, and opens its first case if it is new.
pub fn identify(change: &mut Change<'_>, customer: Option<&Customer>, context: &Map) -> Result<(), Halt> {
    if change.state().serial == 0 {
        change.open_case();
    }
    Ok(change.merge_identity(customer, context)?)
}

/// For a channel, which may send a message twice and with other fields: whether one of that name is stored.
pub fn is_stored(change: &Change<'_>, prepared: &PreparedMessage) -> Result<bool, Halt> {
    for name in &prepared.names {
        if change.receipt(&name.receipt_key)?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For a channel: stores a message and acts on it.
pub fn receive(change: &mut Change<'_>, prepared: &PreparedMessage, actor: &Actor) -> Result<(), Halt> {
    let number = store_and_act(change, prepared, actor)?.number;
    store_channels_receipts(change, prepared, number);
    Ok(())
}

/// For a channel: stores a message that came too late to be acted on.
pub fn receive_as_history(change: &mut Change<'_>, prepared: &PreparedMessage, actor: &Actor) {
    let number = store(change, prepared, actor).number;
    store_channels_receipts(change, prepared, number);
}

/// With no fingerprint: a channel's message is known by its name alone, and no caller's message can pass for it.
fn store_channels_receipts(change: &mut Change<'_>, prepared: &PreparedMessage, number: i64) {
    for name in &prepared.names {
        change.store_receipt(Receipt { key: name.receipt_key.clone(), fingerprint: String::new(), number });
    }
}

fn store(change: &mut Change<'_>, prepared: &PreparedMessage, actor: &Actor) -> StoredMessage {
    let PreparedMessage { incoming, cleaned, .. } = prepared;
    let author = match incoming.role {
        Role::Customer => change.state().customer.as_ref().map_or("customer", |customer| &customer.id),
        Role::Assistant => change.state().owner_name().unwrap_or(&actor.name),
        Role::Agent | Role::Note => &actor.name,
    };
    let message = Message {
        author: author.to_owned(),
        id: incoming.id.clone().unwrap_or_else(|| change.next_id()),
        role: incoming.role,
        text: cleaned.text.clone(),
        original: cleaned.original.clone().map(|whole| change.store_artifact("message", whole)),
        choices: Vec::new(),
        sent_at: incoming.sent_at.clone(),
        created_at: change.now(),
    };
    if incoming.role == Role::Customer {
        change.offer_subject(&message.text);
    }
    change.emit(Happened::MessageCreated(message.clone()));
    let number = change.state().serial;
    if let (Some(original), Some(_)) = (&message.original, &cleaned.cut) {
        change.emit(Happened::MessageTrimmed { message_id: message.id.clone(), original: original.clone() });
    }
    let uncut = match &cleaned.cut {
        Some(Uncut::Original) => message.original.clone(),
        Some(Uncut::NewText(text)) => Some(change.store_artifact("message", text.clone())),
        None => None,
    };
    StoredMessage { message, number, uncut }
}

fn store_and_act(change: &mut Change<'_>, prepared: &PreparedMessage, actor: &Actor) -> Result<StoredMessage, Halt> {
    let role = prepared.incoming.role;
    if role == Role::Customer
        && !prepared.cleaned.automatic
        && let Some(rating) = closing::note_rating_in(change, &prepared.cleaned.text)?
    {
        let stored = store(change, prepared, actor);
        closing::answer_rating(change, pending(&stored, prepared), rating);
        return Ok(stored);
    }
    let reason_to_ignore = reason_to_ignore(change, prepared)?;
    if change.state().case.closed && reason_to_ignore.is_none() && matches!(role, Role::Customer | Role::Agent) {
        change.open_case();
    }
    if role == Role::Assistant {
        actor.require_ownership(change.state(), &[OwnerKind::External])?;
    }
    if role == Role::Customer {
        require_room(change, prepared.bytes())?;
    }
    let stored = store(change, prepared, actor);
    if let Some(reason) = reason_to_ignore {
        change.emit(Happened::MessageIgnored { message_id: stored.message.id.clone(), reason: reason.to_owned() });
        return Ok(stored);
    }
    match role {
        Role::Customer => await_answer(change, pending(&stored, prepared), prepared)?,
        Role::Agent => {
            if !change.state().is_with_people() {
                escalate(change, Escalation::Takeover, &format!("{} replied.", actor.name))?;
            }
            actor.take_up(change, None);
            change.owner_answered();
            change.note_staff_reply(&stored.message.text);
        }
        Role::Assistant => {
            actor.take_up(change, None);
            change.owner_answered();
            // It still owes a return packet.
            change.start_owners_deadline();
        }
        Role::Note => {}
    }
    Ok(stored)
}

/// Answering these could start a loop of mail between two machines, or open a case for a thank-you.
fn reason_to_ignore(change: &mut Change<'_>, prepared: &PreparedMessage) -> Result<Option<&'static str>, Halt> {
    if prepared.cleaned.automatic {
        return Ok(Some("automatic mail"));
    }
    if is_thanks_after_the_end(change, prepared)? {
        note_reaction(change, change.meanings(&prepared.cleaned.text)?);
        return Ok(Some(THANKS_AFTER_THE_END));
    }
    let would_be_answered = prepared.incoming.role == Role::Customer && !change.state().is_with_people();
    match &prepared.cleaned.sender {
        Some(sender) if would_be_answered && change.is_past_mail_cap(sender)? => Ok(Some("past its sender's cap")),
        _ => Ok(None),
    }
}

fn is_thanks_after_the_end(change: &Change<'_>, prepared: &PreparedMessage) -> Result<bool, Halt> {
    let state = change.state();
    let has_ended = state.case.closed || (state.is_with_people() && state.case.settled);
    if !has_ended || prepared.incoming.role != Role::Customer {
        return Ok(false);
    }
    let meanings = change.meanings(&prepared.cleaned.text)?;
    let asks_nothing = |meaning: &Meaning| meaning.is_polite() || *meaning == Meaning::Decline;
    Ok(meanings.iter().any(Meaning::is_parting) && meanings.iter().all(asks_nothing))
}

/// Refuses a customer's message of this size if the conversation cannot take it.
fn require_room(change: &Change<'_>, message_bytes: usize) -> Result<(), Refusal> {
    let limits = &change.settings().limits;
    let state = change.state();
    if state.case.stored_bytes + message_bytes > limits.case_bytes() {
        return Err(Refusal::CaseFull(limits.case_bytes()));
    }
    let most_bytes = LEAST_STATE_BYTES.max(limits.artifact_bytes.saturating_mul(STATE_IN_MESSAGES));
    let growing_parts = (&state.turn, &state.request, &state.open_requests, &state.calls, &state.case);
    // An imported transcript has limits of its own.
    if !change.is_new() && json_bytes(&growing_parts) > most_bytes {
        return Err(Refusal::Overloaded("This conversation has too much unfinished work."));
    }
    Ok(())
}

fn pending(StoredMessage { message, uncut, .. }: &StoredMessage, prepared: &PreparedMessage) -> PendingMessage {
    PendingMessage {
        id: message.id.clone(),
        text: message.text.clone(),
        details: prepared.details.clone(),
        artifact: uncut.clone(),
        received_at: message.created_at,
        sent_on: prepared.incoming.sent_on(),
        predates_question: false,
        predates_draft: false,
    }
}

/// In a mail, with a button or from a slow connection, a customer can answer a question that a later one has replaced.
fn predates_question(state: &State, seen_until: Option<Address>) -> bool {
    let Some(confirmation) = &state.case.confirmation else { return false };
    let is_unseen = |number| seen_until.is_some_and(|seen| seen.key != state.key || seen.number < number);
    confirmation.number.is_none_or(is_unseen)
}

/// Makes someone owe the customer an answer: Baton in a turn, a person, or an outside bot.
fn await_answer(change: &mut Change<'_>, mut message: PendingMessage, prepared: &PreparedMessage) -> Result<(), Halt> {
    if change.state().turn.as_ref().is_some_and(|turn| turn.messages.len() >= MOST_PENDING_MESSAGES) {
        return Err(Refusal::Overloaded("Too many messages in this conversation are waiting for an answer.").into());
    }
    if let Some(language) = prepared.language {
        change.set_language(language);
    }
    message.predates_draft = change.make_draft_stale();
    if !change.state().owned_outside() && predates_question(change.state(), prepared.incoming.seen_until) {
        message.predates_question = true;
        change.emit(Happened::MessagePredatesQuestion { message_id: message.id.clone() });
    }
    change.show_to_approvers(&message.text);
    change.add_unread(message);
    replace_removed_owner(change)?;
    if prepared.wants_human && !change.state().is_with_people() {
        if let Some(decision) = &prepared.decision
            && change.state().ownership.is_none()
        {
            change.read_all_into_request();
            record_decision(change, decision);
        }
        return escalate(change, Escalation::CustomerAsked, "");
    }
    if change.state().owned_outside() {
        change.read_all_into_request();
        change.discard_turn();
        change.count_unanswered_message();
        change.await_owner();
    }
    Ok(())
}
