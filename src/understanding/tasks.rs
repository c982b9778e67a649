//! Whether words ask for a procedure, or are only more about the choices of the one that is under way.

use super::follow_up::{asks_for_something, takes_back};
use crate::{
    config::{Procedure, Settings},
    intake::words::{fold, has_word, words},
};

/// "Don't cancel" and "instead of returning it" have none.
pub fn has_keyword(text: &str, procedure: &Procedure) -> bool {
    let mut found = procedure.keywords.iter().flat_map(|keywords| keywords.0.find_iter(text));
    found.any(|keyword| {
        let before = fold(text[..keyword.start()].rsplit([',', '.', '!', '?']).next().unwrap_or_default());
        let latest = words(&before)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .find(|word| !has_word(word, "want need to a the of about"));
        !latest.is_some_and(|word| has_word(word, "dont not never no instead than forget skip"))
    })
}

/// Whether it is worded as an order to do what one of the procedures does, as "cancel it" can be.
pub fn commands_a_procedure(settings: &Settings, specialist: &str, text: &str) -> bool {
    let names = settings.specialists.get(specialist).into_iter().flat_map(|specialist| &specialist.procedures);
    let mut procedures = names.filter_map(|name| settings.procedures.get(name));
    // A lone "cancel" is a way to say no.
    words(text).count() > 1 && procedures.any(|procedure| has_keyword(text, procedure))
}

/// "Forget the return", of the procedure whose keyword is "return".
pub fn calls_off(text: &str, procedure: &Procedure) -> bool {
    let is_named = procedure.keywords.as_ref().is_some_and(|keywords| keywords.0.is_match(text));
    is_named && takes_back(text) && !has_keyword(text, procedure)
}

/// The words of the `other` procedure's title that could not as well be about the `present` one.
fn telling_words(present: &Procedure, other: &Procedure) -> Vec<String> {
    const COMMON: &str = "a an the your of or to for about change";
    let own_title = fold(present.title(None));
    let is_telling =
        |word: &&str| !has_word(word, COMMON) && !has_word(&own_title, word) && !names_a_choice(word, present);
    words(&fold(other.title(None))).filter(is_telling).map(str::to_owned).collect()
}

pub fn names_another_task(text: &str, present: &Procedure, other: &Procedure) -> bool {
    let text = fold(text);
    telling_words(present, other).iter().any(|word| words(&text).any(|typed| typed.starts_with(word)))
}

/// Whether words that fit the `other` procedure can be a request for it, while the `present` one has a question open.
/// "My gift card" and "use another payment method" are not, if that asks how to pay.
pub fn can_interrupt(text: &str, present: &Procedure, other: &Procedure) -> bool {
    let is_a_request = other.keywords.is_some() || asks_for_something(text);
    present.choices().is_empty() || (is_a_request && !telling_words(present, other).is_empty())
}

/// "And swap the lamp" does. "And switch the payment to PayPal" does not, if the `first` asks how to pay.
pub fn adds_another_task(text: &str, first: &Procedure, other: &Procedure) -> bool {
    names_another_task(text, first, other) || (has_keyword(text, other) && !names_a_choice(&fold(text), first))
}

/// "Order" in the title "Change an order's address" is a choice of any procedure that chooses `orders`.
fn names_a_choice(text: &str, procedure: &Procedure) -> bool {
    let singular = |word: &str| word.trim_end_matches('s').to_owned();
    procedure.choices().iter().any(|choosing| words(text).any(|word| singular(word) == singular(&choosing.name)))
}
