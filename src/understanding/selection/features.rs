//! Reads what the customer wants an option to be like: "red, size XXL", "without a backlight", "the cheapest".

use std::{collections::BTreeSet, ops::Range};

use super::{
    Candidate, Feature,
    tokens::{Found, Gap, Term, Token, clause_before, clause_from, find, is_ruled_out, is_same_word, words_of},
};
use crate::intake::words::is_among;

/// Values that say that an option lacks something.
const ABSENT: &str = "no none false";
const SIZES: [(&str, &str); 5] =
    [("XS", "extra small"), ("S", "small"), ("M", "medium"), ("L", "large"), ("XL", "extra large")];
/// An answer this short is taken to be all values, so that "9" needs no "size" before it.
const MOST_TOKENS_OF_BARE_VALUES: usize = 6;

/// The option should have one of these features, or if it is negated, none of them.
#[derive(Clone, Debug)]
pub struct Wish<'a> {
    pub features: Vec<&'a Feature>,
    pub is_negated: bool,
    /// Where it is in the text.
    pub at: usize,
    /// How many of the features it takes: two for "black, black".
    times: usize,
    is_whole: bool,
}

impl<'a> Wish<'a> {
    fn new(features: Vec<&'a Feature>, is_negated: bool, at: usize) -> Wish<'a> {
        Wish { features, is_negated, at, times: 1, is_whole: true }
    }

    pub fn is_granted_by(&self, option: &Candidate) -> bool {
        let count = option.features.iter().filter(|feature| self.features.contains(feature)).count();
        if self.is_negated { count == 0 } else { count >= self.times }
    }

    /// Whether it is why an option may have this feature.
    pub fn accounts_for(&self, feature: &Feature) -> bool {
        self.features.iter().any(|own| if self.is_negated { own.key == feature.key } else { *own == feature })
    }

    /// `None` where it is not clear: "black" can be a frame's colour, or a lens's.
    fn key(&self) -> Option<&'a str> {
        let first = &self.features.first()?.key;
        self.features.iter().all(|feature| feature.key == *first).then_some(first)
    }
}

struct Reader<'a, 't> {
    tokens: &'t [Token],
    /// Every feature that any option has.
    features: BTreeSet<&'a Feature>,
    keys: BTreeSet<&'a str>,
    /// The tokens that a value, or the key of one, has taken.
    is_used: Vec<bool>,
}

/// `like` is what "the same size" refers to.
pub fn wishes<'a>(
    options: &[&'a Candidate],
    tokens: &[Token],
    like: Option<&Candidate>,
    is_an_answer: bool,
) -> Vec<Wish<'a>> {
    let features: BTreeSet<_> = options.iter().flat_map(|option| &option.features).collect();
    let keys = features.iter().map(|feature| feature.key.as_str()).collect();
    let mut reader = Reader { tokens, features, keys, is_used: vec![false; tokens.len()] };
    let mut wishes = reader.values(is_an_answer && tokens.len() <= MOST_TOKENS_OF_BARE_VALUES);
    let of_keys = reader.bare_keys(like, &wishes);
    wishes.extend(of_keys);
    wishes
}

/// Whether a word is one of a key's, as "resistant" is of "water resistance".
fn is_word_of(key: &str, word: &str) -> bool {
    const STEM: usize = 6;
    let is_alike = |own: &String| is_same_word(own, word) || own.get(..STEM).is_some_and(|stem| word.starts_with(stem));
    words_of(key).iter().any(is_alike)
}

