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
            copied = at + length;
            skip_to = at + length;
        }
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

/// The same throughout a tool's result, but for its ids. A card that is written as a number becomes a text.
pub fn mask_cards_in_result(result: &mut Value) {
    mask_value(result, Place::Other, &|value| value.is_u64() || value.as_str().is_some_and(is_all_digits));
}

/// The same throughout `context` or `customer`. There a text is masked whatever its name: stored keys depend on that.
pub fn mask_cards_in_context(fields: &mut Map) {
    mask_fields(fields, &Value::is_u64);
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// One long id in twenty would pass for a card, and later calls need it whole.
    Id,
    Other,
}

fn mask_value(value: &mut Value, place: Place, may_be_an_id: &impl Fn(&Value) -> bool) {
    if place == Place::Id && may_be_an_id(value) {
        return;
    }
    let text = match value {
        Value::Array(items) => return items.iter_mut().for_each(|item| mask_value(item, place, may_be_an_id)),
        Value::Object(fields) => return mask_fields(fields, may_be_an_id),
        Value::String(text) => Cow::Borrowed(text.as_str()),
        Value::Number(number) => Cow::Owned(number.to_string().trim_end_matches(".0").to_owned()),
        Value::Null | Value::Bool(_) => return,
    };
    if let Cow::Owned(masked) = mask_cards(&text) {
        *value = masked.into();
    }
}

fn mask_fields(fields: &mut Map, may_be_an_id: &impl Fn(&Value) -> bool) {
    for (position, (name, mut value)) in std::mem::take(fields).into_iter().enumerate() {
        mask_value(&mut value, place_named(&name), may_be_an_id);
        let name = match mask_cards(&name) {
            Cow::Borrowed(_) => name,
            // Two cards may end alike.
            Cow::Owned(masked) if fields.contains_key(&masked) => format!("{masked} ({})", position + 1),
            Cow::Owned(masked) => masked,
        };
        fields.insert(name, value);
    }
}

/// `id`, `orderId`, `user_ids`, `orders` and `tracking_number` hold ids. `card_id` and `inventory` do not.
fn place_named(name: &str) -> Place {
    let lower = name.to_lowercase();
    let singular = name.trim_end_matches('s');
    let is_camel_case = singular.contains(char::is_lowercase) && (singular.ends_with("Id") || singular.ends_with("ID"));
    let says_id = is_camel_case || matches!(lower.rsplit(['_', '-']).next(), Some("id" | "ids"));
    let after_label = LABELS.iter().filter_map(|label| lower.strip_prefix(label));
    let is_label = after_label
        .map(|rest| rest.trim_matches(['_', '-', 's']))
        .any(|rest| ["", "number", "no", "nr"].contains(&rest));
    let is_about_payment =
        lower.contains("card") || lower.contains("payment_method") || lower.contains("paymentmethod");
    if (says_id || is_label) && !is_about_payment { Place::Id } else { Place::Other }
}

fn is_all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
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
            count += 1;
            separators = 0;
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
    if !is_all_digits(number) {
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
