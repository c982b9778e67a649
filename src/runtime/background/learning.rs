//! Teaches triage the stored corrections and reviews, in the background.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    time::{sleep, timeout},
};

use crate::{runtime::desk::Desk, triage::MOST_RULINGS};

/// Another replica's are not announced here.
const POLL: Duration = Duration::from_secs(1);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// `caught_up` is signalled each time that triage knows them all.
pub(super) async fn keep_learning(desk: Arc<Desk>, caught_up: Arc<Notify>) {
    let mut learned = None;
    loop {
        match learn(&desk, learned).await {
            Ok(checksum) => {
                learned = Some(checksum);
                caught_up.notify_one();
                let _or_time_to_poll = timeout(POLL, desk.rulings_changed.notified()).await;
            }
            Err(error) => {
                tracing::warn!("the corrections and reviews could not be learned, and will be tried again: {error:#}");
                sleep(PAUSE_AFTER_FAILURE).await;
            }
        }
    }
}

/// Gives the checksum of what is stored, and does nothing if that is the one already `learned`.
async fn learn(desk: &Desk, learned: Option<(i64, i64)>) -> anyhow::Result<(i64, i64)> {
    let checksum = desk.store.rulings_checksum().await?;
    if Some(checksum) != learned {
        // A second correction of the same text replaces the first.
        let corrections = desk.store.corrections().await?.into_iter();
        let latest: BTreeMap<_, _> =
            corrections.map(|one| ((one.conversation_id.clone(), one.text.clone()), one)).collect();
        let reviews = desk.store.latest_reviews(MOST_RULINGS).await?;
        desk.effects.triage.learn(latest.into_values().collect(), reviews).await?;
    }
    Ok(checksum)
}
