//! Several requests in one text: "Fix my invoice and change my email".

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use super::{classifier::Verdict, router::Router};
use crate::embed::Encoder;

const MOST_CLAUSES: usize = 12;
const MOST_REQUESTS: usize = 3;
/// A route must score this on the whole text before a part is tried for it.
const LEAST_SHARE: f32 = 0.1;
/// Unless the customer says that it is another matter, a part must be this sure.
const SURE_UNANNOUNCED: f64 = 0.9;

static BOUNDARY: LazyLock<Regex> = LazyLock::new(|| {
    let joins = r"and also|and then|and|also|plus|as well as|oh and|btw|by the way|separately";
    Regex::new(&format!(r"(?i)(?:[.?!;]+\s+|\n+)(?:(?:{joins})[ ,]+)?|,? (?:{joins}|&)[ ,]+")).expect("a valid pattern")
});
static ANNOUNCED: LazyLock<Regex> = LazyLock::new(|| {
    let words = "also|plus|as well|btw|by the way|separately|additionally|in addition|secondly|unrelated|\
                 (another|other|second|one more|separate|different) (thing|question|issue|problem|matter|note)";
    Regex::new(&format!(r"(?i-u)\b({words})\b|(^|\n)\s*[2-9][.)]")).expect("a valid pattern")
});
static ASKS: LazyLock<Regex> = LazyLock::new(|| {
    let words = "please|pls|can you|could you|can i|how do|how can|i (need|want|would like)|i'?d like";
    Regex::new(&format!(r"(?i-u)\b({words})\b|\?")).expect("a valid pattern")
});
static REFERS_BACK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)\b(it|its|they|them|their|that|those)\b").expect("a valid pattern"));
/// Words that say nothing of what a clause is about.
const FILLER: &str = "a about advise again all am an and any anyone are as asap at back be been but by can check could d did \
    do does don dont fix fixed for from get going got has have hello help hey hi how i if im in into is issue it its \
    just know let like ll look m me my need no not now of on or out please pls problem s she should so some someone \
    sort still t tell thank thanks that the them then there this to up us ve want was we what when why will with \
    would you your";

pub(super) struct Request<'a> {
    pub text: &'a str,
    pub verdict: Verdict,
}

/// Two or more requests for different routes, in the text's order, or none.
pub(super) async fn split<'a>(
    router: &Router,
    encoder: Option<&Encoder>,
    text: &'a str,
    whole: &Verdict,
) -> Vec<Request<'a>> {
    let mut requests: Vec<Request<'a>> = Vec::new();
    let parts = parts(router, text, whole);
    // From the end: a later part is the likelier to fail, which saves a run of the encoder.
    for (at, part) in parts.iter().enumerate().rev() {
        let start = at.checked_sub(1).map_or(0, |previous| parts[previous].end);
        let announced = ANNOUNCED.is_match(&text[start..parts.get(at + 1).unwrap_or(part).end]);
        let needed = if announced { router.threshold } else { router.threshold.max(SURE_UNANNOUNCED) };
        let text = text[part.clone()].trim();
        let verdict = router.classify(text, encoder).await;
        if verdict.confidence() < needed || requests.iter().any(|later| later.verdict.best == verdict.best) {
            return Vec::new();
        }
        requests.insert(0, Request { text, verdict });
    }
    requests
}

/// Runs of clauses whose words point to different routes. Nearly every text has none, and costs nothing more.
fn parts(router: &Router, text: &str, whole: &Verdict) -> Vec<Range<usize>> {
    let mut likely = whole.ranking();
    likely.truncate(MOST_REQUESTS);
    likely.retain(|class| whole.scores[*class] >= LEAST_SHARE);
    if likely.len() < 2 {
        return Vec::new();
    }
    let clauses = clauses(text);
    let mut parts: Vec<(Range<usize>, Option<usize>)> = Vec::new();
    for clause in clauses.iter().filter(|_| (2..=MOST_CLAUSES).contains(&clauses.len())) {
        let guess = || router.classifier.guess(&text[clause.clone()], &likely);
        match parts.last_mut() {
            None => parts.push((clause.clone(), guess().filter(|_| topical_words(&text[clause.clone()]) > 0))),
            Some((part, route @ None)) => (part.end, *route) = (clause.end, guess()),
            Some((part, route)) => match stands_alone(text, part.end, clause).then(guess).flatten() {
                Some(other) if Some(other) != *route => parts.push((clause.clone(), Some(other))),
                _ => part.end = clause.end,
            },
        }
    }
    let count = parts.len();
    parts.into_iter().filter(|_| (2..=MOST_REQUESTS).contains(&count)).map(|(part, _)| part).collect()
}

/// The text, cut where a clause is joined on that could be a request of its own.
pub(super) fn joined_parts(text: &str) -> Vec<Range<usize>> {
    let mut parts: Vec<Range<usize>> = Vec::new();
    for clause in clauses(text) {
        let stands_alone = |part: &Range<usize>| {
            let is_joined = text[part.end..clause.start].contains(|c: char| c.is_alphabetic() || c == '&');
            let words = &text[clause.clone()];
            (is_joined || ANNOUNCED.is_match(words)) && topical_words(words) >= 1 && !REFERS_BACK.is_match(words)
        };
        match parts.last_mut() {
            Some(part) if !stands_alone(part) => part.end = clause.end,
            _ => parts.push(clause),
        }
    }
    parts
}

fn clauses(text: &str) -> Vec<Range<usize>> {
    let (mut clauses, mut start) = (Vec::new(), 0);
    for boundary in BOUNDARY.find_iter(text).take(MOST_CLAUSES + 1) {
        let punctuation = boundary.as_str().bytes().take_while(|byte| b".?!".contains(byte)).count();
        clauses.push(start..boundary.start() + punctuation);
        start = boundary.end();
    }
    clauses.push(start..text.len());
    clauses.retain(|clause| text[clause.clone()].contains(char::is_alphabetic));
    clauses
}

/// A further sentence is usually more about the same matter, unless it asks for something or says otherwise.
fn stands_alone(text: &str, previous_end: usize, clause: &Range<usize>) -> bool {
    let (words, with_boundary) = (&text[clause.clone()], &text[previous_end..clause.end]);
    let joined = text[previous_end..clause.start].contains(|c: char| c.is_alphabetic() || c == '&');
    let topical = topical_words(words);
    let independent = topical >= 2 && (joined || ASKS.is_match(words)) && !REFERS_BACK.is_match(words);
    independent || (topical >= 1 && ANNOUNCED.is_match(with_boundary))
}

fn topical_words(clause: &str) -> usize {
    let words = clause.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words.filter(|word| !FILLER.split(' ').any(|filler| filler.eq_ignore_ascii_case(word))).count()
}
