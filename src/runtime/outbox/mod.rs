//! What Baton sends by itself: webhooks, and calls to channels.

mod courier;
pub(super) mod sending;
pub(super) mod webhook;

pub use self::courier::{Attempt, Courier};
