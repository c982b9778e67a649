//! The values of a desk's details, as customers write them.

mod address_parts;
mod contact;
mod dates;
mod mentions;
mod names;
mod numbers;
mod patterns;
mod several;
#[cfg(test)]
mod tests;

use jiff::civil::Date;
use serde_json::Value;

use self::mentions::meant;
pub use self::{
    mentions::is_personal,
    names::{introduced, without_new_name},
    numbers::number,
    several::several,
};
use crate::{
    config::{Detail, DetailType, Settings},
    domain::Map,
};

/// An answer can be barer than a mention: "1001" after "Which invoice?", and "invoice 1001" anywhere.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Mention,
    Answer,
}

/// The declared details that the text mentions. `today` is the day on which it was written.
pub fn details(settings: &Settings, text: &str, today: Date) -> Map {
    let find = |(name, detail): (&String, &Detail)| {
        Some((name.clone(), as_value(detail, values(detail, text, Mode::Mention, today))?))
    };
    settings.details.iter().filter_map(find).collect()
}

/// The value of one detail in the answer to a question for it. One that is not declared takes the whole text.
pub fn answer(settings: &Settings, name: &str, text: &str, today: Date) -> Option<Value> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    let Some(detail) = settings.details.get(name) else { return Some(text.into()) };
    as_value(detail, values(detail, text, Mode::Answer, today))
}

/// The values that the customer means, in order: none that is negated, or given as the old one.
pub fn values(detail: &Detail, text: &str, mode: Mode, today: Date) -> Vec<Value> {
    let Some(kind) = detail.kind else { return patterns::values(detail, text, mode) };
    if detail.pattern.is_none() && detail.answer_pattern.is_none() {
        return typed(detail, kind, text, mode, today);
    }
    let located = patterns::values(detail, text, mode);
    let located = located.iter().filter_map(Value::as_str);
    let found: Vec<_> = located.flat_map(|words| typed(detail, kind, words, Mode::Answer, today)).collect();
    if found.is_empty() && mode == Mode::Answer { typed(detail, kind, text, mode, today) } else { found }
}

/// The first of the values, or a list of them all if the detail takes `many`.
pub fn as_value(detail: &Detail, values: Vec<Value>) -> Option<Value> {
    if detail.many && !values.is_empty() { Some(values.into()) } else { values.into_iter().next() }
}

/// The sums of money that it states.
pub fn amounts(text: &str) -> Vec<f64> {
    numbers::money(text, Mode::Mention).iter().filter_map(|sum| sum.value["amount"].as_f64()).collect()
}

/// Whether it holds a number, in digits or in words, or a date.
pub fn has_number_or_date(text: &str) -> bool {
    let text = numbers::with_digits(text);
    let without_one = text.split_whitespace().filter(|word| word.trim_matches(|c: char| !c.is_numeric()) != "1");
    // "One" is more often a pronoun, but "1" never is.
    without_one.flat_map(str::chars).any(char::is_numeric) || !dates::spans(&text).is_empty()
}

fn typed(detail: &Detail, kind: DetailType, text: &str, mode: Mode, today: Date) -> Vec<Value> {
    let is_numeric = matches!(kind, DetailType::Number | DetailType::Money | DetailType::Date);
    let text = &if is_numeric { numbers::with_digits(text) } else { text.to_owned() };
    let mentions = match kind {
        DetailType::Email => contact::emails(text),
        DetailType::Phone => contact::phones(text, mode),
        DetailType::Address if detail.parts => address_parts::find(text, mode),
        DetailType::Address => contact::addresses(text, mode),
        DetailType::Name => names::find(text, mode),
        DetailType::Number => numbers::plain(text),
        DetailType::Money => numbers::money(text, mode),
        DetailType::Date => dates::find(text, detail, today),
        DetailType::Text if mode == Mode::Answer => return vec![text.trim().into()],
        DetailType::Text => Vec::new(),
    };
    meant(detail, text, mentions, mode)
}
