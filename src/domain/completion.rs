//! What a model said, and what the call cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::CallId;

/// A call that a model proposed. Nothing about it has been checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: CallId,
    pub name: String,
    /// As the model wrote them; perhaps not JSON.
    pub arguments: String,
}

/// One reply of a model, as it is journalled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// The configured model that answered.
    pub model: String,
    /// Without any thinking.
    pub text: Option<String>,
    pub calls: Vec<ToolCall>,
    /// Provider fields that are replayed to the same model within a run, and shown to nobody.
    pub opaque: Option<Value>,
    /// That of its `ModelCall`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_hash: Option<String>,
}

/// Tokens, and money where prices are configured.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Usage {
    /// Cached ones included.
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub cost: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    pub fn add(&mut self, other: &Usage) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost = other.cost.map(|cost| cost + self.cost.unwrap_or(0.0)).or(self.cost);
    }
}

/// One call to one model, with its retries.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelCall {
    pub model: String,
    pub usage: Usage,
    pub milliseconds: u64,
    /// The kind of failure, such as `refusal` or `unavailable`.
    pub error: Option<String>,
    /// Of all that the model was given, so that a replay can tell when it would be asked the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input_hash: Option<String>,
    /// What it answered, where it was asked for one JSON object. It is stored as a `ReplayNote`.
    #[serde(skip)]
    pub answer: Option<Value>,
}
