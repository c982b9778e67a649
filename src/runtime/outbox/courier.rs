//! Whoever sends one endpoint's deliveries, and what they can ask of the outbox.

use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::{
    config::Span,
    domain::{Address, ConversationKey, State},
    runtime::{desk::Desk, error::DeskError},
    store::{Delivery, Lane, StoreError},
};

pub trait Courier: Send + Sync {
    /// A webhook's name, or a channel's.
    fn endpoint(&self) -> &str;

    /// How many deliveries may be sent before their outcomes are recorded.
    fn batch_size(&self) -> usize;

    /// How many conversations may be sent to at a time.
    fn lanes_at_once(&self) -> usize;

    /// The pause before each retry.
    fn retry_schedule(&self) -> &[Span];

    fn send<'a>(
        &'a self,
        desk: &'a Desk,
        lane: Lane<'a>,
        delivery: &'a Delivery,
    ) -> BoxFuture<'a, Result<Attempt, DeskError>>;
}

/// How one attempt at a delivery ended.
pub enum Attempt {
    Done,
    /// It is worth trying again.
    Failed(String),
    Refused(String),
    /// It may have arrived, and must not arrive twice. `wait` is how long word of it may yet take.
    Unknown {
        error: String,
        wait: Option<Duration>,
    },
    /// It is no longer this process's to send.
    Lost,
}

impl Attempt {
    /// What went wrong, and the pause before the delivery is taken up again. With no pause, it is given up.
    pub fn failure(&self, retry_schedule: &[Span], delivery: &Delivery) -> Option<(&str, Option<Duration>)> {
        match self {
            Attempt::Done | Attempt::Lost => None,
            Attempt::Failed(error) => Some((error, retry_schedule.get(delivery.attempts).map(|pause| pause.0))),
            Attempt::Refused(error) => Some((error, None)),
            Attempt::Unknown { error, wait } => Some((error, *wait)),
        }
    }
}

impl Desk {
    /// Records that a delivery is about to be sent, and is in doubt until it is confirmed or `patience` has passed.
    /// Tells whether the caller may send it. Only one caller is ever told so.
    pub async fn mark_in_doubt(
        &self,
        lane: Lane<'_>,
        delivery: &Delivery,
        patience: Duration,
    ) -> Result<bool, StoreError> {
        self.store.doubt(lane, delivery.id, self.now() + patience).await
    }

    /// The endpoint has shown that it got this delivery.
    pub async fn confirm_delivery(&self, endpoint: &str, delivery: Address) -> Result<(), StoreError> {
        self.store.confirm_delivery(delivery.key, endpoint, delivery.number).await
    }

    /// `None` once the conversation is erased.
    pub async fn state_with_key(&self, key: ConversationKey) -> Result<Option<State>, StoreError> {
        self.store.state_with_key(key).await
    }
}
