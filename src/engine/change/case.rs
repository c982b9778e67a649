//! The case: how far it has got, its budgets, and the short lists that packets are made from.

use super::Change;
use crate::domain::{
    Action, Case, CaseOutcome, Choice, Correction, EarlierHandoff, Effect, FailedAttempt, Handoff, Happened, Lookup,
    ModelCall, Noted, OpenConfirmation, Priority, ReplayNote, Speaker, StaffWork, clip, keep_last,
};

const SUBJECT_BYTES: usize = 120;
const REMEMBERED_HANDOFFS: usize = 10;
const REMEMBERED_MESSAGE_BYTES: usize = 500;
const REMEMBERED_READS: usize = 8;
const REMEMBERED_WRITES: usize = 50;
const REMEMBERED_ERROR_BYTES: usize = 300;
const REMEMBERED_UNHELPFUL: usize = 20;
const REMEMBERED_CORRECTIONS: usize = 10;
const FAILURES_BEFORE_SUMMARISING: usize = 8;

impl Change<'_> {
    pub fn open_case(&mut self) {
        let outcome = CaseOutcome { previous: self.lately_resolved_case(), ..CaseOutcome::default() };
        let staff = StaffWork { values: self.state().case.staff.values.clone(), ..StaffWork::default() };
        self.state.case =
            Case { since: self.state().serial + 1, opened_at: Some(self.now()), outcome, staff, ..Case::default() };
        self.set_priority(Priority::default());
        self.emit(Happened::CaseOpened {});
    }

    pub fn set_closed(&mut self, closed: bool) {
        self.state.case.closed = closed;
    }

    pub fn set_settled(&mut self, settled: bool) {
        self.state.case.settled = settled;
    }

    pub fn set_clarified(&mut self, clarified: bool) {
        self.state.case.clarified = clarified;
    }

    /// The first of the customer's messages names the case.
    pub fn offer_subject(&mut self, text: &str) {
        if self.state.case.subject.is_empty() {
            self.state.case.subject = clip(text, SUBJECT_BYTES);
        }
    }

    pub(super) fn offer_choices(&mut self, choices: Vec<Choice>) {
        self.state.case.choices = choices;
    }

    pub fn set_speaker(&mut self, speaker: Speaker) {
        self.state.case.speaker = Some(speaker);
    }

    /// `number` is that of the message which shows the open confirmation, or `None` if other words have replaced it.
    pub fn set_confirmation_shown(&mut self, number: Option<i64>) {
        if let Some(confirmation) = &mut self.state.case.confirmation {
            confirmation.number = number.map(|number| confirmation.number.unwrap_or(number));
        }
    }

    pub(super) fn set_confirmation(&mut self, confirmation: Option<OpenConfirmation>) {
        self.state.case.confirmation = confirmation;
    }

    pub fn note_unhelpful(&mut self, specialist: &str, lookup: &Lookup) {
        self.store_unanswered(Some(specialist), lookup);
        let unhelpful = &mut self.state.case.unhelpful;
        unhelpful.push(lookup.clone());
        keep_last(unhelpful, REMEMBERED_UNHELPFUL);
    }

    pub fn note_triage(&mut self, text: String, route: Option<String>) {
        self.state.case.triaged = Some((text, route));
        self.state.case.corrections.clear();
    }

    pub fn add_correction(&mut self, correction: &Correction) {
        let standing = &mut self.state.case.corrections;
        standing.push((correction.id.clone(), correction.category.clone()));
        keep_last(standing, REMEMBERED_CORRECTIONS);
        self.records.corrections.push(correction.clone());
        self.emit(Happened::TriageCorrected(correction.clone()));
    }

    pub fn remove_correction(&mut self, Correction { id, category, created_at, .. }: &Correction) {
        self.state.case.corrections.retain(|(standing, _)| standing != id);
        self.records.removed_corrections.push(id.clone());
        self.add_to_statistic("corrections", "", -1, *created_at);
        self.emit(Happened::CorrectionRemoved { correction_id: id.clone(), category: category.clone() });
    }

    pub fn count_hop(&mut self) {
        self.state.case.hops += 1;
    }

    pub fn reset_hops(&mut self) {
        self.state.case.hops = 0;
    }

    pub(super) fn count_case_step(&mut self) {
        self.state.case.steps += 1;
    }

    pub(super) fn count_stored_bytes(&mut self, bytes: usize) {
        self.state.case.stored_bytes += bytes;
    }

    pub fn record_model_calls(&mut self, specialist: &str, calls: &[ModelCall]) {
        for call in calls {
            self.add_usage(specialist, &call.usage);
            self.state.case.tokens = self.state.case.tokens.saturating_add(call.usage.tokens());
            self.emit(Happened::ModelCalled { specialist: specialist.to_owned(), call: call.clone() });
            let note = |answer| ReplayNote { number: self.state().serial, noted: Noted::ModelAnswer(answer) };
            let note = call.answer.clone().map(note);
            self.records.replay_notes.extend(note);
        }
    }

    pub(super) fn remember_handoff(&mut self, handoff: &Handoff) {
        let handoffs = &mut self.state.case.handoffs;
        handoffs.push(EarlierHandoff {
            id: handoff.id.clone(),
            from: handoff.from.clone(),
            to: handoff.to.clone(),
            message: clip(&handoff.message, REMEMBERED_MESSAGE_BYTES),
        });
        keep_last(handoffs, REMEMBERED_HANDOFFS);
    }

    pub(super) fn remember_action(&mut self, action: &Action) {
        let actions = &mut self.state.case.actions;
        actions.retain(|other| other.id != action.id);
        actions.push(action.taken());
        let most = if action.effect == Effect::Read { REMEMBERED_READS } else { REMEMBERED_WRITES };
        let same_effect: Vec<_> = (0..actions.len()).filter(|index| actions[*index].effect == action.effect).collect();
        if same_effect.len() > most {
            actions.remove(same_effect[0]);
        }
    }

    /// Once failures pile up, those of one tool share an entry, with their count and the first and latest error.
    pub fn note_failure(&mut self, specialist: &str, tool: &str, error: &str) {
        let error = clip(error, REMEMBERED_ERROR_BYTES);
        let failures = &mut self.state.case.failed_attempts;
        let piled_up = failures.len() >= FAILURES_BEFORE_SUMMARISING;
        let shared_entry = failures.iter_mut().rfind(|failure| {
            failure.specialist == specialist && failure.tool == tool && (piled_up || failure.error == error)
        });
        let Some(failure) = shared_entry else {
            failures.push(FailedAttempt { specialist: specialist.to_owned(), tool: tool.to_owned(), error, count: 1 });
            return;
        };
        failure.count += 1;
        if failure.error != error {
            let first = failure.error.split(" … ").next().unwrap_or_default();
            failure.error = format!("{first} … {error}");
        }
    }
}
