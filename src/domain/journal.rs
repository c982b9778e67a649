//! A run's own history. A specialist's next step is a function of its packet and these entries, so recovery
//! is only reading them again.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

use super::{
    ActionTaken, ArtifactRef, CallId, CallToConfirm, Completion, Lookup, Map, Meaning, Pick, Question, ReturnStatus,
    SIGN_IN_CALL, Time, Unparsed,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub number: i64,
    /// Whose history it is part of: a consulted specialist's, or else the owner's.
    pub consulted: Option<String>,
    pub item: Item,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    Heard(Heard),
    Began(Approach),
    Thought(Completion),
    ModelFailed(String),
    Result(CallResult),
    /// An ending was accepted and delivered.
    Said {
        text: String,
        status: ReturnStatus,
        /// What a procedure's question was for. Format 1 did not note it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        asked: Option<Question>,
        /// The passage that it was, the titles that it offered, or that it told of finding neither.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        lookup: Option<Lookup>,
    },
    /// The customer's answer to the confirmation that was last asked.
    Consent {
        given: bool,
    },
    /// What the customer had already said of a choice, when the procedure reached it.
    Chose(Pick),
    /// Stands where the call's result would, until the customer has agreed.
    ToConfirm(Box<CallToConfirm>),
}

impl Item {
    /// Whether it is one of the questions or calls that find out who the customer is.
    pub fn is_of_sign_in(&self) -> bool {
        match self {
            Item::Said { asked, .. } => matches!(asked, Some(Question::SignIn(_))),
            Item::Result(result) => result.call_id.starts_with(SIGN_IN_CALL),
            _ => false,
        }
    }

    /// Whether it is a question that Baton asked in the middle of a call. Whoever made the call is still waiting.
    pub fn holds_up_a_call(&self) -> bool {
        matches!(self, Item::Said { asked: Some(Question::Call(_) | Question::SignIn(_)), .. })
    }
}

impl Entry {
    /// Whether it is the first entry of an owner's run.
    pub fn opens_run(&self) -> bool {
        matches!(&self.item, Item::Heard(heard) if heard.opening)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    pub text: String,
    /// Empty where an earlier format did not note them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub meanings: Vec<Meaning>,
    /// The conversation's, at that time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
    /// When it was read. Noted only for procedures, whose `now` must be the same at each replay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Time>,
    pub details: Map,
    /// The choices that it settles or changes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub picks: Vec<Pick>,
    /// The part of it that is this request's, where it holds others too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_words: Option<String>,
    pub artifacts: Vec<ArtifactRef>,
    /// It is the packet's own request.
    pub opening: bool,
    /// The procedure that clearly fits it.
    pub procedure: Option<String>,
    /// What the specialist's articles have for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lookup: Option<Box<Lookup>>,
    /// Two procedures that fit it about as well.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
    /// It clearly belongs to another route.
    pub elsewhere: bool,
    /// Local triage could not tell whose it is.
    pub unplaced: bool,
}

impl Heard {
    pub fn means(&self, meaning: &Meaning) -> bool {
        self.meanings.contains(meaning)
    }

    pub fn is_only_yes_or_courtesy(&self) -> bool {
        !self.meanings.is_empty() && self.meanings.iter().all(Meaning::is_yes_or_courtesy)
    }

    pub fn gives_a_value(&self) -> bool {
        self.meanings.iter().any(|meaning| matches!(meaning, Meaning::Give { .. }))
    }

    pub fn refuses(&self) -> bool {
        self.meanings.iter().any(Meaning::is_refusal)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Approach {
    Procedure { name: String, details: Map },
    Model,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub call_id: CallId,
    pub tool: String,
    pub outcome: Result<Unparsed, CallFault>,
    /// The ledger's record, if the call ran.
    pub action: Option<ActionTaken>,
    /// It had run before, and this is the stored result.
    pub repeated: bool,
    /// Stands in for a large result in a model's prompt.
    pub artifact: Option<ArtifactRef>,
    /// What the customer wrote while the call awaited approval.
    pub meanwhile: Vec<String>,
    /// What it would have been called with, if a rule or a person stopped it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused_arguments: Option<Box<Map>>,
    /// The tool's `report`, as the customer was sent it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<String>,
}

impl CallResult {
    pub fn new(call_id: &CallId, tool: &str, outcome: Result<Value, CallFault>) -> CallResult {
        CallResult {
            call_id: call_id.clone(),
            tool: tool.to_owned(),
            outcome: outcome.map(|value| Unparsed::of(&value)),
            action: None,
            repeated: false,
            artifact: None,
            meanwhile: Vec::new(),
            refused_arguments: None,
            report: None,
        }
    }

    pub fn refused(call_id: &CallId, tool: &str, arguments: Map, fault: CallFault) -> CallResult {
        CallResult { refused_arguments: Some(Box::new(arguments)), ..CallResult::new(call_id, tool, Err(fault)) }
    }

    /// The same for calls of one tool with the same arguments.
    pub fn call_signature(&self) -> (String, String) {
        let arguments = self.action.as_ref().map(|action| Value::from(action.arguments.clone()).to_string());
        (self.tool.clone(), arguments.unwrap_or_default())
    }

    /// The result, if one of the desk's tools gave it.
    pub fn of_a_tool(&self) -> Option<&Unparsed> {
        self.outcome.as_ref().ok().filter(|_| self.action.is_some())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallFault {
    pub kind: FaultKind,
    pub status: Option<u16>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FaultKind {
    Failed,
    Refused,
    NoIdentity,
    Invalid,
    Rejected,
    Expired,
    /// The customer took it back while it awaited approval.
    Withdrawn,
    /// The customer wrote more before it could run.
    Overtaken,
    CheckFailed,
    /// No yes of the customer's covers it.
    Unconfirmed,
    /// The customer did not say yes to the tool's `confirm`.
    Declined,
}

impl FaultKind {
    pub fn because(self, message: impl Into<String>) -> CallFault {
        CallFault { kind: self, status: None, message: message.into() }
    }
}

/// Gathers each specialist's latest result of each call in a run, from its entries, the newest first.
#[derive(Default)]
pub struct LatestResults(HashMap<(Option<String>, (String, String)), Entry>);

impl LatestResults {
    /// Tells whether the start of the run is among them.
    pub fn add(&mut self, newest_first: impl Iterator<Item = Entry>) -> bool {
        for entry in newest_first {
            match &entry.item {
                _ if entry.opens_run() => return true,
                Item::Result(result) if result.of_a_tool().is_some() => {
                    self.0.entry((entry.consulted.clone(), result.call_signature())).or_insert(entry);
                }
                _ => {}
            }
        }
        false
    }

    pub fn in_order(self) -> Vec<Entry> {
        let mut entries: Vec<Entry> = self.0.into_values().collect();
        entries.sort_by_key(|entry| entry.number);
        entries
    }
}
