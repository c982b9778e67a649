//! The systems through which customers reach the desk. Each has a folder here, and implements `Channel`.

mod channel;
pub mod chatwoot;
pub mod mailbox;
mod outgoing;
pub mod widget;

use std::sync::Arc;

pub use self::channel::Channel;
use self::{channel::Outbound, chatwoot::Chatwoot, mailbox::Mailbox, outgoing::ChannelSender, widget::Widget};
use crate::{
    config::Settings,
    runtime::{Desk, Outlets},
};

/// The channels that a desk has configured.
pub struct Channels {
    pub chatwoot: Option<Arc<Chatwoot>>,
    pub mailbox: Option<Arc<Mailbox>>,
    pub widget: Widget,
    pub outlets: Outlets,
}

impl Channels {
    pub fn new(settings: &Settings) -> anyhow::Result<Channels> {
        let widget = Widget::new(&settings.widget);
        let mut channels = Channels { chatwoot: None, mailbox: None, widget, outlets: Outlets::default() };
        if let Some(chatwoot) = &settings.chatwoot {
            channels.chatwoot = Some(channels.add(Chatwoot::new(chatwoot)?));
        }
        if let Some(mailbox) = &settings.mailbox {
            channels.mailbox = Some(channels.add(Mailbox::new(mailbox, settings)?));
        }
        Ok(channels)
    }

    /// Takes in the events that Baton has to fetch. It never ends, and can be dropped at any moment.
    pub async fn keep_fetching(&self, desk: &Desk) {
        match &self.mailbox {
            Some(mailbox) => mailbox::keep_fetching(desk, mailbox).await,
            None => std::future::pending().await,
        }
    }

    fn add<C: Outbound>(&mut self, channel: C) -> Arc<C> {
        let channel = Arc::new(channel);
        let outgoing = Arc::new(ChannelSender(channel.clone()));
        self.outlets.mirrors.push(outgoing.clone());
        self.outlets.couriers.push(outgoing);
        channel
    }
}
