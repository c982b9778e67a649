//! Chatwoot's agent-bot protocol: what it sends, how that is proved, what is sent back, and the notes for its staff.

mod client;
mod inbound;
pub mod notes;
mod proof;

pub use self::{client::*, inbound::*, proof::*};

/// The key in a message's `content_attributes` by which Baton knows its echo.
const ECHO_KEY: &str = "baton_delivery";
