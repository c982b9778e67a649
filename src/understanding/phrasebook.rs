//! The examples of each meaning, Baton's and the desk's, and the meanings that need no classifier.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
    sync::LazyLock,
};

use super::{
    clauses::{Clause, clauses, separate_clauses},
    replies::{self, spelled},
};
use crate::{domain::Meaning, intake::words::is_among};

type Examples = BTreeMap<String, Vec<String>>;

static EXAMPLES: LazyLock<Examples> =
    LazyLock::new(|| toml::from_str(include_str!("examples.toml")).expect("valid examples"));
static PHRASES: LazyLock<Examples> =
    LazyLock::new(|| toml::from_str(include_str!("phrases.toml")).expect("valid phrases"));

/// These change no meaning at either end of a clause. They are spelled as `spelled` gives them.
const OPENING_FILLERS: &str = "oh ah hm um uh er erm wel so and sory actualy please pls plz just wow ugh but ok okay";
const CLOSING_FILLERS: &str = "please pls plz then mate lol haha though bite svp";
const MOST_WORDS_OF_A_GOODBYE: usize = 10;

pub struct Phrasebook {
    meanings: HashMap<String, Meaning>,
    /// Every word of the examples of `agree`.
    words_of_agreement: HashSet<String>,
}

/// A message, less the clauses whose meaning is certain.
pub struct Parsed<'a> {
    pub meanings: Vec<Meaning>,
    /// From the first of the other clauses to the last. Empty if there are none.
    pub rest: &'a str,
}

/// What a classifier should learn from: Baton's examples, and the desk's own.
pub fn examples(desks: &Examples) -> impl Iterator<Item = (Meaning, &[String])> {
    by_meaning(EXAMPLES.iter().chain(desks))
}

fn by_meaning<'a>(
    lists: impl Iterator<Item = (&'a String, &'a Vec<String>)>,
) -> impl Iterator<Item = (Meaning, &'a [String])> {
    lists.filter_map(|(name, texts)| Some((Meaning::taught_as(name)?, texts.as_slice())))
}

impl Phrasebook {
    /// Where the desk has one of Baton's examples under another meaning, the desk's stands.
    pub fn new(desks: &Examples) -> Phrasebook {
        let mut book = Phrasebook { meanings: HashMap::new(), words_of_agreement: HashSet::new() };
        for (meaning, texts) in by_meaning(PHRASES.iter()).chain(examples(desks)) {
            for text in texts.iter().map(|text| spelled(text)).filter(|text| !text.is_empty()) {
                if meaning == Meaning::Agree {
                    book.words_of_agreement.extend(text.split(' ').map(str::to_owned));
                }
                book.meanings.insert(text, meaning.clone());
            }
        }
        book
    }

    /// The meaning of the example that the text is, give or take a filler at either end.
    pub(super) fn look_up(&self, text: &str) -> Option<&Meaning> {
        let spelled = spelled(text);
        let mut text = spelled.as_str();
        loop {
            if let Some(meaning) = self.meanings.get(text) {
                return Some(meaning);
            }
            let without_last = text.rsplit_once(' ').filter(|(_, last)| is_among(last, CLOSING_FILLERS));
            let without_first = text.split_once(' ').filter(|(first, _)| is_among(first, OPENING_FILLERS));
            text = without_last.map(|(rest, _)| rest).or(without_first.map(|(_, rest)| rest))?;
        }
    }

    /// How many of the text's words no example of `agree` has.
    pub(super) fn words_foreign_to_agreement(&self, text: &str) -> usize {
        spelled(text)
            .split(' ')
            .filter(|word| !self.words_of_agreement.contains(*word) && !replies::is_filler(word))
            .count()
    }

    /// The meanings of a text that is an example, or is made of known phrases alone. A filler has none.
    pub(super) fn certain_meanings(&self, text: &str) -> Option<Vec<Meaning>> {
        let mut meanings = replies::plain_meanings(text);
        match self.look_up(text) {
            Some(Meaning::Unclear) if !replies::is_filler(text) => return None,
            Some(Meaning::Unclear) => {}
            // "Great" agrees to an offer, and is thanks anywhere else.
            Some(Meaning::Agree) if meanings.contains(&Meaning::Thank) => {
                meanings = vec![Meaning::Agree, Meaning::Thank]
            }
            Some(meaning) => meanings = vec![meaning.clone()],
            None => {}
        }
        (!meanings.is_empty() || replies::is_filler(text)).then_some(meanings)
    }

