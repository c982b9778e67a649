//! Makes a recorded move again, with the engine's own command for it.

use super::{
    in_memory::{InMemory, Tried},
    moves::{Move, MoveKind},
};
use crate::{
    domain::{
        Address, ApprovalState, ArtifactId, Customer, Escalation, Event, Happened, Map, Message, Noted, RecordId,
        Report, ReturnPacket, Role, Time, same_arguments,
    },
    engine::{
        Actor, Change, Halt, Refusal,
        commands::{
            closing, corrections,
            decisions::{self, ApprovalChoice},
            drafts, messages,
            owners::{self, HandoffRequest},
            prepared::{Incoming, PreparedMessage},
            staff, timers,
        },
        escalate,
    },
    intake::{Cleaned, Uncut},
    runtime::{Effects, Record},
    triage::Input,
};

/// The customer and the context as they were when the event was stored.
pub fn identity_at(record: &Record, event: &Event) -> (Option<Customer>, Map) {
    let (mut customer, mut context) = (record.state.customer.clone(), record.state.context.clone());
    let number = event.id.address().map_or(0, |address| address.number);
    for note in record.replay_notes.iter().rev().take_while(|note| note.number > number) {
        match (&note.noted, &mut customer) {
            (Noted::Context(overwritten), _) => overwritten.undo(&mut context),
            (Noted::CustomerFields(overwritten), Some(customer)) => overwritten.undo(&mut customer.attributes),
            _ => {}
        }
    }
    // A message is signed with its customer's id once that is known.
    let is_signed = |earlier: &Event| match (&earlier.body, &customer) {
        (Happened::MessageCreated(said), Some(customer)) => said.role == Role::Customer && customer.id == &*said.author,
        _ => false,
    };
    let mut so_far = record.events.iter().take_while(|earlier| earlier.id != event.id).chain([event]);
    let is_known = so_far.any(is_signed);
    (customer.filter(|_| is_known), context)
}

/// `learned_until` says which of people's rulings triage has learned.
pub async fn play(conversation: &InMemory<'_>, played: &Move<'_>, learned_until: Time) -> anyhow::Result<Tried<()>> {
    let (customer, context) = identity_at(conversation.record, played.event);
    let lines = match &played.kind {
        MoveKind::Import(lines) => lines.clone(),
        MoveKind::Message(message) | MoveKind::LateMessage(message) => vec![*message],
        _ => Vec::new(),
    };
    let mut prepared: Vec<_> = lines.iter().map(|message| prepare(conversation, message)).collect();
    if let [message] = prepared.as_mut_slice()
        && message.wants_human
    {
        let _as_it_was = conversation.stage.rulings.as_of(learned_until).await?;
        let today = message.incoming.sent_on().unwrap_or(conversation.now.date());
        let input = Input {
            text: &message.cleaned.text,
            customer: customer.as_ref(),
            context: &context,
            language: None,
            today,
        };
        message.decision = Some(conversation.stage.effects.triage_locally(&input).await);
    }
    let author = lines.first().map(|message| message.author.as_str());
    let actor = Actor::named(played.event.by.as_deref().or(author).unwrap_or("staff"));
    let command = |change: &mut Change<'_>| {
        if let MoveKind::Import(_) = played.kind {
            return messages::import(change, customer.as_ref(), &context, &prepared, &[]);
        }
        // One who signed in within the chat has to do so in the replay too.
        let has_signed_in =
            conversation.record.events.iter().any(|event| matches!(event.body, Happened::SignedIn { .. }));
        let customer = customer.as_ref().filter(|_| !has_signed_in || change.state().customer.is_some());
        messages::identify(change, customer, &context)?;
        run(change, conversation, &played.kind, prepared.first(), &actor)
    };
    Ok(conversation.try_command(command).await?)
}

/// A message is taken as it was cleaned at the time.
fn prepare(conversation: &InMemory<'_>, message: &Message) -> PreparedMessage {
    let record = conversation.record;
    let mut incoming = Incoming { role: message.role, sent_at: message.sent_at.clone(), ..Incoming::default() };
    let mut cleaned = Cleaned { text: message.text.clone(), ..Cleaned::default() };
    for event in &record.events {
        match &event.body {
            Happened::MessageIgnored { message_id, reason } if *message_id == message.id => {
                cleaned.automatic = reason != messages::THANKS_AFTER_THE_END;
            }
            Happened::MessagePredatesQuestion { message_id } if *message_id == message.id => {
                incoming.seen_until = Some(Address { key: record.state.key, number: 0 });
            }
            Happened::MessageTrimmed { message_id, original } if *message_id == message.id => {
                let content = |id: &ArtifactId| {
                    record.artifacts.get(id).filter(|it| it.name == original.name).map(|it| it.content.clone())
                };
                let next = event.id.address().map(|address| ArtifactId::at(address.key, address.number + 1));
                cleaned.original = content(&original.id);
                cleaned.cut = Some(next.as_ref().and_then(content).map_or(Uncut::Original, Uncut::NewText));
            }
            _ => {}
        }
    }
    PreparedMessage::new(&conversation.stage.setup, incoming, cleaned, conversation.now.date())
}

