//! Several details in one answer: "Robin Vale, 19122", "from Friday to Monday".

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use serde_json::Value;

use super::{Mode, as_value, names, values};
use crate::{
    config::{Detail, DetailType, Settings},
    domain::Map,
    intake::words::{fold, is_among},
};

const LINKS: &str = "and in my at from the with is its here code";

/// Details of one type take its values in order, unless the text names them. Free text is taken only when asked alone.
pub fn several(settings: &Settings, asked: &[String], text: &str, today: Date) -> Map {
    let declared: Vec<_> = asked.iter().filter_map(|name| Some((name, settings.details.get(name)?))).collect();
    let mut found = Map::new();
    for (name, detail) in &declared {
        let is_alike = |other: &Detail| other.kind == detail.kind && other.kind.is_some() && other.pattern.is_none();
        let alike: Vec<_> = declared.iter().filter(|(_, other)| is_alike(other)).map(|(name, _)| *name).collect();
        let value = match detail.kind {
            Some(DetailType::Text) => None,
            Some(DetailType::Name) if detail.pattern.is_none() => name_among_values(asked, text),
            _ if alike.len() > 1 && alike.contains(name) => one_of_a_kind(name, &alike, detail, text, today),
            _ => as_value(detail, values(detail, text, Mode::Answer, today)),
        };
        found.extend(value.map(|value| ((*name).clone(), value)));
    }
    found
}

fn one_of_a_kind(name: &String, alike: &[&String], detail: &Detail, text: &str, today: Date) -> Option<Value> {
    let all_in = |text: &str| values(&Detail { many: true, ..detail.clone() }, text, Mode::Answer, today);
    let place = |name: &str| {
        let words = regex::escape(name.trim_end_matches("_date")).replace('_', "(?:ing)?[ -]?");
        Regex::new(&format!(r"(?i)\b{words}")).ok()?.find(text).map(|found| found.start())
    };
    let mut in_order = alike.to_vec();
    if alike.iter().all(|name| place(name).is_some()) {
        in_order.sort_by_key(|name| place(name));
    }
    match &all_in(text)[..] {
        [only] if alike.iter().any(|name| place(name).is_some()) => place(name).map(|_| only.clone()),
        found => found.get(in_order.iter().position(|other| *other == name)?).cloned(),
    }
}

/// The name in a text that has other values and their labels too.
fn name_among_values(asked: &[String], text: &str) -> Option<Value> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\S+").expect("a valid pattern"));
    let labels = asked.join(" ").replace('_', " ");
    let bare = |word: &str| fold(word.trim_matches(|c: char| !c.is_alphanumeric()));
    let is_of_another = |word: &&str| {
        word.contains(|c: char| c.is_ascii_digit() || c == '@')
            || (bare(word) != "name" && is_among(&bare(word), &labels))
    };
    let words: Vec<&str> = WORD.find_iter(text).map(|word| word.as_str()).collect();
    let names = words.split(is_of_another).filter_map(|piece| {
        let start = piece.iter().position(|word| !is_among(&bare(word), LINKS))?;
        let end = piece.iter().rposition(|word| !is_among(&bare(word), LINKS))?;
        let piece = piece[start..=end].join(" ");
        names::introduced(&piece, false).or_else(|| Some(names::find(&piece, Mode::Answer).pop()?.value))
    });
    names.min_by_key(|name| !name.as_str().is_some_and(|name| name.contains(' ')))
}
