//! What ties a conversation to its twin in Chatwoot, and the calls that keep the two in step.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::domain::{Priority, Role, State};

/// The key in a message's `content_attributes` by which Baton knows its echo.
pub const ECHO_KEY: &str = "baton_delivery";

/// `pending` is the bot's, and `open` people's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    Resolved,
    /// Also `snoozed`, and whatever later releases add: when in doubt, the bot keeps quiet.
    #[serde(other)]
    Open,
}

impl Status {
    /// The status that Chatwoot should show.
    pub fn of(state: &State) -> Status {
        if state.case.closed {
            Status::Resolved
        } else if state.is_with_people() {
            Status::Open
        } else {
            Status::Pending
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    /// The conversation's id in its Chatwoot account.
    pub number: u64,
    /// As Chatwoot last reported it.
    pub status: Status,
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
pub enum Call {
    Reply(String),
    /// Written by staff through Baton.
    StaffReply(String),
    Note(String),
    Status(Status),
    Priority(Priority),
    Team(u64),
}

impl Link {
    pub fn new(number: u64) -> Link {
        Link { number, ..Link::default() }
    }

    /// Takes in a report, which may be late, and tells whether someone in Chatwoot has changed the status. `announced`
    /// is for a report that is about that very change: the change away from that status may never have been heard of.
    pub fn observe(&mut self, status: Status, at: i64, announced: bool) -> bool {
        if at < self.reported_at {
            return false;
        }
        let has_changed = status != self.status || (announced && at > self.changed_at);
        self.status = status;
        self.reported_at = at;
        if !has_changed {
            return false;
        }
        self.changed_at = at;
        // Word of Baton's own toggle is no order, and must not undo what has happened here since.
        let is_batons_own = self.asked_for_pending && status == Status::Pending;
        self.asked_for_pending = false;
        !is_batons_own
    }

    /// Whether a message that was sent under that status, and at that time, is still to be acted on.
    pub fn is_live(&self, role: Role, status_then: Status, at: i64) -> bool {
        match self.status {
            Status::Open => true,
            // One from before a return to the bot is history, unless it was the bot's to answer even then.
            Status::Pending => at >= self.changed_at || (role == Role::Customer && status_then == Status::Pending),
            Status::Resolved => false,
        }
    }
}
