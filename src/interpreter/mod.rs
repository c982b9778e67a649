//! The one step from a customer's words to their meanings.
//!
//! It is a cascade: a pressed button, then exact phrases and patterns, then classifiers on the local encoder, and a
//! model only where those are unsure. The rules are in `understanding`, and the classifiers in `triage`.

mod answer;
mod articles;
mod ask;
mod command;
mod digression;
mod follow_up;
mod offer;
mod picks;
mod request;
mod sign_in;
mod titles;
mod topic;
mod unhelpful;
mod unrouted;
mod unsure;

use std::sync::Arc;

use self::ask::Asker;
use crate::{
    config::{Procedure, Settings},
    domain::{Meaning, OpenRequest, State, plain_text},
    model::Models,
    triage::Triage,
    understanding::{Parsed, Phrasebook, Reading, Situation, Utterance},
};

/// A guess at a meaning counts from the first of these on. From the second on, it beats a procedure that fits loosely.
const LIKELY: f64 = 0.5;
const SURE: f64 = 0.8;

pub struct Interpreter {
    settings: Arc<Settings>,
    triage: Arc<Triage>,
    phrasebook: Phrasebook,
    asker: Asker,
}

/// Whom a message is read for, and with what.
#[derive(Clone, Copy)]
struct Context<'a> {
    state: &'a State,
    specialist: &'a str,
    situation: &'a Situation,
}

impl Interpreter {
    pub fn new(settings: Arc<Settings>, triage: Arc<Triage>, models: Arc<Models>) -> Interpreter {
        Interpreter {
            phrasebook: Phrasebook::new(&settings.example_phrases()),
            asker: Asker::new(models),
            settings,
            triage,
        }
    }

    pub async fn read(
        &self,
        state: &State,
        specialist: &str,
        situation: &Situation,
        utterance: Utterance<'_>,
    ) -> Reading {
        let context = Context { state, specialist, situation };
        match utterance {
            Utterance::Request(wordings) => self.read_request(context, wordings).await,
            Utterance::FollowUp(text) => self.read_follow_up(context, text).await,
        }
    }

    /// What a text means by itself. `Unclear` stands for any part that is no small talk.
    pub async fn meanings(&self, text: &str) -> Vec<Meaning> {
        let Parsed { mut meanings, rest } = self.phrasebook.parse(text);
        if !rest.is_empty() {
            let guess = self.triage.guess(rest).await.filter(|guess| guess.confidence >= LIKELY);
            add(&mut meanings, guess.map_or(Meaning::Unclear, |guess| guess.meaning));
        }
        if meanings.is_empty() { vec![Meaning::Unclear] } else { meanings }
    }

    /// The one that is under way, or else the one that ended last.
    fn present_procedure(&self, context: Context<'_>) -> Option<&Procedure> {
        self.settings.procedures.get(context.situation.procedure.as_ref()?)
    }

    /// The same procedure once more, for another value of one of its details.
    fn request_for(
        &self,
        context: Context<'_>,
        procedure: &str,
        (detail, value): (String, serde_json::Value),
    ) -> OpenRequest {
        let text = plain_text(&value);
        OpenRequest {
            category: Some(context.specialist.to_owned()),
            text: format!("{}: {text}", self.settings.procedures[procedure].title(None)),
            extracted_info: [(detail, value)].into_iter().collect(),
            procedure: Some(procedure.to_owned()),
        }
    }
}

fn add(meanings: &mut Vec<Meaning>, meaning: Meaning) {
    if !meanings.contains(&meaning) {
        meanings.push(meaning);
    }
}
