//! What an operator sees of the service, and can do to it: health, statistics and the outbox.

use std::time::Duration;

use super::{desk::Desk, error::DeskError, keys::Keys};
use crate::{
    domain::{ActionId, DeliveryId, FailedDelivery, QueuedDelivery, Time},
    store::{Failures, Page, StoreError, Sum, Window},
};

const DATABASE_PATIENCE: Duration = Duration::from_secs(2);
/// The heartbeat writes every second.
const LONGEST_WITHOUT_A_WRITE: Duration = Duration::from_secs(3);

impl Desk {
    pub fn keys(&self) -> Keys {
        Keys::in_store(self.store.clone())
    }

    /// `Err` says why the service cannot take work.
    pub async fn check_database(&self) -> Result<(), &'static str> {
        let Ok(Ok(_)) = tokio::time::timeout(DATABASE_PATIENCE, self.store.has_keys()).await else {
            return Err("The database does not answer.");
        };
        if !self.store.has_taken_writes_within(LONGEST_WITHOUT_A_WRITE) {
            return Err("Nothing can be written to the database.");
        }
        Ok(())
    }

    /// In Prometheus's text format.
    pub async fn metrics(&self) -> Result<String, StoreError> {
        let (depth, oldest) = self.store.backlog().await?;
        self.metrics.set_queue(depth, oldest.map_or(Duration::ZERO, |since| self.now().since(since)));
        let backlogs = self.store.delivery_backlogs().await?;
        let disabled = self.store.disabled_endpoints().await?;
        self.metrics.set_outbox(&self.edition().endpoints(), &backlogs, &disabled);
        self.metrics.set_triage(&self.triage_quality().await?);
        Ok(self.metrics.text())
    }

    /// Each statistic's sum over each period.
    pub async fn sums(&self, since: Time, hours_in_period: i64) -> Result<Vec<Sum>, StoreError> {
        self.store.sums(since, hours_in_period).await
    }

    pub async fn longest_wait(&self) -> Result<Option<Time>, StoreError> {
        self.store.longest_wait().await
    }

    pub async fn count_by_status(&self) -> Result<Vec<(String, i64)>, StoreError> {
        self.store.count_by_status().await
    }

    pub async fn queued_deliveries(
        &self,
        endpoint: Option<&str>,
        window: Window,
    ) -> Result<Page<QueuedDelivery>, StoreError> {
        self.store.queued_deliveries(endpoint, window).await
    }

    pub async fn failed_deliveries(
        &self,
        endpoint: Option<&str>,
        window: Window,
    ) -> Result<Page<FailedDelivery>, StoreError> {
        self.store.failed_deliveries(endpoint, window).await
    }

    /// Ends the pauses between attempts, and tells how many deliveries are queued.
    pub async fn send_deliveries_now(&self, endpoint: Option<&str>) -> Result<u64, StoreError> {
        self.store.send_now(endpoint, self.now()).await
    }

    /// Queues again those that certainly did not arrive, and tells how many there were.
    pub async fn retry_deliveries(&self, endpoint: Option<&str>) -> Result<u64, StoreError> {
        self.store.retry_deliveries(Failures::Certain(endpoint), self.now()).await
    }

    pub async fn retry_delivery(&self, id: &DeliveryId) -> Result<(), DeskError> {
        require_found(self.store.retry_deliveries(Failures::WithId(id), self.now()).await?)
    }

    pub async fn discard_delivery(&self, id: &DeliveryId) -> Result<(), DeskError> {
        require_found(self.store.discard_delivery(id).await?)
    }

    /// A value that belongs to no conversation, such as the sample back office's books.
    pub async fn named_value(&self, name: &str) -> Result<Option<String>, StoreError> {
        self.store.value(name).await
    }

    /// The stored value, which is `first` if there was none.
    pub async fn named_value_or(&self, name: &str, first: String) -> Result<String, StoreError> {
        self.store.value_or(name, first).await
    }

    pub async fn set_named_value(&self, name: &str, value: String) -> Result<(), StoreError> {
        self.store.set_value(name, value).await
    }

    /// Lets the chosen `once_per` actions happen again. Only for actions that touched nothing real.
    pub async fn forget_once_keys(&self, is_chosen: impl Fn(&ActionId) -> bool) -> Result<(), StoreError> {
        self.store.forget_once_keys(is_chosen).await
    }
}

fn require_found(deliveries: u64) -> Result<(), DeskError> {
    if deliveries == 0 { Err(DeskError::not_found("failed delivery")) } else { Ok(()) }
}
