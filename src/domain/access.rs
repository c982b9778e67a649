use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{KeyId, Time};

/// What a key may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum KeyRole {
    /// Posts customers' messages, and reads the public transcript and the status
    Channel,
    /// Staff work and approvals
    Agent,
    /// Everything
    Admin,
    /// One external specialist's own conversations and packets
    Specialist,
}

/// An API key, without its secret.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub id: KeyId,
    /// Recorded as the author of what is done with it.
    pub name: String,
    pub role: KeyRole,
    pub specialist: Option<String>,
    pub created_at: Time,
    pub revoked_at: Option<Time>,
}
