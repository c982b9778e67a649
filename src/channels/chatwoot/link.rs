//! What ties a conversation to its twin in Chatwoot, and the calls that keep the two in step.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::domain::{Choice, Priority, Role, State};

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

/// How the customer reaches Chatwoot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inbox {
    Website,
    Email,
    #[default]
    Other,
}

impl Inbox {
    /// A messenger refuses the whole message if its buttons do not fit. These are the limits of WhatsApp's buttons and
    /// of Telegram's values.
    pub fn can_show(self, choices: &[Choice]) -> bool {
        let is_short = |choice: &Choice| choice.label.chars().count() <= 20 && choice.text.len() <= 64;
        match self {
            Inbox::Website => !choices.is_empty(),
            Inbox::Email => false,
            Inbox::Other => (1..=3).contains(&choices.len()) && choices.iter().all(is_short),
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
    pub inbox: Inbox,
    /// When the latest report said `pending` of a conversation that is `open`, with no word of a change.
    pub seemed_pending_at: Option<i64>,
    /// The team of the last specialist that has one. It is set when people get the conversation.
    pub team: Option<u64>,
    /// The number of the last message that Chatwoot could not pass on.
    pub last_failure: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Call {
    Reply(String),
    /// A reply with buttons.
    #[strum(serialize = "reply")]
    Question {
        text: String,
        choices: Vec<Choice>,
    },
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
        // A message's payload can carry a stale status under the newest time. So it cannot outdate word that people
        // have taken the conversation, and cannot take it from them.
        let is_taken = announced && status == Status::Open;
        if at < (if is_taken { self.changed_at } else { self.reported_at }) {
            return false;
        }
        let is_in_doubt =
            self.status == Status::Open && status != Status::Open && !announced && !self.asked_for_pending;
        // It was resolved, and the customer's message that made it pending again has overtaken the word of that.
        let was_reopened = status == Status::Resolved && self.seemed_pending_at > Some(at);
        let status = if was_reopened { Status::Pending } else { status };
        self.seemed_pending_at = (is_in_doubt && status == Status::Pending).then_some(at);
        if is_in_doubt {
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