    /// A refusal or a pause with which one of the text's clauses begins or ends: "leave it for now I'll ring the bank".
    pub fn refusal_or_pause_in(&self, text: &str) -> Option<Meaning> {
        let mut found = Vec::new();
        for clause in separate_clauses(text) {
            for (at, _) in clause.match_indices(' ') {
                let (beginning, ending) = (&clause[..at], &clause[at + 1..]);
                found.extend(self.look_up(beginning));
                found.extend(self.look_up(ending).filter(|_| ending.contains(' ')));
            }
        }
        let refusal = found.iter().find(|meaning| meaning.is_refusal());
        refusal.or(found.iter().find(|meaning| ***meaning == Meaning::Wait)).map(|meaning| (*meaning).clone())
    }

    pub fn parse<'a>(&self, text: &'a str) -> Parsed<'a> {
        if let Some(mut meanings) = self.certain_meanings(text) {
            let endings = text.rmatch_indices(' ').take(MOST_WORDS_OF_A_GOODBYE).map(|(at, _)| &text[at..]);
            let mut parts = clauses(text).into_iter().map(|clause| &text[clause.span]).chain(endings);
            if meanings == [Meaning::Thank] && parts.any(|part| self.look_up(part) == Some(&Meaning::Bye)) {
                meanings.push(Meaning::Bye);
            }
            return Parsed { meanings, rest: "" };
        }
        let mut meanings = Vec::new();
        let mut rest = None::<Range<usize>>;
        for Clause { span, .. } in clauses(text) {
            match self.certain_meanings(&text[span.clone()]) {
                Some(certain) => meanings.extend(certain),
                None => rest = Some(rest.map_or(span.start, |rest| rest.start)..span.end),
            }
        }
        // "Hang on… no need" ends in a refusal, and "no, wait" in a pause.
        if meanings.last().is_some_and(Meaning::is_refusal) {
            meanings.retain(|meaning| *meaning != Meaning::Wait);
        }
        let mut seen = HashSet::new();
        meanings.retain(|meaning| seen.insert(meaning.name()));
        Parsed { meanings, rest: text[rest.unwrap_or_default()].trim_end_matches([',', ';', ' ']) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_built_in_example_has_one_known_meaning() {
        let mut seen = HashMap::new();
        for (name, texts) in EXAMPLES.iter().chain(PHRASES.iter()) {
            assert!(Meaning::taught_as(name).is_some(), "{name}");
            for text in texts {
                assert_eq!(*seen.entry(spelled(text)).or_insert(name), name, "{text}");
            }
        }
    }

    #[test]
    fn certain_clauses_are_taken_off_both_ends() {
        let book = Phrasebook::new(&Examples::new());
        let Parsed { meanings, rest } = book.parse("Hi! hmm, my sink leaks, badly. Thanks, bye");
        assert_eq!((meanings, rest), (vec![Meaning::Greet, Meaning::Thank, Meaning::Bye], "my sink leaks, badly."));
        assert_eq!(book.parse("thx bye").meanings, [Meaning::Thank, Meaning::Bye]);
    }

    #[test]
    fn a_refusal_or_a_pause_is_found_beside_other_words() {
        let book = Phrasebook::new(&Examples::new());
        assert_eq!(book.refusal_or_pause_in("brb the dog got out"), Some(Meaning::Wait));
        assert_eq!(book.refusal_or_pause_in("hm leave it for now I need to think"), Some(Meaning::Decline));
        assert_eq!(book.refusal_or_pause_in("that was a long wait"), None);
    }

    #[test]
    fn a_desk_adds_examples_in_any_language() {
        let book = Phrasebook::new(&[("wait".to_owned(), vec!["hetkinen".to_owned(), "待って".to_owned()])].into());
        for text in ["Hetkinen!", "待って。"] {
            assert_eq!(book.parse(text).meanings, [Meaning::Wait]);
        }
    }
}
