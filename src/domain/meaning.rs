//! What a customer meant.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

/// One thing that a customer's message says. A message can say several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Meaning {
    Agree,
    Decline,
    /// A condition, a delay or a change that Baton cannot act on. It is never consent.
    Condition {
        words: String,
    },
    Give {
        detail: String,
        /// In the form of the detail's type.
        value: Value,
    },
    /// A new value for a detail that was known.
    Correct {
        detail: String,
        /// In the form of the detail's type.
        value: Value,
    },
    /// One of the last message's `choices`.
    Choose {
        label: String,
    },
    /// Work for a procedure, or for another route.
    Request {
        name: String,
    },
    Ask {
        question: String,
    },
    Why,
    Repeat,
    Wait,
    DontKnow,
    /// Back to the value or the question before.
    GoBack,
    Withdraw,
    /// "Did it go through?"
    WhatHappened,
    NotHelped,
    WantsPerson,
    Greet,
    Thank,
    Bye,
    AboutTheBot,
    Unclear,
}

impl Meaning {
    /// The meanings that are learnt from examples.
    pub const TAUGHT: [Meaning; 16] = [
        Meaning::Agree,
        Meaning::Decline,
        Meaning::Why,
        Meaning::Repeat,
        Meaning::Wait,
        Meaning::DontKnow,
        Meaning::GoBack,
        Meaning::Withdraw,
        Meaning::WhatHappened,
        Meaning::NotHelped,
        Meaning::WantsPerson,
        Meaning::Greet,
        Meaning::Thank,
        Meaning::Bye,
        Meaning::AboutTheBot,
        Meaning::Unclear,
    ];

    pub fn name(&self) -> &'static str {
        self.into()
    }

    pub fn taught_as(name: &str) -> Option<Meaning> {
        Meaning::TAUGHT.into_iter().find(|meaning| meaning.name() == name)
    }

    /// Thanks or a goodbye.
    pub fn is_parting(&self) -> bool {
        matches!(self, Meaning::Thank | Meaning::Bye)
    }

    /// A yes, thanks or a hello.
    pub fn is_yes_or_courtesy(&self) -> bool {
        matches!(self, Meaning::Agree | Meaning::Thank | Meaning::Greet)
    }

    /// A yes, thanks, a hello or a goodbye.
    pub fn is_polite(&self) -> bool {
        self.is_yes_or_courtesy() || self.is_parting()
    }

    /// A no, or a "forget it".
    pub fn is_refusal(&self) -> bool {
        matches!(self, Meaning::Decline | Meaning::Withdraw)
    }
}

/// What Baton made of a customer's message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Understood {
    /// The specialist that it was read for, or `triage`.
    pub specialist: String,
    pub meanings: Vec<Meaning>,
    /// Which procedure or article fitted, or why none did. Empty if none was looked for.
    pub reasoning: String,
}
