//! Reads what a visitor says of who they are. No model takes part.

use std::borrow::Cow;

use jiff::civil::Date;

use super::{Context, Interpreter};
use crate::{
    domain::{Meaning, Question, State},
    understanding::{self, Reading},
};

impl Interpreter {
    /// `None` unless the customer was asked to sign in, and gave something for it.
    pub(super) async fn read_credentials(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let situation = context.situation;
        let Some(Question::SignIn(asked)) = &situation.question else { return None };
        let credentials = understanding::asked_credentials(&self.settings, asked, text, situation.today);
        // Almost any words can pass for a name.
        let is_firm = credentials.values().any(understanding::is_firm);
        if credentials.is_empty() || (!is_firm && !self.meanings(text).await.contains(&Meaning::Unclear)) {
            return None;
        }
        // "The code is 654321. Actually, never mind" must not go on with the request.
        for clause in understanding::separate_clauses(text) {
            if self.phrasebook.parse(clause).meanings.contains(&Meaning::Withdraw) {
                return Some(Reading { meanings: vec![Meaning::Withdraw], credentials, ..Reading::default() });
            }
        }
        let given =
            credentials.iter().map(|(detail, value)| Meaning::Give { detail: detail.clone(), value: value.clone() });
        let mut details = understanding::details(&self.settings, text, situation.today);
        details.retain(|name, _| !asked.contains(name));
        Some(Reading { meanings: given.collect(), details, credentials, ..Reading::default() })
    }

    /// What the classifiers should see of a visitor's message. One that only says who they are is a hello.
    pub(super) fn without_introduction<'a>(&self, state: &State, text: &'a str, today: Date) -> Cow<'a, str> {
        if state.customer.is_some() {
            return text.into();
        }
        match understanding::without_introduction(&self.settings, text, today) {
            rest if rest.is_empty() && !text.is_empty() => "Hello".into(),
            rest => rest,
        }
    }
}
