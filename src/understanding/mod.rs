//! The rules for what a customer's words mean: exact phrases, values, choices, and what vetoes a yes. They need no
//! encoder and no model. `interpreter` joins them with those two.

mod answers;
mod choices;
mod clauses;
mod consent;
mod credentials;
mod follow_up;
mod person;
mod phrasebook;
mod promises;
mod reading;
mod replies;
mod selection;
mod tasks;
#[cfg(test)]
mod tests;
mod values;

#[cfg(test)]
pub use self::replies::{is_courtesy, yes_or_no};
pub use self::{
    answers::{Given, adds, corrects, given, is_firm, value_meanings},
    choices::{fixed_choices, listed_choices, pick, picks_none},
    clauses::{is_question, question_in, separate_clauses, starts_a_question},
    consent::{Reply, asks_for_a_change, is_ambiguous_refusal},
    credentials::{asked_credentials, volunteered_credentials, without_introduction},
    follow_up::{
        asks_about_a_topic, asks_for_something, asks_for_the_rest, asks_how, could_be_a_topic, finds_fault,
        is_a_passing_remark, is_a_whole_request, is_about_the_offer, is_short_follow_up, keeps_request,
        leans_on_the_last, names_a_topic, only_announces, only_answers, points_back, possible_requests,
        question_beside_a_value, refers_to, replaces_request, says_nothing, split_addition, split_aside, takes_back,
        what_was_meant, with_each_subject,
    },
    person::{clause_about_a_person, wants_human},
    phrasebook::{Parsed, Phrasebook, examples},
    promises::promises_a_transfer,
    reading::{Guess, Lookups, OtherRoute, Reading, Situation, Utterance, with_meanings},
    replies::{greeting_language, has_reservation, is_unsure},
    selection::{Candidate, EarlierWords, Feature, Replaced, Selection, names_only_a_part, pick_unasked, picks_in},
    tasks::{adds_another_task, calls_off, can_interrupt, commands_a_procedure, has_keyword, names_another_task},
    values::{amounts, answer, details, is_personal, number, without_new_name},
};
