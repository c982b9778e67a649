//! Masks payment card numbers.

use std::borrow::Cow;

use serde_json::Value;

use crate::domain::Map;

const FEWEST_DIGITS: usize = 14;
const MOST_DIGITS: usize = 19;
const GROUPINGS: [&[usize]; 7] =
    [&[4, 4, 4, 4], &[4, 4, 4, 4, 3], &[4, 6, 5], &[4, 6, 4], &[4, 4, 4, 3], &[4, 4, 4, 2], &[8, 8]];
/// Enough for ` - `, or a line break and a quotation mark.
const LONGEST_SEPARATOR: usize = 4;
/// An unbroken number that is called one of these is no card.
const LABELS: [&str; 5] = ["order", "ord", "invoice", "inv", "tracking"];

/// Replaces all but the last four digits of each card number with `*`.
pub fn mask_cards(text: &str) -> Cow<'_, str> {
    if text.chars().filter_map(digit).nth(FEWEST_DIGITS - 1).is_none() {
        return text.into();
    }
    let mut masked = String::new();
    let (mut copied, mut skip_to, mut previous) = (0, 0, ' ');
    for (at, c) in text.char_indices() {
        let before = std::mem::replace(&mut previous, c);
        if at < skip_to {
            continue;
        }
        if c.is_ascii_alphabetic() && !before.is_alphanumeric() {
            skip_to = at + iban_length(&text[at..]).unwrap_or(0);
        } else if digit(c).is_some()
            && digit(before).is_none()
            && let Some((length, digits)) = card_at(&text[at..])
            && !is_another_number(&text[..at], &text[at..at + length], &text[at + length..])
        {
            masked.push_str(&text[copied..at]);
            let mut to_hide = digits - 4;
            for c in text[at..at + length].chars() {
                let hide = to_hide > 0 && digit(c).is_some();
                to_hide -= usize::from(hide);
                masked.push(if hide { '*' } else { c });
            }
            (copied, skip_to) = (at + length, at + length);
        }
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

/// The same throughout JSON. A card that is written as a number becomes a text.
pub fn mask_cards_in(value: &mut Value) {
    let text = match value {
        Value::Array(items) => return items.iter_mut().for_each(mask_cards_in),
        Value::Object(fields) => return mask_cards_in_fields(fields),
        Value::String(text) => Cow::Borrowed(text.as_str()),
        Value::Number(number) => Cow::Owned(number.to_string().trim_end_matches(".0").to_owned()),
        Value::Null | Value::Bool(_) => return,
    };
    if let Cow::Owned(masked) = mask_cards(&text) {
        *value = masked.into();
    }
}

pub fn mask_cards_in_fields(fields: &mut Map) {
    for (_, field) in fields.iter_mut().filter(|(name, field)| !is_an_id(name, field)) {
        mask_cards_in(field);
    }
}

/// One long id in twenty would pass for a card, and later calls need it whole.
fn is_an_id(name: &str, value: &Value) -> bool {
    let is_unbroken = value.is_u64() || value.as_str().is_some_and(|text| text.bytes().all(|b| b.is_ascii_digit()));
    let lower = name.to_lowercase();
    let says_id = lower == "id" || lower.ends_with("_id") || name.ends_with("Id") || name.ends_with("ID");
    is_unbroken && (says_id || LABELS.iter().any(|label| lower.starts_with(label))) && !lower.contains("card")
}

fn digit(c: char) -> Option<u32> {
    c.to_digit(10).or_else(|| ('０'..='９').contains(&c).then(|| c as u32 - '０' as u32))
}

/// The length in bytes and in digits of the card number that `text` starts with.
fn card_at(text: &str) -> Option<(usize, usize)> {
    let (mut digits, mut groups) = ([0; MOST_DIGITS], [0; 5]);
    let (mut count, mut group, mut separators) = (0, 0, 0);
    for (at, c) in text.char_indices().chain([(text.len(), '\0')]) {
        if let Some(value) = digit(c) {
            *digits.get_mut(count)? = value;
            *groups.get_mut(group)? += 1;
            (count, separators) = (count + 1, 0);
            continue;
        }
        if separators == 0 {
            group += 1;
            if (group == 1 || GROUPINGS.contains(&&groups[..group])) && is_card(&digits[..count]) {
                return Some((at, count));
            }
        }
        separators += 1;
        if separators > LONGEST_SEPARATOR || !(c.is_whitespace() || "-._/>‐‑–—".contains(c)) {
            break;
        }
    }
    None
}

/// One number in ten passes the Luhn check, so the issuer's prefix and length must fit too.
fn is_card(digits: &[u32]) -> bool {
    let prefix = digits.iter().take(4).fold(0, |prefix, digit| prefix * 10 + digit);
    let issued = matches!(
        (prefix, digits.len()),
        (4000..=4999, 16 | 19)
            | (2200..=2720 | 5100..=5599, 16)
            | (3400..=3499 | 3700..=3799, 15)
            | (3000..=3059 | 3600..=3699 | 3800..=3999, 14 | 16)
            | (3528..=3589 | 5000..=5099 | 5600..=6999, 16..=19)
    );
    let doubled = |digit: u32| digit * 2 % 10 + digit / 5;
    let luhn =
        digits.iter().rev().enumerate().map(|(place, &digit)| if place % 2 == 1 { doubled(digit) } else { digit });
    issued && luhn.sum::<u32>().is_multiple_of(10)
}

fn is_another_number(before: &str, number: &str, after: &str) -> bool {
    if !number.bytes().all(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let in_token = before.ends_with(is_letter) && after.starts_with(is_letter);
    let decimals = before.strip_suffix('.').is_some_and(|whole| whole.ends_with(|c: char| c.is_ascii_digit()));
    let near = before[before.ceil_char_boundary(before.len().saturating_sub(30))..].to_lowercase();
    let mut words = near.rsplit([' ', '#', ':', '-', '_']).filter(|word| !word.is_empty());
    let label = words.find(|word| !["number", "no", "no.", "nr", "nr.", "id", "is"].contains(word));
    let labelled = label.is_some_and(|label| LABELS.contains(&label));
    in_token || decimals || labelled
}

/// The length of the valid IBAN that `text` starts with. Four of its groups can look like a card.
fn iban_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let (head, rest) = bytes.split_at_checked(4)?;
    if !head[1].is_ascii_alphabetic() || !head[2..].iter().all(u8::is_ascii_digit) {
        return None;
    }
    let append = |remainder: u32, byte: &u8| {
        char::from(*byte).to_digit(36).map(|value| (remainder * if value < 10 { 10 } else { 100 } + value) % 97)
    };
    let mut remainder = 0;
    for (at, byte) in rest.iter().enumerate().take(38).filter(|(_, byte)| **byte != b' ') {
        remainder = append(remainder, byte)?;
        let ends = !rest.get(at + 1).is_some_and(u8::is_ascii_alphanumeric);
        if ends && at >= 10 && head.iter().try_fold(remainder, append) == Some(1) {
            return Some(at + 5);
        }
    }
    None
}
