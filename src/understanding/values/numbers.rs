//! Numbers, and amounts of money.

use std::{ops::Range, sync::LazyLock};

use iso_currency::Currency;
use regex::{Captures, Regex};
use serde_json::{Value, json};
use text2num::{get_interpreter_for, replace_numbers_in_text};

use super::{
    Mode, dates,
    mentions::{Mention, blanked},
};
use crate::intake::{
    self,
    words::{fold, has_word, words},
};

/// Longer signs come first. A bare `$` is taken for US dollars.
const SIGNS: [(&str, &str); 13] = [
    ("US$", "USD"),
    ("CA$", "CAD"),
    ("AU$", "AUD"),
    ("NZ$", "NZD"),
    ("C$", "CAD"),
    ("A$", "AUD"),
    ("R$", "BRL"),
    ("$", "USD"),
    ("€", "EUR"),
    ("£", "GBP"),
    ("¥", "JPY"),
    ("₹", "INR"),
    ("₩", "KRW"),
];
const NAMES: [(&str, &str); 10] = [
    ("usd dollar dollars buck bucks dolar dolares dollari", "USD"),
    ("eur euro euros", "EUR"),
    ("gbp pound pounds quid sterling libras pfund sterline", "GBP"),
    ("chf franc francs franken", "CHF"),
    ("jpy yen", "JPY"),
    ("inr rupee rupees", "INR"),
    ("brl reais", "BRL"),
    ("pln zl zloty", "PLN"),
    ("cad canadian", "CAD"),
    ("aud australian", "AUD"),
];
/// After one of these, a number with no currency is still money.
const MONEY_WORDS: &str =
    "pay paid spend spent cost costs charged billed refund transfer send sent withdraw amount owe";
const TIME_WORDS: &str = "am pm oclock sec secs second seconds min mins minute minutes moment";

static DIGITS: LazyLock<Regex> = LazyLock::new(|| {
    let grouped = "[0-9]{1,3}(?:[ \u{a0}\u{202f}'’][0-9]{3})+(?-u:\\b)(?:[.,][0-9]{1,2})?";
    Regex::new(&format!("{grouped}|[0-9]+(?:[.,][0-9]+)*")).expect("a valid pattern")
});

/// Reads 1,234.50 and 1.234,50 alike. A lone separator before three digits groups thousands.
pub fn number(text: &str) -> Option<Value> {
    let written: String = text.chars().filter(|c| c.is_ascii_digit() || ".,-".contains(*c)).collect();
    let written = written.trim_end_matches(['.', ',', '-']);
    let (whole, fraction) = match written.rsplit_once(['.', ',']) {
        Some((whole, last)) => {
            let separator = char::from(written.as_bytes()[whole.len()]);
            let other = if separator == '.' { ',' } else { '.' };
            let leading_zero = whole.trim_start_matches(['-', '0']).is_empty();
            if last.len() == 3 && !whole.contains(other) && !leading_zero { (written, "") } else { (whole, last) }
        }
        None => (written, ""),
    };
    let whole = whole.replace(['.', ','], "");
    if fraction.is_empty() {
        return whole.parse::<i64>().ok().map(Value::from);
    }
    serde_json::Number::from_f64(format!("{whole}.{fraction}").parse().ok()?).map(Value::Number)
}

/// The text with "forty-nine" as 49, and "1.5k" as 1500.
pub fn with_digits(text: &str) -> String {
    static SCALED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\b([0-9]+(?:\.[0-9]+)?) ?(hundred|k|grand|thousand|million)\b").expect("a valid pattern")
    });
    let text = SCALED.replace_all(text, |groups: &Captures<'_>| {
        let scale = match &*groups[2].to_lowercase() {
            "hundred" => 1e2,
            "million" => 1e6,
            _ => 1e3,
        };
        groups[1].parse::<f64>().map_or_else(|_| groups[0].to_owned(), |number| (number * scale).round().to_string())
    });
    let language = intake::language(&text).and_then(get_interpreter_for).or_else(|| get_interpreter_for("en"));
    language.map_or_else(|| text.to_string(), |language| replace_numbers_in_text(&text, &language, 0.0))
}

/// Whether these digits are no part of an id, an address or a time of day.
pub fn stands_apart(text: &str, span: &Range<usize>) -> bool {
    fn is_attached(mut neighbours: impl Iterator<Item = char>) -> bool {
        match neighbours.next() {
            Some('-' | ':' | '/' | '_') => neighbours.next().is_some_and(char::is_alphanumeric),
            Some(next) => next.is_ascii_alphanumeric() || "@#".contains(next),
            None => false,
        }
    }
    !is_attached(text[..span.start].chars().rev()) && !is_attached(text[span.end..].chars())
}

