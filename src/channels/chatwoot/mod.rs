//! Baton as Chatwoot's agent bot.

mod client;
mod following;
mod identity;
mod inbound;
mod link;
mod mirroring;
mod notes;
mod proof;

use std::time::Duration;

use serde_json::Value;

pub use self::proof::Credentials;
use self::{
    client::Client,
    inbound::Inbound,
    link::{Call, Link},
};
use super::channel::{CallKind, Channel, DeliveryError, Outbound};
use crate::{
    config::{self, ChatwootSettings, Span},
    domain::{Commit, OutgoingId},
    runtime::{Desk, DeskError},
};

pub struct Chatwoot {
    pub settings: ChatwootSettings,
    client: Client,
}

impl Chatwoot {
    pub fn new(settings: &ChatwootSettings) -> anyhow::Result<Chatwoot> {
        if settings.identity_secret.is_none() {
            tracing::warn!(
                "customers are identified by Chatwoot's `hmac_verified`, which outlives a change of identifier or a \
                 merge of contacts, so one may pass as another; set `chatwoot.identity_secret`"
            );
        }
        Ok(Chatwoot { client: Client::new(settings)?, settings: settings.clone() })
    }
}

impl Channel for Chatwoot {
    /// The body of a request whose `Credentials` have been checked.
    type Event = Value;

    async fn receive(&self, desk: &Desk, event: Value) -> Result<(), DeskError> {
        let account_id = self.settings.account_id;
        match inbound::read(&event, &self.settings, desk.now()) {
            Some(Inbound::Update(update)) => following::follow(desk, account_id, update).await,
            Some(Inbound::Undelivered(failure)) => following::report_failure(desk, account_id, failure).await,
            Some(Inbound::Echo(address)) => Ok(desk.confirm_delivery(Self::NAME, address).await?),
            None => Ok(()),
        }
    }
}

impl Outbound for Chatwoot {
    const NAME: &'static str = config::CHATWOOT;
    const TITLE: &'static str = "Chatwoot";
    const LANES_AT_ONCE: usize = 64;

    type Link = Link;
    type Call = Call;

    fn mirror(&self, link: &mut Link, commit: &Commit) -> Vec<Call> {
        mirroring::calls_for(&self.settings, link, commit)
    }

    fn classify(call: &Call) -> (&'static str, CallKind) {
        let kind = match call {
            Call::Reply(_) | Call::Question { .. } => CallKind::BotReply,
            Call::StaffReply(_) => CallKind::StaffReply,
            Call::Note(_) => CallKind::Note,
            Call::Status(_) => CallKind::Update,
            Call::Priority(_) | Call::Team(_) => CallKind::MinorUpdate,
        };
        (call.into(), kind)
    }

    fn is_wanted(link: &Link, call: &Call, number: i64) -> bool {
        match call {
            Call::Reply(_) | Call::Question { .. } => number >= link.replies_from,
            Call::Status(_) => number >= link.statuses_from,
            _ => true,
        }
    }

    async fn deliver(&self, link: &Link, call: &Call, id: &OutgoingId) -> Result<(), DeliveryError> {
        self.client.call(link.number, call, id).await
    }

    fn retry_schedule(&self) -> &[Span] {
        &self.settings.retry
    }

    fn timeout(&self) -> Duration {
        self.settings.timeout.0
    }
}
