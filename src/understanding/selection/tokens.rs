//! A text as words and numbers, and the places where a phrase is in it, however it is typed.

use std::{ops::Range, sync::LazyLock};

use regex::Regex;

use crate::intake::words::{fold, is_among};

const MOST_TOKENS: usize = 1_000;
/// A longer text is prose, and no customer's way to name an option.
const MOST_TOKENS_OF_A_PHRASE: usize = 8;
const LONGEST_COMPOUND: usize = 24;
const SHORTEST_WITH_A_SLIP: usize = 7;
/// Each spelling on the right is read as the one on the left.
const SPELLINGS: [(&str, &str); 20] = [
    ("to", "-> => →"),
    ("and", "& + plus"),
    ("%", "percent"),
    ("l", "liter liters litre litres"),
    ("ft", "foot feet"),
    ("inch", "inches"),
    ("hour", "hours hr hrs"),
    ("lb", "lbs pound pounds"),
    ("gray", "grey"),
    ("color", "colour colours colors"),
    ("2", "two"),
    ("3", "three"),
    ("4", "four"),
    ("5", "five"),
    ("6", "six"),
    ("7", "seven"),
    ("8", "eight"),
    ("9", "nine"),
    ("10", "ten"),
    ("12", "twelve"),
];
/// These name nothing by themselves.
const EMPTY_WORDS: &str = "a an and the of for to in on with by from or not non no my new old set pro one all per item items \
    order type same other auto built";

/// What stands between a token and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Gap {
    /// As in "8GB" and "v-neck".
    Joined,
    Space,
    Comma,
    /// The end of a sentence or a line.
    Stop,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub text: String,
    pub gap: Gap,
    pub is_capitalised: bool,
}

impl Token {
    pub fn is(&self, list: &str) -> bool {
        is_among(&self.text, list)
    }

    pub fn is_number(&self) -> bool {
        is_number(&self.text)
    }
}

fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

pub fn has_any(tokens: &[Token], list: &str) -> bool {
    tokens.iter().any(|token| token.is(list))
}

/// Email addresses are left out: their parts name nothing.
pub fn tokens(text: &str) -> Vec<Token> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|[0-9]+(?:\.[0-9]+)?|\p{L}[\p{L}\p{M}'’]*|[-=]>|[→&+%]")
            .expect("a valid pattern")
    });
    let (mut tokens, mut end) = (Vec::new(), 0);
    for found in TOKEN.find_iter(text).take(MOST_TOKENS) {
        let gap = match &text[end..found.start()] {
            between if end == 0 || between.contains(['.', '?', '!', ';', '\n']) => Gap::Stop,
            between if between.contains([',', '(', ')', '–', '—']) || between.contains(" - ") => Gap::Comma,
            "" | "-" | "_" => Gap::Joined,
            _ => Gap::Space,
        };
        end = found.end();
        let typed = if found.as_str().contains('@') { "@".to_owned() } else { fold(found.as_str()) };
        let usual = SPELLINGS.iter().find(|(_, others)| is_among(&typed, others));
        let is_capitalised = found.as_str().starts_with(char::is_uppercase);
        tokens.push(Token { text: usual.map_or(typed, |(usual, _)| (*usual).to_owned()), gap, is_capitalised });
    }
    tokens
}

pub fn words_of(text: &str) -> Vec<String> {
    tokens(text).into_iter().map(|token| token.text).collect()
}

/// Words without their spaces, so that "tshirt" is "T-Shirt". Two numbers stay apart.
fn append(joined: &mut String, word: &str) {
    if is_number(word) && joined.ends_with(|c: char| c.is_ascii_digit()) {
        joined.push(' ');
    }
    joined.push_str(word);
}

/// Whether they are one word, as singular or plural.
pub fn is_same_word(one: &str, other: &str) -> bool {
    let is_plural_of = |many: &str, one: &str| one.len() > 2 && matches!(many.strip_prefix(one), Some("s" | "es"));
    one == other || is_plural_of(one, other) || is_plural_of(other, one)
}

/// A way to say something.
pub struct Term<T> {
    joined: String,
    /// False for a part of a name or a value.
    pub is_whole: bool,
    /// It has the last word, which in a name is the noun.
    pub is_ending: bool,
    pub meaning: T,
}

impl<T: Clone> Term<T> {
    fn of(words: &[String], is_whole: bool, is_ending: bool, meaning: &T) -> Term<T> {
        let mut joined = String::new();
        words.iter().for_each(|word| append(&mut joined, word));
        Term { joined, is_whole, is_ending, meaning: meaning.clone() }
    }

    pub fn whole(phrase: &str, meaning: &T) -> Option<Term<T>> {
        let words = words_of(phrase);
        (1..=MOST_TOKENS_OF_A_PHRASE).contains(&words.len()).then(|| Term::of(&words, true, true, meaning))
    }

    /// The phrase, and each run of its words that says something: a word that `is_telling`, or a number with its unit.
    pub fn with_parts(phrase: &str, meaning: &T, is_telling: impl Fn(&str) -> bool) -> Vec<Term<T>> {
        let mut words = words_of(phrase);
        words.truncate(MOST_TOKENS_OF_A_PHRASE);
        let tells =
            |word: &String| word.len() > 2 && !is_number(word) && !is_among(word, EMPTY_WORDS) && is_telling(word);
        let mut terms = Vec::new();
        for start in 0..words.len() {
            for end in start + 1..=words.len() {
                let (part, is_whole) = (&words[start..end], end - start == words.len());
                let is_a_measure = part.len() > 1 && is_number(&part[0]);
                let is_trimmed = [&part[0], &part[part.len() - 1]].iter().all(|word| !is_among(word, EMPTY_WORDS));
                // The "inch" of "13 inch" is every size's.
                let is_only_a_unit = part.len() == 1 && start > 0 && is_number(&words[start - 1]);
                if is_whole || (is_trimmed && !is_only_a_unit && (is_a_measure || part.iter().any(tells))) {
                    terms.push(Term::of(part, is_whole, end == words.len(), meaning));
                }
            }
        }
        terms
    }

