//! Whether words ask for a procedure, or are only more about the choices of the one that is under way.

use crate::{
    config::Procedure,
    intake::words::{fold, has_word, words},
};

/// "Don't cancel" and "instead of returning it" have none.
pub fn has_keyword(text: &str, procedure: &Procedure) -> bool {
    let mut found = procedure.keywords.iter().flat_map(|keywords| keywords.0.find_iter(text));
    found.any(|keyword| {
        let before = fold(text[..keyword.start()].rsplit([',', '.', '!', '?']).next().unwrap_or_default());
        let latest =
            words(&before).collect::<Vec<_>>().into_iter().rev().find(|word| !has_word(word, "want need to a of"));
        !latest.is_some_and(|word| has_word(word, "dont not never no instead than"))
    })
}

/// Whether it has a word of the `other` procedure's title that could not as well be about the `present` one.
pub fn names_another_task(text: &str, present: &Procedure, other: &Procedure) -> bool {
    const COMMON: &str = "a an the your of or to for about change";
    let (text, title) = (fold(text), fold(other.title(None)));
    let own_title = fold(present.title(None));
    let is_telling =
        |word: &&str| !has_word(word, COMMON) && !has_word(&own_title, word) && !names_a_choice(word, present);
    words(&title).filter(is_telling).any(|word| words(&text).any(|typed| typed.starts_with(word)))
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
