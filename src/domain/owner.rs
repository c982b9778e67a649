use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// Who does a specialist's work: Baton, someone else's bot, or people.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OwnerKind {
    #[default]
    Worker,
    External,
    Human,
}

/// The one specialist that answers a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Owner {
    pub name: String,
    pub kind: OwnerKind,
    pub since: Time,
}
