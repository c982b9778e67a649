//! A few connections that callers share. sqlx's own pool pings a connection after each use, which doubles
//! the round trips and so halves what a connection can do.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use futures_util::future::BoxFuture;
use tokio::{
    sync::{Semaphore, watch},
    time::timeout,
};

use super::{
    StoreError,
    connection::{Connection, Failure, Options},
};

const LONGEST_WAIT_FOR_A_PERMIT: Duration = Duration::from_secs(5);
/// When PostgreSQL's machine vanishes, TCP can take many minutes to say so, or never.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(10);
/// Some networks forget a connection that has been idle for four minutes, and tell neither end.
const LONGEST_IDLE: Duration = Duration::from_secs(180);

/// What to do with a connection and some input.
type Exchange<I, T> = for<'a> fn(&'a mut Connection, &'a I) -> BoxFuture<'a, Result<T, Failure>>;

pub(super) struct Pool {
    options: Options,
    /// Each new connection runs this first.
    setup: String,
    size: u32,
    permits: Arc<Semaphore>,
    /// Each with the time of its last use, the latest last.
    idle: Mutex<Vec<(Connection, Instant)>>,
    /// The time of the last exchange, if that found the database unavailable.
    failed_at: watch::Sender<Option<Instant>>,
}

fn unavailable(why: &str) -> Failure {
    Failure::Unavailable(StoreError::Database(why.to_owned()))
}

pub(super) fn silent() -> Failure {
    unavailable("it did not answer in time")
}

impl Pool {
    pub fn new(options: Options, setup: impl Into<String>, size: u32) -> Arc<Pool> {
        let permits = Arc::new(Semaphore::new(size as usize));
        Arc::new(Pool {
            options,
            setup: setup.into(),
            size,
            permits,
            idle: Mutex::default(),
            failed_at: watch::Sender::default(),
        })
    }

    /// For an exchange that is safe to repeat. A connection may have died while it was idle, so a second one is tried.
    pub async fn run<I, T>(self: &Arc<Self>, input: I, exchange: Exchange<I, T>) -> Result<T, StoreError>
    where
        I: Send + Sync + 'static,
        T: Send + 'static,
    {
        let input = Arc::new(input);
        Ok(match self.attempt(input.clone(), exchange).await {
            Err(Failure::Broken(_) | Failure::Deadlock(_)) => self.attempt(input, exchange).await?,
            outcome => outcome?,
        })
    }

    /// Once begun, it runs to its end even if the caller is dropped, so no connection is left halfway.
    pub async fn attempt<I, T>(self: &Arc<Self>, input: Arc<I>, exchange: Exchange<I, T>) -> Result<T, Failure>
    where
        I: Send + Sync + 'static,
        T: Send + 'static,
    {
        let permit = timeout(LONGEST_WAIT_FOR_A_PERMIT, self.permits.clone().acquire_owned()).await;
        let permit = permit.map_err(|_| unavailable("every connection is busy"))?;
        let permit = permit.map_err(|_| unavailable("it is closed"))?;
        let pool = self.clone();
        let exchanging = tokio::spawn(async move {
            let _permit = permit;
            let outcome = match pool.options {
                Options::Sqlite(_) => pool.exchange(&*input, exchange).await,
                Options::Postgres(_) => {
                    timeout(LONGEST_SILENCE, pool.exchange(&*input, exchange)).await.unwrap_or_else(|_| Err(silent()))
                }
            };
            // What befell one connection has most likely befallen the others.
            if matches!(outcome, Err(Failure::Broken(_) | Failure::Unavailable(_))) {
                pool.idle().clear();
            }
            pool.failed_at.send_replace(matches!(outcome, Err(Failure::Unavailable(_))).then(Instant::now));
            outcome
        });
        exchanging.await.unwrap_or_else(|_| Err(unavailable("the exchange was cut short")))
    }

    async fn exchange<I, T>(&self, input: &I, exchange: Exchange<I, T>) -> Result<T, Failure> {
        let mut connection = match self.take_idle() {
            Some(connection) => connection,
            None => Box::pin(Connection::open(&self.options, &self.setup))
                .await
                .map_err(|error| Failure::Unavailable(error.into()))?,
        };
        let outcome = exchange(&mut connection, input).await;
        if matches!(outcome, Err(Failure::Broken(_))) {
            Box::pin(connection.close()).await;
        } else {
            self.idle().push((connection, Instant::now()));
        }
        outcome
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle();
        if matches!(self.options, Options::Postgres(_)) {
            idle.retain(|(_, used_at)| used_at.elapsed() < LONGEST_IDLE);
        }
        idle.pop().map(|(connection, _)| connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<(Connection, Instant)>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_failed_within(&self, time: Duration) -> bool {
        self.failed_at.borrow().is_some_and(|failed_at| failed_at.elapsed() < time)
    }

    /// Waits for the exchanges under way. Later ones fail.
    pub async fn close(&self) {
        let _every_permit = self.permits.acquire_many(self.size).await;
        self.permits.close();
        let connections = std::mem::take(&mut *self.idle());
        for (connection, _) in connections {
            connection.close().await;
        }
    }
}
