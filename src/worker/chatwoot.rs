//! Makes the queued calls to Chatwoot. Its message route has no idempotency key, so a message is marked as in doubt
//! before it is sent, and only Chatwoot's answer or its echo takes the mark away.

use super::outbox::{Courier, Outcome};
use crate::{
    chatwoot::{CallError, Client},
    config::{Chatwoot, Span},
    desk::{Desk, Served},
    domain::{ChatwootCall, record_id},
    store::{Delivery, Lane, StoreError},
};

/// The reply waits behind these calls, and matters more than they do.
const SORTING_RETRIES: usize = 2;
const NO_ECHO: &str = "no answer and no echo confirmed it, so it may or may not have arrived";

pub(super) struct Sender {
    client: Client,
    settings: Chatwoot,
}

impl Sender {
    pub fn new(settings: &Chatwoot) -> anyhow::Result<Sender> {
        Ok(Sender { client: Client::new(settings)?, settings: settings.clone() })
    }
}

impl Courier for Sender {
    const BATCH: usize = 1;

    fn retry(&self) -> &[Span] {
        &self.settings.retry
    }

    async fn send(&self, desk: &Desk, lane: Lane<'_>, delivery: &Delivery) -> Served<Outcome> {
        let call: ChatwootCall = serde_json::from_str(&delivery.body).map_err(StoreError::from)?;
        let patience = self.settings.timeout.0;
        let ours = delivery.in_doubt
            || !call.is_message()
            || desk.store.doubt(lane, delivery.id, desk.now() + patience).await?;
        if !ours {
            return Ok(Outcome::Lost);
        }
        // Read last, so that as little time as can be passes between seeing that nobody has spoken and speaking.
        let state = desk.store.state_with_key(lane.conversation).await?;
        let Some((id, link)) = state.and_then(|state| Some((state.id, state.chatwoot?))) else {
            return Ok(Outcome::Done);
        };
        if !link.wants(&call, delivery.number) {
            return Ok(Outcome::Done);
        }
        let name = record_id("out", lane.conversation, delivery.number);
        let outcome = match delivery.in_doubt {
            true => Outcome::Unknown { error: NO_ECHO.to_owned(), wait: None },
            false => match self.client.call(link.number, &call, &name).await {
                Ok(()) => Outcome::Done,
                Err(CallError::Unknown(error)) if call.is_message() => Outcome::Unknown { error, wait: Some(patience) },
                Err(CallError::Unknown(error) | CallError::NotTaken(error)) => match call {
                    ChatwootCall::Team(_) | ChatwootCall::Priority(_) if delivery.attempts >= SORTING_RETRIES => {
                        Outcome::Refused(error)
                    }
                    _ => Outcome::Failed(error),
                },
                Err(CallError::Refused(error)) => Outcome::Refused(error),
            },
        };
        if let (ChatwootCall::Reply(_), Some((error, None))) = (&call, outcome.setback(self.retry(), delivery)) {
            desk.reply_undelivered(&id, error).await?;
        }
        Ok(outcome)
    }
}
