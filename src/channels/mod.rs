//! The systems through which customers reach the desk. Each has a folder here, and implements `Channel`.

mod channel;
pub mod chatwoot;
mod outgoing;

use std::sync::Arc;

pub use self::channel::Channel;
use self::{chatwoot::Chatwoot, outgoing::ChannelSender};
use crate::{
    config::Settings,
    runtime::{Courier, Mirror},
};

/// The channels that a desk has configured.
#[derive(Default)]
pub struct Channels {
    pub chatwoot: Option<Arc<Chatwoot>>,
    pub mirrors: Vec<Arc<dyn Mirror>>,
    pub couriers: Vec<Arc<dyn Courier>>,
}

impl Channels {
    pub fn new(settings: &Settings) -> anyhow::Result<Channels> {
        let mut channels = Channels::default();
        if let Some(settings) = &settings.chatwoot {
            channels.chatwoot = Some(channels.add(Chatwoot::new(settings)?));
        }
        Ok(channels)
    }

    fn add<C: Channel>(&mut self, channel: C) -> Arc<C> {
        let channel = Arc::new(channel);
        let outgoing = Arc::new(ChannelSender(channel.clone()));
        self.mirrors.push(outgoing.clone());
        self.couriers.push(outgoing);
        channel
    }
}
