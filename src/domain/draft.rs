//! What Baton says, and the drafts in which that waits for staff.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::{Choice, ConversationId, DraftId, MessageId, Time};

/// A worker, and the procedure that it is following. Their modes decide whether a reply is drafted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Speaker {
    pub specialist: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub procedure: Option<String>,
    /// It is an internal specialist, or a phase of a chain, that has its work from one who drafts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub works_for_a_drafter: bool,
}

/// One thing that Baton has for the customer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Speech {
    pub author: String,
    pub text: String,
    pub choices: Vec<Choice>,
    pub gist: Gist,
    /// The ids of the articles that it is from.
    pub articles: Vec<String>,
    /// By default, whoever was last at work in the case.
    pub speaker: Option<Speaker>,
    /// It has all that a yes to the open confirmation covers.
    pub shows_confirmation: bool,
}

/// What becomes of a drafted speech that is overtaken before it is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Gist {
    /// A question, which is asked again, or a notice of the moment. It is dropped.
    #[default]
    Passing,
    /// A greeting or the like. It is dropped too, and is not even added to words that are waiting.
    Courtesy,
    /// It goes into the next draft, or to the people who get the conversation.
    Answer,
    /// The news that a write was made. It outlives even a discard.
    Outcome,
}

impl Speech {
    pub fn new(author: &str, text: &str, gist: Gist) -> Speech {
        Speech { author: author.to_owned(), text: text.to_owned(), gist, ..Speech::default() }
    }
}

/// What Baton has drafted in a conversation, and staff have not sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Drafting {
    pub parts: Vec<Speech>,
    /// The draft that was made of them, once their turn had ended.
    pub pending: Option<Draft>,
    /// Since when the customer has heard nothing.
    pub since: Option<Time>,
}

impl Drafting {
    pub fn is_empty(&self) -> bool {
        *self == Drafting::default()
    }
}

/// A reply that Baton has prepared for staff to send.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    pub id: DraftId,
    pub conversation_id: ConversationId,
    /// Who prepared it: a specialist, or `baton`.
    pub specialist: String,
    /// As Baton wrote it.
    pub text: String,
    /// Its buttons. They are left off if it is edited.
    pub choices: Vec<Choice>,
    /// The procedures that it is from.
    pub procedures: Vec<String>,
    /// The ids of the articles that it is from.
    pub articles: Vec<String>,
    /// It asks for a yes, which counts only if it is sent unchanged.
    pub asks_for_consent: bool,
    pub state: DraftState,
    pub decided_by: Option<String>,
    pub comment: Option<String>,
    /// The message that it was sent as.
    pub message_id: Option<MessageId>,
    pub created_at: Time,
}

/// `sent` is unchanged, and `edited` is sent in other words. One is `discarded` also when staff take the conversation,
/// move it or close it. A `stale` one was overtaken, as by the customer's next message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DraftState {
    Pending,
    Sent,
    Edited,
    Discarded,
    Stale,
}

impl Draft {
    /// The kind and the name of each thing whose record it adds to.
    pub fn sources(&self) -> impl Iterator<Item = (SourceKind, &String)> {
        let procedures = self.procedures.iter().map(|name| (SourceKind::Procedure, name));
        let articles = self.articles.iter().map(|id| (SourceKind::Article, id));
        [(SourceKind::Specialist, &self.specialist)].into_iter().chain(procedures).chain(articles)
    }
}

/// What a draft can be from.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SourceKind {
    Specialist,
    Procedure,
    Article,
}
