//! Settings of the service as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Mode, Span};
use crate::domain::Map;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DeskSettings {
    pub name: Option<String>,
    /// For Baton's own notices, and for each worker that has no mode of its own.
    pub mode: Mode,
    /// Lets customers' text, decisions and packets into the log.
    pub log_text: bool,
    pub cors_origins: Vec<String>,
    /// Conversations are erased this long after their last change.
    pub retention: Option<Span>,
    /// A case closes once it has been resolved for this long.
    pub close_resolved_after: Option<Span>,
    /// As it closes, the customer is asked whether it was solved.
    pub ask_for_rating: bool,
    pub try_it: TryIt,
}

/// What the console's "Try it" page offers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TryIt {
    /// Ids of customers to write as.
    pub customers: Vec<String>,
    /// Sent with each message, as a channel would.
    pub context: Map,
    pub suggestions: Vec<SuggestedChat>,
}

/// Messages to send one after another.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SuggestedChat {
    pub title: String,
    pub messages: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub turn_deadline: Span,
    pub join_window: Span,
    pub idle_time: Span,
    pub approval_expiry: Span,
    pub hops: usize,
    pub turn_steps: u32,
    pub case_steps: u32,
    pub case_tokens: u64,
    /// As written. `case_bytes()` applies the default.
    case_bytes: Option<usize>,
    pub artifact_bytes: usize,
    pub mails_per_sender_per_hour: u32,
    pub workers: usize,
    pub queued_turns: usize,
    pub body_bytes: usize,
    pub context_bytes: usize,
    pub requests_per_second: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            turn_deadline: Span::seconds(120),
            join_window: Span::seconds(0),
            idle_time: Span::seconds(24 * 3600),
            approval_expiry: Span::seconds(3 * 24 * 3600),
            hops: 5,
            turn_steps: 24,
            case_steps: 5_000,
            case_tokens: 2_000_000,
            case_bytes: None,
            artifact_bytes: 2_500,
            mails_per_sender_per_hour: 20,
            workers: 2_048,
            queued_turns: 2_048,
            body_bytes: 10 << 20,
            context_bytes: 64 << 10,
            requests_per_second: 20_000,
        }
    }
}

impl Limits {
    /// By default there is room for a few of the largest messages.
    pub fn case_bytes(&self) -> usize {
        self.case_bytes.unwrap_or(self.body_bytes.saturating_mul(3).max(32 << 20))
    }

    /// How much of an open request's text is kept. The transcript has the rest.
    pub fn open_request_bytes(&self) -> usize {
        self.artifact_bytes.saturating_mul(2)
    }
}
