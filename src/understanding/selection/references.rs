//! The places where a message points at options: by a name, an id, or a position in the list.

use std::ops::Range;

use super::{
    Candidate, Selection,
    deciding::Manner,
    features::{Setting, described},
    tokens::{
        Found, Gap, Term, Token, clause_before, clause_from, find, has_any, is_ruled_out, is_same_word, words_of,
    },
};

/// After these, the words are about the replacement: "the blue shirt for a red one".
const TURNS: &str = "for to into instead";
const DETERMINERS: &str = "the my our this that these those both all";
const MOST_WORDS_BEFORE_A_NOUN: usize = 8;
const SHORTEST_ID: usize = 4;
const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth";
const BESIDE_A_POSITION: &str = "the a one ones it its is that i im ill id mean meant want take go with pick choose like do \
    please pls thanks ok okay yes yeah no not all but except and number numbers option options item items just only \
    actually sorry then of them use lets both st nd rd th";

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Kind {
    PartOfName,
    Name,
    /// An id or a position, which is one option's alone.
    Exact,
}

pub struct Reference<'a> {
    pub span: Range<usize>,
    /// The tokens that are about it: from its article to the next thing that is named.
    pub segment: Range<usize>,
    /// Empty for a name that only an earlier selection has.
    pub options: Vec<&'a Candidate>,
    pub kind: Kind,
    pub is_negated: bool,
    /// "Both lamps".
    pub is_plural: bool,
}

impl Reference<'_> {
    /// Where its segment turns to the replacement.
    pub fn turn(&self, tokens: &[Token]) -> Option<usize> {
        (self.span.end..self.segment.end).find(|at| tokens[*at].is(TURNS))
    }
}

/// `None` stands for an option of an earlier selection.
type Name<'a> = Term<(Option<&'a Candidate>, Kind)>;

pub fn references<'a>(
    selection: &'a Selection,
    earlier: &[Selection],
    tokens: &[Token],
    manner: Manner,
) -> Vec<Reference<'a>> {
    let names = names(selection, earlier);
    let found = find(tokens, &names);
    let mut references: Vec<Reference<'a>> = Vec::new();
    for (index, name) in found.iter().enumerate() {
        let until = found.get(index + 1).map_or(tokens.len(), |next| next.span.start);
        let counts = !selection.many || references.last().is_none_or(|last| is_a_thing(tokens, last, name, until));
        references.extend(reference(tokens, name).filter(|_| counts));
    }
    drop_those_for_an_earlier_choice(&mut references, earlier, tokens);
    if matches!(manner, Manner::Answer | Manner::Correction) {
        let is_free = |position: &Reference<'_>| found.iter().all(|name| !name.span.contains(&position.span.start));
        references.extend(positions(selection, tokens).into_iter().filter(is_free));
        references.sort_by_key(|reference| reference.span.start);
    }
    for at in 0..references.len() {
        let (before, from_here) = references.split_at_mut(at);
        let here = &mut from_here[0];
        here.is_negated = is_negated(selection, tokens, before.last(), here.span.start);
        if let Some(last) = before.last_mut() {
            here.segment.start = segment_start(tokens, last.span.end, here.span.start);
            last.segment.end = here.segment.start;
        }
    }
    if !selection.has_name_lists {
        narrow(&mut references, tokens);
    }
    references
}

/// In "the hose from my skateboard order" and "all of the order with the lamp and the rug", those names only say which
/// order it is. With nothing else named, they stand for the items too.
fn drop_those_for_an_earlier_choice(references: &mut Vec<Reference<'_>>, earlier: &[Selection], tokens: &[Token]) {
    let is_a_container =
        |word: &Token| earlier.iter().any(|other| other.has_name_lists && is_same_word(&word.text, &other.name));
    let mut dropped: Vec<Range<usize>> = Vec::new();
    for Reference { span, .. } in references.iter() {
        let mut before = clause_before(tokens, span.start).skip_while(|word| word.is("the my a an")).peekable();
        let comes_before_it = clause_from(tokens, span.end).next().is_some_and(is_a_container)
            && !before.peek().is_some_and(|word| word.is("and"));
        let is_held = before.next_if(|word| word.is("with has had contains containing")).is_some()
            && before.find(|word| !word.is("that which")).is_some_and(is_a_container);
        let continues_a_list = dropped.last().is_some_and(|last| {
            matches!(&tokens[last.end..span.start], [first, rest @ ..] if first.is("and") && rest.iter().all(|word| word.is("the a an")))
        });
        if is_held || continues_a_list || comes_before_it {
            dropped.push(span.clone());
        }
    }
    if dropped.len() < references.len() || has_any(tokens, "all everything every each whole entire") {
        references.retain(|reference| !dropped.contains(&reference.span));
    }
}

