//! Who may chat through the widget without being signed in, and how much.

use std::num::NonZeroU32;

use serde::Deserialize;

use super::faults::Faults;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WidgetSettings {
    /// Pages at these origins may start chats for anonymous visitors.
    pub anonymous_origins: Vec<String>,
    /// New chats, from all visitors together.
    pub chats_per_hour: NonZeroU32,
    /// The same from one network address.
    pub chats_per_address_per_hour: NonZeroU32,
    pub messages_per_chat_per_hour: NonZeroU32,
}

impl Default for WidgetSettings {
    fn default() -> Self {
        WidgetSettings {
            anonymous_origins: Vec::new(),
            chats_per_hour: const { NonZeroU32::new(1_000).unwrap() },
            chats_per_address_per_hour: const { NonZeroU32::new(10).unwrap() },
            messages_per_chat_per_hour: const { NonZeroU32::new(120).unwrap() },
        }
    }
}

impl WidgetSettings {
    pub fn admits_visitors_from(&self, origin: &str) -> bool {
        self.anonymous_origins.iter().any(|named| named == origin)
    }

    pub(super) fn validate(&self, faults: &mut Faults) {
        faults.origins("widget.anonymous_origins", &self.anonymous_origins);
    }
}
