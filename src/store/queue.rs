//! Writes queue here, and whatever has queued up is written together. So many conversations share a sync to disk, and
//! a request that is dropped cannot cancel its write.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::sync::{Mutex, mpsc, oneshot};

use super::{StoreError, connection::Failure};

const MOST_IN_A_BATCH: usize = 128;
const JOBS_OF_A_BUSY_DESK: usize = 4;

/// How each job of a batch ended.
pub(super) type Outcomes<T> = Vec<Result<T, StoreError>>;

pub(super) trait BatchWriter: Send + Sync + 'static {
    type Job: Send + Sync;
    type Done: Send;

    /// How many batches may be under way.
    const AT_ONCE: u32;
    /// The pause after a batch that shows the desk to be busy. Larger batches cost less for each job.
    const GATHERING: Duration;

    fn write(&self, jobs: &[Self::Job]) -> impl Future<Output = Result<Outcomes<Self::Done>, Failure>> + Send;
}

type Caller<W> = oneshot::Sender<Result<<W as BatchWriter>::Done, StoreError>>;
type Queued<W> = (<W as BatchWriter>::Job, Caller<W>);

pub(super) struct Queue<W: BatchWriter>(mpsc::Sender<Queued<W>>);

impl<W: BatchWriter> Queue<W> {
    pub fn start(writer: W) -> Queue<W> {
        let (sender, queued) = mpsc::channel(8 * MOST_IN_A_BATCH);
        let (writer, queued) = (Arc::new(writer), Arc::new(Mutex::new(queued)));
        for _ in 0..W::AT_ONCE {
            tokio::spawn(keep_writing(writer.clone(), queued.clone()));
        }
        Queue(sender)
    }

    pub async fn submit(&self, job: W::Job) -> Result<W::Done, StoreError> {
        let cut_short = || StoreError::Database("the write was cut short".to_owned());
        let (caller, outcome) = oneshot::channel();
        self.0.send((job, caller)).await.map_err(|_| cut_short())?;
        outcome.await.map_err(|_| cut_short())?
    }
}

async fn keep_writing<W: BatchWriter>(writer: Arc<W>, queued: Arc<Mutex<mpsc::Receiver<Queued<W>>>>) {
    loop {
        let mut batch = Vec::new();
        if queued.lock().await.recv_many(&mut batch, MOST_IN_A_BATCH).await == 0 {
            return;
        }
        let is_busy = batch.len() >= JOBS_OF_A_BUSY_DESK;
        let _its_callers_get_an_error =
            AssertUnwindSafe(write_apart_from_failures(&*writer, batch)).catch_unwind().await;
        if is_busy && !W::GATHERING.is_zero() {
            tokio::time::sleep(W::GATHERING).await;
        }
    }
}

/// Halves a batch that is refused until the job at fault stands alone.
async fn write_apart_from_failures<W: BatchWriter>(writer: &W, batch: Vec<Queued<W>>) {
    let whole: (Vec<_>, Vec<_>) = batch.into_iter().unzip();
    let mut batches = vec![whole];
    while let Some((mut jobs, mut callers)) = batches.pop() {
        let outcomes = match writer.write(&jobs).await {
            Ok(outcomes) => outcomes,
            Err(Failure::Refused(_) | Failure::Deadlock(_)) if jobs.len() > 1 => {
                let half = jobs.len() / 2;
                batches.push((jobs.split_off(half), callers.split_off(half)));
                batches.push((jobs, callers));
                continue;
            }
            Err(Failure::Refused(error)) => vec![Err(error)],
            Err(failure) => {
                let error = StoreError::from(failure);
                jobs.iter().map(|_| Err(error.as_unknown())).collect()
            }
        };
        for (caller, outcome) in callers.into_iter().zip(outcomes) {
            let _nobody_waits = caller.send(outcome);
        }
    }
}
