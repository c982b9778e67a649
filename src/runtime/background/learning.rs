//! Teaches triage the stored corrections and reviews, in the background.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{
    runtime::{desk::Desk, edition::Edition},
    triage::MOST_RULINGS,
};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// `caught_up` is signalled each time that triage knows them all.
pub(super) async fn keep_learning(desk: Arc<Desk>, caught_up: Arc<Notify>) {
    loop {
        match learn(&desk, &desk.edition()).await {
            Ok(()) => {
                caught_up.notify_one();
                let _or_time_to_poll = timeout(desk.slow_poll(), desk.rulings_changed.notified()).await;
            }
            Err(error) => {
                tracing::warn!("the corrections and reviews could not be learned, and will be tried again: {error:#}");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

/// Does nothing if the edition has learned what is stored.
pub(in crate::runtime) async fn learn(desk: &Desk, edition: &Edition) -> anyhow::Result<()> {
    let mut learned = edition.learned.lock().await;
    let checksum = Some(desk.store.rulings_checksum().await?);
    if checksum != *learned {
        let reviews = desk.store.latest_reviews(MOST_RULINGS).await?;
        edition.effects.triage.learn(desk.store.corrections().await?, reviews).await?;
        *learned = checksum;
    }
    Ok(())
}
