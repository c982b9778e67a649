//! The desk that conversations are replayed through. It has no tool and no model that it could call.

use std::sync::Arc;

use super::rulings::Rulings;
use crate::{
    config::Settings,
    domain::Time,
    engine::Setup,
    model::Models,
    runtime::{Archive, Live},
    tools::Tools,
};

pub struct Stage {
    pub archive: Archive,
    pub setup: Setup,
    pub effects: Live,
    pub rulings: Rulings,
    /// No timer fires after it: nothing says that a desk was running then.
    pub horizon: Time,
}

impl Stage {
    pub async fn open(settings: Settings, archive: Archive) -> anyhow::Result<Stage> {
        let models = Models::for_playback(&settings.models);
        let setup = archive.setup(settings).await?;
        let effects = Live::start(&setup, models, Arc::new(Tools::default())).await?;
        effects.triage.knowledge.until_encoded().await;
        let (corrections, reviews) = archive.rulings().await?;
        let rulings = Rulings::new(effects.triage.clone(), corrections, reviews);
        Ok(Stage { horizon: archive.last_event_at().await?, archive, setup, effects, rulings })
    }
}
