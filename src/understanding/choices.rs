//! What a question offers to choose from, and which of that a reply picks.

use std::collections::HashSet;

use jiff::civil::Date;
use serde_json::Value;

use super::values::{self, Mode};
use crate::{
    config::Settings,
    domain::{Choice, clip},
    intake::words::{fold, has_word, words},
};

const MOST_CHOICES: usize = 12;
const LABEL_BYTES: usize = 120;
const MOST_WORDS_OF_A_PICK: usize = 14;
/// With more, "none of those" goes on to say what is wanted.
const MOST_WORDS_OF_A_REFUSAL: usize = 5;
const POSITIONS: [&str; 6] =
    ["first 1st 1 top former", "second 2nd 2 latter", "third 3rd 3", "fourth 4th 4", "fifth 5th 5", "sixth 6th 6"];
const FILLERS: &str = "the a an one ones it its is was that thats there here i im mean meant think guess want need like id \
    s please pls thanks ok okay oh ah um hmm yes yeah yep right must be would should for from of on in with to my me number \
    option choice do go take pick just sorry actually probably definitely obviously list them those these you listed and";

/// The values of a `one_of` detail: those that the question names, in its order, or else all of them.
pub fn fixed_choices(settings: &Settings, detail: &str, question: &str) -> Vec<Choice> {
    let values = settings.details.get(detail).into_iter().flat_map(|detail| &detail.one_of);
    let mut named: Vec<_> =
        values.map(|(name, words)| (words.0.find(question).map(|found| found.end()), name)).collect();
    if named.iter().filter(|(place, _)| place.is_some()).count() >= 2 {
        named.retain(|(place, _)| place.is_some());
        named.sort();
    }
    let choices = named.iter().map(|(_, name)| Choice { label: name.replace('_', " "), text: (*name).clone() });
    if named.len() <= MOST_CHOICES { choices.collect() } else { Vec::new() }
}

/// The lines of a list in `reply`, if each of them names a value of the detail. A button posts that value.
pub fn listed_choices(settings: &Settings, detail: &str, reply: &str) -> Vec<Choice> {
    let Some(detail) = settings.details.get(detail) else { return Vec::new() };
    let items = reply.lines().filter_map(|line| {
        let line = line.trim();
        let numbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let bulleted = line.strip_prefix(['-', '*', '•']);
        bulleted.or(numbered.strip_prefix(['.', ')']).filter(|_| numbered != line))?.strip_prefix(' ')
    });
    let choices = items.take(MOST_CHOICES).map(|item| {
        // A list states its dates in full, so it needs no "today".
        let value = values::values(detail, item, Mode::Mention, Date::default()).into_iter().next()?;
        let text = if let Value::String(text) = value { text } else { item.to_owned() };
        Some(Choice { label: clip(item, LABEL_BYTES), text })
    });
    choices.collect::<Option<_>>().unwrap_or_default()
}

/// The choices that a reply picks, by position or in their own words. Where its words fit several, those of the
/// `request` may single one out. Empty if it picks none.
pub fn pick<'a>(choices: &'a [Choice], reply: &str, request: &str) -> Vec<&'a Choice> {
    if choices.is_empty() {
        return Vec::new();
    }
    let is_pressed =
        |choice: &&Choice| [&choice.text, &choice.label].iter().any(|text| fold(text) == fold(reply.trim()));
    if let Some(pressed) = choices.iter().find(is_pressed) {
        return vec![pressed];
    }
    let reply = fold(reply);
    if words(&reply).count() > MOST_WORDS_OF_A_PICK || has_word(&reply, "not no neither none except but dont") {
        return Vec::new();
    }
    let telling: Vec<&str> = words(&reply).filter(|word| !has_word(word, FILLERS)).collect();
    let by_position = |word: &&str| match *word {
        "last" | "bottom" | "final" => choices.last(),
        "middle" => choices.get(1).filter(|_| choices.len() == 3),
        "only" => choices.first().filter(|_| choices.len() == 1),
        _ => choices.get(POSITIONS.iter().position(|list| has_word(word, list))?),
    };
    match telling[..] {
        // "That one", of a list of one.
        [] if choices.len() == 1 && !reply.contains('?') => choices.iter().collect(),
        ["all"] => choices.iter().collect(),
        ["both"] if choices.len() == 2 => choices.iter().collect(),
        _ => match telling.iter().map(by_position).collect::<Option<Vec<_>>>() {
            Some(placed) => placed,
            None => by_words(choices, &reply, &telling, request),
        },
    }
}

/// "None of those", "neither".
pub fn picks_none(reply: &str) -> bool {
    let reply = fold(reply);
    words(&reply).count() <= MOST_WORDS_OF_A_REFUSAL
        && (has_word(&reply, "none neither") || reply.contains("something else"))
}

fn by_words<'a>(choices: &'a [Choice], reply: &str, telling: &[&str], request: &str) -> Vec<&'a Choice> {
    let asked = stems(&telling.join(" "));
    let best = likest(choices.iter().collect(), &asked);
    let shared = best.first().map_or(0, |choice| stems(&choice.label).intersection(&asked).count());
    // Most of what it says must be in the label, or it is about something else.
    if 2 * shared < asked.iter().filter(|stem| !has_word(stem, "both all")).count().max(1) {
        return Vec::new();
    }
    if has_word(reply, "both all ones") {
        return best;
    }
    let best = if best.len() > 1 { likest(best, &stems(request)) } else { best };
    if best.len() == 1 { best } else { Vec::new() }
}

/// Those that share the most with `wanted`.
fn likest<'a>(choices: Vec<&'a Choice>, wanted: &HashSet<String>) -> Vec<&'a Choice> {
    let shared = |choice: &Choice| stems(&choice.label).intersection(wanted).count();
    let most = choices.iter().map(|choice| shared(choice)).max().unwrap_or(0);
    choices.into_iter().filter(|choice| shared(choice) == most).collect()
}

/// The starts of its telling words, so that "month's" is "month" and "yearly" is "year".
fn stems(text: &str) -> HashSet<String> {
    const LETTERS: usize = 4;
    let stem = |word: &str| {
        if word.contains(char::is_numeric) { word.to_owned() } else { word.chars().take(LETTERS).collect() }
    };
    words(&fold(text)).filter(|word| !has_word(word, FILLERS)).map(stem).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(reply: &str) -> String {
        let desk = toml::from_str(r"details.order.pattern = 'A-\d+'").unwrap();
        let list =
            "Yours:\n- A-1: lamp, last month, $49.00, late\n- A-2: lamp, this month, $49.00\n- A-3: desk, $480.00";
        let choices = listed_choices(&desk, "order", list);
        pick(&choices, reply, "my parcel is late").iter().map(|choice| &*choice.text).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_reply_picks_by_position_or_by_words() {
        for (reply, orders) in [
            ("the first one", "A-1"),
            ("number 2", "A-2"),
            ("last one pls", "A-3"),
            ("first and third", "A-1 A-3"),
            ("last month's", "A-1"),
            ("this months", "A-2"),
            ("the $480 one", "A-3"),
            ("the $49 one", "A-1"),
            ("both lamps", "A-1 A-2"),
            ("all of them", "A-1 A-2 A-3"),
        ] {
            assert_eq!(picked(reply), orders, "{reply}");
        }
    }

    #[test]
    fn anything_less_picks_nothing() {
        for reply in
            ["that one", "both", "not the desk", "the only one", "number 4", "how do I clean a desk properly", ""]
        {
            assert_eq!(picked(reply), "", "{reply}");
        }
    }
}
