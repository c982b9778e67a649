//! The rules. A command takes a conversation's state and some facts, and makes a `Change`.
//!
//! Nothing here waits, reads a clock or does I/O, so a command can be run again at no risk. The runtime does that when
//! the command needs another fact, and when another change was committed first.

mod calls;
mod change;
pub mod commands;
mod error;
mod facts;
mod hashing;
pub mod once;
mod ownership;
mod requests;
mod tallies;
#[cfg(test)]
mod tests;
mod turn;

pub use self::{
    change::Change,
    error::{Halt, Need, Refusal},
    facts::{Facts, Fetched, Setup},
    hashing::{Hasher, canonical},
    ownership::{actor::Actor, handoff::escalate},
    turn::{
        run::Prompt,
        task::{Task, TaskResult},
    },
};
