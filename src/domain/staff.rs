//! What staff have said in a case, for the specialists that come after them, and what they have yet to say.

use serde::{Deserialize, Serialize};

use super::{BATON, Gist, Speaker, Speech, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct StaffWork {
    /// Their latest replies, oldest first.
    pub replies: Vec<String>,
    pub replied_at: Option<Time>,
    /// The ids and addresses in their replies, and in the requests that they answered, each after its detail's name.
    /// Only these pass to the conversation's next case.
    pub values: Vec<(String, String)>,
    /// The route of the request that they last answered.
    pub route: Option<String>,
    pub unsent_notices: Vec<UnsentNotice>,
    /// The last of those that Baton has sent, if staff have not replied since.
    pub sent_notice: Option<String>,
}

impl StaffWork {
    /// Whether they have replied, or a decision of theirs has been passed on.
    pub fn has_spoken(&self) -> bool {
        !self.replies.is_empty() || self.sent_notice.is_some()
    }
}

/// What Baton would have told the customer of an approval, had a person not owned the conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnsentNotice {
    pub text: String,
    /// It tells of a call that was made. That stays true whatever staff say or do next, and a refusal may not.
    pub is_done: bool,
    /// It is told in their mode.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<Speaker>,
}

impl UnsentNotice {
    pub fn speech(self) -> Speech {
        let gist = if self.is_done { Gist::Outcome } else { Gist::Answer };
        Speech { speaker: self.speaker, ..Speech::new(BATON, &self.text, gist) }
    }
}
