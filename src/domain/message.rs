use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ArtifactId, ArtifactRef, CustomerId, Map, MessageId, SentAt, Time};

/// Who wrote a message. `agent` is staff; `note` is a private note.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Customer,
    Assistant,
    Agent,
    Note,
}

/// How a message's text is written. `email` is a raw RFC 5322 message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TextFormat {
    #[default]
    Text,
    Html,
    Email,
}

/// One entry of a transcript.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    /// The caller's own id, if it gave one.
    pub id: MessageId,
    pub role: Role,
    pub author: String,
    pub text: String,
    /// The whole of what was sent, when `text` is only a part of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub original: Option<ArtifactRef>,
    /// Answers to offer as buttons. The text reads well without them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<Choice>,
    /// When it was written, if its sender said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_at: Option<SentAt>,
    pub created_at: Time,
}

/// A file that came with a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttachedFile {
    /// As its sender named it.
    pub name: String,
    pub bytes: usize,
    /// The artifact whose `content` is the file, in base64. Null if it was past a limit, and so not kept.
    pub artifact_id: Option<ArtifactId>,
}

/// A button. Pressing it posts `text` as the customer's message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub label: String,
    pub text: String,
}

impl Choice {
    /// One that posts its own label.
    pub fn saying(text: &str) -> Choice {
        Choice { label: text.to_owned(), text: text.to_owned() }
    }
}

/// Who the caller says the customer is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Customer {
    /// Set once for a conversation.
    pub id: CustomerId,
    #[serde(flatten)]
    pub attributes: Map,
}
