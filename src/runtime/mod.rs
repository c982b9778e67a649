//! Drives the engine: fetches what a command needs, commits its change, and performs the tasks that it asks for.
//!
//! All that a route, a command of the program or a channel can do is a method of `Desk`.

mod administration;
mod background;
mod changing;
mod commands;
mod desk;
mod effects;
mod erasing;
mod error;
mod keys;
mod live;
mod messages;
mod metrics;
mod once_schemes;
mod outbox;
mod quality;
mod queries;
mod reviews;
mod search;
mod slots;
mod watching;
mod worker;

pub use self::{
    background::Workers,
    changing::Start,
    desk::{Clock, Desk, Mirror, system_clock},
    error::DeskError,
    keys::Keys,
    outbox::{Attempt, Courier},
    quality::TriageQuality,
    search::Search,
    slots::Handle,
};
pub use crate::store::{ConversationFilter, Cursor, Database, Delivery, Lane, Page, StoreError, Sum, Window};
