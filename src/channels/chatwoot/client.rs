//! Calls Chatwoot's bot API.

use anyhow::Context;
use reqwest::header::{HeaderMap, HeaderName};
use secrecy::ExposeSecret;
use serde_json::json;

use super::link::{Call, ECHO_KEY};
use crate::{
    channels::channel::DeliveryError,
    config::ChatwootSettings,
    domain::{OutgoingId, Priority, clip},
    net,
};

/// Chatwoot's manual spells it with underscores, which a default nginx drops.
const TOKEN_HEADER: &str = "api-access-token";
/// Chatwoot takes 150,000 characters.
const MOST_CONTENT_BYTES: usize = 149_990;
const MOST_ANSWER_BYTES: usize = 1 << 20;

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
    pub fn new(settings: &ChatwootSettings) -> anyhow::Result<Client> {
        let token = net::secret_header(settings.access_token.expose_secret()).context("chatwoot.access_token")?;
        let http = net::client_builder_for([&settings.url.0].into_iter())
            .default_headers(HeaderMap::from_iter([(HeaderName::from_static(TOKEN_HEADER), token)]))
            // A connection that was never made, unlike an old one that breaks, leaves no doubt about a message.
            .pool_max_idle_per_host(0)
            .connect_timeout(settings.timeout.0 / 2)
            .timeout(settings.timeout.0)
            .build()?;
        let root = settings.url.0[..url::Position::AfterPath].trim_end_matches('/');
        Ok(Client { http, conversations: format!("{root}/api/v1/accounts/{}/conversations", settings.account_id) })
    }

    /// A message comes back as an echo under `id`.
    pub async fn call(&self, conversation: u64, call: &Call, id: &OutgoingId) -> Result<(), DeliveryError> {
        let message = |text: &str, private: bool| {
            let attributes = json!({ECHO_KEY: id});
            json!({"content": inert(text), "message_type": "outgoing", "private": private, "content_attributes": attributes})
        };
        let (route, body) = match call {
            Call::Reply(text) | Call::StaffReply(text) => ("messages", message(text, false)),
            Call::Question { text, choices } => {
                let items = choices.iter().map(|choice| json!({"title": choice.label, "value": choice.text}));
                let mut body = message(text, false);
                body["content_type"] = "input_select".into();
                body["content_attributes"]["items"] = items.collect();
                ("messages", body)
            }
            Call::Note(text) => ("messages", message(text, true)),
            Call::Status(status) => ("toggle_status", json!({"status": status})),
            Call::Priority(Priority::Critical) => ("toggle_priority", json!({"priority": "urgent"})),
            Call::Priority(priority) => ("toggle_priority", json!({"priority": priority})),
            Call::Team(id) => ("assignments", json!({"team_id": id})),
        };
        let sent = self.http.post(format!("{}/{conversation}/{route}", self.conversations)).json(&body).send().await;
        let response = sent.map_err(|error| match error.is_connect() {
            true => DeliveryError::NotTaken(net::describe(error)),
            false => DeliveryError::Unknown(net::describe(error)),
        })?;
        let (status, answered) = (response.status().as_u16(), format!("it answered {}", response.status()));
        let _read_so_that_chatwoot_can_finish = net::read_body(response, MOST_ANSWER_BYTES).await;
        match status {
            200..300 => Ok(()),
            408 | 429 | 503 => Err(DeliveryError::NotTaken(answered)),
            500.. => Err(DeliveryError::Unknown(answered)),
            _ => Err(DeliveryError::Refused(answered)),
        }
    }
}
