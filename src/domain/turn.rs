//! The work that Baton owes for a customer's latest messages.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ActionId, ArtifactRef, Map, Message, MessageId, OpenRequest, Time};

/// A customer's message that has no answer yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingMessage {
    pub id: MessageId,
    pub text: String,
    pub details: Map,
    pub artifact: Option<ArtifactRef>,
    pub received_at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sent_on: Option<Date>,
    /// The customer wrote it without having seen the open confirmation, so a yes in it is not to that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub predates_question: bool,
    /// The latest question was still a draft, so the message is no answer to it at all.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub predates_draft: bool,
}

impl PendingMessage {
    /// The day that "yesterday" counts from.
    pub fn today(&self) -> Date {
        self.sent_on.unwrap_or(self.received_at.date())
    }
}

/// Work that Baton owes, from a message to an answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    pub number: i64,
    pub opened_at: Time,
    pub deadline: Time,
    pub messages: Vec<PendingMessage>,
    /// How many of the messages triage or the owner has taken in.
    pub read: usize,
    /// How often a new message has sent the work back to be reconsidered.
    pub joins: u32,
    pub steps: u32,
    /// Who has held this request since the customer last spoke.
    pub visited: Vec<String>,
    /// The request as it stood before this turn's messages, and where those start, in case they change the topic.
    pub interrupted: Option<(OpenRequest, usize)>,
    /// Texts of the requests that this turn set aside. They wait for a later one.
    pub set_aside: Vec<String>,
    /// Fingerprints of this turn's writes, with their actions' ids.
    pub writes: Vec<(String, ActionId)>,
    pub replies: Vec<Message>,
    /// The answer to a question that came with a yes. It follows the turn's other replies.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_answer: Option<String>,
    /// The id of the article that it is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side_article: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub earlier_wait: Option<EarlierWait>,
    /// Its replies may quote a specialist who is in draft mode, so they are drafted too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_consulted_a_drafter: bool,
    pub basis: Basis,
}

/// What a turn's work rested on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Basis {
    /// One, unless the desk was changed while the turn went on.
    pub desk_versions: Vec<String>,
    /// Those that took a step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub procedures: Vec<String>,
    /// The ids of those that were quoted, offered, or given to a model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub articles: Vec<String>,
    /// The models that were, at some point, not worth asking.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models_down: Vec<String>,
}

impl Basis {
    pub fn is_empty(&self) -> bool {
        self.desk_versions.is_empty()
    }
}

/// A wait for a person or an outside bot that ended with no answer. It goes on in the turn that took their place.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct EarlierWait {
    pub since: Time,
    pub for_people: bool,
}

impl Turn {
    pub fn waiting_since(&self) -> Time {
        self.earlier_wait.map_or(self.opened_at, |wait| wait.since.min(self.opened_at))
    }

    pub fn unread(&self) -> &[PendingMessage] {
        self.messages.get(self.read..).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedTurn {
    pub message_ids: Vec<MessageId>,
    pub replies: Vec<Message>,
}
