//! How a case turned out, as the statistics count it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::Time;

/// What shows that a case was resolved, weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Proof {
    /// A specialist said so, and the customer has not said otherwise.
    #[default]
    Assumed,
    /// The customer thanked the desk, or rated the case as solved.
    Confirmed,
    /// A write was made, and its check passed.
    Verified,
}

/// The customer's answer to "Did we solve your problem?".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Rating {
    Solved,
    NotSolved,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CaseOutcome {
    pub proof: Proof,
    /// It was resolved, and the customer returned with it. It does not count as resolved again.
    pub came_back: bool,
    /// Fingerprints of the writes that completed its requests, and of what those requests were about.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub done: Vec<String>,
    /// Until when a yes or a no is the customer's rating.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub awaits_rating_until: Option<Time>,
    /// The case before this one, until triage has shown whether this one is about the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<ResolvedCase>,
}

/// A closed case that counts as resolved without a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedCase {
    pub opened_at: Time,
    pub proof: Proof,
    pub route: Option<String>,
}
