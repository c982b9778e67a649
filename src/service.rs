//! Puts a running service together, reloads its desk, and takes it apart again.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use futures_util::future::BoxFuture;
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::{mpsc, watch},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use crate::{
    channels::Channels,
    config::Settings,
    http::{self, Controls, ReloadRequest, Reloaded, Router},
    runtime::{Clock, Database, Desk, Workers},
};

const GRACE_FOR_TURNS: Duration = Duration::from_secs(20);
const GRACE_FOR_CONNECTIONS: Duration = Duration::from_secs(3);
const BACKLOG: u32 = 4096;

pub struct Service {
    pub desk: Arc<Desk>,
    pub address: SocketAddr,
    workers: Workers,
    server: JoinHandle<()>,
    pub controls: Controls,
}

/// Reads the desk's files as they are now.
pub type ReadDesk = Box<dyn Fn() -> BoxFuture<'static, anyhow::Result<Settings>> + Send + Sync>;

/// Does the reloads that are asked for, one at a time.
struct Reloader {
    desk: Arc<Desk>,
    read_desk: ReadDesk,
    controls: Controls,
    channels: watch::Sender<Arc<Channels>>,
    router: watch::Sender<Router>,
}

pub fn listen(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().with_context(|| format!("cannot listen on {address}"))
}

impl Service {
    /// `before_work` runs once the database is open, and before any turn resumes.
    pub async fn start(
        settings: Settings,
        read_desk: ReadDesk,
        database: &Database,
        address: SocketAddr,
        clock: Clock,
        before_work: impl FnOnce(&Arc<Desk>),
    ) -> anyhow::Result<Service> {
        // First, so that a second server started by mistake stops before it touches the first one's leases.
        let listener = listen(address)?;
        let channels = Arc::new(Channels::new(&settings)?);
        let (desk, claimed) = Desk::open(settings, database, clock, channels.outlets.clone()).await?;
        if !address.ip().is_loopback() && !desk.keys().any().await? {
            bail!(
                "without keys Baton listens only on loopback, and {address} is not. Make a key first, with the same \
                 --database:\n\n    baton keys create --role admin --name me"
            );
        }
        before_work(&desk);
        let mut workers = Workers::start(desk.clone(), claimed).await?;
        let (reloads, requests) = mpsc::channel(1);
        let controls = Controls { draining: CancellationToken::new(), drained: CancellationToken::new(), reloads };
        let (router, routers) = watch::channel(http::router(desk.clone(), channels.clone(), controls.clone()));
        let (channels, latest_channels) = watch::channel(channels);
        workers.keep_running("fetching", move |desk| keep_fetching(desk, latest_channels.clone()));
        let reloader = Reloader { desk: desk.clone(), read_desk, controls: controls.clone(), channels, router };
        tokio::spawn(controls.draining.clone().run_until_cancelled_owned(reloader.run(requests)));
        let address = listener.local_addr()?;
        let server = tokio::spawn(http::serve_latest(listener, routers, controls.draining.clone()));
        Ok(Service { desk, address, workers, server, controls })
    }

    /// Resolves only if the task that accepts connections has died.
    pub async fn stopped_listening(&mut self) {
        let _either_way = (&mut self.server).await;
    }

    /// Takes no more requests, finishes the turns under way, and answers those who wait.
    pub async fn stop(self) {
        self.controls.draining.cancel();
        self.workers.drain(GRACE_FOR_TURNS).await;
        self.controls.drained.cancel();
        let _slow_clients_are_dropped = tokio::time::timeout(GRACE_FOR_CONNECTIONS, self.server).await;
        self.workers.stop().await;
        self.desk.shut_down().await;
    }
}

/// After each reload, it begins again with the new desk's channels.
async fn keep_fetching(desk: Arc<Desk>, mut latest: watch::Receiver<Arc<Channels>>) {
    loop {
        let channels = latest.borrow_and_update().clone();
        tokio::select! {
            () = channels.keep_fetching(&desk) => return,
            Ok(()) = latest.changed() => {}
        }
    }
}

impl Reloader {
    async fn run(self, mut requests: mpsc::Receiver<ReloadRequest>) {
        while let Some(request) = requests.recv().await {
            let outcome = self.reload().await;
            match &outcome {
                Ok(Reloaded { desk_version, .. }) => tracing::info!(desk_version, "the desk was reloaded"),
                Err(error) => tracing::error!("the edited desk is refused, and the old one goes on serving: {error:#}"),
            }
            let _whoever_asked_may_have_gone = request.send(outcome);
        }
    }

    async fn reload(&self) -> anyhow::Result<Reloaded> {
        let settings = (self.read_desk)().await?;
        let reloaded = Reloaded {
            desk_version: settings.version.clone(),
            previous_desk_version: self.desk.settings().version.clone(),
            flaws: settings.flaws.clone(),
        };
        let channels = Arc::new(Channels::new(&settings)?);
        self.desk.reload(settings, channels.outlets.clone()).await?;
        drop(self.router.send_replace(http::router(self.desk.clone(), channels.clone(), self.controls.clone())));
        self.channels.send_replace(channels);
        Ok(reloaded)
    }
}
