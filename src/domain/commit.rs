//! What one transaction records.

use std::{sync::Arc, time::Duration};

use serde_json::Value;

use super::{
    Action, ActionId, Approval, Artifact, Correction, CorrectionId, Draft, Entry, Event, Outgoing, ReplayNote, State,
    Time, UnansweredQuestion,
};

/// A caller's name for a message, and what it was first used for.
#[derive(Clone, Debug, PartialEq)]
pub struct Receipt {
    pub key: String,
    pub fingerprint: String,
    /// The number of the message's event.
    pub number: i64,
}

/// A `once_per` key. It is a keyed hash, and outlives the erasure of its action.
#[derive(Clone, Debug, PartialEq)]
pub struct OnceClaim {
    pub key: String,
    /// The id of the scheme that made it.
    pub scheme_id: String,
    pub action_id: ActionId,
    pub within: Option<Duration>,
}

/// An amount to add to a statistic.
#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    pub name: &'static str,
    pub label: String,
    pub amount: i64,
    /// When it counts, if that is earlier than its commit. A case's figures count when the case began.
    pub at: Option<Time>,
}

#[derive(Debug, Default)]
pub struct Records {
    pub events: Vec<Event>,
    pub journal: Vec<Entry>,
    pub receipts: Vec<Receipt>,
    pub actions: Vec<Action>,
    pub approvals: Vec<Approval>,
    pub drafts: Vec<Draft>,
    pub replay_notes: Vec<ReplayNote>,
    pub artifacts: Vec<Artifact>,
    pub corrections: Vec<Correction>,
    pub removed_corrections: Vec<CorrectionId>,
    pub unanswered: Vec<UnansweredQuestion>,
    pub claims: Vec<OnceClaim>,
    /// Ids of actions whose keys are free again.
    pub releases: Vec<ActionId>,
    pub tallies: Vec<Tally>,
    pub outgoing: Vec<Outgoing>,
}

#[derive(Debug)]
pub struct Commit {
    pub before: Arc<State>,
    pub state: Arc<State>,
    pub records: Records,
    pub now: Time,
    /// When a timer next needs this conversation looked at.
    pub due_at: Option<Time>,
    /// The channel that reported this change, and so need not be told of it.
    pub source: Option<&'static str>,
}

impl Commit {
    /// Queues a call to a channel, under the conversation's next number.
    pub fn queue_call(&mut self, channel: &str, kind: &'static str, body: String) {
        let state = Arc::make_mut(&mut self.state);
        state.serial += 1;
        let call = Outgoing { endpoint: channel.to_owned(), number: state.serial, kind, body: Some(body) };
        self.records.outgoing.push(call);
    }

    pub fn set_channel_link(&mut self, channel: &str, link: Value) {
        Arc::make_mut(&mut self.state).channel_links.insert(channel.to_owned(), link);
    }
}
