//! Empties the outbox. Each endpoint has a loop of its own, so a dead one holds up no other.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{task::JoinSet, time::sleep};
use tokio_util::task::TaskTracker;

use super::courier::{Attempt, Courier};
use crate::{
    runtime::{desk::Desk, error::DeskError},
    store::{Lane, Setback},
};

/// Nothing signals that a retry is due, or that another replica has left a lane.
const POLL: Duration = Duration::from_millis(200);
/// On a busy desk, one claim then serves many commits.
const GATHER: Duration = Duration::from_millis(2);
/// What was read longer ago than this may since have been erased, or leased to another process.
const FRESH_FOR: Duration = Duration::from_secs(1);

/// Claims no more once `in_flight` is closed, so that a shutdown can wait for the calls under way.
pub async fn run(desk: Arc<Desk>, endpoint: String, in_flight: TaskTracker) {
    let mut new_events = desk.new_events.clone();
    let (mut tasks, mut running) = (JoinSet::new(), HashMap::new());
    loop {
        new_events.mark_unchanged();
        // What is queued for an endpoint that a reload has removed waits, in case it comes back.
        let Some(courier) = desk.edition().courier(&endpoint) else {
            sleep(POLL).await;
            continue;
        };
        let room = if in_flight.is_closed() { 0 } else { courier.lanes_at_once().saturating_sub(running.len()) };
        // The heartbeat reports a database that is down.
        let held = desk.store.claim_lanes(courier.endpoint(), &desk.node, desk.now(), room).await.unwrap_or_default();
        for conversation in held {
            running.entry(conversation).or_insert_with(|| {
                let desk = desk.clone();
                let courier = courier.clone();
                tasks.spawn(in_flight.track_future(async move {
                    let lane = Lane { conversation, endpoint: courier.endpoint(), node: &desk.node };
                    if let Err(error) = advance(&desk, &*courier, lane).await {
                        // The lane is still ours, so the next round starts on it again.
                        tracing::warn!(%error, endpoint = lane.endpoint, "the outbox could not be read or written");
                        sleep(FRESH_FOR).await;
                    }
                }))
            });
        }
        tokio::select! {
            Ok(()) = new_events.changed(), if running.len() < courier.lanes_at_once() => {}
            Some(_) = tasks.join_next() => {}
            () = sleep(POLL) => {}
        }
        sleep(GATHER).await;
        while tasks.try_join_next().is_some() {}
        running.retain(|_, task| !task.is_finished());
    }
}

/// Sends from the front of the lane until something fails, and then lets other lanes have their turn.
async fn advance(desk: &Desk, courier: &dyn Courier, lane: Lane<'_>) -> Result<(), DeskError> {
    let read_at = Instant::now();
    let (mut done, mut setback) = (Vec::new(), None);
    for delivery in desk.store.next_deliveries(lane, courier.batch_size()).await? {
        if delivery.due_at > desk.now() || (!done.is_empty() && read_at.elapsed() > FRESH_FOR) {
            break;
        }
        let attempt = courier.send(desk, lane, &delivery).await?;
        if matches!(attempt, Attempt::Done) {
            done.push(delivery.id);
            continue;
        }
        setback = attempt.failure(courier.retry_schedule(), &delivery).map(|(error, pause)| {
            // Giving up on one that was in doubt is no further attempt.
            let attempts = (delivery.attempts + usize::from(!delivery.in_doubt)).max(1);
            tracing::warn!(endpoint = lane.endpoint, attempts, error, given_up = pause.is_none(), "a delivery failed");
            // Deliveries that failed together should not all come back together.
            let again_at = pause.map(|pause| desk.now() + pause.mul_f64(rand::random_range(1.0..1.1)));
            let in_doubt = matches!(attempt, Attempt::Unknown { .. });
            Setback { id: delivery.id, attempts, error: error.to_owned(), again_at, in_doubt }
        });
        break;
    }
    Ok(desk.store.release_lane(lane, &done, setback, desk.now()).await?)
}
