//! How far a visitor has got with signing in.

use serde::{Deserialize, Serialize};

use super::{CustomerId, Map};

/// Starts the ids of the calls that sign in. No procedure and no model sees those.
pub const SIGN_IN_CALL: &str = "sign_in:";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SignInProgress {
    /// The latest value of each detail that signs in. Only the customer's own messages can put one here.
    pub typed: Map,
    /// The values of each try that failed.
    pub failed: Vec<Map>,
    /// The values for which a one-time code has been sent.
    pub codes_sent: Vec<Map>,
}

/// What a call that signs in has led to.
#[derive(Debug)]
pub enum SignInOutcome {
    CodeSent(Map),
    Failed(Map),
    Identified(CustomerId),
}

impl SignInProgress {
    pub fn is_empty(&self) -> bool {
        *self == SignInProgress::default()
    }
}
