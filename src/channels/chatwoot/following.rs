//! Follows what happens in Chatwoot: its messages, and its changes of status.

use serde_json::json;

use super::{
    Chatwoot,
    inbound::{Failure, InboundMessage, Update},
    link::{Inbox, Link, Status},
};
use crate::{
    channels::channel::change_with_link,
    config::CHATWOOT,
    domain::{ConversationId, Customer, Escalation, Map, Role},
    engine::{
        Actor, Change, Halt,
        commands::{
            closing, messages,
            prepared::{Incoming, PreparedMessage},
            staff,
        },
    },
    runtime::{Desk, DeskError, Start},
};

/// A message that is ready to be stored, and who wrote it.
struct Arrival {
    message: PreparedMessage,
    author: Actor,
    inbox: Inbox,
}

fn conversation_id(account_id: u64, number: u64) -> ConversationId {
    format!("{CHATWOOT}-{account_id}-{number}").into()
}

/// An event about a conversation that Baton does not have is no business of the bot's.
fn ignore_if_unknown(outcome: Result<(), DeskError>) -> Result<(), DeskError> {
    outcome.or_else(|error| if error.is_not_found() { Ok(()) } else { Err(error) })
}

pub(super) async fn report_failure(desk: &Desk, account_id: u64, failure: Failure) -> Result<(), DeskError> {
    let Failure { conversation, sent_as, error } = failure;
    let report = |change: &mut Change<'_>, link: Option<Link>| {
        let is_news = |link: &Link| sent_as.key == change.state().key && sent_as.number > link.last_failure;
        let Some(link) = link.filter(is_news) else { return Ok(()) };
        change.reported_by(CHATWOOT, json!(Link { last_failure: sent_as.number, ..link }));
        staff::escalate_quietly(change, Escalation::Undelivered, &format!("Chatwoot: {error}"))
    };
    let id = conversation_id(account_id, conversation);
    ignore_if_unknown(change_with_link::<Chatwoot>(desk, &id, Start::Stored, report).await)
}

pub(super) async fn follow(desk: &Desk, account_id: u64, mut update: Update) -> Result<(), DeskError> {
    let mut _place_in_the_queue = None;
    let mut arrival = None;
    if let Some(message) = update.message.take() {
        _place_in_the_queue = desk.admit(message.role)?;
        arrival = Some(prepare(desk, message).await?);
    }
    // That people have it is worth knowing even before its first message arrives.
    let start = if arrival.is_some() || update.status == Status::Open { Start::StoredOrNew } else { Start::Stored };
    let id = conversation_id(account_id, update.number);
    let changed = change_with_link::<Chatwoot>(desk, &id, start, |change, link| {
        apply(change, link.unwrap_or_else(|| Link::new(update.number)), &update, arrival.as_ref())
    });
    ignore_if_unknown(changed.await)
}

async fn prepare(desk: &Desk, sent: InboundMessage) -> Result<Arrival, DeskError> {
    let incoming = Incoming {
        id: Some(format!("{CHATWOOT}-{}", sent.id).into()),
        role: sent.role,
        text: sent.text,
        format: sent.format,
        seen_until: sent.answers,
        customer: sent.customer_id.map(|id| Customer { id, attributes: Map::new() }),
        context: sent.context,
        ..Incoming::default()
    };
    let mut message = desk.prepare(incoming).await?;
    message.cleaned.sender = sent.mail_sender.map(|contact| format!("{CHATWOOT}-{contact}"));
    Ok(Arrival { message, author: Actor::named(&sent.author), inbox: sent.inbox })
}

fn apply(change: &mut Change<'_>, mut link: Link, update: &Update, arrival: Option<&Arrival>) -> Result<(), Halt> {
    if let Some(arrival) = arrival
        && messages::is_stored(change, &arrival.message)?
    {
        return Ok(());
    }
    messages::identify(change, None, &Map::new())?;
    let reported_at = update.at.unwrap_or(link.reported_at);
    let status_changed = link.observe(update.status, reported_at, update.announced);
    let role = arrival.map(|arrival| arrival.message.incoming.role);
    let is_live = role.is_some_and(|role| link.is_live(role, update.status, reported_at));

    let next_number = change.state().serial + 1;
    if status_changed {
        link.statuses_from = next_number;
    }
    if (status_changed && link.status != Status::Pending) || (is_live && role == Some(Role::Agent)) {
        link.replies_from = next_number;
    }
    link.inbox = arrival.map_or(link.inbox, |arrival| arrival.inbox);
    change.reported_by(CHATWOOT, json!(link));

    match link.status {
        Status::Open if status_changed || is_live => staff::take_over(change, "It is open in Chatwoot.")?,
        Status::Pending if status_changed && Status::of(change.state()) == Status::Open => staff::reset(change)?,
        Status::Resolved if status_changed => closing::close(change, &Actor::named(CHATWOOT), None),
        _ => {}
    }
    arrival.map_or(Ok(()), |arrival| store_message(change, arrival, is_live))
}

fn store_message(change: &mut Change<'_>, arrival: &Arrival, is_live: bool) -> Result<(), Halt> {
    let Arrival { message, author, .. } = arrival;
    let Incoming { customer, context, .. } = &message.incoming;
    let known_and_given = change.state().customer.as_ref().zip(customer.as_ref());
    if known_and_given.is_none_or(|(known, given)| known.id == given.id) {
        messages::identify(change, customer.as_ref(), context)?;
    } else if is_live {
        // After a merge of contacts, say. Tools must not act for one customer on the word of another.
        staff::take_over(change, "The contact is now verified as another customer.")?;
    }
    if !is_live {
        messages::receive_as_history(change, message, author);
        return Ok(());
    }
    messages::receive(change, message, author)?;
    if message.cleaned.is_bounce {
        staff::escalate_quietly(change, Escalation::Undelivered, "A mail bounced.")?;
    }
    Ok(())
}
