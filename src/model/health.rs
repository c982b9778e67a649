//! A circuit breaker, so that a model that is down costs no message a timeout.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

/// So many failed calls in a row, with no answer between them, mean that the model is down.
const STRIKES: u32 = 3;

/// How much a failed call says about the model as a whole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Symptom {
    /// It may have been only this request.
    Strike,
    /// No connection, no answer in time, or no credit.
    Outage,
}

#[derive(Default)]
pub struct Health {
    answers: AtomicU64,
    strikes: AtomicU32,
}

/// When a call began, counted in the model's answers.
#[derive(Clone, Copy)]
pub struct Checkpoint(u64);

impl Health {
    pub fn is_up(&self) -> bool {
        self.strikes.load(Relaxed) < STRIKES
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.answers.load(Relaxed))
    }

    pub fn answered(&self) {
        self.answers.fetch_add(1, Relaxed);
        self.strikes.store(0, Relaxed);
    }

    /// Whether this is the failure that took the model down. One that others' answers overtook does not count.
    pub fn failed(&self, began: Checkpoint, symptom: Symptom) -> bool {
        if self.answers.load(Relaxed) != began.0 {
            return false;
        }
        let weight = if symptom == Symptom::Outage { STRIKES } else { 1 };
        let before = self.strikes.fetch_add(weight, Relaxed);
        before < STRIKES && before + weight >= STRIKES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_slow_call_among_answered_ones_is_no_outage() {
        let health = Health::default();
        let slow = health.checkpoint();
        health.answered();
        assert!(!health.failed(slow, Symptom::Outage));
        assert!(health.is_up());
    }

    #[test]
    fn strikes_count_only_in_a_row_and_take_it_down_once() {
        let health = Health::default();
        let strike = || health.failed(health.checkpoint(), Symptom::Strike);
        assert_eq!([strike(), strike()], [false, false]);
        health.answered();
        assert_eq!([strike(), strike(), strike(), strike()], [false, false, true, false]);
        assert!(!health.is_up());
    }
}
