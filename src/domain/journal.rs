//! A run's own history. A specialist's next step is a function of its packet and these entries, so recovery
//! is only reading them again.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

use super::{ActionTaken, ArtifactRef, Completion, Map, ReturnStatus};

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
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Heard {
    pub text: String,
    pub details: Map,
    pub artifacts: Vec<ArtifactRef>,
    /// It is the packet's own request.
    pub opening: bool,
    /// The procedure or article that clearly fits it.
    pub procedure: Option<String>,
    pub article: Option<String>,
    /// It clearly belongs to another route.
    pub elsewhere: bool,
    /// Local triage could not tell whose it is.
    pub unplaced: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Approach {
    Procedure { name: String, details: Map },
    Model,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallResult {
    pub call_id: String,
    pub tool: String,
    pub outcome: Result<Value, CallFault>,
    /// The ledger's record, if the call ran.
    pub action: Option<ActionTaken>,
    /// It had run before, and this is the stored result.
    pub repeated: bool,
    /// Stands in for a large result in a model's prompt.
    pub artifact: Option<ArtifactRef>,
    /// What the customer wrote while the call awaited approval.
    pub meanwhile: Vec<String>,
}

impl CallResult {
    pub fn new(call_id: &str, tool: &str, outcome: Result<Value, CallFault>) -> CallResult {
        let (call_id, tool) = (call_id.to_owned(), tool.to_owned());
        CallResult { call_id, tool, outcome, action: None, repeated: false, artifact: None, meanwhile: Vec::new() }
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
    /// The customer wrote more before it could run.
    Overtaken,
    CheckFailed,
}

impl FaultKind {
    pub fn because(self, message: impl Into<String>) -> CallFault {
        CallFault { kind: self, status: None, message: message.into() }
    }
}
