//! People's names. Almost any word can be one, so the words around it decide.

use std::{cmp::Reverse, sync::LazyLock};

use regex::Regex;
use serde_json::Value;

use super::{Mode, mentions::Mention};
use crate::{
    intake::words::{fold, has_word, is_among},
    understanding::replies::has_known_word,
};

const MOST_WORDS: usize = 5;
const PARTICLES: &str = "van von de da del della di der den du dos das la le bin ibn al el ter ten";
/// These stand inside a name, as in "Vale & Sons", if a capital follows.
const JOINERS: [&str; 2] = ["&", "and"];
/// Words that end a name, and begin none.
const NOT_IN_A_NAME: &str = "a about account actually after again all also already am and another any anything are as at \
    back be because before but by can cancel cant change changed correct could did didnt do does doesnt dont else email \
    fine first for forget from get give go going good got had hang has have hello help here hey hi hmm hold how i id if \
    ill im in incorrect instead is isnt it its ive just know last later leave let lets like look maiden married maybe me \
    mind mine minute misspelled misspelt moment my name need never new no nope not nothing now of ok okay old on one or \
    other our phone please pls rather right same say sec second see should so something sorry spelled spelt still stop \
    sure surname tell than thank thanks that thats the then there they thing think this thx to too typo um up us wait \
    want was we what whatever whats when where which who why with would wrong yeah yep yes yet you your bitte danke \
    merci gracias por grazie obrigado obrigada bedankt cheers keep mhm nah nvm yea yup";

fn pattern(expression: &str) -> Regex {
    Regex::new(&format!(r#"(?i)(?-u:\b)(?:{expression})(?-u:\b)[\s:,"“']*"#)).expect("a valid pattern")
}

static NEW_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:sur)?names?(?-u:\b)[^.?!\n]{0,60}?(?-u:\b)(?:to(?: be| say| read)?|should (?:be|read|say)|is now|it['’]?s)|new (?:sur)?name is|rename (?:me|(?:my|our|the) [a-z]+) (?:to|as)",
    )
});
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"name(?: is|['’]s)?|i am|i['’]?m|this is|me llamo|mi nombre es|ich hei(?:ß|ss)e|mein name ist|je m['’]appelle|mi chiamo|meu nome é|ik heet|mijn naam is",
    )
});
static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"it['’]?s|it is|should (?:be|read|say)|make (?:it|that)|(?:it|that) to|call me|meant?|use|put|under|spel(?:t|led|l it)",
    )
});

pub fn find(text: &str, mode: Mode) -> Vec<Mention> {
    let after = |lead_in: &Regex, needs_capitals: bool| -> Vec<Mention> {
        lead_in.find_iter(text).filter_map(|found| name_at(text, found.end(), needs_capitals)).collect()
    };
    let mut found = after(&NEW_NAME, false);
    // Whoever says who they are, and wants a change, has given the old name.
    let wants_a_change = || has_word(&fold(text), "change update new wrong correct fix rename");
    if found.is_empty() && (mode == Mode::Answer || !wants_a_change()) {
        found = after(&INTRODUCTION, mode == Mode::Mention);
    }
    if found.is_empty() && mode == Mode::Answer {
        found = after(&LEAD_IN, false);
    }
    if found.is_empty() && mode == Mode::Answer {
        found.extend(bare_name(text));
    }
    found
}

/// The name by which the customer says who they are, whatever else they want.
pub fn introduced(text: &str, needs_capitals: bool) -> Option<Value> {
    let names = INTRODUCTION.find_iter(text).filter_map(|found| {
        // Only a name follows "my name is".
        name_at(text, found.end(), needs_capitals && !fold(found.as_str()).starts_with("name"))
    });
    names.map(|name| name.value).min_by_key(|name| !name.as_str().is_some_and(|name| name.contains(' ')))
}

/// The "change my name to" of "change my name to Rose Garden", as a name's own words can mislead triage.
pub fn without_new_name(text: &str) -> Option<&str> {
    let name = name_at(text, NEW_NAME.find(text)?.end(), false)?;
    Some(text[..name.span.start].trim_end())
}

/// A part of the text that is only a name, as in "sure, Robin Vale please". Of several, the longest is the whole name:
/// "oops Vale, with a V. Robin Vale".
fn bare_name(text: &str) -> Option<Mention> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let words = "ok|okay|sure|yes|yeah|no|nope|sorry|oh|oops|actually|um|hmm|just|please|to";
        Regex::new(&format!(r#"(?i)^[\s"“']*(?:(?:{words})(?-u:\b)[\s,.!-]*)*"#)).expect("a valid pattern")
    });
    let ends_of_parts = text.match_indices([',', '\n', '!', ':', '.']);
    let part_starts =
        ends_of_parts.filter(|(at, mark)| *mark != "." || text[at + 1..].starts_with(' ')).map(|(at, _)| at + 1);
    let names = [0].into_iter().chain(part_starts).filter_map(|part| {
        let start = part + OPENING.find(&text[part..])?.end();
        // Further on in a sentence, only capitals tell a name from more of the sentence.
        let name = name_at(text, start, part > 0)?;
        let next = text[name.span.end..].trim_start_matches(' ');
        let next_word = fold(next.split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default());
        let ends = next_word.is_empty() || has_word(&next_word, "please pls thanks thank thx not instead now");
        let typed = &text[name.span.clone()];
        let is_a_reply = typed.chars().all(char::is_lowercase) && has_known_word(typed);
        (ends && !is_a_reply && !next.starts_with(['?', '@'])).then_some(name)
    });
    // Of names of one length, this gives the first.
    names.min_by_key(|name| Reverse(text[name.span.clone()].split(' ').count()))
}

fn name_at(text: &str, start: usize, needs_capitals: bool) -> Option<Mention> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^ ?(&|\p{Lu}\.|\p{L}(?:[\p{L}\p{M}'’-]*[\p{L}\p{M}])?)").expect("a valid pattern")
    });
    let mut needs_capitals = needs_capitals || (start > 0 && text[start..].starts_with(char::is_uppercase));
    let (mut at, mut end) = (start, start);
    for _ in 0..MOST_WORDS {
        let Some(groups) = WORD.captures(&text[at..]) else { break };
        let word = fold(&groups[1]);
        let is_capitalised = !groups[1].starts_with(char::is_lowercase);
        at += groups[0].len();
        let rest_of_word = text[at..].split([' ', '\n', ',']).next().unwrap_or_default();
        let is_part_of_an_id = rest_of_word.starts_with(char::is_numeric) || rest_of_word.contains('@');
        // "Do" and "So" are surnames too.
        let is_a_short_surname = end > start
            && is_capitalised
            && word.len() == 2
            && word != "ok"
            && word != "no"
            && text[at..].trim_end_matches(['.', '!', ' ']).is_empty();
        if is_a_short_surname {
            end = at;
        } else if JOINERS.contains(&&groups[1]) && end > start {
            needs_capitals = true;
        } else if is_among(&word, NOT_IN_A_NAME) || is_part_of_an_id || &groups[1] == "&" {
            break;
        } else if is_capitalised || !needs_capitals {
            end = at;
        } else if !is_among(&word, PARTICLES) {
            break;
        }
    }
    (end > start).then(|| Mention { span: start..end, value: text[start..end].trim().into() })
}
