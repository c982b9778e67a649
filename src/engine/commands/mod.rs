//! All that can be asked of the engine. Each command is a function that makes a `Change`.

pub mod assignees;
pub mod closing;
pub mod corrections;
pub mod decisions;
pub mod drafts;
pub mod messages;
pub mod owners;
pub mod prepared;
pub mod staff;
pub mod timers;
pub mod work;
