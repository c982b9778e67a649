//! A type for each kind of id, so that one cannot be passed where another is meant. In JSON each is a plain string.

use std::{borrow::Cow, fmt, ops::Deref};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::Time;

/// Baton's own number for a conversation. One that is erased and begun again keeps its id, and gets a new key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ConversationKey(pub i64);

impl ConversationKey {
    const RANDOM_BITS: u32 = 20;

    /// A key is a time and then random bits, so new rows land together, and an age is a range of keys.
    pub fn new(created_at: Time, random: u32) -> ConversationKey {
        let random_part = i64::from(random % (1 << Self::RANDOM_BITS));
        ConversationKey(created_at.0.saturating_mul(1 << Self::RANDOM_BITS) + random_part)
    }
}

/// Where a record is stored.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Address {
    pub key: ConversationKey,
    /// Its place among the conversation's events and records.
    pub number: i64,
}

/// An id of the form `PREFIX_KEY_NUMBER`. It holds its record's address, so it needs no index of its own.
pub trait RecordId: From<String> + Deref<Target = str> {
    const PREFIX: &'static str;

    fn at(key: ConversationKey, number: i64) -> Self {
        Self::from(format!("{}_{:x}_{number}", Self::PREFIX, key.0))
    }

    /// `None` if the text does not have the form. A caller can send any text as an id.
    fn address(&self) -> Option<Address> {
        let (key, number) = self.split_once('_')?.1.split_once('_')?;
        Some(Address { key: ConversationKey(i64::from_str_radix(key, 16).ok()?), number: number.parse().ok()? })
    }

    /// The same, but `None` also for the id of another kind of record.
    fn own_address(&self) -> Option<Address> {
        let has_own_prefix = self.split_once('_').is_some_and(|(prefix, _)| prefix == Self::PREFIX);
        self.address().filter(|_| has_own_prefix)
    }
}

macro_rules! ids {
    ($($(#[$attribute:meta])* $name:ident $(= $prefix:literal)?,)*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        $(impl RecordId for $name {
            const PREFIX: &'static str = $prefix;
        })?

        impl From<String> for $name {
            fn from(text: String) -> $name {
                $name(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> $name {
                $name(text.to_owned())
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, text: &&str) -> bool {
                self.0 == *text
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                String::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                String::json_schema(generator)
            }
        }
    )*};
}

ids! {
    /// The caller's name for a conversation.
    #[derive(Default)]
    ConversationId,
    CustomerId,
    /// An API key's.
    KeyId,
    /// One running process.
    NodeId,
    /// A model's or a procedure's name for one of its calls.
    CallId,
    /// A row of the outbox, as an admin sees it.
    DeliveryId,
    /// The caller's own, or else one that Baton made.
    MessageId = "msg",
    EventId = "evt",
    RequestId = "req",
    HandoffId = "hof",
    ActionId = "act",
    ApprovalId = "apr",
    DraftId = "drf",
    ArtifactId = "art",
    ReturnPacketId = "ret",
    CorrectionId = "cor",
    ReviewId = "rev",
    UnansweredId = "unq",
    /// A call to a channel. The channel can quote it to show that the call arrived.
    OutgoingId = "out",
}
