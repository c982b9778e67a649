//! The loop that does a leased conversation's work. Before each task, all that led to it is on disk. After it, the
//! result counts only if the conversation is still where it was.

use std::{pin::pin, time::Duration};

use super::{
    changing::{Changed, Start},
    desk::{Desk, Work},
    effects::perform,
    error::DeskError,
    slots::Handle,
};
use crate::{
    engine::{
        Task,
        commands::work::{self, Fence, FinishedTask},
    },
    net::{Trace, span_in_trace},
    store::StoreError,
};

const PAUSE_AFTER_STORE_ERROR: Duration = Duration::from_millis(500);

impl Desk {
    /// Works until the conversation needs nothing more, or the lease is lost.
    pub(super) async fn work(&self, work: &mut Work) {
        let trace = Trace::under(work.trace);
        let span = span_in_trace!(trace, "turn", conversation = &**work.handle.id());
        trace.run(span, pin!(self.take_steps(work))).await;
    }

    async fn take_steps(&self, Work { handle, lease, .. }: &mut Work) {
        let mut finished = None;
        let mut start = Start::LastSeen;
        loop {
            match self.change_through(handle, start, |change| work::go_on(change, *lease, finished.as_ref())).await {
                Ok((None, _)) => return,
                Ok((Some(task), changed)) => {
                    // A result can be large, and is stored by now.
                    drop(finished.take());
                    finished = self.perform_unless_stale(handle, changed, task).await;
                    start = if finished.is_some() { Start::LastSeen } else { Start::Stored };
                }
                Err(error) if error.is_not_found() => return,
                // The result in hand is kept for the next try: it may be the only word on a write.
                Err(error) => {
                    Box::pin(self.recover(handle, error)).await;
                    start = Start::Stored;
                }
            }
        }
    }

    /// A task is dropped as soon as a takeover or the like makes it pointless. A write never is.
    async fn perform_unless_stale(&self, handle: &Handle, changed: Changed, task: Task) -> Option<FinishedTask> {
        let Changed { state, edition } = changed;
        let (fence, settings) = (Fence::of(&state), &edition.setup.settings);
        let runs_to_its_end = matches!(task, Task::Write { .. } | Task::Pause(_));
        let performing = Box::pin(perform(&edition.effects, settings, &state, &handle.journal, task));
        let result = if runs_to_its_end {
            performing.await
        } else {
            tokio::select! {
                biased;
                _ = handle.wait(|latest| Fence::of(latest) != fence) => None,
                result = performing => result,
            }
        };
        Some(FinishedTask { fence, settings: settings.clone(), result: result? })
    }

    async fn recover(&self, handle: &mut Handle, error: DeskError) {
        tracing::warn!(conversation = &**handle.id(), %error, "a step could not be stored");
        if matches!(error, DeskError::Store(StoreError::Unreadable(_))) {
            let _the_state_may_be_what_is_unreadable =
                self.change_through(handle, Start::Stored, work::give_up_turn).await;
        }
        tokio::time::sleep(PAUSE_AFTER_STORE_ERROR).await;
    }
}