pub fn has_an_id(references: &[Reference<'_>]) -> bool {
    references.iter().any(|reference| reference.kind == Kind::Exact)
}

pub fn shares_names(one: &Selection, other: &Selection) -> bool {
    let has = |name: &String| other.options.iter().any(|option| option.names.contains(name));
    one.options.iter().flat_map(|option| &option.names).any(has)
}

fn names<'a>(selection: &'a Selection, earlier: &[Selection]) -> Vec<Name<'a>> {
    let mut terms = Vec::new();
    for option in &selection.options {
        let (named, identified) = ((Some(option), Kind::Name), (Some(option), Kind::Exact));
        terms.extend(option.names.iter().flat_map(|name| Term::for_name(name, &named)));
        terms.extend(option.aliases.iter().filter_map(|alias| Term::whole(alias, &named)));
        let words = words_of(&option.id);
        let is_a_code = words.len() > 1 && option.id.contains(|c: char| c.is_ascii_digit());
        if option.id.len() >= SHORTEST_ID || is_a_code {
            terms.extend(Term::whole(&option.id, &identified));
        }
        terms.extend(id_number(&option.id).and_then(|(_, number)| Term::whole(&number, &identified)));
    }
    let related = earlier.iter().filter(|other| shares_names(other, selection));
    let foreign = related.flat_map(|other| &other.options).flat_map(|option| &option.names);
    terms.extend(foreign.flat_map(|name| Term::with_parts(name, &(None, Kind::Name), |_| true)));
    terms
}

/// The long number that an id ends with, and the word before it.
fn id_number(id: &str) -> Option<(Option<String>, String)> {
    let mut words = words_of(id);
    let number = words.pop().filter(|last| last.len() >= SHORTEST_ID && last.bytes().all(|c| c.is_ascii_digit()))?;
    Some((words.pop(), number))
}

/// Whether the text has what looks like one of the options' ids, and is none of them.
pub fn has_unknown_id(selection: &Selection, tokens: &[Token], references: &[Reference<'_>], manner: Manner) -> bool {
    let shapes: Vec<_> = selection.options.iter().filter_map(|option| id_number(&option.id)).collect();
    tokens.iter().enumerate().any(|(at, token)| {
        let before = clause_before(tokens, at).find(|word| !word.is("number no id is ending ends in with"));
        let has_shape = |(prefix, number): &(Option<String>, String)| {
            let is_labelled = before.is_some_and(|word| {
                Some(&word.text) == prefix.as_ref()
                    || (is_same_word(&word.text, &selection.name) && selection.has_name_lists)
            });
            is_labelled || (manner == Manner::Answer && number.len() == token.text.len())
        };
        token.is_number()
            && token.text.len() >= SHORTEST_ID
            && references.iter().all(|reference| !reference.span.contains(&at))
            && shapes.iter().any(has_shape)
    })
}

fn reference<'a>(
    tokens: &[Token],
    Found { span, terms }: &Found<'_, (Option<&'a Candidate>, Kind)>,
) -> Option<Reference<'a>> {
    // "The vacuum" can be a vacuum cleaner, but "water resistant" is no water bottle.
    let is_a_noun = clause_from(tokens, span.end).next().is_none_or(|next| {
        next.is("and or for to from in with is was that which i too as please instead but one back order")
    });
    let is_whole = terms.iter().any(|term| term.is_whole);
    let is_ending = terms.iter().any(|term| term.is_ending);
    let mut terms = terms.clone();
    terms.retain(|term| term.is_whole == is_whole && term.is_ending == is_ending && (is_ending || is_a_noun));
    let first = terms.first()?;
    let mut options: Vec<&Candidate> = terms.iter().filter_map(|term| term.meaning.0).collect();
    options.dedup_by_key(|option| &option.id);
    let mut before = clause_before(tokens, span.start).take(3);
    let is_counted = before.clone().any(|word| word.is("both all"));
    let is_plural = (is_counted || first.is_plural_in(&tokens[span.clone()])) && !before.any(|word| word.is("one"));
    Some(Reference {
        span: span.clone(),
        segment: 0..tokens.len(),
        options,
        kind: if is_whole { first.meaning.1 } else { Kind::PartOfName },
        is_negated: false,
        is_plural,
    })
}

/// In "the backpack for one with a laptop pocket", the laptop is not another thing to exchange.
fn is_a_thing<T>(tokens: &[Token], last: &Reference<'_>, name: &Found<'_, T>, until: usize) -> bool {
    let between = &tokens[last.span.end..name.span.start];
    let Some(turn) = between.iter().position(|token| token.is(TURNS)) else { return true };
    let mut before = between[turn + 1..].iter().rev().take_while(|token| !token.is("with")).take(3);
    let mut after = tokens[name.span.end..until].iter().take_while(|token| token.gap < Gap::Stop);
    let is_a_whole_name = name.span.len() > 1 && name.terms.iter().any(|term| term.is_whole);
    is_a_whole_name
        || tokens[name.span.start].is_number()
        || tokens[name.span.start].gap == Gap::Stop
        || before.any(|token| token.is(DETERMINERS))
        || clause_from(tokens, name.span.end).next().is_some_and(|next| next.is("in with should needs"))
        || after.any(|token| token.is(TURNS))
}

