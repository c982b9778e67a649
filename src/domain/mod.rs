//! Records and the rules of ownership. No I/O and no clock.

mod action;
mod completion;
mod decision;
mod message;
mod notice;
mod owner;
mod packet;
mod text;
mod time;

pub use self::{action::*, completion::*, decision::*, message::*, notice::*, owner::*, packet::*, text::*, time::*};

pub type Map = serde_json::Map<String, serde_json::Value>;

/// The queue of people that always exists.
pub const HUMAN: &str = "human";
/// Stands where a specialist's name would, for what triage did.
pub const TRIAGE: &str = "triage";
