//! Puts a running service together, and takes it apart again.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use tokio::{
    net::{TcpListener, TcpSocket},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use crate::{
    channels::Channels,
    config::Settings,
    http,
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
    draining: CancellationToken,
    drained: CancellationToken,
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
        database: &Database,
        address: SocketAddr,
        clock: Clock,
        before_work: impl FnOnce(&Arc<Desk>),
    ) -> anyhow::Result<Service> {
        // First, so that a second server started by mistake stops before it touches the first one's leases.
        let listener = listen(address)?;
        let channels = Channels::new(&settings)?;
        let (desk, claimed) = Desk::open(settings, database, clock, channels.mirrors.clone()).await?;
        if !address.ip().is_loopback() && !desk.keys().any().await? {
            bail!(
                "without keys Baton listens only on loopback, and {address} is not. Make a key first, with the same \
                 --database:\n\n    baton keys create --role admin --name me"
            );
        }
        before_work(&desk);
        let mut workers = Workers::start(desk.clone(), claimed, channels.couriers.clone()).await?;
        channels.start_fetching(&mut workers);
        let (address, draining, drained) = (listener.local_addr()?, CancellationToken::new(), CancellationToken::new());
        let router = http::router(desk.clone(), channels, draining.clone(), drained.clone());
        let server = tokio::spawn(http::serve(listener, router, draining.clone()));
        Ok(Service { desk, address, workers, server, draining, drained })
    }

    /// Resolves only if the task that accepts connections has died.
    pub async fn stopped_listening(&mut self) {
        let _either_way = (&mut self.server).await;
    }

    /// Takes no more requests, finishes the turns under way, and answers those who wait.
    pub async fn stop(self) {
        self.draining.cancel();
        self.workers.drain(GRACE_FOR_TURNS).await;
        self.drained.cancel();
        let _slow_clients_are_dropped = tokio::time::timeout(GRACE_FOR_CONNECTIONS, self.server).await;
        self.workers.stop().await;
        self.desk.shut_down().await;
    }
}
