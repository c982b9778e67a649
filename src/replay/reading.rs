//! Tells a conversation's moves from its events.

use std::collections::HashSet;

use super::moves::{Move, MoveKind, Timing, is_progress};
use crate::{
    domain::{
        ApprovalState, BATON, DraftState, Escalation, Event, Handoff, Happened, Message, MessageId, Owner, OwnerKind,
        Role, Status, Time,
    },
    engine::commands::{staff::RESET, timers::IDLE},
    runtime::Record,
};

/// The last one is `End`.
pub fn moves(record: &Record) -> Vec<Move<'_>> {
    let mut reader = Reader::new(record);
    let imported = reader.read_import();
    for (place, event) in record.events.iter().enumerate().skip(imported) {
        if let Some(kind) = reader.move_at(place) {
            reader.add(kind, place);
        }
        reader.follow(event);
    }
    reader.finish()
}

struct Reader<'a> {
    record: &'a Record,
    moves: Vec<Move<'a>>,
    /// The time of the latest move, until its commit has plainly ended.
    open_commit: Option<Time>,
    owner: Option<&'a Owner>,
    status: Status,
    /// A write, or an approved call, can be under way whatever the status.
    has_call_under_way: bool,
    /// The messages that have had a turn, or were ignored for a reason.
    acted_on: HashSet<&'a MessageId>,
}

impl<'a> Reader<'a> {
    fn new(record: &'a Record) -> Reader<'a> {
        let in_open_turn = record.state.turn.iter().flat_map(|turn| &turn.messages).map(|message| &message.id);
        let others = record.events.iter().flat_map(|event| match &event.body {
            Happened::TurnEnded { message_ids, .. } => message_ids.as_slice(),
            Happened::MessageIgnored { message_id, .. } => std::slice::from_ref(message_id),
            _ => &[],
        });
        let acted_on = in_open_turn.chain(others).collect();
        Reader {
            record,
            moves: Vec::new(),
            open_commit: None,
            owner: None,
            status: Status::default(),
            has_call_under_way: false,
            acted_on,
        }
    }

    /// Gives the number of events that it has read.
    fn read_import(&mut self) -> usize {
        let events = &self.record.events;
        let is_of_a_transcript = |event: &&Event| {
            let is_a_line = matches!(
                event.body,
                Happened::CaseOpened {} | Happened::MessageCreated(_) | Happened::MessageTrimmed { .. }
            );
            is_a_line && event.created_at == events[0].created_at
        };
        let lines = events.iter().take_while(is_of_a_transcript).enumerate();
        let lines: Vec<_> = lines.filter_map(|(place, event)| Some((place, message_of(event)?))).collect();
        let is_an_answer = |(place, line): &(usize, &Message)| match line.role {
            Role::Assistant => line.author != BATON,
            Role::Agent => !self.is_a_takeover(*place),
            Role::Customer | Role::Note => false,
        };
        let Some(last) = lines.iter().rposition(is_an_answer) else { return 0 };
        self.add(MoveKind::Import(lines[..=last].iter().map(|(_, line)| *line).collect()), lines[0].0);
        lines[last].0 + 1
    }

    fn is_working(&self) -> bool {
        self.status == Status::Working || self.has_call_under_way
    }

    fn is_owned_by(&self, kind: OwnerKind) -> bool {
        self.owner.is_some_and(|owner| owner.kind == kind)
    }

    fn is_owned_outside(&self) -> bool {
        self.owner.is_some_and(|owner| owner.kind != OwnerKind::Worker)
    }

    /// The events that follow this one in what seems to be its commit.
    fn rest_of_commit(&self, place: usize) -> impl Iterator<Item = &'a Event> + use<'a> {
        let (time, later) = (self.record.events[place].created_at, &self.record.events[place + 1..]);
        later.iter().take_while(move |event| event.created_at == time && !ends_a_commit(event))
    }

    fn is_a_takeover(&self, place: usize) -> bool {
        let mut rest = self.rest_of_commit(place);
        rest.any(|event| matches!(event.body, Happened::Escalated { reason: Escalation::Takeover, .. }))
    }

    fn move_at(&self, place: usize) -> Option<MoveKind<'a>> {
        let event = &self.record.events[place];
        Some(match &event.body {
            Happened::MessageCreated(message) => self.message(message, place)?,
            Happened::HandoffCreated(handoff)
                if event.by.is_none() && handoff.escalation() == Some(Escalation::OfferExpired) =>
            {
                MoveKind::Timers
            }
            Happened::HandoffCreated(handoff) => self.handoff(handoff, place)?,
            Happened::HandoffAccepted(_) => MoveKind::Accept,
            Happened::HandoffDeclined(answer) => MoveKind::Decline(answer),
            Happened::Returned(packet) if self.is_owned_outside() => MoveKind::Report(packet),
            Happened::ApprovalDecided(approval) => match approval.state {
                ApprovalState::Approved | ApprovalState::Rejected => MoveKind::Decide(approval),
                ApprovalState::Expired => MoveKind::Timers,
                // An approver found that the rules no longer allow it.
                _ if matches!(self.rest_of_commit(place).next()?.body, Happened::ActionRefused { .. }) => {
                    MoveKind::Decide(approval)
                }
                _ => return None,
            },
            Happened::ActionSettled(settled) => {
                MoveKind::Settle { action: &settled.action.id, done: settled.action.as_done().is_some() }
            }
            Happened::TriageCorrected(correction) => MoveKind::Correct(&correction.category),
            Happened::CorrectionRemoved { category, .. } => MoveKind::UndoCorrection(category),
            Happened::DraftDecided(draft) if draft.state == DraftState::Sent => MoveKind::SendDraft(None),
            Happened::DraftDecided(draft) if draft.state == DraftState::Edited => {
                MoveKind::SendDraft(Some(&self.rest_of_commit(place).find_map(message_of)?.text))
            }
            Happened::Escalated { reason, detail } => self.escalation(*reason, detail, place)?,
            Happened::OwnerChanged { reason, .. } if reason == RESET => MoveKind::Reset,
            Happened::OwnerChanged { reason, .. } if reason == IDLE => MoveKind::Timers,
            Happened::CaseClosed { by, .. } if by == BATON => MoveKind::Timers,
            Happened::CaseClosed { .. } => MoveKind::Close,
            Happened::TurnResumed {} => MoveKind::Resume,
            _ => return None,
        })
    }

