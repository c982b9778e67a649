//! What a channel has to do: read its own events, mirror Baton's, and deliver.

use std::time::Duration;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    config::Span,
    domain::{Commit, ConversationId, OutgoingId, State},
    engine::{Change, Halt},
    runtime::{Desk, DeskError, Start, StoreError},
};

/// A way for customers to reach the desk.
pub trait Channel: Send + Sync + 'static {
    /// Something that happened there: a request that it sent to Baton, or a mail that Baton fetched.
    type Event;

    /// Returns once the event's effects are on disk. The same event may come again.
    fn receive(&self, desk: &Desk, event: Self::Event) -> impl Future<Output = Result<(), DeskError>> + Send;
}

/// A channel to which Baton sends its replies. Any other reads them from the conversation's stream.
pub trait Outbound: Channel {
    /// Its endpoint in the outbox, and the field under which its link is stored. No field of `State` may have this
    /// name.
    const NAME: &'static str;
    /// Its name as staff read it.
    const TITLE: &'static str;
    /// How many conversations one process may deliver to at a time.
    const LANES_AT_ONCE: usize;

    /// What ties a conversation to its twin there. It is stored with the conversation, so new fields need defaults.
    type Link: Serialize + DeserializeOwned + Send + Sync;
    /// Something to do there. It is stored in the outbox until it is done.
    type Call: Serialize + DeserializeOwned + Send + Sync;

    /// The calls that tell the channel of a change to one of its conversations. They are stored with the change.
    fn mirror(&self, link: &mut Self::Link, commit: &Commit) -> Vec<Self::Call>;

    /// The name under which the call is listed, and how much care its delivery needs.
    fn classify(call: &Self::Call) -> (&'static str, CallKind);

    /// Whether the call that was queued under `number` should still be made. A person may have answered since.
    fn is_wanted(link: &Self::Link, call: &Self::Call, number: i64) -> bool;

    /// One attempt. The channel can quote `id` later, to show that the call arrived.
    fn deliver(
        &self,
        link: &Self::Link,
        call: &Self::Call,
        id: &OutgoingId,
    ) -> impl Future<Output = Result<(), DeliveryError>> + Send;

    /// The pause before each retry.
    fn retry_schedule(&self) -> &[Span];

    /// How long an attempt can take. Word of one whose outcome is unknown is awaited as long again.
    fn timeout(&self) -> Duration;
}

/// `None` for a conversation that is not that channel's.
pub fn stored_link<Link: DeserializeOwned>(state: &State, channel: &str) -> Result<Option<Link>, serde_json::Error> {
    state.channel_links.get(channel).map_or(Ok(None), Option::deserialize)
}

/// Runs a command with the conversation's link, which is `None` if it has none yet.
pub async fn change_with_link<C: Outbound>(
    desk: &Desk,
    id: &ConversationId,
    start: Start,
    command: impl Fn(&mut Change<'_>, Option<C::Link>) -> Result<(), Halt> + Sync,
) -> Result<(), DeskError> {
    let changed = desk.change(id, start, |change| match stored_link(change.state(), C::NAME) {
        Ok(link) => command(change, link).map(Ok),
        Err(damaged) => Ok(Err(damaged)),
    });
    Ok(changed.await?.0.map_err(StoreError::from)?)
}

#[derive(Clone, Copy, PartialEq)]
pub enum CallKind {
    /// It is never sent twice. If it cannot be delivered, the conversation goes to people.
    BotReply,
    /// It is never sent twice. If it cannot be delivered, people are told.
    StaffReply,
    /// It is never sent twice.
    Note,
    /// Sending it twice does no harm.
    Update,
    /// An update that matters less than the reply that waits behind it, so it is given up early.
    MinorUpdate,
}

pub enum DeliveryError {
    /// The channel did not take it, and may later.
    NotTaken(String),
    Refused(String),
    /// It may have been carried out.
    Unknown(String),
}