/// Numbers that are not money, a date or a time.
pub fn plain(text: &str) -> Vec<Mention> {
    let priced = DIGITS.find_iter(text).filter_map(|found| priced(text, found.range()));
    let text = blanked(text, priced.map(|mention| mention.span).chain(dates::spans(text)));
    let mentions = DIGITS.find_iter(&text).filter_map(|found| {
        let (before, after) = (words_before(&text, found.start(), 2), word_after(&text, found.end()));
        let is_a_pronoun = found.as_str() == "1" && has_word(&before, "the that this which other another");
        if !stands_apart(&text, &found.range()) || is_a_pronoun || has_word(&after, TIME_WORDS) {
            return None;
        }
        let start = found.start() - usize::from(text[..found.start()].ends_with('-'));
        Some(Mention { span: start..found.end(), value: number(&text[start..found.end()])? })
    });
    mentions.collect()
}

/// Each as `{amount, currency}`. The currency is null where the text names none.
pub fn money(text: &str, mode: Mode) -> Vec<Mention> {
    let mut mentions = Vec::<Mention>::new();
    for found in DIGITS.find_iter(text) {
        if mentions.last().is_none_or(|last| last.span.end <= found.start()) {
            mentions.extend(priced(text, found.range()));
        }
    }
    if !mentions.is_empty() {
        return mentions;
    }
    let is_money = |mention: &Mention| {
        let before = words_before(text, mention.span.start, 3);
        let is_counting = word_after(text, mention.span.end).ends_with('s') || has_word(&before, "all");
        let is_a_reference = has_word(&before, "invoice order number account card to");
        mode == Mode::Answer || (has_word(&before, MONEY_WORDS) && !is_counting && !is_a_reference)
    };
    let bare = plain(text).into_iter().filter(is_money);
    bare.map(|Mention { span, value }| Mention { span, value: json!({"amount": value, "currency": null}) }).collect()
}

/// The amount at `digits`, if a currency stands beside it.
fn priced(text: &str, digits: Range<usize>) -> Option<Mention> {
    static CENTS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)^ (?:and )?([0-9]{1,2}) ?(?:cents?|pence|p)\b").expect("a valid pattern"));
    let (before, after) = (text[..digits.start].trim_end_matches([' ', '\u{a0}']), &text[digits.end..]);
    let after = after.trim_start_matches([' ', '\u{a0}', '\u{202f}']);
    let last_word = &before[before.trim_end_matches(char::is_alphabetic).len()..];
    let next_word = &after[..after.len() - after.trim_start_matches(char::is_alphabetic).len()];

    let sign_before = SIGNS.into_iter().find(|(sign, _)| before.ends_with(sign));
    let sign_before = sign_before.or_else(|| Some((last_word, currency(last_word).filter(|_| last_word.len() == 3)?)));
    // In "1001 $49" the sign belongs to the next number.
    let sign_after = SIGNS
        .into_iter()
        .find(|(sign, _)| after.strip_prefix(sign).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())));
    let sign_after = sign_after.or_else(|| Some((next_word, currency(next_word)?)));

    let start = sign_before.map_or(digits.start, |(sign, _)| before.len() - sign.len());
    let mut end = sign_after.map_or(digits.end, |(sign, _)| text.len() - after.len() + sign.len());
    let (_, code) = sign_after.or(sign_before)?;
    let mut amount = number(&text[digits])?;
    if let Some(cents) = CENTS.captures(&text[end..]).filter(|_| amount.is_i64()) {
        amount = number(&format!("{amount}.{:0>2}", &cents[1]))?;
        end += cents[0].len();
    }
    Some(Mention { span: start..end, value: json!({"amount": amount, "currency": code}) })
}

fn currency(word: &str) -> Option<&'static str> {
    let folded = fold(word);
    let named = NAMES.into_iter().find(|(names, _)| has_word(&folded, names)).map(|(_, code)| code);
    // These codes are words too, and angry customers write in capitals.
    let is_a_word = has_word(&folded, "all try top cup mad pen");
    named.or_else(|| Currency::from_code(word).filter(|_| !is_a_word).map(|currency| currency.code()))
}

fn words_before(text: &str, at: usize, count: usize) -> String {
    fold(&text[..at].split_whitespace().rev().take(count).collect::<Vec<_>>().join(" "))
}

fn word_after(text: &str, at: usize) -> String {
    let next = fold(text[at..].split_whitespace().next().unwrap_or_default());
    words(&next).collect()
}
