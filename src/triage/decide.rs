//! The stages of one decision.

use std::fmt::Write;

use jiff::civil::Date;

use super::{
    Input, Triage,
    ask::{Asker, Opinion},
    classifier::Verdict,
    example::Origin,
    requests,
    router::{Router, rounded},
    rules::{self, Forced},
};
use crate::{
    config::TriageMode,
    domain::{Candidate, DecisionSource, Meaning, ModelCall, OpenRequest, Priority, TriageDecision, clip, one_line},
    intake,
    understanding::{clause_about_a_person, details, only_answers, says_nothing, wants_human},
};

pub const SURE_OF_WANTING_A_PERSON: f64 = 0.6;
const SUMMARY_BYTES: usize = 300;
const REASONING_BYTES: usize = 1_000;
const EXAMPLES_SHOWN: usize = 6;
const MOST_OTHER_REQUESTS: usize = 4;

impl Triage {
    /// Rules, local and model, as the desk's mode says. A model that fails or is down gives the local decision.
    pub async fn decide(&self, input: &Input<'_>) -> (TriageDecision, Vec<ModelCall>) {
        let (mut decision, forced) = self.by_rules(input);
        let mut calls = Vec::new();
        if forced.route.is_none() {
            let hollow = says_nothing(input.text);
            match self.asker.as_ref().filter(|_| !hollow && !decision.wants_human) {
                Some(asker) => calls = self.with_model(asker, input, &mut decision).await,
                None => drop(self.by_examples(&self.router(), input, hollow, &mut decision).await),
            }
        }
        if decision.source != DecisionSource::Model && !decision.wants_human {
            let words = clause_about_a_person(input.text).unwrap_or(input.text);
            let guess = self.guess(words).await.filter(|guess| guess.confidence >= SURE_OF_WANTING_A_PERSON);
            decision.wants_human = guess.is_some_and(|guess| guess.meaning == Meaning::WantsPerson);
        }
        (self.labelled(concluded(decision, &forced, input.text), input.text).await, calls)
    }

    /// Rules and local only, for a later message. It abstains on a mere answer, such as "yes" or a number.
    pub async fn decide_locally(&self, input: &Input<'_>) -> TriageDecision {
        let (mut decision, mut forced) = self.by_rules(input);
        let hollow = says_nothing(input.text) || only_answers(input.text);
        if hollow {
            forced.route = None;
        }
        if forced.route.is_none() {
            self.by_examples(&self.router(), input, hollow, &mut decision).await;
        }
        self.labelled(concluded(decision, &forced, input.text), input.text).await
    }

    async fn labelled(&self, mut decision: TriageDecision, text: &str) -> TriageDecision {
        if let Some(route) = &decision.category {
            // The label is the first request's.
            let others_start = decision.other_requests.first().and_then(|other| text.find(&other.text));
            let own_text = others_start.filter(|start| *start > 0).map_or(text, |start| &text[..start]);
            decision.label = self.router().label(route, own_text, self.encoder.as_deref()).await;
        }
        decision
    }

    /// By the rules alone.
    pub fn priority(&self, input: &Input<'_>) -> Priority {
        self.by_rules(input).1.priority.map(|(priority, _)| priority).unwrap_or_default()
    }

    pub(super) fn is_routed_by_a_rule(&self, input: &Input<'_>) -> bool {
        let can_route = self.settings.triage.rules.iter().any(|rule| rule.route.is_some());
        can_route && self.by_rules(input).1.route.is_some()
    }

    fn by_rules(&self, input: &Input<'_>) -> (TriageDecision, Forced<'_>) {
        let extracted_info = details(&self.settings, input.text, input.today);
        let forced = rules::apply(&self.settings.triage.rules, input, &extracted_info);
        let language = intake::language(input.text).or(input.language).map(str::to_owned);
        let wants_human = wants_human(input.text);
        (TriageDecision { extracted_info, language, wants_human, ..TriageDecision::default() }, forced)
    }

    async fn by_examples(
        &self,
        router: &Router,
        input: &Input<'_>,
        hollow: bool,
        decision: &mut TriageDecision,
    ) -> Verdict {
        let Input { text, today, .. } = *input;
        let encoder = self.encoder.as_deref();
        let mut verdict = router.classify(text, encoder).await;
        let language = decision.language.as_deref();
        if hollow || !router.understands(text, language, &verdict) {
            decision.reasoning = match language.filter(|_| !hollow) {
                Some(language) => {
                    format!("Unsure: neither the encoder nor the examples know the language ({language}).")
                }
                None => "Unsure: the text does not say what it is about.".to_owned(),
            };
            // The order of the candidates may still help a person, but their chances mean nothing.
            verdict.chances.fill(0.0);
        } else {
            let mut requests = requests::split(router, encoder, text, &verdict).await.into_iter();
            if let Some(first) = requests.next() {
                verdict = first.verdict;
                decision.other_requests = requests
                    .map(|other| self.open(Some(router.routes[other.verdict.best].clone()), other.text, today))
                    .collect();
                // What only another request mentions is not about this one.
                decision.extracted_info = details(&self.settings, first.text, today);
            }
            decision.category = (verdict.confidence() >= router.threshold).then(|| router.routes[verdict.best].clone());
            decision.reasoning = router.explain(&verdict);
        }
        decision.confidence = rounded(verdict.confidence());
        decision.candidates = router.candidates(&verdict);
        if !hollow && decision.other_requests.is_empty() {
            self.by_pages(router, text, &verdict, decision).await;
        }
        verdict
    }

