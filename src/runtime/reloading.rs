//! Puts an edited desk in the place of the running one.

use std::sync::{Arc, atomic::Ordering};

use super::{
    background::learning,
    desk::Desk,
    edition::{Edition, Outlets},
};
use crate::config::Settings;

impl Desk {
    /// The old desk serves until the new one is wholly ready, and goes on serving if this fails.
    pub async fn reload(&self, settings: Settings, outlets: Outlets) -> anyhow::Result<()> {
        let mut edition = Edition::start(settings, self.hasher().clone(), outlets).await?;
        learning::learn(self, &edition).await?;
        edition.effects.triage.knowledge.until_encoded().await;
        // No write may claim a `once_per` key by the old rules after the new ones have looked for such keys.
        let _no_commit_meanwhile = self.commits.write().await;
        edition.settle_in(&self.store, self.now()).await?;
        self.logs_text.store(edition.setup.settings.desk.log_text, Ordering::Relaxed);
        self.edition.send_replace(Arc::new(edition));
        Ok(())
    }
}
