//! What the routes know of the service that they are part of, and what they can ask of it.

use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

#[derive(Clone)]
pub struct Controls {
    /// The service has begun to stop: streams end, and it is no longer ready.
    pub draining: CancellationToken,
    /// No more turns will end here, so waiting calls are answered as they stand.
    pub drained: CancellationToken,
    pub reloads: mpsc::Sender<ReloadRequest>,
}

/// Where to say how the reload ended.
pub type ReloadRequest = oneshot::Sender<anyhow::Result<Reloaded>>;

/// A desk that has taken the place of another.
#[derive(Serialize, JsonSchema)]
pub struct Reloaded {
    pub desk_version: String,
    /// The same if no file had changed.
    pub previous_desk_version: String,
    /// Steps and rules that would fail if they were reached, each with its file and line.
    pub flaws: Vec<String>,
}

impl Controls {
    /// `None` if the service is stopping.
    pub async fn reload(&self) -> Option<anyhow::Result<Reloaded>> {
        let (request, outcome) = oneshot::channel();
        self.reloads.send(request).await.ok()?;
        outcome.await.ok()
    }
}
