//! What a channel keeps of a conversation. The engine stores it, and never reads it.

use serde_json::Value;

use super::Change;

impl Change<'_> {
    /// Says that `channel` reported this change, and stores its link as it now stands.
    pub fn reported_by(&mut self, channel: &'static str, link: Value) {
        self.source = Some(channel);
        self.state.channel_links.insert(channel.to_owned(), link);
    }
}
