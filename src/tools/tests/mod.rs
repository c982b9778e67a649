//! Tools against servers on loopback.

mod http;
mod mcp;
mod oauth;
mod validation;

use std::sync::Mutex;

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use tokio::net::TcpListener;

use super::*;
use serde_json::json;

#[derive(Clone, Debug)]
struct Seen {
    method: Method,
    uri: String,
    headers: HeaderMap,
    body: String,
}

struct Endpoint {
    url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Endpoint {
    /// It never answers where `answer` gives `None`.
    async fn start(answer: impl Fn(&Seen) -> Option<Response> + Send + Sync + 'static) -> Endpoint {
        let (answer, seen) = (Arc::new(answer), Arc::new(Mutex::new(Vec::new())));
        let log = seen.clone();
        let app = Router::new().fallback(async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let request = Seen { method, uri: uri.to_string(), headers, body };
            log.lock().unwrap().push(request.clone());
            match answer(&request) {
                Some(response) => response,
                None => std::future::pending().await,
            }
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async move { axum::serve(listener, app).await });
        Endpoint { url, seen }
    }

    fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

/// An address that is ours, and at which nothing listens while the socket is kept.
fn deaf() -> (tokio::net::TcpSocket, String) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    (socket, url)
}

fn reply(status: u16, body: impl IntoResponse) -> Option<Response> {
    Some((StatusCode::from_u16(status).unwrap(), body).into_response())
}

async fn start(toml: &str) -> anyhow::Result<Tools> {
    Tools::start(&toml::from_str(toml).unwrap()).await
}

/// The HTTP tool `it`.
async fn tool(url: &str, more: &str) -> Tool {
    let tools = start(&format!("[tools.it]\ndescription = 'It.'\nurl = '{url}'\n{more}")).await;
    tools.unwrap().tools.remove("it").unwrap()
}

fn object(value: Value) -> Map {
    serde_json::from_value(value).unwrap()
}

fn verdict(result: &Result<Value, CallError>) -> &'static str {
    match result {
        Ok(_) => "done",
        Err(CallError::Failed { transient: false, .. }) => "failed",
        Err(CallError::Failed { transient: true, .. }) => "transient",
        Err(CallError::Unknown { .. }) => "unknown",
        Err(CallError::MayHaveActed { .. }) => "may have acted",
    }
}
