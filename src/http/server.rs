//! Accepts connections. `axum::serve` would wait for ever on a client that never finishes its headers, or never reads.

use std::time::Duration;

use axum::{Router, extract::ConnectInfo};
use hyper::{
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, sync::watch};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

const HEADER_TIMEOUT: Duration = Duration::from_secs(20);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_BUFFERED_BYTES: usize = 64 << 10;

/// Serves until `stop`, and then until the requests in progress have their answers.
pub async fn serve(listener: TcpListener, router: Router, stop: CancellationToken) {
    serve_latest(listener, watch::channel(router).1, stop).await;
}

/// The same, but each request goes to the router that is the latest when it arrives.
pub async fn serve_latest(listener: TcpListener, routers: watch::Receiver<Router>, stop: CancellationToken) {
    let connections = GracefulShutdown::new();
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(MOST_BUFFERED_BYTES);
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((socket, peer)) => {
                let _best_effort = socket.set_nodelay(true);
                let mut socket = Box::pin(TimeoutWriter::new(socket));
                socket.as_mut().set_timeout_pinned(Some(WRITE_TIMEOUT));
                let routers = routers.clone();
                let service = service_fn(move |mut request| {
                    request.extensions_mut().insert(ConnectInfo(peer));
                    TowerToHyperService::new(routers.borrow().clone()).call(request)
                });
                let connection = http.serve_connection(TokioIo::new(socket), service);
                tokio::spawn(connections.watch(connection));
            }
            Err(error) => {
                tracing::warn!(%error, "a connection could not be accepted");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    connections.shutdown().await;
}
