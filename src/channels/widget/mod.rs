//! The chat widget: its script, and the anonymous visitors who write through it.
//!
//! The script posts messages and follows the conversation's stream with a token, as any frontend can. So there is
//! nothing to deliver, and the only event is a visitor's starting a chat.

mod limits;
mod script;

use serde_json::json;

pub use self::{
    limits::{Limits, StreamPlace, client_address},
    script::SCRIPT,
};
use super::channel::Channel;
use crate::{
    config::WidgetSettings,
    domain::{ConversationId, Map},
    engine::commands::messages,
    runtime::{Desk, DeskError, Start},
};

pub struct Widget {
    pub limits: Limits,
}

/// A chat that an anonymous visitor is about to write in.
pub struct NewChat {
    pub id: ConversationId,
    /// Of the page.
    pub origin: String,
}

impl Widget {
    pub fn new(settings: &WidgetSettings) -> Widget {
        Widget { limits: Limits::new(settings) }
    }
}

impl Channel for Widget {
    type Event = NewChat;

    async fn receive(&self, desk: &Desk, NewChat { id, origin }: NewChat) -> Result<(), DeskError> {
        let context = Map::from_iter([("widget".to_owned(), json!({"origin": origin}))]);
        desk.change(&id, Start::StoredOrNew, |change| messages::identify(change, None, &context)).await.map(drop)
    }
}
