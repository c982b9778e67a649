//! Replaces a conversation's personal details, each by the same stand-in wherever it appears, so that its scenario still
//! plays. A stand-in keeps the shape of what it replaces.

use std::{cmp::Reverse, collections::HashMap, sync::LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::{
    config::{DetailType, Settings},
    domain::{Happened, Item, Map, Noted, Role, plain_text},
    runtime::Record,
    understanding,
};

fn pattern(expression: &str) -> Regex {
    Regex::new(expression).expect("a valid pattern")
}

/// The names of fields whose values are personal, whatever they look like.
static PERSONAL_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)^(first|last|full|given|family|middle|sur|user|customer|display|holder|recipient)[ _-]?name$",
        r"|e?mail|phone|mobile|address|street|city|zip|post(al)?[ _-]?code|birth|^dob$|iban|ssn|passport",
        r"|last[ _-]?(four|4)|^ip$|token|secret|password|(user|customer)[ _-]?id$",
    ))
});
/// Email addresses, IBANs, IP addresses and telephone numbers.
static PERSONAL_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?\b|\b\d{1,3}(?:\.\d{1,3}){3}\b",
        r"|\+\d[\d ().-]{6,18}\d|\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b|\b0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4}\b",
    ))
});
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:(?i:my name is|my name's|this is|i am|i'm)|(?i:regards|sincerely|thanks|cheers),)\s+(\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+){0,2})",
    )
});
/// Anything shorter would be found in other words and numbers.
const SHORTEST: usize = 2;

#[derive(Default)]
pub struct Mask {
    /// By what they replace, in lower case.
    stand_ins: HashMap<String, String>,
    finder: Option<Regex>,
}

impl Mask {
    pub fn for_record(record: &Record, settings: &Settings) -> Mask {
        let mut mask = Mask::default();
        if let Some(customer) = &record.state.customer {
            mask.add(&customer.id);
            mask.find_in_fields(&customer.attributes, true);
        }
        mask.find_in_fields(&record.state.context, true);
        for note in &record.replay_notes {
            if let Noted::Context(overwritten) | Noted::CustomerFields(overwritten) = &note.noted {
                mask.find_in_fields(&overwritten.previous, true);
            }
        }
        for action in record.actions.values() {
            mask.find_in(&Value::from(action.arguments.clone()), settings.signs_in_with(&action.tool));
            action.result.iter().for_each(|result| mask.find_in(result, false));
        }
        for entry in &record.journal {
            match &entry.item {
                Item::Heard(heard) => mask.find_in_details(&heard.details, settings),
                Item::Result(result) => result.outcome.iter().for_each(|result| mask.find_in(&result.parse(), false)),
                _ => {}
            }
        }
        for event in &record.events {
            let Happened::MessageCreated(message) = &event.body else { continue };
            mask.find_in_text(&message.text);
            if message.role == Role::Customer {
                mask.find_in_details(
                    &understanding::details(settings, &message.text, event.created_at.date()),
                    settings,
                );
                INTRODUCTION.captures_iter(&message.text).for_each(|found| mask.add_name(&found[1]));
            }
        }
        mask.with_finder()
    }

    fn with_finder(mut self) -> Mask {
        let mut found: Vec<_> = self.stand_ins.keys().map(|text| regex::escape(text)).collect();
        found.sort_by_key(|text| Reverse(text.len()));
        let any = format!(r"(?i)(?:{})", found.join("|"));
        self.finder = (!found.is_empty()).then(|| {
            regex::RegexBuilder::new(&any).size_limit(usize::MAX).build().expect("escaped texts are a valid pattern")
        });
        self
    }

    fn find_in_details(&mut self, details: &Map, settings: &Settings) {
        for (name, value) in details {
            match settings.details.get(name).and_then(|detail| detail.kind) {
                Some(DetailType::Name) => self.add_name(&plain_text(value)),
                Some(DetailType::Email | DetailType::Phone | DetailType::Address) => self.find_in(value, true),
                _ => self.find_in(value, PERSONAL_FIELD.is_match(name)),
            }
        }
    }

    /// A plain `name` is a person's only among other personal fields. Elsewhere it may be a product's.
    fn find_in_fields(&mut self, fields: &Map, is_of_a_person: bool) {
        let is_of_a_person = is_of_a_person || fields.keys().any(|key| key.contains("mail") || key.contains("phone"));
        for (key, value) in fields {
            let is_personal = PERSONAL_FIELD.is_match(key) || (is_of_a_person && key == "name");
            match value {
                Value::String(name) if is_personal && key.to_lowercase().ends_with("name") => self.add_name(name),
                _ => self.find_in(value, is_personal),
            }
        }
    }

