//! Keeps a background task running.

use std::{panic::AssertUnwindSafe, time::Duration};

use futures_util::FutureExt;

const PAUSE_BEFORE_RESTART: Duration = Duration::from_secs(1);

/// Runs a task that is meant never to end, and starts it again whenever it does.
pub(super) async fn supervise<F: Future<Output = ()>>(name: String, start: impl Fn() -> F) {
    loop {
        let panicked = AssertUnwindSafe(start()).catch_unwind().await.is_err();
        tracing::error!(task = name, panicked, "a background task stopped, and is started again");
        tokio::time::sleep(PAUSE_BEFORE_RESTART).await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use tokio::sync::Notify;

    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_or_returns_is_started_again() {
        let (starts, running) = (AtomicUsize::new(0), Notify::new());
        let task = || async {
            match starts.fetch_add(1, Ordering::Relaxed) {
                0 => panic!("the first start fails"),
                1 => {}
                _ => {
                    running.notify_one();
                    std::future::pending().await
                }
            }
        };
        tokio::select! {
            () = supervise("test".to_owned(), task) => panic!("it gave up"),
            () = running.notified() => assert_eq!(starts.load(Ordering::Relaxed), 3),
        }
    }
}
