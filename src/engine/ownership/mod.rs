//! Handing a conversation from one owner to the next.

pub mod actor;
pub mod handoff;
pub mod order;
pub mod packet;