fn run(
    change: &mut Change<'_>,
    conversation: &InMemory<'_>,
    kind: &MoveKind<'_>,
    message: Option<&PreparedMessage>,
    actor: &Actor,
) -> Result<(), Halt> {
    let state = change.state();
    let offer = state.handoff_id().cloned().ok_or(Refusal::NotFound("offer"));
    match (kind, message) {
        (MoveKind::Message(_), Some(message)) => messages::receive(change, message, actor),
        (MoveKind::LateMessage(_), Some(message)) => {
            messages::receive_as_history(change, message, actor);
            Ok(())
        }
        (MoveKind::HandOff { handoff, by_its_owner }, _) => {
            // A handoff to a chain is stored as one to its first phase.
            let begins_there = |name: &&String| {
                change.settings().chains.get(*name).is_some_and(|chain| chain.phases[0].specialist == handoff.to)
            };
            let to = handoff.packet.category.as_ref().filter(begins_there).unwrap_or(&handoff.to);
            let request = HandoffRequest {
                to: to.clone(),
                message: handoff.message.clone(),
                summary: handoff.summary.clone(),
                reason: handoff.reason.clone(),
                context: Map::new(),
            };
            let actor = Actor { specialist: by_its_owner.then(|| handoff.from.clone()), ..actor.clone() };
            owners::hand_off(change, &request, &actor).map(drop)
        }
        // A reply accepts the offer by itself.
        (MoveKind::Accept, _) if !state.assignment().is_some_and(|it| it.handoff.is_on_offer()) => Ok(()),
        (MoveKind::Accept, _) => owners::answer_offer(change, &offer?, true, actor, None).map(drop),
        (MoveKind::Decline(answer), _) => {
            owners::answer_offer(change, &offer?, false, actor, answer.reason.as_deref()).map(drop)
        }
        (MoveKind::Report(packet), _) => owners::report(change, None, &report_of(packet), actor).map(drop),
        (MoveKind::Decide(decided), _) => {
            let same = state.pending_approvals().find(|held| same_arguments(&held.arguments, &decided.arguments));
            let id = same.ok_or(Refusal::NotFound("approval"))?.id.clone();
            let is_rejected = decided.state == ApprovalState::Rejected;
            let choice = if is_rejected { ApprovalChoice::Reject } else { ApprovalChoice::Approve };
            decisions::decide(change, &id, choice, actor, decided.comment.as_deref()).map(drop)
        }
        (MoveKind::Settle { action, done }, _) => {
            let recorded = conversation.record.actions.get(*action).ok_or(Refusal::NotFound("action"))?;
            let mut in_doubt = conversation.actions.values().filter(|own| own.awaits_settlement());
            let same = in_doubt.find(|own| same_arguments(&own.arguments, &recorded.arguments));
            decisions::settle(change, &same.ok_or(Refusal::NotFound("action"))?.id, *done, actor, None).map(drop)
        }
        (MoveKind::Correct(category), _) => corrections::correct(change, category, actor).map(drop),
        (MoveKind::UndoCorrection(category), _) => {
            let standing = state.case.corrections.iter().rfind(|(_, route)| route == category);
            standing.map(|(id, _)| id.clone()).map_or(Ok(()), |id| corrections::undo(change, &id))
        }
        (MoveKind::SendDraft(text), _) => {
            let id = state.drafting.pending.as_ref().ok_or(Refusal::NotFound("draft"))?.id.clone();
            drafts::send(change, &id, *text, actor).map(drop)
        }
        (MoveKind::Escalate { reason: Escalation::Takeover, detail, .. }, _) => staff::take_over(change, detail),
        (MoveKind::Escalate { reason, detail, is_quiet: true }, _) => staff::escalate_quietly(change, *reason, detail),
        (MoveKind::Escalate { reason, detail, .. }, _) => escalate(change, *reason, detail),
        (MoveKind::Reset, _) => staff::reset(change),
        (MoveKind::Close, _) => {
            closing::close(change, actor, None);
            Ok(())
        }
        (MoveKind::Timers, _) => timers::fire(change),
        (
            MoveKind::Import(_) | MoveKind::Message(_) | MoveKind::LateMessage(_) | MoveKind::Resume | MoveKind::End,
            _,
        ) => Ok(()),
    }
}

/// Its evidence names the record's actions, and changes nothing that follows.
fn report_of(packet: &ReturnPacket) -> Report {
    let ReturnPacket { status, reply, summary, findings, next_actions, open_questions, remaining_work, .. } =
        packet.clone();
    Report { status, reply, summary, findings, evidence: Vec::new(), next_actions, open_questions, remaining_work }
}
