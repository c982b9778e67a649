//! Replays one conversation from its first move, for as long as the record can say what would have followed.

use std::{collections::BTreeMap, mem::discriminant, ops::Range, time::Duration};

use serde::Serialize;

use super::{
    answers,
    conduct::{Deed, Difference, Kind, deeds, differences},
    in_memory::InMemory,
    moves::{Move, MoveKind, Timing, is_progress},
    playing::play,
    stage::Stage,
    worker::{Bounds, Gap, Step, Worker},
};
use crate::{
    domain::{Entry, Event, Happened, Item, Question, Time},
    engine::commands::timers,
    runtime::Record,
};

/// A running desk fires a timer a little after it is due. One that is due this close to a move may have come second.
const TIMERS_LATENESS: Duration = Duration::from_secs(2);
/// Between two moves. Only the wait for another conversation's unfinished write takes more.
const MOST_STEPS: usize = 2_000;

/// What the record leaves open about the order of things.
#[derive(Clone, PartialEq)]
pub struct Guesses {
    /// For a move that came in mid-turn, by its place: the most steps that Baton took before it and left no sign of.
    pub unseen_steps: BTreeMap<usize, usize>,
    /// How long triage took to learn a correction or a review.
    pub learning_time: Duration,
}

/// A move, and what Baton did before the next.
#[derive(Serialize)]
pub struct Exchange {
    pub who: &'static str,
    pub what: String,
    pub was: Vec<Deed>,
    pub now: Vec<Deed>,
    pub differences: Vec<Difference>,
}

pub enum Stop {
    /// The edit takes the conversation where the record does not go.
    LeavesTheRecord(String),
    /// The record cannot be replayed further, whatever the desk.
    Incomplete(String),
}

#[derive(Default)]
pub struct Outcome {
    pub exchanges: Vec<Exchange>,
    /// Why the last of them is the last, if the record has more.
    pub stop: Option<Stop>,
    pub has_assumed: bool,
    /// The place of the move that the replay was about to make when it first differed or stopped.
    pub parted_at: Option<usize>,
    /// For each move in mid-turn, by its place: how many steps with no sign were taken before it.
    pub unseen_steps: BTreeMap<usize, usize>,
}

struct Attempt<'a> {
    conversation: InMemory<'a>,
    worker: Worker,
    moves: &'a [Move<'a>],
    guesses: &'a Guesses,
    /// The place of the move that began the present exchange, and of its first event in the replay.
    exchange_from: (usize, usize),
    /// The place of the last move's first event in the replay.
    move_from: usize,
    outcome: Outcome,
}