impl<'a> Reader<'a, '_> {
    fn is_key_word(&self, word: &str) -> bool {
        self.keys.iter().any(|key| is_word_of(key, word))
    }

    fn terms(&self) -> Vec<Term<Option<&'a Feature>>> {
        // A key of several words comes first, since its words may be values too.
        let keys = self.keys.iter().filter(|key| words_of(key).len() > 1);
        let mut terms: Vec<_> = keys.filter_map(|key| Term::whole(key, &None)).collect();
        for feature in &self.features {
            terms.extend(Term::with_parts(&feature.value, &Some(*feature), |word| !self.is_key_word(word)));
            let spelled_out = SIZES.iter().find(|(size, _)| *size == feature.value);
            let mut spelled_out = spelled_out.and_then(|(_, words)| Term::whole(words, &Some(*feature)));
            if let Some(term) = &mut spelled_out {
                term.is_whole = false;
            }
            terms.extend(spelled_out);
        }
        terms
    }

    fn values(&mut self, takes_bare_values: bool) -> Vec<Wish<'a>> {
        let terms = self.terms();
        let mut found = find(self.tokens, &terms);
        found.retain(|found| found.terms.iter().any(|term| term.meaning.is_some()));
        let mut wishes = Vec::new();
        for (index, Found { span, terms }) in found.iter().enumerate() {
            let mut meant: Vec<_> = terms.iter().filter_map(|term| Some((term.meaning?, term.is_whole))).collect();
            let keyed = self.take_key(span.start, span.end, &mut meant);
            let neighbours = [index.checked_sub(1), Some(index + 1)].into_iter().filter_map(|other| found.get(other?));
            let is_in_a_list = neighbours.into_iter().any(|other| self.are_listed_together(&other.span, span));
            // A bare "yes" does not ask for the coat whose `hood` is "yes".
            let is_a_bare_value = takes_bare_values && !self.tokens[span.start].is("yes no");
            let is_clear = keyed.is_some() || is_a_bare_value || (is_in_a_list && span.start > 0);
            if self.needs_context(span) && !is_clear {
                continue;
            }
            let is_whole = meant.iter().any(|(_, is_whole)| *is_whole);
            meant.retain(|(_, whole)| *whole == is_whole);
            let start = keyed.unwrap_or(span.start).min(span.start);
            let after_a_no = start > 1 && self.tokens[start - 1].is("no") && self.tokens[start].gap == Gap::Space;
            let is_negated = start > 0 && !self.is_used[start - 1] && (after_a_no || is_ruled_out(self.tokens, start));
            self.is_used[span.clone()].fill(true);
            let features = meant.into_iter().map(|(feature, _)| feature).collect();
            wishes.push(Wish { is_whole, ..Wish::new(features, is_negated, span.start) });
        }
        wishes
    }

    /// "9", "m" and "no" are in many a sentence.
    fn needs_context(&self, span: &Range<usize>) -> bool {
        let [token] = &self.tokens[span.clone()] else { return false };
        let is_a_letter_size = token.is_capitalised && !token.is("a i no");
        token.is("yes no none true false") || (token.text.len() <= 2 && (token.is_number() || !is_a_letter_size))
    }

    fn are_listed_together(&self, one: &Range<usize>, other: &Range<usize>) -> bool {
        let (first, second) = if one.start < other.start { (one, other) } else { (other, one) };
        let between = &self.tokens[first.end..second.start];
        between.iter().all(|token| token.is("and")) && self.tokens[second.start].gap < Gap::Stop
    }

    /// Keeps the features whose key is named just before the value, or else just after it. Gives where that key starts.
    fn take_key(&mut self, start: usize, end: usize, meant: &mut Vec<(&'a Feature, bool)>) -> Option<usize> {
        let links = clause_before(self.tokens, start).take_while(|token| token.is("is of to be a in should")).count();
        let is_free_key_word = |at: &usize| !self.is_used[*at] && self.is_key_word(&self.tokens[*at].text);
        let before = (0..start - links).rev().take(clause_before(self.tokens, start - links).count());
        let before: Vec<usize> = before.take_while(is_free_key_word).collect();
        let after = (end..).take(clause_from(self.tokens, end).count());
        let after: Vec<usize> = after.take_while(is_free_key_word).collect();
        for mut words in [before, after] {
            let shared = |feature: &Feature| {
                words.iter().take_while(|at| is_word_of(&feature.key, &self.tokens[**at].text)).count()
            };
            let most = meant.iter().map(|(feature, _)| shared(feature)).max().unwrap_or(0);
            if most > 0 {
                meant.retain(|(feature, _)| shared(feature) == most);
                words.truncate(most);
                words.iter().for_each(|at| self.is_used[*at] = true);
                return words.into_iter().min();
            }
        }
        None
    }

    /// "Waterproof", "no backlight", "the same size".
    fn bare_keys(&self, like: Option<&Candidate>, with_values: &[Wish<'a>]) -> Vec<Wish<'a>> {
        let mut wishes = Vec::new();
        for key in &self.keys {
            let names_it = |at: &usize| !self.is_used[*at] && is_word_of(key, &self.tokens[*at].text);
            let Some(at) = (0..self.tokens.len()).rfind(names_it) else { continue };
            let start = (0..=at).rev().take_while(names_it).last().unwrap_or(at);
            let own = self.features.iter().copied().filter(|feature| feature.key == *key);
            let before = clause_before(self.tokens, start).next();
            if before.is_some_and(|word| word.is("same")) {
                let same = own.filter(|feature| like.is_some_and(|like| like.features.contains(feature)));
                wishes.push(Wish::new(same.collect(), false, at));
                continue;
            }
            let absent = own.filter(|feature| is_among(&feature.value.to_lowercase(), ABSENT)).collect();
            let is_unwanted = before.is_some_and(|word| word.is("no")) || is_ruled_out(self.tokens, start);
            let has_a_value = with_values.iter().any(|wish| wish.key() == Some(key));
            if is_unwanted || (!has_a_value && at + 1 - start == words_of(key).len()) {
                wishes.push(Wish::new(absent, !is_unwanted, at));
            }
        }
        wishes.retain(|wish| !wish.features.is_empty());
        wishes
    }
}

/// Joins the wishes for one key, of which any will do. In "from blue to red", the blue is only what is there now.
pub fn merged<'a>(wishes: Vec<Wish<'a>>, like: Option<&Candidate>) -> Vec<Wish<'a>> {
    let is_for_one_key = |wish: &&Wish<'a>| !wish.is_negated && wish.is_whole;
    let settled_keys: Vec<&str> = wishes.iter().filter(is_for_one_key).filter_map(Wish::key).collect();
    let mut merged: Vec<Wish<'a>> = Vec::new();
    for mut wish in wishes.clone() {
        let is_open = |feature: &&Feature| !settled_keys.contains(&feature.key.as_str());
        if wish.key().is_none() && wish.features.iter().any(is_open) {
            wish.features.retain(is_open);
        }
        let is_alike = |other: &&mut Wish<'a>| {
            let is_for_the_same =
                if wish.key().is_some() { other.key() == wish.key() } else { other.features == wish.features };
            is_for_the_same && !other.is_negated && !wish.is_negated
        };
        match merged.iter_mut().find(is_alike) {
            None => merged.push(wish),
            Some(other) if wish.key().is_none() => other.times = 2,
            // "Wi-Fi with cellular" is the longer value.
            Some(other) if extends(&wish, other) || (wish.is_whole && !other.is_whole && !extends(other, &wish)) => {
                *other = wish
            }
            Some(other) if wish.is_whole == other.is_whole => {
                other.features.extend(wish.features);
                let is_new = |feature: &&Feature| like.is_none_or(|like| !like.features.contains(feature));
                if other.features.iter().any(is_new) {
                    other.features.retain(is_new);
                }
            }
            Some(_) => {}
        }
    }
    merged
}

