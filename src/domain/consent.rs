//! What a customer is asked to agree to.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallId, Map, same_arguments};

/// What a question was for. An answer counts only for the same question.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    Detail(String),
    /// Two or more at once.
    Details(Vec<String>),
    /// One of a list, by the key of its `Pick`.
    Choice(String),
    Confirmation(Offer),
    /// A tool's own `confirm`.
    Call(Offer),
    /// Any of these details, to find out who the customer is.
    SignIn(Vec<String>),
}

impl Question {
    pub fn offer(&self) -> Option<&Offer> {
        if let Question::Confirmation(offer) | Question::Call(offer) = self { Some(offer) } else { None }
    }

    /// The details that a procedure asks for with it.
    pub fn details(&self) -> &[String] {
        match self {
            Question::Detail(name) => std::slice::from_ref(name),
            Question::Details(names) => names,
            _ => &[],
        }
    }
}

/// A call that waits for the customer's yes to its tool's `confirm`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallToConfirm {
    pub call_id: CallId,
    pub tool: String,
    /// Frozen, and with the bound values.
    pub arguments: Map,
    pub question: String,
}

impl CallToConfirm {
    /// `shown` is the question, with any paragraphs that lead up to it.
    pub fn offer(&self, shown: String) -> Offer {
        let call =
            PlannedCall { tool: self.tool.clone(), arguments: self.arguments.clone(), computed_later: Map::new() };
        Offer { shown, plan: vec![PlannedStep::Call(call)] }
    }

    /// Whether a yes to one is a yes to the other.
    pub fn is_same_as(&self, other: &CallToConfirm) -> bool {
        self.tool == other.tool && self.question == other.question && same_arguments(&self.arguments, &other.arguments)
    }
}

/// A confirmation, and all that a yes to it sets off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// The question, with the paragraphs that led up to it.
    pub shown: String,
    /// The steps from the yes to the last one that acts.
    pub plan: Vec<PlannedStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PlannedStep {
    Call(PlannedCall),
    /// Any other step that decides what is called, such as a condition on a result that is still to come.
    Other(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedCall {
    pub tool: String,
    /// Bound values included.
    pub arguments: Map,
    /// Arguments that depend on a step after the question, as the desk writes them.
    pub computed_later: Map,
}

impl Offer {
    /// `arguments` include the bound values.
    pub fn covers(&self, tool: &str, arguments: &Map) -> bool {
        self.plan.iter().any(|step| {
            let PlannedStep::Call(planned) = step else { return false };
            let mut fixed = arguments.clone();
            fixed.retain(|name, _| !planned.computed_later.contains_key(name));
            planned.tool == tool && same_arguments(&planned.arguments, &fixed)
        })
    }

    /// The texts among its arguments that the customer can read in the question.
    pub fn shown_texts(&self) -> Vec<&str> {
        let mut unread = Vec::new();
        for step in &self.plan {
            if let PlannedStep::Call(planned) = step {
                unread.extend(planned.arguments.values());
            }
        }
        let mut texts = Vec::new();
        while let Some(value) = unread.pop() {
            match value {
                Value::String(text) if self.shown.contains(text) => texts.push(text.as_str()),
                Value::Array(items) => unread.extend(items),
                Value::Object(fields) => unread.extend(fields.values()),
                _ => {}
            }
        }
        texts
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn map(value: Value) -> Map {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn an_offer_covers_its_own_call_and_no_other() {
        let planned = PlannedCall {
            tool: "charge".to_owned(),
            arguments: map(json!({"amount": 10, "note": null})),
            computed_later: map(json!({"card": "{{ wallet.card }}"})),
        };
        let offer = Offer { shown: "Shall I?".to_owned(), plan: vec![PlannedStep::Call(planned)] };
        assert!(offer.covers("charge", &map(json!({"amount": 10.0, "card": "any"}))));
        assert!(!offer.covers("charge", &map(json!({"amount": 500, "card": "any"}))));
        assert!(!offer.covers("charge", &map(json!({"amount": 10, "repeat": "monthly"}))));
        assert!(!offer.covers("charge", &map(json!({"card": "any"}))));
        assert!(!offer.covers("refund", &map(json!({"amount": 10}))));
    }
}