pub async fn attempt(stage: &Stage, record: &Record, moves: &[Move<'_>], guesses: &Guesses) -> anyhow::Result<Outcome> {
    let mut attempt = Attempt {
        conversation: InMemory::new(stage, record),
        worker: Worker::default(),
        moves,
        guesses,
        exchange_from: (0, 0),
        move_from: 0,
        outcome: Outcome::default(),
    };
    for place in 0..moves.len() {
        attempt.outcome.stop = attempt.go_through(place).await?;
        if attempt.outcome.stop.is_some() {
            attempt.outcome.parted_at.get_or_insert(place);
            break;
        }
    }
    Ok(Outcome { has_assumed: attempt.worker.has_assumed, ..attempt.outcome })
}

impl Attempt<'_> {
    /// Works until the move at this place is due, and makes it.
    async fn go_through(&mut self, place: usize) -> anyhow::Result<Option<Stop>> {
        let next = &self.moves[place];
        if let Some(stop) = self.work_until(place).await? {
            self.end_exchange(place, false);
            return Ok(Some(stop));
        }
        let is_the_end = matches!(next.kind, MoveKind::End);
        if place > 0 && next.timing != Timing::AtOnce && !matches!(next.kind, MoveKind::Timers | MoveKind::Resume) {
            self.end_exchange(place, true);
            if !is_the_end && !self.stands_as_recorded(place) {
                let why = "What the customer and staff did next was in answer to something else.";
                return Ok(Some(Stop::LeavesTheRecord(why.to_owned())));
            }
        }
        if is_the_end {
            return Ok(None);
        }
        self.conversation.now = self.conversation.now.max(next.event.created_at);
        self.move_from = self.conversation.events.len();
        if matches!(next.kind, MoveKind::Resume) {
            self.worker.lose_its_task();
        }
        match play(&self.conversation, next, self.learned_until()).await? {
            Ok(((), commit)) => self.conversation.apply(commit),
            Err(refusal) => {
                self.end_exchange(place + 1, false);
                return Ok(Some(Stop::LeavesTheRecord(format!("This could not have been done. {refusal}"))));
            }
        }
        Ok(None)
    }

    fn learned_until(&self) -> Time {
        self.conversation.now.minus(self.guesses.learning_time)
    }

    async fn work_until(&mut self, place: usize) -> anyhow::Result<Option<Stop>> {
        let next = &self.moves[place];
        let wanted = match next.timing {
            Timing::AtOnce => return Ok(None),
            Timing::MidTurn(progress) => Some(progress),
            Timing::Finished => None,
        };
        let recorded = place.checked_sub(1).map_or(0..0, |last| self.moves[last].events.clone());
        let (most_unseen, mut unseen) = (self.guesses.unseen_steps.get(&place), 0);
        for _ in 0..MOST_STEPS {
            let made = self.conversation.events[self.move_from..].iter().filter(|event| is_progress(event)).count();
            let has_caught_up = wanted.is_some_and(|wanted| made >= wanted);
            if has_caught_up {
                self.outcome.unseen_steps.insert(place, unseen);
            }
            if has_caught_up && most_unseen == Some(&unseen) {
                return Ok(None);
            }
            self.set_the_clock(recorded.clone());
            let bounds = Bounds {
                recorded: recorded.clone(),
                replayed: self.move_from..self.conversation.events.len(),
                until: has_caught_up.then_some(next.event.created_at),
                learned_until: self.learned_until(),
                may_assume: answers::has_unhashed_calls(self.conversation.record) && self.is_as_recorded(place),
            };
            match self.worker.step(&mut self.conversation, &bounds).await? {
                Step::Taken => unseen += usize::from(has_caught_up),
                Step::NoWork if self.fire_timer_before(next).await? => {}
                Step::NoWork | Step::OutOfBounds => return Ok(None),
                // It was under way when the move came.
                Step::Unanswered(_) if has_caught_up => return Ok(None),
                Step::Unanswered(gap) => return Ok(Some(self.stop_at(gap))),
            }
        }
        Ok(Some(Stop::Incomplete("It waits for a write that another conversation has not finished.".to_owned())))
    }

    /// To the time of the recorded step that comes next, or else to that of the last.
    fn set_the_clock(&mut self, recorded: Range<usize>) {
        let InMemory { record, events, now, .. } = &mut self.conversation;
        let is_a_step = |event: &&Event| is_progress(event) || matches!(event.body, Happened::ModelCalled { .. });
        let (recorded, taken) = (&record.events[recorded], events[self.move_from..].iter().filter(is_a_step).count());
        if let Some(next) = recorded.iter().filter(is_a_step).nth(taken).or(recorded.last()) {
            *now = next.created_at.max(*now);
        }
    }

    /// Those that the record shows are moves. This is for one that the edit makes due earlier. Tells whether one fired.
    async fn fire_timer_before(&mut self, next: &Move<'_>) -> anyhow::Result<bool> {
        let until =
            if matches!(next.kind, MoveKind::End) { self.conversation.stage.horizon } else { next.event.created_at };
        let is_due = |due_at: &Time| *due_at + TIMERS_LATENESS < until && !matches!(next.kind, MoveKind::Timers);
        let Some(due_at) = self.conversation.due_at.filter(is_due) else {
            return Ok(false);
        };
        self.conversation.now = self.conversation.now.max(due_at);
        let ((), commit) = self.conversation.try_command(timers::fire).await??;
        self.conversation.apply(commit);
        Ok(true)
    }

    fn stop_at(&self, gap: Gap) -> Stop {
        match gap {
            Gap::Call(call) => {
                let arguments = serde_json::Value::from(call.arguments);
                Stop::LeavesTheRecord(format!(
                    "It would call {} with {arguments}, and the record has no answer.",
                    call.tool
                ))
            }
            Gap::Model(_) if answers::has_unhashed_calls(self.conversation.record) => {
                Stop::Incomplete("An earlier version of Baton did not keep what the model was asked here.".to_owned())
            }
            Gap::Model(name) => Stop::LeavesTheRecord(format!(
                "The model `{name}` would be asked something that it was not asked then."
            )),
        }
    }

    /// The exchange that is under way, if the move at `end` is the next.
    fn exchange(&self, end: usize, is_finished: bool) -> Exchange {
        let InMemory { stage, record, events, actions, .. } = &self.conversation;
        let (first, settings) = (&self.moves[self.exchange_from.0], &stage.setup.settings);
        let recorded = first.events.start..self.moves.get(end).map_or(record.events.len(), |next| next.events.start);
        let was = deeds(&record.events[recorded], &record.actions, settings);
        let now = deeds(&events[self.exchange_from.1..], actions, settings);
        let (who, what) = first.kind.describe();
        Exchange { who, what, differences: differences(&was, &now, is_finished), was, now }
    }

    fn is_as_recorded(&self, place: usize) -> bool {
        self.outcome.parted_at.is_none() && self.exchange(place, false).differences.is_empty()
    }

    fn end_exchange(&mut self, end: usize, is_finished: bool) {
        let exchange = self.exchange(end, is_finished);
        if !exchange.differences.is_empty() {
            self.outcome.parted_at.get_or_insert(end);
        }
        self.outcome.exchanges.push(exchange);
        self.exchange_from = (end, self.conversation.events.len());
    }

    /// Whether the later moves still apply. They do after a reply in other words, if it asks for the same.
    fn stands_as_recorded(&self, place: usize) -> bool {
        let differences = self.outcome.exchanges.last().map_or(&[][..], |exchange| &exchange.differences);
        if differences.iter().any(|difference| difference.kind != Kind::Reply) {
            return false;
        }
        let InMemory { record, state, journal, .. } = &self.conversation;
        let status = record.events[..self.moves[place].events.start].iter().rev().find_map(|event| match event.body {
            Happened::StatusChanged { status } => Some(status),
            _ => None,
        });
        let mut both = endings(journal).zip(endings(&record.journal));
        differences.is_empty()
            || (status.unwrap_or_default() == state.status && both.all(|(own, recorded)| asks_the_same(own, recorded)))
    }
}

fn endings(journal: &[Entry]) -> impl Iterator<Item = &Item> {
    journal.iter().map(|entry| &entry.item).filter(|item| matches!(item, Item::Said { .. }))
}

/// Format 1 did not note what a question was for.
fn asks_the_same(own: &Item, recorded: &Item) -> bool {
    let (Item::Said { status, asked, .. }, Item::Said { status: recorded_status, asked: recorded, .. }) =
        (own, recorded)
    else {
        return false;
    };
    let is_alike = |own: &Question, recorded: &Question| match own.offer() {
        Some(_) => discriminant(own) == discriminant(recorded),
        None => own == recorded,
    };
    status == recorded_status
        && recorded.as_ref().is_none_or(|recorded| asked.as_ref().is_some_and(|own| is_alike(own, recorded)))
}
