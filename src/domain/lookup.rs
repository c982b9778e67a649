//! Questions that were put to the help articles, and what came of them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ConversationId, Time, UnansweredId, clip};

const QUESTION_BYTES: usize = 500;

/// One of a specialist's articles, and the place of a passage in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassageId {
    pub article: String,
    pub number: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup {
    pub question: String,
    pub result: LookupResult,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LookupResult {
    /// The one that surely answers.
    Passage(PassageId),
    /// The ids of a few articles that may.
    Titles(Vec<String>),
    Nothing,
}

impl Lookup {
    pub fn new(question: &str, result: LookupResult) -> Lookup {
        Lookup { question: clip(question.trim(), QUESTION_BYTES), result }
    }

    pub fn passage(&self) -> Option<&PassageId> {
        if let LookupResult::Passage(passage) = &self.result { Some(passage) } else { None }
    }

    pub fn titles(&self) -> &[String] {
        if let LookupResult::Titles(ids) = &self.result { ids } else { &[] }
    }

    /// The ids of the articles that it sent or offered.
    pub fn articles(&self) -> impl Iterator<Item = &String> {
        self.passage().map(|passage| &passage.article).into_iter().chain(self.titles())
    }
}

/// A customer's question that the help articles did not answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct UnansweredQuestion {
    pub id: UnansweredId,
    pub conversation_id: ConversationId,
    /// Null if triage found no route for it.
    pub specialist: Option<String>,
    /// Its first 500 bytes.
    pub text: String,
    /// The ids of the articles that were sent or offered, and did not help. Empty if none was found.
    pub articles: Vec<String>,
    pub created_at: Time,
}
