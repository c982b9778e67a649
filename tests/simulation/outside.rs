//! The server behind every model and tool. It only holds requests open; the seed answers them.

use std::sync::LazyLock;

use axum::{
    Json, Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
};
use regex::Regex;
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};

use super::model;

/// Each conversation has a ticket in all its texts, and a new one after an erasure.
pub fn ticket(conversation: usize, erasures: usize) -> String {
    format!("770{conversation}0{erasures:02}")
}

/// The tickets in a text, each with its conversation.
pub fn tickets(text: &str) -> impl Iterator<Item = (&str, usize)> {
    static TICKET: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\b770\d0\d\d\b").unwrap());
    TICKET.find_iter(text).map(|found| (found.as_str(), found.as_str()[3..4].parse().unwrap()))
}

pub struct Request {
    /// The number of the process that sent it.
    pub life: usize,
    /// `model`, or a tool's name.
    pub endpoint: String,
    pub path: String,
    /// The idempotency key, which only a write has.
    pub key: Option<String>,
    pub body: Value,
    answer: oneshot::Sender<(u16, Value)>,
}

impl Request {
    pub fn is_abandoned(&self) -> bool {
        self.answer.is_closed()
    }

    pub fn answer(self, (status, body): (u16, Value)) {
        let _caller_has_gone = self.answer.send((status, body));
    }
}

/// Gives its URL, to which each process adds its number.
pub async fn start() -> anyhow::Result<(String, mpsc::UnboundedReceiver<Request>)> {
    let (sender, requests) = mpsc::unbounded_channel();
    let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: Bytes| {
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        // The circuit breaker's probes come by the real clock, so they are not the seed's to answer.
        if body["response_format"]["json_schema"]["name"] == "probe" {
            return (StatusCode::OK, Json(model::text(&json!({"ok": true}).to_string()).1));
        }
        let parts: Vec<_> = uri.path().split('/').collect();
        let key = headers.get("idempotency-key").map(|key| key.to_str().unwrap().trim_matches('"').to_owned());
        let (life, endpoint, path) = (parts[1].parse().unwrap(), parts[2].to_owned(), parts[3..].join("/"));
        let (answer, answered) = oneshot::channel();
        let _run_is_over = sender.send(Request { life, endpoint, path, key, body, answer });
        let Ok((status, body)) = answered.await else { return std::future::pending().await };
        (StatusCode::from_u16(status).unwrap(), Json(body))
    });
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(async { axum::serve(listener, router).await });
    Ok((url, requests))
}
