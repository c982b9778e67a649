//! Calls Chatwoot's bot API.

use anyhow::Context;
use reqwest::header::{HeaderMap, HeaderName};
use secrecy::ExposeSecret;
use serde_json::json;

use super::ECHO_KEY;
use crate::{
    config::Chatwoot,
    domain::{ChatwootCall, Priority, clip},
    net,
};

/// Chatwoot takes 150,000 characters.
const MOST_CONTENT_BYTES: usize = 149_990;
const MOST_ANSWER_BYTES: usize = 1 << 20;

pub enum CallError {
    /// Chatwoot did not take it, and may later.
    NotTaken(String),
    Refused(String),
    /// It may have been carried out.
    Unknown(String),
}

pub struct Client {
    http: reqwest::Client,
    conversations: String,
}

/// Chatwoot runs an outgoing message through Liquid, where a customer's words that are quoted back could read the
/// account's variables.
fn inert(text: &str) -> String {
    let mut inert = String::with_capacity(text.len());
    for character in text.chars() {
        if matches!(character, '{' | '%') && inert.ends_with('{') {
            inert.push(' ');
        }
        inert.push(character);
    }
    clip(&inert, MOST_CONTENT_BYTES)
}

impl Client {
    pub fn new(settings: &Chatwoot) -> anyhow::Result<Client> {
        let token = net::secret_header(settings.access_token.expose_secret()).context("chatwoot.access_token")?;
        let http = net::client_builder_for([&settings.url.0].into_iter())
            .default_headers(HeaderMap::from_iter([(HeaderName::from_static("api_access_token"), token)]))
            // A connection that was never made, unlike an old one that breaks, leaves no doubt about a message.
            .pool_max_idle_per_host(0)
            .connect_timeout(settings.timeout.0 / 2)
            .timeout(settings.timeout.0)
            .build()?;
        let root = settings.url.0[..url::Position::AfterPath].trim_end_matches('/');
        Ok(Client { http, conversations: format!("{root}/api/v1/accounts/{}/conversations", settings.account_id) })
    }

    /// A message comes back as an echo under `name`.
    pub async fn call(&self, conversation: u64, call: &ChatwootCall, name: &str) -> Result<(), CallError> {
        let message = |text: &str, private: bool| {
            let attributes = json!({ECHO_KEY: name});
            json!({"content": inert(text), "message_type": "outgoing", "private": private, "content_attributes": attributes})
        };
        let (route, body) = match call {
            ChatwootCall::Reply(text) | ChatwootCall::StaffReply(text) => ("messages", message(text, false)),
            ChatwootCall::Note(text) => ("messages", message(text, true)),
            ChatwootCall::Status(status) => ("toggle_status", json!({"status": status})),
            ChatwootCall::Priority(Priority::Critical) => ("toggle_priority", json!({"priority": "urgent"})),
            ChatwootCall::Priority(priority) => ("toggle_priority", json!({"priority": priority})),
            ChatwootCall::Team(id) => ("assignments", json!({"team_id": id})),
        };
        let sent = self.http.post(format!("{}/{conversation}/{route}", self.conversations)).json(&body).send().await;
        let response = sent.map_err(|error| match error.is_connect() {
            true => CallError::NotTaken(net::describe(error)),
            false => CallError::Unknown(net::describe(error)),
        })?;
        let (status, answered) = (response.status().as_u16(), format!("it answered {}", response.status()));
        let _read_so_that_chatwoot_can_finish = net::read_body(response, MOST_ANSWER_BYTES).await;
        match status {
            200..300 => Ok(()),
            408 | 429 | 503 => Err(CallError::NotTaken(answered)),
            500.. => Err(CallError::Unknown(answered)),
            _ => Err(CallError::Refused(answered)),
        }
    }
}
