//! A turn: from the customer's message to the answer, one step at a time.

pub mod advance;
pub mod awaiting;
pub mod listening;
pub mod run;
pub mod steps;
pub mod task;
