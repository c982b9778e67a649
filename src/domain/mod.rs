//! Records and the rules of ownership. No I/O and no clock.

mod access;
mod action;
mod chatwoot;
mod commit;
mod completion;
mod conversation;
mod decision;
mod delivery;
mod event;
mod journal;
mod message;
mod notice;
mod owner;
mod packet;
mod state;
mod text;
mod time;

use serde_json::Value;

pub use self::{
    access::*, action::*, chatwoot::*, commit::*, completion::*, conversation::*, decision::*, delivery::*, event::*,
    journal::*, message::*, notice::*, owner::*, packet::*, state::*, text::*, time::*,
};

pub type Map = serde_json::Map<String, Value>;

pub const MOST_NESTING: usize = 32;

/// JSON from outside is stored inside other JSON, which has to stay readable.
pub fn too_deep(value: &Value) -> bool {
    fn deeper_than(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels == 0 || items.iter().any(|item| deeper_than(item, levels - 1)),
            Value::Object(fields) => levels == 0 || fields.values().any(|field| deeper_than(field, levels - 1)),
            _ => false,
        }
    }
    deeper_than(value, MOST_NESTING)
}

/// The queue of people that always exists.
pub const HUMAN: &str = "human";
/// Stands where a specialist's name would, for what triage did.
pub const TRIAGE: &str = "triage";
