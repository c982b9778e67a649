//! Reads from a run's journal what the customer has agreed to. The ledger holds each write to it.

use serde_json::Value;

use super::Run;
use crate::{
    domain::{CallToConfirm, Choice, Item, Map, Offer, Question},
    understanding,
};

/// A confirmation that is different each time can never be agreed to.
pub(super) const MOST_OUTDATED_ASKS: usize = 5;

/// Where a run stands with the customer about a write.
#[derive(Clone, Debug, PartialEq)]
pub enum Consent {
    /// The desk asks no question before it.
    NotNeeded,
    Given(Offer),
    /// There is a question to ask, or one that has had no yes.
    Missing,
}

impl Consent {
    /// `arguments` include the bound values.
    pub fn allows(&self, tool: &str, arguments: &Map) -> bool {
        match self {
            Consent::NotNeeded => true,
            Consent::Given(offer) => offer.covers(tool, arguments),
            Consent::Missing => false,
        }
    }
}

impl Run<'_> {
    /// By the procedure's own `confirm` steps.
    pub fn consent(&self) -> Consent {
        let (mut consent, mut open_offer, mut is_a_tools_question) = (Consent::NotNeeded, None, false);
        for item in self.latest_approach() {
            if let Item::Said { asked, .. } = item {
                is_a_tools_question = matches!(asked, Some(Question::Call(_)));
            }
            match item {
                Item::Consent { .. } if is_a_tools_question => {}
                Item::Said { asked: Some(Question::Confirmation(offer)), .. } => {
                    consent = Consent::Missing;
                    open_offer = Some(offer);
                }
                Item::Consent { given: true } => consent = open_offer.cloned().map_or(Consent::Missing, Consent::Given),
                // What follows a no is the desk's own `if_no`.
                Item::Consent { given: false } => consent = Consent::NotNeeded,
                _ => {}
            }
        }
        consent
    }

    /// The call whose tool's question has just had a yes. It is good for one call, and until the customer says more.
    pub fn agreed_call(&self) -> Option<&CallToConfirm> {
        let is_harmless = |item: &&&Item| matches!(item, Item::Heard(heard) if heard.is_only_yes_or_courtesy());
        let mut earlier = self.latest_approach().iter().rev().skip_while(is_harmless);
        let has_agreed = earlier.next() == Some(&&Item::Consent { given: true });
        match earlier.find(|item| !matches!(item, Item::Heard(_) | Item::Said { asked: Some(Question::Call(_)), .. })) {
            Some(Item::ToConfirm(call)) if has_agreed => Some(call),
            _ => None,
        }
    }

    pub(super) fn yes_and_no(&self) -> Vec<Choice> {
        self.settings.notices.yes_and_no(self.language)
    }

    /// What the customer is told that a call is about: its procedure or its tool, and those of its values that the
    /// customer has been shown or that are short enough to be no prose.
    pub fn subject_of(&self, tool: &str, arguments: &Map) -> String {
        const LONGEST_VALUE: usize = 60;
        let procedure = self.procedure().and_then(|name| self.settings.procedures.get(name));
        let task =
            procedure.map_or_else(|| tool.replace('_', " "), |procedure| procedure.title(self.language).to_owned());
        let consent = self.consent();
        let told = |value: &Value| {
            let text = match value {
                Value::String(text) if !text.is_empty() => text.clone(),
                Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
                _ => return None,
            };
            match (&consent, value.as_f64()) {
                (Consent::Given(offer), Some(number)) => as_shown(number, &offer.shown).map(str::to_owned),
                (Consent::Given(offer), None) => offer.shown.contains(&text).then_some(text),
                _ => (text.len() <= LONGEST_VALUE && !text.contains(char::is_whitespace)).then_some(text),
            }
        };
        let values: Vec<String> = arguments.values().filter_map(told).collect();
        if values.is_empty() { task } else { format!("{task} ({})", values.join(", ")) }
    }
}

/// The word in which the customer saw a number, such as "$480.00".
fn as_shown(number: f64, shown: &str) -> Option<&str> {
    let mut words = shown.split_whitespace().map(|word| word.trim_matches(['.', ',', ':', ';', '?', '!', '(', ')']));
    words.find(|word| understanding::number(word).and_then(|value| value.as_f64()) == Some(number))
}