    /// The move whose commit this event is in.
    fn move_under_way(&self, place: usize) -> Option<&MoveKind<'a>> {
        let is_open = self.open_commit == Some(self.record.events[place].created_at);
        self.moves.last().filter(|_| is_open).map(|last| &last.kind)
    }

    fn message(&self, message: &'a Message, place: usize) -> Option<MoveKind<'a>> {
        let is_a_reply = matches!(message.role, Role::Assistant | Role::Agent);
        if is_a_reply && matches!(self.move_under_way(place), Some(MoveKind::Report(_) | MoveKind::SendDraft(_))) {
            return None;
        }
        let is_the_owners = self.owner.is_some_and(|owner| owner.name == message.author);
        let was_acted_on = match message.role {
            Role::Assistant if is_the_owners && self.is_owned_by(OwnerKind::External) => true,
            Role::Assistant => return None,
            Role::Customer => self.is_owned_outside() || self.acted_on.contains(&message.id),
            Role::Agent => self.is_owned_by(OwnerKind::Human) || self.is_a_takeover(place),
            Role::Note => false,
        };
        Some(if was_acted_on { MoveKind::Message(message) } else { MoveKind::LateMessage(message) })
    }

    /// Format 1 does not say whose command an event is of. There, a handoff while nothing was at work is staff's.
    fn handoff(&self, handoff: &'a Handoff, place: usize) -> Option<MoveKind<'a>> {
        let by = self.record.events[place].by.as_deref();
        let is_back_in_its_queue = handoff.from == handoff.to && by.is_some();
        let is_the_engines = self.move_under_way(place).is_some() || (by.is_none() && self.is_working());
        if is_the_engines || (handoff.escalation().is_some() && !is_back_in_its_queue) {
            return None;
        }
        let is_the_bot = |by: &str| by.rsplit(" via ").next() == Some(&handoff.from);
        let by_its_owner = self.is_owned_by(OwnerKind::External) && by.is_none_or(is_the_bot);
        Some(MoveKind::HandOff { handoff, by_its_owner })
    }

    fn escalation(&self, reason: Escalation, detail: &'a str, place: usize) -> Option<MoveKind<'a>> {
        let is_from_outside = match reason {
            Escalation::Deadline => return Some(MoveKind::Timers),
            Escalation::Takeover | Escalation::Undelivered | Escalation::UnverifiedSender | Escalation::KeptFailing => {
                true
            }
            Escalation::Limit => !self.is_working(),
            _ => false,
        };
        let detail = detail.strip_prefix(reason.explanation()).unwrap_or(detail).trim_start();
        let is_quiet = !self.rest_of_commit(place).filter_map(message_of).any(|message| message.author == BATON);
        is_from_outside.then_some(MoveKind::Escalate { reason, detail, is_quiet })
    }

    fn add(&mut self, kind: MoveKind<'a>, place: usize) {
        let event = &self.record.events[place];
        let is_at_once = self.move_under_way(place).is_some();
        let is_first_in_its_commit = is_at_once || matches!(event.body, Happened::MessageCreated(_));
        let start = if is_first_in_its_commit { place } else { self.start_of_commit(place) };
        let timing = self.end_last_move(start);
        let timing = if is_at_once { Timing::AtOnce } else { timing };
        self.moves.push(Move { kind, event, timing, events: start..start });
        self.open_commit = Some(event.created_at);
    }

    fn start_of_commit(&self, place: usize) -> usize {
        let events = &self.record.events;
        let earliest = self.moves.last().map_or(0, |last| last.events.start + 1).min(place);
        let leads_up = |event: &&Event| {
            event.created_at == events[place].created_at && !ends_a_commit(event) && !is_progress(event)
        };
        place - events[earliest..place].iter().rev().take_while(leads_up).count()
    }

    /// Tells how far Baton had got with it by then.
    fn end_last_move(&mut self, end: usize) -> Timing {
        let is_working = self.is_working();
        let Some(last) = self.moves.last_mut() else { return Timing::Finished };
        last.events.end = end;
        let progress = self.record.events[last.events.clone()].iter().filter(|event| is_progress(event)).count();
        if is_working { Timing::MidTurn(progress) } else { Timing::Finished }
    }

    fn follow(&mut self, event: &'a Event) {
        match &event.body {
            Happened::OwnerChanged { owner, .. } => self.owner = owner.as_ref(),
            Happened::StatusChanged { status } => (self.status, self.open_commit) = (*status, None),
            Happened::ActionStarted(_) => self.has_call_under_way = true,
            Happened::ApprovalDecided(approval) if approval.state == ApprovalState::Approved => {
                self.has_call_under_way = true
            }
            Happened::ActionFinished(_) | Happened::ActionRepeated(_) | Happened::ActionRefused { .. } => {
                self.has_call_under_way = false;
            }
            _ => {}
        }
    }

    fn finish(mut self) -> Vec<Move<'a>> {
        let end = self.record.events.len();
        let timing = self.end_last_move(end);
        let timing = if self.record.state.needs_work() { timing } else { Timing::Finished };
        let last = self.record.events.last();
        self.moves.extend(last.map(|event| Move { kind: MoveKind::End, event, timing, events: end..end }));
        self.moves
    }
}

/// A change of status is always the last event of its commit.
fn ends_a_commit(event: &Event) -> bool {
    matches!(event.body, Happened::StatusChanged { .. })
}

fn message_of(event: &Event) -> Option<&Message> {
    if let Happened::MessageCreated(message) = &event.body { Some(message) } else { None }
}
