//! A tool call that awaits approval or an outcome.

use serde::{Deserialize, Serialize};

use super::{Action, Approval, CallId, HandoffId, Speaker};

/// Which step of which run is waiting for a call's result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallOrigin {
    pub handoff_id: HandoffId,
    /// The specialist that made it, if that is not the owner but one that the owner consults.
    pub consulted: Option<String>,
    pub call_id: CallId,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenCall {
    pub action: Action,
    #[serde(rename = "caller")]
    pub origin: CallOrigin,
    pub stage: CallStage,
    /// The key that it holds in the ledger.
    pub once_key: Option<String>,
    /// What the customer wrote while it waited.
    pub meanwhile: Vec<String>,
    /// The journal's length when it was proposed: its rules read the results before that.
    #[serde(default)]
    pub journal_length: Option<i64>,
    /// What the customer is told that it is about, if it is held for approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Who was at work when it was held. What becomes of it is told in their mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CallStage {
    Held(Box<Approval>),
    Approved,
    /// Its intent is recorded, and it may have been sent this many times.
    Started {
        tries: u32,
    },
}

impl OpenCall {
    /// Earlier formats noted none, so the tool's name stands in.
    pub fn subject(&self) -> String {
        self.subject.clone().unwrap_or_else(|| self.action.tool.replace('_', " "))
    }

    pub fn approval(&self) -> Option<&Approval> {
        match &self.stage {
            CallStage::Held(approval) => Some(approval),
            _ => None,
        }
    }
}
