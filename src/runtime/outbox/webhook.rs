//! Posts events, signed as Standard Webhooks has it.

use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::future::BoxFuture;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Client, StatusCode, header};
use secrecy::ExposeSecret;
use sha2::Sha256;

use super::courier::{Attempt, Courier};
use crate::{
    config::{Span, Webhook},
    domain::{EventId, RecordId},
    net,
    runtime::{desk::Desk, error::DeskError},
    store::{Delivery, Lane},
};

const BATCH_SIZE: usize = 16;
const MOST_ANSWER_BYTES: usize = 16 << 10;

pub struct Sender {
    name: String,
    client: Client,
    key: Hmac<Sha256>,
    settings: Webhook,
}

impl Sender {
    pub fn new(name: &str, settings: &Webhook) -> anyhow::Result<Sender> {
        Ok(Sender {
            name: name.to_owned(),
            client: net::client_builder_for([&settings.url.0].into_iter()).timeout(settings.timeout.0).build()?,
            key: Hmac::new_from_slice(settings.secret.0.expose_secret())?,
            settings: settings.clone(),
        })
    }

    fn signature(&self, id: &str, timestamp: i64, body: &str) -> String {
        let signed = self.key.clone().chain_update(format!("{id}.{timestamp}.")).chain_update(body);
        format!("v1,{}", BASE64_STANDARD.encode(signed.finalize().into_bytes()))
    }
}

/// Stands for a webhook's URL, which may hold a secret.
fn address(desk: &Desk, webhook: &Webhook) -> String {
    hex::encode(desk.hasher().keyed("webhook", webhook.url.0.as_str().as_bytes()).finalize().into_bytes())
}

/// A 410 speaks only for the URL that gave it.
pub async fn enable_those_with_a_new_url(desk: &Desk) -> Result<(), DeskError> {
    for (name, gone) in desk.store.disabled_endpoints().await? {
        if desk.settings().webhooks.get(&name).is_some_and(|webhook| address(desk, webhook) != gone) {
            desk.store.send_now(Some(&name), desk.now()).await?;
        }
    }
    Ok(())
}

impl Courier for Sender {
    fn endpoint(&self) -> &str {
        &self.name
    }

    fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    fn lanes_at_once(&self) -> usize {
        64
    }

    fn retry_schedule(&self) -> &[Span] {
        &self.settings.retry
    }

    fn send<'a>(
        &'a self,
        desk: &'a Desk,
        lane: Lane<'a>,
        delivery: &'a Delivery,
    ) -> BoxFuture<'a, Result<Attempt, DeskError>> {
        Box::pin(self.post(desk, lane, delivery))
    }
}

impl Sender {
    async fn post(&self, desk: &Desk, lane: Lane<'_>, delivery: &Delivery) -> Result<Attempt, DeskError> {
        let id = EventId::at(lane.conversation, delivery.number);
        let timestamp = desk.now().0 / 1_000;
        let request = self
            .client
            .post(self.settings.url.0.clone())
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-signature", self.signature(&id, timestamp, &delivery.body))
            .header("webhook-id", &*id)
            .header("webhook-timestamp", timestamp)
            .body(delivery.body.clone());
        let response = match request.send().await {
            Ok(response) => response,
            Err(error) => return Ok(Attempt::Failed(net::describe(error))),
        };
        let status = response.status();
        let _read_only_to_keep_the_connection = net::read_body(response, MOST_ANSWER_BYTES).await;
        if status == StatusCode::GONE {
            tracing::warn!(endpoint = lane.endpoint, "the webhook answered 410, and is disabled");
            desk.store.disable_endpoint(lane.endpoint, &address(desk, &self.settings)).await?;
        }
        Ok(match status {
            _ if status.is_success() => Attempt::Done,
            StatusCode::GONE => Attempt::Refused(format!("it answered {status}")),
            _ => Attempt::Failed(format!("it answered {status}")),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_is_the_reference_library_s() {
        let settings = "url = 'http://127.0.0.1/'\nsecret = 'whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8='";
        let sender = Sender::new("hook", &toml::from_str(settings).unwrap()).unwrap();
        assert_eq!(
            sender.signature("msg_001", 1_767_225_600, r#"{"type":"reply.created","data":{"text":"Hi"}}"#),
            "v1,qbXQPq+3VbvmJWtkuWzH5Ww6voDmhoMJemucP3OEXP0="
        );
    }
}
