//! Values that a desk's own patterns find.

use std::ops::Range;

use regex::Captures;
use serde_json::Value;

use super::{
    Mode, contact, dates,
    mentions::{MOST_MENTIONS, Mention, blanked, joins, meant},
    numbers,
};
use crate::config::{Detail, Pattern};

/// How many words a value and its label can have, as in "invoice number is 1001".
const MOST_WORDS_OF_A_MENTION: usize = 6;

pub fn values(detail: &Detail, text: &str, mode: Mode) -> Vec<Value> {
    let matched = |pattern: &Option<Pattern>, text: &str| {
        let found = pattern.iter().flat_map(|pattern| find_all(pattern, text, |groups| value_of(detail, groups)));
        found.map(|(_, mention)| mention).collect::<Vec<_>>()
    };
    let mut mentions = matched(&detail.pattern, text);
    if mentions.is_empty() {
        mentions = fixed_values(detail, text, mode);
    }
    let mut barer = Vec::new();
    if detail.answer_pattern.is_some() && (mode == Mode::Answer || !mentions.is_empty()) {
        let rest = blanked(text, mentions.iter().map(|mention| mention.span.clone()));
        barer = matched(&detail.answer_pattern, &rest);
        let dates = dates::spans(text);
        let phones = contact::phones(text, Mode::Mention);
        let is_in_a_phone = |span: &Range<usize>| {
            phones.iter().any(|phone| phone.span.contains(&span.start) && 2 * span.len() < phone.span.len())
        };
        barer.retain(|mention| !is_mistaken_date(detail, &mention.span, &dates) && !is_in_a_phone(&mention.span));
    }
    // "Invoices 1001 and 1003".
    for next in &barer {
        let between = mentions.last().and_then(|last| text.get(last.span.end..next.span.start));
        if between.is_some_and(|words| joins(words) && words.trim() != ",") {
            mentions.push(next.clone());
        }
    }
    let found = meant(detail, text, mentions, mode);
    if found.is_empty() && mode == Mode::Answer { meant(detail, text, barer, mode) } else { found }
}

/// Whether a pattern for ids or phone numbers has matched a date, or the year in "March 2026".
fn is_mistaken_date(detail: &Detail, span: &Range<usize>, dates: &[Range<usize>]) -> bool {
    let takes_any_digits = || detail.answer_pattern.as_ref().is_some_and(|pattern| pattern.0.is_match("99999999"));
    let is_in_a_date = dates.iter().any(|date| date.start <= span.start && span.end <= date.end);
    is_in_a_date && span.len() >= "2026".len() && takes_any_digits()
}

/// The one whose match starts first comes first, and then the longest.
fn fixed_values(detail: &Detail, text: &str, mode: Mode) -> Vec<Mention> {
    let named = detail.one_of.keys().find(|name| mode == Mode::Answer && name.eq_ignore_ascii_case(text.trim()));
    if let Some(name) = named {
        return vec![Mention { span: 0..text.len(), value: name.as_str().into() }];
    }
    let found = detail.one_of.iter().flat_map(|(name, words)| find_all(words, text, |_| Some(name.as_str().into())));
    let mut found: Vec<_> = found.collect();
    found.sort_by_key(|(whole, _)| (whole.start, usize::MAX - whole.len()));
    found.into_iter().map(|(_, mention)| mention).collect()
}

/// Each match, with its mention. A pattern may match only once, so it is tried again without what it has found.
fn find_all(
    pattern: &Pattern,
    text: &str,
    value_of: impl Fn(&Captures<'_>) -> Option<Value>,
) -> Vec<(Range<usize>, Mention)> {
    let mut rest = text.to_owned();
    let mut found = Vec::new();
    while found.len() < MOST_MENTIONS
        && let Some(groups) = pattern.0.captures(&rest)
        && let Some(value) = value_of(&groups)
    {
        let whole = groups.get_match().range();
        // A match can begin long before the value, as that of `.*sync` does.
        let gives_it = |start: &usize| {
            let groups = pattern.0.captures(&rest[*start..whole.end]);
            groups.and_then(|groups| value_of(&groups)).as_ref() == Some(&value)
        };
        let word_starts = rest[whole.clone()].rmatch_indices(' ').map(|(at, _)| whole.start + at + 1);
        let start = word_starts.take(MOST_WORDS_OF_A_MENTION).find(gives_it).unwrap_or(whole.start);
        let span = start..whole.end;
        rest = blanked(&rest, [span.clone()]);
        found.push((whole, Mention { span, value }));
    }
    found
}

fn value_of(detail: &Detail, groups: &Captures<'_>) -> Option<Value> {
    let mut value = String::new();
    match &detail.value {
        Some(template) => groups.expand(template, &mut value),
        None => value.push_str(groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match()).as_str()),
    }
    let value = Some(value.trim()).filter(|value| !value.is_empty())?;
    if detail.number { numbers::number(value) } else { Some(value.into()) }
}