fn extends(part: &Wish<'_>, whole: &Wish<'_>) -> bool {
    let starts_with_it = |longer: &&Feature| {
        whole.features.iter().any(|shorter| longer.value != shorter.value && longer.value.starts_with(&shorter.value))
    };
    !part.is_whole && whole.is_whole && part.features.iter().all(starts_with_it)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Extreme {
    Cheapest,
    Dearest,
}

impl Extreme {
    /// "Cheaper" singles one out only of two.
    pub fn named_in(tokens: &[Token], among: usize) -> Option<Extreme> {
        tokens.iter().enumerate().find_map(|(at, token)| {
            let before = clause_before(tokens, at).next().map_or("", |before| &before.text);
            match (before, token.text.as_str()) {
                (_, "cheapest") | ("least", "expensive") | ("lowest", "price" | "priced" | "cost") => {
                    Some(Extreme::Cheapest)
                }
                (_, "priciest" | "dearest") | ("most", "expensive") | ("highest", "price" | "priced") => {
                    Some(Extreme::Dearest)
                }
                (_, "cheaper") | ("less", "expensive") if among == 2 => Some(Extreme::Cheapest),
                (_, "pricier" | "dearer") | ("more", "expensive") if among == 2 => Some(Extreme::Dearest),
                _ => None,
            }
        })
    }

    /// All that share the price. Where one has no price, none can be ruled out.
    pub fn of(self, mut options: Vec<&Candidate>) -> Vec<&Candidate> {
        let prices: Option<Vec<f64>> = options.iter().map(|option| option.price).collect();
        let extreme = prices.into_iter().flatten().reduce(if self == Extreme::Cheapest { f64::min } else { f64::max });
        options.retain(|option| extreme.is_none() || option.price == extreme);
        options
    }
}

/// Where a description stands. The less it is expected, the less a stray word counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Answer,
    BesideAName,
    /// A part of a value does not count: the "card" of "gift card" is no "SD card".
    Anywhere,
}

/// The options that a description leaves. `None` if the words describe nothing.
pub fn described<'a>(options: &[&'a Candidate], tokens: &[Token], setting: Setting) -> Option<Vec<&'a Candidate>> {
    let mut wishes = merged(wishes(options, tokens, None, setting == Setting::Answer), None);
    wishes.retain(|wish| wish.is_whole || setting != Setting::Anywhere);
    let mut fitting = options.to_vec();
    fitting.retain(|option| wishes.iter().all(|wish| wish.is_granted_by(option)));
    let offered: Vec<_> = fitting.iter().copied().filter(|option| option.is_offered).collect();
    match Extreme::named_in(tokens, offered.len()).filter(|_| offered.iter().any(|option| option.price.is_some())) {
        Some(extreme) => Some(extreme.of(offered)),
        None => (!wishes.is_empty()).then_some(fitting),
    }
}
