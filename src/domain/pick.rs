//! What a customer has chosen from a list.

use serde::{Deserialize, Serialize};

/// How far one `choose` step is settled. Options are known by their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pick {
    /// The step, and within a loop, which item it was for.
    pub key: String,
    pub chosen: Vec<String>,
    /// These fit alike, so the customer is asked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undecided: Vec<String>,
    /// These were named, but the desk rejects them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rejected: Vec<String>,
    /// Something was named that is no option.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_missing: bool,
}

impl Pick {
    pub fn is_settled(&self) -> bool {
        !self.chosen.is_empty() && self.undecided.is_empty()
    }

    /// Whether it would be news to someone who knows the `earlier` one.
    pub fn differs_from(&self, earlier: &Pick) -> bool {
        self.chosen != earlier.chosen
            || self.undecided != earlier.undecided
            || !self.rejected.is_empty()
            || self.is_missing
    }
}
