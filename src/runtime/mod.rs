//! Drives the engine: fetches what a command needs, commits its change, and performs the tasks that it asks for.
//!
//! All that a route, a command of the program or a channel can do is a method of `Desk`.

mod administration;
mod archive;
mod background;
mod changing;
mod commands;
mod desk;
mod edition;
mod effects;
mod erasing;
mod error;
mod feed;
mod keys;
mod live;
mod messages;
mod metrics;
mod once_schemes;
mod outbox;
mod quality;
mod queries;
mod reloading;
mod reviews;
mod search;
mod slots;
mod unannounced;
mod watching;
mod worker;

pub use self::{
    archive::{Archive, Record},
    background::Workers,
    changing::{Start, TRANSCRIPT_LINES},
    desk::{Clock, Desk, system_clock},
    edition::{Mirror, Outlets},
    effects::{Effects, perform},
    error::DeskError,
    feed::FeedCursor,
    keys::Keys,
    live::Live,
    messages::MOST_STAFF_TEXT_BYTES,
    outbox::{Attempt, Courier},
    quality::TriageQuality,
    search::Search,
    slots::Handle,
};
pub use crate::store::{ConversationFilter, Cursor, Database, Delivery, Lane, Page, StoreError, Sum, Window};
