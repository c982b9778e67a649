//! What a customer sent, made readable.

use std::borrow::Cow;

use crate::domain::{TextFormat, clip};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cleaned {
    pub text: String,
    pub original: Option<String>,
    pub cut: bool,
    pub automatic: bool,
    pub sender: Option<String>,
}

pub fn clean(raw: &str, _format: TextFormat, most_bytes: usize) -> Result<Cleaned, String> {
    let whole = raw.trim().replace('\0', "");
    if whole.is_empty() {
        return Err("the message has no readable text".into());
    }
    let cut = whole.len() > most_bytes;
    Ok(Cleaned { text: clip(&whole, most_bytes), original: cut.then_some(whole), cut, ..Cleaned::default() })
}

pub fn mask_cards(text: &str) -> Cow<'_, str> {
    text.into()
}

pub fn language(text: &str) -> Option<&'static str> {
    has(text, &["the", "my", "i", "was"]).then_some("en")
}

pub fn wants_human(text: &str) -> bool {
    has(text, &["human", "person", "agent"])
}

pub fn yes_or_no(text: &str) -> Option<bool> {
    if has(text, &["no", "not"]) { Some(false) } else { has(text, &["yes", "ok", "sure"]).then_some(true) }
}

pub fn is_courtesy(text: &str) -> bool {
    text.len() < 15 && has(text, &["thanks", "ok", "bye"])
}

pub fn is_greeting(text: &str) -> bool {
    text.len() < 10 && has(text, &["hi", "hello"])
}

fn has(text: &str, words: &[&str]) -> bool {
    text.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word))
}
