//! How the case turned out. Each change of that takes the case out of one statistic and puts it into another.

use std::time::Duration;

use super::Change;
use crate::domain::{Happened, Proof, Rating, ResolvedCase, Time, keep_last};

/// A new case this soon after a resolved one may be the same one, come back.
const COMES_BACK_WITHIN: Duration = Duration::from_hours(72);
const RATED_WITHIN: Duration = Duration::from_hours(7 * 24);
const REMEMBERED_FINGERPRINTS: usize = 20;

impl Change<'_> {
    /// A request is complete, and no other is ready to be worked.
    pub fn note_resolution(&mut self) {
        let before = self.counted_as();
        self.state.case.resolved_alone = !self.state().case.had_person && !self.state().case.outcome.came_back;
        self.recount(before);
    }

    pub fn note_proof(&mut self, proof: Proof) {
        let before = self.counted_as();
        self.state.case.outcome.proof = self.state().case.outcome.proof.max(proof);
        self.recount(before);
    }

    pub fn note_person(&mut self) {
        let before = self.counted_as();
        self.state.case.had_person = true;
        self.state.case.resolved_alone = false;
        self.recount(before);
    }

    /// Does nothing unless the case counts as resolved.
    pub fn note_comeback(&mut self) {
        let Some(proof) = self.counted_as() else { return };
        self.state.case.outcome.came_back = true;
        self.state.case.resolved_alone = false;
        self.count_as_come_back(proof, self.case_opened_at());
    }

    pub fn remember_as_done(&mut self, fingerprints: Vec<String>) {
        let done = &mut self.state.case.outcome.done;
        done.extend(fingerprints);
        keep_last(done, REMEMBERED_FINGERPRINTS);
    }

    /// For the case that is about to follow this one.
    pub(super) fn lately_resolved_case(&self) -> Option<ResolvedCase> {
        let case = &self.state().case;
        let proof = self.counted_as().filter(|_| self.now().since(self.state().updated_at) < COMES_BACK_WITHIN)?;
        Some(ResolvedCase { opened_at: self.case_opened_at(), proof, route: case.route().cloned() })
    }

    /// `route` is that of this case's first request. The case before has come back unless the two routes differ.
    pub fn compare_with_previous_case(&mut self, route: Option<&String>) {
        let Some(previous) = self.state.case.outcome.previous.take() else { return };
        if route.is_none() || route == previous.route.as_ref() {
            self.count_as_come_back(previous.proof, previous.opened_at);
        }
    }

    pub fn await_rating(&mut self) {
        self.state.case.outcome.awaits_rating_until = Some(self.now() + RATED_WITHIN);
    }

    pub fn note_rating(&mut self, rating: Rating) {
        self.state.case.outcome.awaits_rating_until = None;
        self.add_to_statistic("ratings", rating.into(), 1, self.case_opened_at());
        self.emit(Happened::CaseRated { rating });
        match rating {
            Rating::Solved => self.note_proof(Proof::Confirmed),
            Rating::NotSolved => self.note_comeback(),
        }
    }

    /// How the case counts as resolved without a person, if it does.
    fn counted_as(&self) -> Option<Proof> {
        let case = &self.state().case;
        case.resolved_alone.then_some(case.outcome.proof)
    }

    fn recount(&mut self, before: Option<Proof>) {
        let after = self.counted_as();
        if before == after {
            return;
        }
        if let Some(proof) = before {
            self.count_as_resolved(proof, -1, self.case_opened_at());
        }
        if let Some(proof) = after {
            self.count_as_resolved(proof, 1, self.case_opened_at());
        }
    }

    fn count_as_come_back(&mut self, proof: Proof, at: Time) {
        self.count_as_resolved(proof, -1, at);
        self.add_to_statistic("came_back", "", 1, at);
    }

    /// Formats 1 to 3 have only the first of these sums, so the assumed ones are whatever the second leaves over.
    fn count_as_resolved(&mut self, proof: Proof, amount: i64, at: Time) {
        self.add_to_statistic("resolved_alone", "", amount, at);
        if proof != Proof::Assumed {
            self.add_to_statistic("resolved_with_proof", proof.into(), amount, at);
        }
    }

    /// For a case of an earlier format, its last change stands in: that is about when it was counted.
    fn case_opened_at(&self) -> Time {
        self.state().case.opened_at.unwrap_or(self.state().updated_at)
    }
}
