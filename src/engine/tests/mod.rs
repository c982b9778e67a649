//! The rules alone: no database, no runtime and no waiting.

mod bench;
mod calls;
mod messages;
mod ownership;
mod turns;
