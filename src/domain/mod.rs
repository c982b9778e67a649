//! The records, their ids, and a conversation's state. No I/O and no clock.

mod access;
mod action;
mod case;
mod commit;
mod completion;
mod consent;
mod conversation;
mod decision;
mod delivery;
mod draft;
mod event;
mod ids;
mod journal;
mod json;
mod list;
mod lookup;
mod meaning;
mod message;
mod notice;
mod open_call;
mod outcome;
mod owner;
mod packet;
mod pick;
mod replay_note;
mod review;
mod share;
mod sign_in;
mod staff;
mod state;
mod text;
mod time;
mod turn;

pub use self::{
    access::*, action::*, case::*, commit::*, completion::*, consent::*, conversation::*, decision::*, delivery::*,
    draft::*, event::*, ids::*, journal::*, json::*, list::*, lookup::*, meaning::*, message::*, notice::*,
    open_call::*, outcome::*, owner::*, packet::*, pick::*, replay_note::*, review::*, share::*, sign_in::*, staff::*,
    state::*, text::*, time::*, turn::*,
};

/// The author of notices, and of whatever else Baton does by itself.
pub const BATON: &str = "baton";
/// The queue of people that always exists.
pub const HUMAN: &str = "human";
/// What templates and rules take a conversation's language to be until it is known.
pub const USUAL_LANGUAGE: &str = "en";
/// Stands where a specialist's name would, for what triage did.
pub const TRIAGE: &str = "triage";