    /// All the ways to say an option's name.
    pub fn for_name(name: &str, meaning: &T) -> Vec<Term<T>> {
        let mut terms = Term::with_parts(name, meaning, |_| true);
        terms.extend(Term::word_endings(name, meaning));
        terms
    }

    /// The endings of a phrase's last word, which may be a compound: "watch" of "Wristwatch".
    fn word_endings(phrase: &str, meaning: &T) -> Vec<Term<T>> {
        const SHORTEST_FIRST_PART: usize = 3;
        const SHORTEST_ENDING: usize = 5;
        let last = words_of(phrase).pop().filter(|word| word.len() <= LONGEST_COMPOUND).unwrap_or_default();
        let endings = last.char_indices().skip(SHORTEST_FIRST_PART).map(|(at, _)| last[at..].to_owned());
        let endings = endings.filter(|ending| ending.len() >= SHORTEST_ENDING && !is_number(ending));
        endings.map(|ending| Term::of(&[ending], false, true, meaning)).collect()
    }

    pub fn is_plural_in(&self, tokens: &[Token]) -> bool {
        !self.joined.ends_with('s') && tokens.last().is_some_and(|last| last.text.ends_with('s'))
    }

    /// How many of the first tokens say it.
    fn length_in(&self, tokens: &[Token]) -> Option<usize> {
        let mut joined = String::new();
        for (at, token) in tokens.iter().enumerate() {
            if at > 0 && (token.gap > Gap::Space || !self.joined.starts_with(&joined)) {
                return None;
            }
            append(&mut joined, &token.text);
            if is_same_word(&joined, &self.joined) || (at == 0 && self.has_slip_in(&joined)) {
                // The "8" of "8GB" is no size, nor is the "L" of "2L".
                let is_cut =
                    tokens[0].gap == Gap::Joined || tokens.get(at + 1).is_some_and(|next| next.gap == Gap::Joined);
                return (joined.len() > 2 || !is_cut).then_some(at + 1);
            }
        }
        None
    }

    fn has_slip_in(&self, word: &str) -> bool {
        self.joined.len() >= SHORTEST_WITH_A_SLIP
            && word.len().abs_diff(self.joined.len()) <= 1
            && word.chars().next() == self.joined.chars().next()
            && self.joined.chars().all(char::is_alphabetic)
            && strsim::osa_distance(word, &self.joined) == 1
    }
}

/// A run of tokens, and all the terms that it says.
pub struct Found<'a, T> {
    pub span: Range<usize>,
    pub terms: Vec<&'a Term<T>>,
}

/// The longest terms, from left to right.
pub fn find<'a, T: Clone>(tokens: &[Token], terms: &'a [Term<T>]) -> Vec<Found<'a, T>> {
    let (mut found, mut start) = (Vec::new(), 0);
    while start < tokens.len() {
        let initial = tokens[start].text.chars().next();
        let alike = terms.iter().filter(|term| term.joined.chars().next() == initial);
        let mut lengths: Vec<_> = alike.filter_map(|term| Some((term.length_in(&tokens[start..])?, term))).collect();
        let longest = lengths.iter().map(|(length, _)| *length).max().unwrap_or(0);
        lengths.retain(|(length, _)| *length == longest);
        // "Polarised" is a slip for one value, unless it is the very word of another.
        if longest == 1 && lengths.iter().any(|(_, term)| is_same_word(&term.joined, &tokens[start].text)) {
            lengths.retain(|(_, term)| is_same_word(&term.joined, &tokens[start].text));
        }
        if longest > 0 {
            found.push(Found {
                span: start..start + longest,
                terms: lengths.into_iter().map(|(_, term)| term).collect(),
            });
        }
        start += longest.max(1);
    }
    found
}

/// The tokens before `at` in its clause, nearest first.
pub fn clause_before(tokens: &[Token], at: usize) -> impl Iterator<Item = &Token> + Clone {
    (0..at).rev().take_while(|before| tokens[before + 1].gap <= Gap::Space).map(|before| &tokens[before])
}

/// The tokens from `at` to the end of the clause that the one before it is in.
pub fn clause_from(tokens: &[Token], at: usize) -> impl Iterator<Item = &Token> + Clone {
    tokens.iter().skip(at).take_while(|token| token.gap <= Gap::Space)
}

/// Whether the words before `at` rule out what follows: "not the", "instead of a", "other than".
pub fn is_ruled_out(tokens: &[Token], at: usize) -> bool {
    const BETWEEN: &str = "the my a an that this to with on in for from one any be it";
    let mut before = clause_before(tokens, at).skip_while(|token| token.is(BETWEEN));
    match (before.next(), before.next()) {
        (Some(word), _) if word.is("not non except without excluding besides") => true,
        (Some(word), Some(first)) if word.is("of than") => first.is("instead rather other"),
        (Some(word), _) if word.is("apart aside") => true,
        (Some(word), _) if word.is("but") => clause_before(tokens, at).any(|it| it.is("all everything anything any")),
        (Some(word), Some(first)) if first.is("dont not never") => {
            !word.is("want need like forget mind know just only")
        }
        _ => false,
    }
}