/// "The second", "3 and 4", "option 2", "the last one".
fn positions<'a>(selection: &'a Selection, tokens: &[Token]) -> Vec<Reference<'a>> {
    let listed = &selection.listed;
    let place = |token: &Token| match token.text.as_str() {
        "last" => listed.len().checked_sub(1),
        number if token.is_number() => number.parse::<usize>().ok()?.checked_sub(1),
        word => ORDINALS.split(' ').position(|ordinal| ordinal == word),
    };
    let is_beside = |token: &Token| {
        token.is(BESIDE_A_POSITION) || is_same_word(&token.text, &selection.name) || place(token).is_some()
    };
    let positions = tokens.iter().enumerate().filter_map(|(at, token)| {
        let option = selection.option(listed.get(place(token)?)?)?;
        let follows = |words: &str| clause_before(tokens, at).next().is_some_and(|word| word.is(words));
        let (is_labelled, is_a_count) = (follows("number option"), follows("all"));
        let is_pointed_at =
            !token.is_number() && clause_from(tokens, at + 1).next().is_some_and(|it| it.is("one option"));
        let mut clause = clause_before(tokens, at).chain(clause_from(tokens, at + 1).take_while(|it| !it.is("and")));
        (is_labelled || is_pointed_at || (!is_a_count && clause.all(is_beside))).then(|| Reference {
            span: at..at + 1,
            segment: 0..tokens.len(),
            options: vec![option],
            kind: Kind::Exact,
            is_negated: false,
            is_plural: false,
        })
    });
    positions.collect()
}

fn is_negated(selection: &Selection, tokens: &[Token], last: Option<&Reference<'_>>, start: usize) -> bool {
    // From the article on, so that "not the red shirt" is seen as well as "not the shirt".
    let words_before = clause_before(tokens, start).take(4).position(|word| word.is("the my")).map_or(0, |at| at + 1);
    let start = (start - words_before).max(last.map_or(0, |last| last.span.end));
    let verb = clause_before(tokens, start).next();
    // "You left out the lamp" asks for it.
    let is_left_out = selection.many
        && verb.is_some_and(|verb| verb.is("keep keeping skip forget leave out"))
        && !clause_before(tokens, start).nth(1).is_some_and(|word| word.is("left missed"));
    let is_the_old_one = !selection.many
        && verb.is_some_and(|word| word.is("from"))
        && clause_from(tokens, start + 1).any(|word| word.is("to"));
    let continues_a_list = last.is_some_and(|last| {
        let between = &tokens[last.span.end..start];
        // "Not the lamp, pump or kite" goes on, and "not the lamp, the pump" does not.
        let is_in_the_middle = between.is_empty()
            && tokens[start].gap == Gap::Comma
            && tokens[start + 1..].iter().take_while(|word| word.gap < Gap::Stop).any(|word| word.is("or nor"));
        let is_at_the_end = matches!(between, [word] | [word, _] if word.is("or nor"))
            || matches!(between, [word] if word.is("and") && word.gap == Gap::Space);
        last.is_negated && (is_in_the_middle || is_at_the_end)
    });
    is_ruled_out(tokens, start) || is_left_out || is_the_old_one || continues_a_list
}

/// Where the words about a name begin: at its article, or else after the last pause before it.
fn segment_start(tokens: &[Token], earliest: usize, name: usize) -> usize {
    let mut after_comma = None;
    for at in (earliest..=name).rev().take(MOST_WORDS_BEFORE_A_NOUN) {
        let token = &tokens[at];
        if at < name && token.is(TURNS) {
            break;
        }
        let is_a_link = token.is("and also then") || (at == earliest && token.is("or nor"));
        if token.gap == Gap::Stop || token.is(DETERMINERS) || is_a_link {
            return at;
        }
        after_comma = after_comma.or((token.gap == Gap::Comma).then_some(at));
    }
    after_comma.unwrap_or(name)
}

/// Tells options of one name apart by how they are described. Of identical ones, each mention takes the next.
fn narrow(references: &mut [Reference<'_>], tokens: &[Token]) {
    let mut taken: Vec<(&str, usize, bool)> = Vec::new();
    for reference in references.iter_mut().filter(|reference| reference.options.len() > 1) {
        let turn = reference.turn(tokens);
        let description = &tokens[reference.segment.start..turn.unwrap_or(reference.segment.end)];
        if let Some(fitting) =
            described(&reference.options, description, Setting::BesideAName).filter(|it| !it.is_empty())
        {
            reference.options = fitting;
        }
        let are_identical = reference.options.iter().all(|option| option.label == reference.options[0].label);
        if !are_identical || reference.is_plural {
            continue;
        }
        // "The kettle. The kettle leaks" is one kettle.
        let is_another = |(_, end, had_turn): &&(&str, usize, bool)| {
            (*had_turn && turn.is_some()) || tokens[*end..=reference.span.start].iter().all(|it| it.gap < Gap::Stop)
        };
        let is_free = |option: &&&Candidate| taken.iter().filter(is_another).all(|(id, ..)| *id != option.id);
        let option = *reference.options.iter().find(is_free).unwrap_or(&reference.options[0]);
        taken.push((&option.id, reference.span.end, turn.is_some()));
        reference.options = vec![option];
    }
}
