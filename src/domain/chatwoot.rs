//! What ties a conversation to its twin in Chatwoot, and the calls that keep the two in step.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::Priority;

/// `pending` is the bot's, and `open` people's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChatwootStatus {
    #[default]
    Pending,
    Resolved,
    /// Also `snoozed`, and whatever later releases add: when in doubt, the bot keeps quiet.
    #[serde(other)]
    Open,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChatwootLink {
    /// The conversation's id in its Chatwoot account.
    pub number: u64,
    /// As Chatwoot last reported it.
    pub status: ChatwootStatus,
    /// When it did, in microseconds of its own clock.
    pub reported_at: i64,
    /// The same for the report in which the status last changed.
    pub changed_at: i64,
    /// Bot replies that are queued with a lower number are no longer wanted.
    pub replies_from: i64,
    /// The same for changes of status.
    pub statuses_from: i64,
    /// Baton has asked for that status, and no change has been reported since.
    pub asked_for_pending: bool,
    /// The last one queued.
    pub priority: Option<Priority>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChatwootCall {
    Reply(String),
    /// Written by staff through Baton.
    StaffReply(String),
    Note(String),
    Status(ChatwootStatus),
    Priority(Priority),
    Team(u64),
}

impl ChatwootCall {
    /// Sending any other call twice does no harm.
    pub fn is_message(&self) -> bool {
        matches!(self, ChatwootCall::Reply(_) | ChatwootCall::StaffReply(_) | ChatwootCall::Note(_))
    }
}

impl ChatwootLink {
    /// Whether the call that was queued as `number` should still be made.
    pub fn wants(&self, call: &ChatwootCall, number: i64) -> bool {
        match call {
            ChatwootCall::Reply(_) => number >= self.replies_from,
            ChatwootCall::Status(_) => number >= self.statuses_from,
            _ => true,
        }
    }

    /// Takes in a report, which may be late, and tells whether it is news of a change of status. `announced` is for
    /// a report that says so itself: the change away from that status may never have been heard of.
    pub fn observe(&mut self, status: ChatwootStatus, at: i64, announced: bool) -> bool {
        if at < self.reported_at {
            return false;
        }
        let changed = status != self.status || (announced && at > self.changed_at);
        (self.status, self.reported_at) = (status, at);
        if changed {
            self.changed_at = at;
        }
        changed
    }
}
