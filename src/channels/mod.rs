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
    runtime::{Courier, Mirror, Workers},
};

/// The channels that a desk has configured.
pub struct Channels {
    pub chatwoot: Option<Arc<Chatwoot>>,
    pub mailbox: Option<Arc<Mailbox>>,
    pub widget: Widget,
    pub mirrors: Vec<Arc<dyn Mirror>>,
    pub couriers: Vec<Arc<dyn Courier>>,
}

impl Channels {
    pub fn new(settings: &Settings) -> anyhow::Result<Channels> {
        let widget = Widget::new(&settings.widget);
        let mut channels =
            Channels { chatwoot: None, mailbox: None, widget, mirrors: Vec::new(), couriers: Vec::new() };
        if let Some(chatwoot) = &settings.chatwoot {
            channels.chatwoot = Some(channels.add(Chatwoot::new(chatwoot)?));
        }
        if let Some(mailbox) = &settings.mailbox {
            channels.mailbox = Some(channels.add(Mailbox::new(mailbox, settings)?));
        }
        Ok(channels)
    }

    /// Starts the loops of the channels whose events Baton has to fetch.
    pub fn start_fetching(&self, workers: &mut Workers) {
        if let Some(mailbox) = self.mailbox.clone() {
            workers.keep_running("fetching mail", move |desk| mailbox::keep_fetching(desk, mailbox.clone()));
        }
    }

    fn add<C: Outbound>(&mut self, channel: C) -> Arc<C> {
        let channel = Arc::new(channel);
        let outgoing = Arc::new(ChannelSender(channel.clone()));
        self.mirrors.push(outgoing.clone());
        self.couriers.push(outgoing);
        channel
    }
}
