//! A change to one conversation, in the making: its next state, and the records to store with it.
//!
//! The rules can read the state, but can change it only through the methods in this folder. Each field of the state
//! has one file here that changes it, so that file lists all that can happen to the field.

mod calls;
mod case;
mod commit;
mod drafts;
mod events;
mod journal;
mod lease;
mod links;
mod lookups;
mod outcome;
mod ownership;
mod profile;
mod requests;
mod sign_in;
mod staff;
mod turn;

use std::sync::Arc;

pub use self::{drafts::DraftEnd, ownership::OfferEnd};
use crate::{
    config::Settings,
    domain::{Records, State, Time},
    engine::facts::{Facts, Setup},
};

pub struct Change<'a> {
    facts: &'a Facts<'a>,
    before: &'a Arc<State>,
    state: State,
    records: Records,
    is_forced: bool,
    keeps_updated_at: bool,
    /// The channel that reported this change.
    source: Option<&'static str>,
    /// The person or outside bot whose command this is.
    actor: Option<String>,
    /// How many of the answers in `Fetched::past_mail_cap` have been used.
    mails_checked: usize,
}

impl<'a> Change<'a> {
    pub fn new(before: &'a Arc<State>, facts: &'a Facts<'a>) -> Change<'a> {
        Change {
            facts,
            before,
            state: State::clone(before),
            records: Records::default(),
            is_forced: false,
            keeps_updated_at: false,
            source: None,
            actor: None,
            mails_checked: 0,
        }
    }

    /// The state with all that this change has done so far.
    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn setup(&self) -> &'a Setup {
        self.facts.setup
    }

    pub fn settings(&self) -> &'a Settings {
        &self.facts.setup.settings
    }

    pub fn now(&self) -> Time {
        self.facts.now
    }

    pub fn models_up(&self) -> &'a [&'a str] {
        self.facts.models_up
    }

    /// Whether the conversation has never been stored.
    pub fn is_new(&self) -> bool {
        self.before.revision == 0
    }
}
