//! Empties the outbox. Each endpoint has a loop of its own, so a dead one holds up no other.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{task::JoinSet, time::sleep};
use tokio_util::task::TaskTracker;

use crate::{
    config::Span,
    desk::{Desk, Served},
    store::{Delivery, Lane, Setback},
};

const LANES_AT_ONCE: usize = 64;
/// Retries, and what other replicas queue, are not announced.
const POLL: Duration = Duration::from_millis(200);
/// On a busy desk, one claim then serves many commits.
const GATHER: Duration = Duration::from_millis(2);
/// What was read longer ago than this may since have been erased, or leased to another process.
const FRESH_FOR: Duration = Duration::from_secs(1);

pub(super) enum Outcome {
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

impl Outcome {
    /// What went wrong, and the pause before the delivery is taken up again, if it is.
    pub fn setback(&self, retry: &[Span], delivery: &Delivery) -> Option<(&str, Option<Duration>)> {
        match self {
            Outcome::Done | Outcome::Lost => None,
            Outcome::Failed(error) => Some((error, retry.get(delivery.attempts).map(|pause| pause.0))),
            Outcome::Refused(error) => Some((error, None)),
            Outcome::Unknown { error, wait } => Some((error, *wait)),
        }
    }
}

pub(super) trait Courier: Send + Sync + 'static {
    /// How many deliveries may be sent before their outcomes are recorded.
    const BATCH: usize;

    fn retry(&self) -> &[Span];

    fn send(&self, desk: &Desk, lane: Lane<'_>, delivery: &Delivery) -> impl Future<Output = Served<Outcome>> + Send;
}

/// Claims no more once `in_flight` is closed, so that a shutdown can wait for the calls under way.
pub(super) async fn run(desk: Arc<Desk>, endpoint: Arc<str>, courier: Arc<impl Courier>, in_flight: TaskTracker) {
    let mut news = desk.news.clone();
    let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
    loop {
        news.mark_unchanged();
        let room = if in_flight.is_closed() { 0 } else { LANES_AT_ONCE.saturating_sub(running.len()) };
        // The heartbeat reports a database that is down.
        let held = desk.store.claim_lanes(&endpoint, &desk.node, desk.now(), room).await.unwrap_or_default();
        for conversation in held {
            running.entry(conversation).or_insert_with(|| {
                let (desk, courier, endpoint) = (desk.clone(), courier.clone(), endpoint.clone());
                tasks.spawn(in_flight.track_future(async move {
                    let lane = Lane { conversation, endpoint: &endpoint, node: &desk.node };
                    if let Err(error) = advance(&desk, &*courier, lane).await {
                        // The lane is still ours, so the next round starts on it again.
                        tracing::warn!(%error, endpoint = &*endpoint, "the outbox could not be read or written");
                        sleep(FRESH_FOR).await;
                    }
                }))
            });
        }
        tokio::select! {
            Ok(()) = news.changed(), if running.len() < LANES_AT_ONCE => {}
            Some(_) = tasks.join_next() => {}
            () = sleep(POLL) => {}
        }
        sleep(GATHER).await;
        while tasks.try_join_next().is_some() {}
        running.retain(|_, task| !task.is_finished());
    }
}

/// Sends from the front of the lane until something fails, and then lets other lanes have their turn.
async fn advance<C: Courier>(desk: &Desk, courier: &C, lane: Lane<'_>) -> Served<()> {
    let read_at = Instant::now();
    let (mut done, mut setback) = (Vec::new(), None);
    for delivery in desk.store.next_deliveries(lane, C::BATCH).await? {
        if delivery.due_at > desk.now() || (!done.is_empty() && read_at.elapsed() > FRESH_FOR) {
            break;
        }
        let outcome = courier.send(desk, lane, &delivery).await?;
        if matches!(outcome, Outcome::Done) {
            done.push(delivery.id);
            continue;
        }
        setback = outcome.setback(courier.retry(), &delivery).map(|(error, pause)| {
            // Giving up on one that was in doubt is no further attempt.
            let attempts = (delivery.attempts + usize::from(!delivery.in_doubt)).max(1);
            tracing::warn!(endpoint = lane.endpoint, attempts, error, given_up = pause.is_none(), "a delivery failed");
            // Deliveries that failed together should not all come back together.
            let again_at = pause.map(|pause| desk.now() + pause.mul_f64(rand::random_range(1.0..1.1)));
            let in_doubt = matches!(outcome, Outcome::Unknown { .. });
            Setback { id: delivery.id, attempts, error: error.to_owned(), again_at, in_doubt }
        });
        break;
    }
    Ok(desk.store.release_lane(lane, &done, setback, desk.now()).await?)
}
