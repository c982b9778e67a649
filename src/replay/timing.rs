//! Looks for the order of things under which a replay keeps closest to the record.
//!
//! A message that comes while Baton is at work lands between two of its steps, and some steps leave no event. Nor is
//! it recorded when triage finished learning a correction. A difference counts only if no such order explains it.

use std::{collections::BTreeMap, time::Duration};

use super::{
    attempt::{Guesses, Outcome, attempt},
    reading::moves,
    stage::Stage,
};
use crate::runtime::Record;

/// The likeliest comes first, and the longest last.
const LEARNING_TIMES: [Duration; 4] =
    [Duration::from_millis(100), Duration::ZERO, Duration::from_secs(1), Duration::from_secs(5)];
/// Only this many of the moves before a difference are moved about.
const MOVES_RECONSIDERED: usize = 3;
const MOST_ATTEMPTS: usize = 64;

pub async fn closest_to_the_record(stage: &Stage, record: &Record) -> anyhow::Result<Outcome> {
    let moves = moves(record);
    let first = Guesses { unseen_steps: BTreeMap::new(), learning_time: LEARNING_TIMES[0] };
    let mut best = attempt(stage, record, &moves, &first).await?;
    let mut waiting = other_timings(&first, &best);
    if is_near_a_ruling(stage, record) {
        let others = LEARNING_TIMES[1..].iter().map(|&learning_time| Guesses { learning_time, ..first.clone() });
        waiting.extend(others);
    }
    let mut tried = vec![first];
    while best.parted_at.is_some() && tried.len() < MOST_ATTEMPTS {
        let Some(guesses) = waiting.pop() else { break };
        if tried.contains(&guesses) {
            continue;
        }
        let outcome = attempt(stage, record, &moves, &guesses).await?;
        let others = other_timings(&guesses, &outcome);
        if outcome.parted_at.is_none_or(|place| Some(place) > best.parted_at) {
            waiting.extend(others);
            best = outcome;
        } else {
            waiting.splice(0..0, others);
        }
        tried.push(guesses);
    }
    Ok(best)
}

/// Each has one of the last moves come earlier. The last is to be tried first.
fn other_timings(guesses: &Guesses, outcome: &Outcome) -> Vec<Guesses> {
    let Some(parted_at) = outcome.parted_at else { return Vec::new() };
    let after_steps = outcome.unseen_steps.range(..=parted_at).filter(|(_, taken)| **taken > 0);
    let mut others = Vec::new();
    for (&place, &taken) in after_steps.rev().take(MOVES_RECONSIDERED) {
        for fewer in (0..taken).rev() {
            let mut other = guesses.clone();
            other.unseen_steps.retain(|earlier, _| *earlier < place);
            other.unseen_steps.insert(place, fewer);
            others.push(other);
        }
    }
    others.reverse();
    others
}

fn is_near_a_ruling(Stage { rulings, .. }: &Stage, record: &Record) -> bool {
    let longest = LEARNING_TIMES[LEARNING_TIMES.len() - 1];
    let mut times = record.events.iter().map(|event| event.created_at);
    times.any(|time| rulings.count_before(time.minus(longest)) != rulings.count_before(time))
}
