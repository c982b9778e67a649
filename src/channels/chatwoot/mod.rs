//! Baton as Chatwoot's agent bot.

mod client;
mod following;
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
use super::channel::{CallKind, Channel, DeliveryError};
use crate::{
    config::{self, ChatwootSettings, Span},
    domain::{Commit, OutgoingId, RecordId},
    runtime::{Desk, DeskError},
};

pub struct Chatwoot {
    pub settings: ChatwootSettings,
    client: Client,
}

impl Chatwoot {
    pub fn new(settings: &ChatwootSettings) -> anyhow::Result<Chatwoot> {
        Ok(Chatwoot { client: Client::new(settings)?, settings: settings.clone() })
    }
}

impl Channel for Chatwoot {
    const NAME: &'static str = config::CHATWOOT;
    const TITLE: &'static str = "Chatwoot";

    /// The body of a request whose `Credentials` have been checked.
    type Event = Value;
    type Link = Link;
    type Call = Call;

    async fn receive(&self, desk: &Desk, event: Value) -> Result<(), DeskError> {
        match inbound::read(&event, self.settings.account_id) {
            Some(Inbound::Update(update)) => following::follow(desk, self.settings.account_id, update).await,
            Some(Inbound::Echo(id)) if let Some(address) = id.address() => {
                Ok(desk.confirm_delivery(Self::NAME, address).await?)
            }
            _ => Ok(()),
        }
    }

    fn mirror(&self, link: &mut Link, commit: &Commit) -> Vec<Call> {
        mirroring::calls_for(&self.settings, link, commit)
    }

    fn classify(call: &Call) -> (&'static str, CallKind) {
        let kind = match call {
            Call::Reply(_) => CallKind::BotReply,
            Call::StaffReply(_) | Call::Note(_) => CallKind::Message,
            Call::Status(_) => CallKind::Update,
            Call::Priority(_) | Call::Team(_) => CallKind::MinorUpdate,
        };
        (call.into(), kind)
    }

    fn is_wanted(link: &Link, call: &Call, number: i64) -> bool {
        match call {
            Call::Reply(_) => number >= link.replies_from,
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