    fn find_in(&mut self, value: &Value, is_personal: bool) {
        match value {
            Value::Object(fields) if is_personal => {
                let is_local = |key: &str| !matches!(key, "country" | "state" | "region");
                fields.iter().filter(|(key, _)| is_local(key)).for_each(|(_, field)| self.find_in(field, true));
            }
            Value::Object(fields) => self.find_in_fields(fields, false),
            Value::Array(items) => items.iter().for_each(|item| self.find_in(item, is_personal)),
            Value::String(_) | Value::Number(_) if is_personal => self.add(&plain_text(value)),
            Value::String(text) => self.find_in_text(text),
            _ => {}
        }
    }

    fn find_in_text(&mut self, text: &str) {
        PERSONAL_SHAPE.find_iter(text).for_each(|found| self.add(found.as_str()));
    }

    /// Each part of a name is also used alone.
    fn add_name(&mut self, name: &str) {
        name.split_whitespace().for_each(|part| self.add(part));
    }

    fn add(&mut self, detail: &str) {
        let detail = detail.trim().to_lowercase();
        if detail.chars().count() < SHORTEST || self.stand_ins.contains_key(&detail) {
            return;
        }
        let number = self.stand_ins.len() + 1;
        let stand_in =
            if detail.contains('@') { format!("person{number}@example.com") } else { same_shape(&detail, number) };
        self.stand_ins.insert(detail, stand_in);
    }

    pub fn text(&self, text: &str) -> String {
        let Some(finder) = &self.finder else { return text.to_owned() };
        let replace = |found: &Captures<'_>| {
            let found = found.get_match();
            let neighbours = [text[..found.start()].chars().next_back(), text[found.end()..].chars().next()];
            let is_whole = !neighbours.into_iter().flatten().any(char::is_alphanumeric);
            match self.stand_ins.get(&found.as_str().to_lowercase()).filter(|_| is_whole) {
                Some(stand_in) => in_the_case_of(found.as_str(), stand_in),
                None => found.as_str().to_owned(),
            }
        };
        finder.replace_all(text, replace).into_owned()
    }

    pub fn fields(&self, fields: &Map) -> Map {
        fields.iter().map(|(key, value)| (self.text(key), self.value(value))).collect()
    }

    pub fn value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Number(number) => self.text(&number.to_string()).parse().unwrap_or_else(|_| value.clone()),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => self.fields(fields).into(),
            Value::Null | Value::Bool(_) => value.clone(),
        }
    }
}

/// Letters for letters, and digits for digits. They follow from `number`, and tell nothing of what they replace.
fn same_shape(detail: &str, number: usize) -> String {
    const CONSONANTS: &[u8] = b"bdfgklmnprstv";
    const VOWELS: &[u8] = b"aeiou";
    const DIGITS: &[u8] = b"123456789";
    let stand_in = |(place, original): (usize, char)| {
        let choices = match original {
            _ if original.is_numeric() => DIGITS,
            _ if !original.is_alphabetic() => return original,
            _ if place % 2 == 0 => CONSONANTS,
            _ => VOWELS,
        };
        char::from(choices[(number + place * (number / choices.len() + 2)) % choices.len()])
    };
    detail.chars().enumerate().map(stand_in).collect()
}

fn in_the_case_of(original: &str, stand_in: &str) -> String {
    let capitals =
        original.chars().map(|letter| letter.is_uppercase() && !stand_in.contains('@')).chain(std::iter::repeat(false));
    stand_in
        .chars()
        .zip(capitals)
        .map(|(letter, is_capital)| if is_capital { letter.to_ascii_uppercase() } else { letter })
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_detail_has_one_stand_in_of_its_own_shape_and_the_rest_stays() {
        let mut mask = Mask::default();
        let account = json!({
            "name": "Zoë Li", "email": "Zoe@corp.test", "address": {"street": "12 Elm Road", "zip": 78701, "country": "USA"},
            "orders": [{"name": "Desk Lamp", "price": 49, "note": "call +44 20 7946 0958"}],
        });
        mask.find_in(&account, false);
        let mask = mask.with_finder();
        let masked = mask.value(&account);
        for personal in ["Zoë", "Li\"", "corp", "Elm", "78701", "7946"] {
            assert!(!masked.to_string().contains(personal), "{personal} in {masked}");
        }
        assert_eq!((&masked["orders"][0]["name"], &masked["orders"][0]["price"]), (&json!("Desk Lamp"), &json!(49)));
        assert_eq!((&masked["address"]["country"], masked["address"]["zip"].to_string().len()), (&json!("USA"), 5));
        let (name, email) = (plain_text(&masked["name"]), plain_text(&masked["email"]));
        let expected = format!("{} likes the Lilac one, {email}", name.to_uppercase());
        assert_eq!(mask.text("ZOË LI likes the Lilac one, zoe@corp.test"), expected);
    }
}
