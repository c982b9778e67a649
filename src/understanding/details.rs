//! Ids, amounts and the like, found by the desk's patterns.

use serde_json::Value;

use crate::{
    config::{Detail, Pattern, Settings},
    domain::Map,
};

const MOST_WORDS_BESIDE_A_NUMBER: usize = 4;

/// The declared details that the text holds.
pub fn details(settings: &Settings, text: &str) -> Map {
    settings.details.iter().filter_map(|(name, detail)| Some((name.clone(), mentioned(detail, text)?))).collect()
}

/// The value of one detail in the answer to a question for it. One that is not declared takes the whole text.
pub fn answer(settings: &Settings, detail: &str, text: &str) -> Option<Value> {
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    let Some(detail) = settings.details.get(detail) else { return Some(text.into()) };
    let named = || detail.one_of.keys().find(|name| name.eq_ignore_ascii_case(text)).map(|name| name.as_str().into());
    mentioned(detail, text).or_else(named).or_else(|| matched(detail, detail.answer_pattern.as_ref()?, text))
}

/// "Sorry, 1003", when the question for it is no longer open. Only numbers count: almost any words could be a name.
pub fn late_answer(settings: &Settings, detail: &str, text: &str) -> Option<Value> {
    let other_words = text.split_whitespace().filter(|word| !has_digit(word)).count();
    if other_words > MOST_WORDS_BESIDE_A_NUMBER || !settings.details.contains_key(detail) {
        return None;
    }
    answer(settings, detail, text).filter(|value| has_digit(&value.to_string()))
}

/// Whether the text has another id, amount or address than the `known` details. Other words may only be second
/// thoughts.
pub fn names_another_thing(settings: &Settings, text: &str, known: &Map) -> bool {
    details(settings, text).iter().any(|(name, value)| {
        let written = value.to_string();
        (has_digit(&written) || written.contains('@')) && known.get(name).is_some_and(|old| old != value)
    })
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

fn mentioned(detail: &Detail, text: &str) -> Option<Value> {
    detail.pattern.as_ref().and_then(|pattern| matched(detail, pattern, text)).or_else(|| {
        let found = detail.one_of.iter().filter_map(|(name, words)| Some((words.0.find(text)?, name)));
        let (_, name) = found.min_by_key(|(found, _)| (found.start(), usize::MAX - found.len()))?;
        Some(name.as_str().into())
    })
}

fn matched(detail: &Detail, pattern: &Pattern, text: &str) -> Option<Value> {
    let groups = pattern.0.captures(text)?;
    let mut value = String::new();
    match &detail.value {
        Some(template) => groups.expand(template, &mut value),
        None => value.push_str(groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match()).as_str()),
    }
    let value = Some(value.trim()).filter(|value| !value.is_empty())?;
    if detail.number { number(value) } else { Some(value.into()) }
}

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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn desk() -> Settings {
        let text = r#"
            details.invoice = { pattern = 'inv[- ]?(\d+)', answer_pattern = '(\d{4})', value = "INV-$1" }
            details.amount = { pattern = '\$([\d.,]+)|([\d.,]+) euros', number = true }
            details.service.one_of = { api = 'endpoint', web_app = 'site|dashboard' }
        "#;
        toml::from_str(text).unwrap()
    }

    #[test]
    fn details_are_found_and_normalised() {
        let found = details(&desk(), "The site and the endpoint billed inv 1001 at 49,50 euros");
        assert_eq!(Value::Object(found), json!({"amount": 49.5, "invoice": "INV-1001", "service": "web_app"}));
        assert!(details(&desk(), "since 2024").is_empty());
    }

    #[test]
    fn an_answer_may_be_barer_than_a_mention() {
        assert_eq!(answer(&desk(), "invoice", "it's 1003"), Some(json!("INV-1003")));
        assert_eq!(answer(&desk(), "service", "API"), Some(json!("api")));
        assert_eq!(answer(&desk(), "invoice", "no idea"), None);
        assert_eq!(answer(&desk(), "reason", " too dear "), Some(json!("too dear")));
    }

    #[test]
    fn numbers_are_read_in_either_convention() {
        for (text, value) in
            [("1,234.50", 1234.5), ("1.234,50", 1234.5), ("1,234", 1234.0), ("49.", 49.0), ("0.125", 0.125)]
        {
            assert_eq!(number(text).and_then(|number| number.as_f64()), Some(value), "{text}");
        }
        assert_eq!(number(",."), None);
    }
}
