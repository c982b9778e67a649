//! What a customer's words mean. Every guess about that is made here: the engine and the specialists only ask.

mod details;
mod follow_up;
mod person;
mod promises;
mod reading;
mod replies;
#[cfg(test)]
mod tests;

pub use self::{
    details::{answer, details, late_answer, names_another_thing, number},
    follow_up::{
        bare_answer, could_be_a_topic, declines, is_a_whole_request, is_short_follow_up, lets_it_rest, only_answers,
        repeats_offer, says_nothing, split_aside,
    },
    person::wants_human,
    promises::promises_a_transfer,
    reading::{OtherRoute, Reading, Utterance},
    replies::{has_reservation, is_courtesy, yes_or_no},
};
