//! A handoff before it is made.

use crate::domain::{ChainPosition, Escalation, HUMAN, Map};

/// The message of a handoff that nobody wrote one for.
pub const DEFAULT_MESSAGE: &str = "Help the customer with this request.";
/// The reason of a handoff that a correction made.
pub const CORRECTION: &str = "correction";

/// Who decided on a handoff.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Initiator {
    /// The owner, or Baton on its behalf.
    #[default]
    Owner,
    Triage,
    Staff,
}

#[derive(Default)]
pub struct Order {
    /// A specialist or a chain.
    pub to: String,
    pub message: String,
    pub summary: Option<String>,
    pub reason: Option<String>,
    pub initiator: Initiator,
    pub chain: Option<ChainPosition>,
    /// What the receiver is given of the last return packet.
    pub previous: Map,
    /// Why, if `to` turns out to be people.
    pub escalation: Option<Escalation>,
}

impl Order {
    pub fn to(destination: String) -> Order {
        Order { to: destination, message: DEFAULT_MESSAGE.to_owned(), ..Order::default() }
    }

    pub fn to_people(reason: Escalation, detail: &str) -> Order {
        Order {
            to: HUMAN.to_owned(),
            message: format!("{} {detail}", reason.explanation()).trim_end().to_owned(),
            reason: Some(<&str>::from(reason).to_owned()),
            initiator: if reason == Escalation::Takeover { Initiator::Staff } else { Initiator::Owner },
            escalation: Some(reason),
            ..Order::default()
        }
    }
}
