//! Runs stored conversations through another desk, and tells what would have gone otherwise.
//!
//! The engine and triage are the real ones. What customers and staff did, and what tools and models answered, comes
//! from the record.

mod answers;
mod attempt;
mod conduct;
mod in_memory;
mod moves;
mod page;
mod playing;
mod reading;
mod report;
mod rulings;
mod stage;
mod timing;
mod worker;

use std::sync::Arc;

use futures_util::{StreamExt, stream};

pub use self::{
    answers::tool_answer,
    moves::{Move, MoveKind, Timing},
    playing::identity_at,
    reading::moves,
    report::Report,
};
use self::{report::Verdict, stage::Stage};
use crate::{
    config::Settings,
    domain::{ConversationId, Time},
    runtime::{Archive, StoreError},
};

/// Enough to keep the encoder's threads busy.
const AT_ONCE: usize = 16;

/// Replays the conversations that began in this time.
pub async fn replay(settings: Settings, archive: Archive, since: Time, until: Time) -> anyhow::Result<Report> {
    let mut report = Report::new(&settings.version);
    let stage = Arc::new(Stage::open(settings, archive).await?);
    let ids = stage.archive.begun_between(since, until).await?;
    let mut verdicts = stream::iter(ids).map(|id| tokio::spawn(judge(stage.clone(), id))).buffered(AT_ONCE);
    while let Some(verdict) = verdicts.next().await {
        verdict??.into_iter().for_each(|verdict| report.add(verdict));
    }
    stage.archive.close().await;
    Ok(report.with_writes_first())
}

/// `None` if it has just been erased.
async fn judge(stage: Arc<Stage>, id: ConversationId) -> anyhow::Result<Option<Verdict>> {
    let record = match stage.archive.record(&id).await {
        Ok(Some(record)) => record,
        Ok(None) => return Ok(None),
        Err(error @ StoreError::Unreadable(_)) => return Ok(Some(Verdict::incomplete(id, error.to_string()))),
        Err(error) => return Err(error.into()),
    };
    let outcome = Box::pin(timing::closest_to_the_record(&stage, &record)).await?;
    if outcome.parted_at.is_some() && answers::rests_on_an_erased_write(&stage.archive, &record).await? {
        let reason = "It found a write done already, in a conversation that has since been erased.";
        return Ok(Some(Verdict::incomplete(id, reason.to_owned())));
    }
    Ok(Some(Verdict::of(&record, outcome)))
}