    async fn with_model(&self, asker: &Asker, input: &Input<'_>, decision: &mut TriageDecision) -> Vec<ModelCall> {
        let router = self.router();
        let cascade = self.settings.triage.mode == TriageMode::Cascade;
        let verdict = if cascade { Some(self.by_examples(&router, input, false, decision).await) } else { None };
        if decision.category.is_some() {
            return Vec::new();
        }
        let similar = verdict.iter().flat_map(|verdict| &verdict.neighbours).map(|neighbour| &neighbour.example);
        let similar = similar.filter(|example| example.origin == Origin::Example).take(EXAMPLES_SHOWN);
        let similar: Vec<_> = similar.map(|example| (example.text.as_str(), router.route_of(example))).collect();
        let outcome = asker.ask(input.text, &similar).await;
        if !cascade && !outcome.result.as_ref().is_ok_and(|opinion| opinion.category.is_some()) {
            self.by_examples(&router, input, false, decision).await;
        }
        match outcome.result {
            Ok(opinion) => self.adopt(opinion, &router, input.today, decision),
            Err(failure) => drop(write!(decision.reasoning, " Decided locally, as {failure}.")),
        }
        outcome.calls
    }

    fn adopt(&self, opinion: Opinion, router: &Router, today: Date, decision: &mut TriageDecision) {
        for (name, value) in opinion.details(&self.settings, today) {
            decision.extracted_info.entry(name).or_insert(value);
        }
        if let Some(category) = &opinion.category {
            let stated = opinion.confidence.filter(|confidence| (0.0..=1.0).contains(confidence));
            let score = stated.unwrap_or(self.settings.triage.target_precision);
            decision.candidates.retain(|candidate| candidate.category != *category);
            decision
                .candidates
                .iter_mut()
                .for_each(|other| other.score = rounded(other.score * (1.0 - score)).min(score));
            decision.candidates.insert(0, Candidate { category: category.clone(), score });
            decision.confidence = score;
        }
        let others = opinion.other_requests.into_iter().filter(|other| {
            opinion.category.is_some() && other.category != opinion.category && !other.text.trim().is_empty()
        });
        let others = others.take(MOST_OTHER_REQUESTS);
        decision.other_requests = others
            .map(|other| self.open(other.category.filter(|name| router.routes.contains(name)), &other.text, today))
            .collect();
        decision.reasoning = match opinion.reasoning.trim() {
            "" => "The model gave no reason.".to_owned(),
            reasoning => clip(reasoning, REASONING_BYTES),
        };
        decision.context_summary = clip(opinion.context_summary.unwrap_or_default().trim(), REASONING_BYTES);
        decision.wants_human |= opinion.wants_human.unwrap_or(false);
        decision.category = opinion.category;
        decision.priority = opinion.priority;
        decision.source = DecisionSource::Model;
    }

    fn open(&self, category: Option<String>, text: &str, today: Date) -> OpenRequest {
        OpenRequest {
            category,
            text: text.trim().to_owned(),
            extracted_info: details(&self.settings, text, today),
            procedure: None,
        }
    }
}

/// Rules have the last word, as they had the first.
fn concluded(mut decision: TriageDecision, forced: &Forced<'_>, text: &str) -> TriageDecision {
    if let Some((route, rule)) = forced.route {
        decision.reasoning = format!("The rule “{rule}” routes it to {route}.");
        decision.candidates = vec![Candidate { category: route.to_owned(), score: 1.0 }];
        decision.category = Some(route.to_owned());
        decision.confidence = 1.0;
        decision.source = DecisionSource::Rule;
    }
    if let Some((priority, rule)) = forced.priority {
        decision.priority = priority;
        let _ = write!(decision.reasoning, " The rule “{rule}” makes the priority {}.", <&str>::from(priority));
    }
    if decision.context_summary.is_empty() {
        let opening = clip(text, SUMMARY_BYTES);
        decision.context_summary = one_line(&opening);
    }
    decision
}
