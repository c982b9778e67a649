//! Reads a message that nobody owns yet.

use super::Interpreter;
use crate::{
    domain::{DecisionSource, Meaning, State, TriageDecision},
    triage::{Fit, Input},
    understanding::{self, Reading},
};

/// A route this likely is worth asking about, if one of its procedures fits.
const PLAUSIBLE_ROUTE: f64 = 0.1;

impl Interpreter {
    /// `earlier` is the request so far, and `latest` what the customer has added.
    pub async fn route(&self, state: &State, earlier: &str, latest: &str) -> (TriageDecision, Reading) {
        let latest = &*self.without_introduction(state, latest, state.today());
        let text = [earlier, latest].join("\n\n");
        let text = text.trim();
        if let [choice] = understanding::pick(&state.case.choices, latest, "")[..]
            && let Some((route, procedure)) = self.settings.procedure_titled(&choice.text)
        {
            let guessed = self.triage.decide_locally(&Input::in_conversation(state, text)).await;
            let decision = TriageDecision {
                category: Some(route.to_owned()),
                label: guessed.label.clone().filter(|label| self.settings.labels_of(route).contains(label)),
                confidence: 1.0,
                reasoning: format!("The customer chose “{}”.", choice.label),
                source: DecisionSource::Rule,
                other_requests: Vec::new(),
                ..guessed
            };
            let meanings = vec![Meaning::Choose { label: choice.label.clone() }];
            return (decision, Reading { meanings, procedure: Some(procedure.to_owned()), ..Reading::default() });
        }
        // The answer to a clarifying question is often clearer without what made triage ask. A model can tell itself.
        if !earlier.is_empty() && !latest.is_empty() && self.settings.triage.model.is_none() {
            let decision = self.triage.decide_locally(&Input::in_conversation(state, latest)).await;
            if decision.category.is_some() {
                return (TriageDecision { text: Some(latest.to_owned()), ..decision }, Reading::default());
            }
        }
        let (mut decision, model_calls) = self.triage.decide(&Input::in_conversation(state, text)).await;
        if decision.source != DecisionSource::Model {
            decision = self.read_again(state, text, decision).await;
        }
        let mut reading = Reading { model_calls, ..Reading::default() };
        // It may be about what staff said, whichever route its words suggest.
        let may_answer_staff = state.case.staff.has_spoken();
        if !latest.is_empty() && (may_answer_staff || !self.is_for_a_bot(&decision)) {
            reading.meanings = self.meanings(latest).await;
        }
        if decision.category.is_none() {
            reading.candidates = self.procedures_in_doubt(&decision, text).await;
        }
        (decision, reading)
    }

    /// If triage has abstained, tries again with the text's typing slips mended, and then with parts of it: the words
    /// before a new name, and each clause. Details stay as they were typed.
    pub(super) async fn read_again(&self, state: &State, text: &str, decision: TriageDecision) -> TriageDecision {
        if decision.category.is_some() || self.triage.has_last_word_on(text).await {
            return decision;
        }
        let respelled = self.triage.respelled(text);
        let without_name = understanding::without_new_name(text);
        let parts: Vec<&str> = without_name.into_iter().chain(understanding::possible_requests(text)).collect();
        for wording in respelled.as_deref().into_iter().chain(parts.iter().copied()) {
            let second = self.triage.decide_locally(&Input::in_conversation(state, wording)).await;
            let Some(route) = second.category.as_ref().filter(|_| second.source != DecisionSource::Rule) else {
                continue;
            };
            // A few words of a message count only if the route has a procedure or an article for them.
            if parts.contains(&wording) && self.triage.fit(route, wording).await.clear.is_none() {
                continue;
            }
            let TriageDecision { category, label, confidence, candidates, reasoning, other_requests, .. } = second;
            let reasoning = format!("Read as “{wording}”. {reasoning}");
            return TriageDecision { category, label, confidence, candidates, reasoning, other_requests, ..decision };
        }
        decision
    }

    /// A specialist reads small talk for itself, and a rule is obeyed. People are not called for a hello.
    fn is_for_a_bot(&self, decision: &TriageDecision) -> bool {
        let Some(route) = &decision.category else { return false };
        decision.source == DecisionSource::Rule || !self.settings.is_for_people(route)
    }

    /// Two procedures of different routes that both fit, or none.
    async fn procedures_in_doubt(&self, decision: &TriageDecision, text: &str) -> Vec<String> {
        let mut procedures = Vec::new();
        for route in decision.candidates.iter().take(2).filter(|route| route.score >= PLAUSIBLE_ROUTE) {
            if let Some(Fit::Procedure(name)) = self.triage.fit(&route.category, text).await.clear {
                procedures.push(name);
            }
        }
        procedures.dedup();
        if procedures.len() == 2 { procedures } else { Vec::new() }
    }
}
