//! Replaces a conversation's personal details, each by the same stand-in wherever it appears, so that its scenario still
//! plays. A stand-in keeps the shape of what it replaces.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    sync::LazyLock,
};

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
        r"(?i)(first|last|full|given|family|middle|sur|nick|user|customer|display|holder|recipient|company)[ _-]?name$",
        r"|e?mail|phone|mobile|address|street|city|zip|post(al)?[ _-]?code|birth|^dob$|iban|ssn|passport|^company$",
        r"|last[ _-]?(four|4)|(^|_)ip$|token|secret|password|(user|customer)[ _-]?id$",
    ))
});
/// Personal details in free text. Where a shape has a group, that is the detail.
static PERSONAL_SHAPES: LazyLock<[Regex; 10]> = LazyLock::new(|| {
    let email = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+";
    let iban = r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?\d{1,3})?\b";
    let ip_address =
        r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\b(?:[[:xdigit:]]{4}:)(?:[[:xdigit:]]{0,4}:){2,6}[[:xdigit:]]{1,4}\b";
    let phone = r"\+\d[\d ().-]{6,18}\d|\(?\b\d{3}\)?[ .-]\d{3}[ .-]\d{4}\b|\b0\d{2,4}[ -]\d{3,4}[ -]?\d{3,4}\b";
    let social_security_number = r"\b\d{3}-\d{2}-\d{4}\b";
    let street =
        r"\b(\d{1,5}(?: \p{Lu}\w+){1,3}) (?:Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Way|Boulevard|Court|Place)\b";
    let british_postcode = r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b";
    let birthday = r"(?i)\b(?:born(?: on)?|birth(?:day)?|dob)(?: is)?:? (\d[\d/.-]{5,9})";
    let password = r"(?i)\b(?:password|passcode|pin)(?: is|:) (\S*\d\S*[^\s.,])";
    let token = r"(?i)\b(?:bearer|api key|token)(?: is|:)? ([\w.-]{16,})";
    [email, iban, ip_address, phone, social_security_number, street, british_postcode, birthday, password, token]
        .map(pattern)
});
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+){0,2})";
    let before = r"(?i:my name is|my name's|this is|i am|i'm|(?:regards|sincerely|thanks|cheers),)";
    pattern(&format!(r"{before}\s+{name}|(\p{{Lu}}\p{{Ll}}+ \p{{Lu}}\p{{Ll}}+) here\b"))
});

/// The first group that has matched, or else the whole match.
fn detail<'a>(found: &Captures<'a>) -> &'a str {
    found.iter().skip(1).flatten().next().unwrap_or(found.get_match()).as_str()
}

/// Anything shorter would be found in other words and numbers.
const SHORTEST: usize = 2;

#[derive(Default)]
pub struct Mask {
    /// By what they replace, in lower case.
    stand_ins: HashMap<String, String>,
    /// The words that Baton has written in lower case. A name such as May is replaced only with its capital.
    ordinary: HashSet<String>,
    finder: Option<Regex>,
}

impl Mask {
    pub fn for_record(record: &Record, settings: &Settings) -> Mask {
        let replies = record.events.iter().filter_map(|event| match &event.body {
            Happened::Returned(packet) => packet.reply.as_ref(),
            _ => None,
        });
        let words = replies
            .flat_map(|reply| reply.split_whitespace())
            .map(|word| word.trim_end_matches(['.', ',', '?', '!', ':']));
        let ordinary = words.filter(|word| word.chars().all(char::is_lowercase)).map(str::to_owned).collect();
        let mut mask = Mask { ordinary, ..Mask::default() };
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
                for found in INTRODUCTION.captures_iter(&message.text) {
                    let words = detail(&found).split(' ').filter(|word| !mask.ordinary.contains(&word.to_lowercase()));
                    words.collect::<Vec<_>>().into_iter().for_each(|word| mask.add(word));
                }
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
        PERSONAL_SHAPES.iter().flat_map(|shape| shape.captures_iter(text)).for_each(|found| self.add(detail(&found)));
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
            match self
                .stand_ins
                .get(&found.as_str().to_lowercase())
                .filter(|_| is_whole && !self.ordinary.contains(found.as_str()))
            {
                Some(stand_in) => in_the_case_of(found.as_str(), stand_in),
                None => found.as_str().to_owned(),
            }
        };
        finder.replace_all(text, replace).into_owned()
    }

    pub fn fields(&self, fields: &Map) -> Map {
        // A table can have an address or an id for a key. No part of a field's name is personal.
        let key = |key: &String| {
            if key.chars().all(|it| it.is_alphabetic() || it == '_') { key.clone() } else { self.text(key) }
        };
        fields.iter().map(|(name, value)| (key(name), self.value(value))).collect()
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
    fn details_in_free_text_are_found_by_their_shape() {
        let text = "14 Baker Street, NW1 6XE, born 03/04/1985, 078-05-1120, 2001:db8::7, my password is hunter2secret.";
        let mut mask = Mask::default();
        mask.find_in_text(text);
        let masked = mask.with_finder().text(&format!("{text} INV-1001 at 10:30:00"));
        for personal in ["Baker", "NW1", "1985", "1120", "db8", "hunter"] {
            assert!(!masked.contains(personal), "{personal} in {masked}");
        }
        assert!(masked.ends_with("INV-1001 at 10:30:00"), "{masked}");
    }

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
