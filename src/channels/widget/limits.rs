//! What anonymous visitors may use. Each process counts for itself.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    sync::{Arc, Mutex, PoisonError},
};

use governor::{DefaultDirectRateLimiter, DefaultKeyedRateLimiter, Quota};

use crate::{config::WidgetSettings, domain::ConversationId, engine::Refusal};

const MOST_MESSAGE_BYTES: usize = 8_000;
/// A connection that has dropped counts until the server finds that out.
const MOST_STREAMS_IN_A_CHAT: usize = 16;
const MOST_STREAMS: usize = 10_000;
const SWEEP_AT: usize = 100_000;

pub struct Limits {
    chats: DefaultDirectRateLimiter,
    chats_by_address: DefaultKeyedRateLimiter<IpAddr>,
    messages: DefaultKeyedRateLimiter<ConversationId>,
    streams: Arc<Mutex<Streams>>,
}

#[derive(Default)]
struct Streams {
    by_chat: HashMap<ConversationId, usize>,
    total: usize,
}

/// One open stream. It stops counting when this is dropped.
pub struct StreamPlace {
    chat: ConversationId,
    streams: Arc<Mutex<Streams>>,
}

impl Limits {
    pub(super) fn new(settings: &WidgetSettings) -> Limits {
        Limits {
            chats: DefaultDirectRateLimiter::direct(Quota::per_hour(settings.chats_per_hour)),
            chats_by_address: DefaultKeyedRateLimiter::keyed(Quota::per_hour(settings.chats_per_address_per_hour)),
            messages: DefaultKeyedRateLimiter::keyed(Quota::per_hour(settings.messages_per_chat_per_hour)),
            streams: Arc::default(),
        }
    }

    /// The address comes first, so that one that is past its own limit uses up nobody else's.
    pub fn admit_chat(&self, address: IpAddr) -> Result<(), Refusal> {
        if self.chats_by_address.len() > SWEEP_AT {
            self.chats_by_address.retain_recent();
        }
        let from_here = self.chats_by_address.check_key(&address);
        from_here.map_err(|_| Refusal::Overloaded("Too many chats were started from this address."))?;
        self.chats.check().map_err(|_| Refusal::Overloaded("Too many chats were started by visitors."))
    }

    pub fn admit_message(&self, chat: &ConversationId, text: &str) -> Result<(), Refusal> {
        if text.len() > MOST_MESSAGE_BYTES {
            return Err(Refusal::invalid("text", format!("A visitor's message can have {MOST_MESSAGE_BYTES} bytes.")));
        }
        if self.messages.len() > SWEEP_AT {
            self.messages.retain_recent();
        }
        self.messages.check_key(chat).map_err(|_| Refusal::Overloaded("Too many messages were sent in this chat."))
    }

    pub fn admit_stream(&self, chat: &ConversationId) -> Result<StreamPlace, Refusal> {
        let mut streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner);
        if streams.total >= MOST_STREAMS || streams.by_chat.get(chat) >= Some(&MOST_STREAMS_IN_A_CHAT) {
            return Err(Refusal::Overloaded("Too many visitors' streams are open."));
        }
        streams.total += 1;
        *streams.by_chat.entry(chat.clone()).or_default() += 1;
        Ok(StreamPlace { chat: chat.clone(), streams: self.streams.clone() })
    }
}

impl Drop for StreamPlace {
    fn drop(&mut self) {
        let mut streams = self.streams.lock().unwrap_or_else(PoisonError::into_inner);
        streams.total -= 1;
        if let Some(open) = streams.by_chat.remove(&self.chat).filter(|open| *open > 1) {
            streams.by_chat.insert(self.chat.clone(), open - 1);
        }
    }
}

/// The address that a visitor is counted under. A peer on a private network is taken for the desk's own proxy, whose
/// `X-Forwarded-For` is believed from its end back to the first public address. What stands before that, the visitor
/// may have written.
pub fn client_address(peer: IpAddr, forwarded_for: &str) -> IpAddr {
    let is_private = |address: IpAddr| match address {
        IpAddr::V4(address) => address.is_private() || address.is_loopback() || address.is_link_local(),
        IpAddr::V6(address) => address.is_unique_local() || address.is_loopback() || address.is_unicast_link_local(),
    };
    let mut hops = forwarded_for.rsplit(',').map_while(|hop| hop.trim().parse::<IpAddr>().ok());
    let mut address = peer.to_canonical();
    while is_private(address)
        && let Some(hop) = hops.next()
    {
        address = hop.to_canonical();
    }
    match address {
        // One subscriber has a whole /64.
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_proxy_of_the_desks_own_is_believed() {
        for (peer, forwarded_for, counted) in [
            ("203.0.113.9", "198.51.100.1", "203.0.113.9"),
            ("127.0.0.1", "", "127.0.0.1"),
            ("10.0.0.2", "192.0.2.1, 198.51.100.1, 10.0.0.7", "198.51.100.1"),
            ("::ffff:10.0.0.2", "192.0.2.1, unknown", "10.0.0.2"),
            ("::1", "2001:db8:1:2:3:4:5:6", "2001:db8:1:2::"),
        ] {
            assert_eq!(client_address(peer.parse().unwrap(), forwarded_for).to_string(), counted);
        }
    }

    #[test]
    fn a_stream_that_ends_gives_its_place_back() {
        let (limits, chat) = (Limits::new(&WidgetSettings::default()), "c".into());
        let mut open: Vec<_> = (0..MOST_STREAMS_IN_A_CHAT).map(|_| limits.admit_stream(&chat).unwrap()).collect();
        assert!(limits.admit_stream(&chat).is_err() && limits.admit_stream(&"other".into()).is_ok());
        open.pop();
        assert!(limits.admit_stream(&chat).is_ok());
        open.clear();
        assert!(limits.streams.lock().unwrap().by_chat.is_empty());
    }
}
