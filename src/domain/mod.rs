//! Records and the rules of ownership. No I/O and no clock.

mod access;
mod action;
mod chatwoot;
mod commit;
mod completion;
mod consent;
mod conversation;
mod decision;
mod delivery;
mod event;
mod journal;
mod json;
mod message;
mod notice;
mod owner;
mod packet;
mod state;
mod text;
mod time;

pub use self::{
    access::*, action::*, chatwoot::*, commit::*, completion::*, consent::*, conversation::*, decision::*, delivery::*,
    event::*, journal::*, json::*, message::*, notice::*, owner::*, packet::*, state::*, text::*, time::*,
};

/// The queue of people that always exists.
pub const HUMAN: &str = "human";
/// Stands where a specialist's name would, for what triage did.
pub const TRIAGE: &str = "triage";
