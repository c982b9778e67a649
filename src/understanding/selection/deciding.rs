//! From what a message points at to what is chosen, and what is left to ask.

use super::{
    Candidate, Selection,
    features::{Setting, described},
    references::{Kind, Reference, has_an_id, has_unknown_id, references},
    tokens::{Gap, Token, clause_before, clause_from, has_any, is_same_word},
};
use crate::domain::Pick;

/// When words came, as seen from one selection.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Before it was reached.
    Unasked,
    /// Before it was reached, in the answer to another choice.
    InPassing,
    Answer,
    /// After it was settled.
    Correction,
}

/// Options of which the customer wants one, or all.
struct Group<'a> {
    options: Vec<&'a Candidate>,
    takes_all: bool,
}

pub fn ids(options: &[&Candidate]) -> Vec<String> {
    options.iter().map(|option| option.id.clone()).collect()
}

fn is_in(option: &Candidate, options: &[&Candidate]) -> bool {
    options.iter().any(|other| other.id == option.id)
}

pub fn revised(selection: &Selection, earlier: &[Selection], tokens: &[Token], manner: Manner) -> Option<Pick> {
    let references = references(selection, earlier, tokens, manner);
    let is_missing = has_unknown_id(selection, tokens, &references, manner);
    let (excluded, named) = excluded_and_named(selection, &references, tokens, manner);
    let mut groups = groups(selection, &named);
    // "Not just the lamp. Everything."
    let widens = tokens.array_windows().any(|[word, next]| word.is("not") && next.is("just only"));
    if widens && selection.many && says_all(selection, earlier, tokens, manner) {
        groups.clear();
    }
    if groups.is_empty() && !is_missing {
        groups.extend(unnamed_group(selection, earlier, tokens, manner, references.is_empty()));
    }
    if groups.is_empty() && excluded.is_empty() && !is_missing {
        return wants_another(selection, tokens, manner).then(|| selection.blank_pick());
    }
    groups.iter_mut().for_each(|group| group.options.retain(|option| !is_in(option, &excluded)));
    let mut pick = Pick { is_missing, ..selection.blank_pick() };
    if keeps_earlier_choice(selection, &groups, tokens, manner) {
        let is_kept = |id: &&String| excluded.iter().all(|option| option.id != **id);
        pick.chosen.extend(selection.pick.chosen.iter().filter(is_kept).cloned());
    }
    // The clear ones first: "the red shirt; the shirt is too small" then needs no question.
    groups.sort_by_key(|group| group.options.len());
    groups.iter().for_each(|group| take(selection, group, &mut pick));
    if pick == selection.blank_pick() && !excluded.is_empty() {
        let offered = selection.options.iter().filter(|option| option.is_offered);
        let (ruled_out, rest): (Vec<_>, Vec<_>) = offered.partition(|option| is_in(option, &excluded));
        // An only option that is ruled out is asked about, where it would otherwise be taken.
        pick.undecided = ids(if rest.is_empty() { &ruled_out } else { &rest });
    }
    // In the list's own order.
    let in_order = selection.options.iter().filter(|option| pick.chosen.contains(&option.id));
    pick.chosen = in_order.map(|option| option.id.clone()).collect();
    Some(pick)
}

fn excluded_and_named<'a, 'r>(
    selection: &Selection,
    references: &'r [Reference<'a>],
    tokens: &[Token],
    manner: Manner,
) -> (Vec<&'a Candidate>, Vec<&'r Reference<'a>>) {
    // "Everything but the lamp" is about the order that has the lamp.
    let names_by_exception = selection.has_name_lists && selection.many && manner != Manner::Answer;
    let excludes = |reference: &&Reference<'_>| {
        reference.is_negated
            && !(names_by_exception && reference.kind < Kind::Exact && has_any(tokens, "all everything keep"))
    };
    let own = references.iter().filter(|reference| !reference.options.is_empty());
    let (negated, mut named): (Vec<_>, Vec<_>) = own.partition(excludes);
    let clearest =
        named.iter().map(|reference| reference.kind).reduce(|one, other| if one < other { other } else { one });
    if !selection.many || (selection.has_name_lists && has_an_id(references)) {
        named.retain(|reference| Some(reference.kind) == clearest);
    }
    // A word that is a part of a rejected option's name, beside others that fit, is there by chance.
    let is_of_use = |reference: &&Reference<'_>| reference.options.iter().any(|option| option.is_offered);
    if named.iter().any(is_of_use) {
        named.retain(|reference| is_of_use(reference) || reference.kind > Kind::PartOfName);
    }
    (negated.iter().flat_map(|reference| reference.options.clone()).collect(), named)
}

fn groups<'a>(selection: &'a Selection, named: &[&Reference<'a>]) -> Vec<Group<'a>> {
    let fits_all = |option: &&Candidate| named.iter().all(|reference| is_in(option, &reference.options));
    let common: Vec<_> = selection.options.iter().filter(fits_all).collect();
    let is_plural = selection.many && named.iter().any(|reference| reference.is_plural);
    if named.is_empty() {
        Vec::new()
    } else if !selection.many && common.is_empty() {
        let options = selection.options.iter().filter(|option| named.iter().any(|it| is_in(option, &it.options)));
        vec![Group { options: options.collect(), takes_all: false }]
    } else if !selection.many || (selection.has_name_lists && !is_plural && common.iter().any(|it| it.is_offered)) {
        vec![Group { options: common, takes_all: false }]
    } else {
        named.iter().map(|it| Group { options: it.options.clone(), takes_all: it.is_plural }).collect()
    }
}

/// "All of them", "the red one", or a yes to a list of one.
fn unnamed_group<'a>(
    selection: &'a Selection,
    earlier: &[Selection],
    tokens: &[Token],
    manner: Manner,
    names_nothing: bool,
) -> Option<Group<'a>> {
    let all: Vec<_> = selection.options.iter().collect();
    let is_an_answer = manner == Manner::Answer;
    let pool = if selection.pick.undecided.is_empty() { all.clone() } else { selection.open_options() };
    // After "for" or "to the", the words describe a replacement.
    let turns = |at: &usize| {
        let has_an_article = || clause_from(tokens, at + 1).next().is_some_and(|next| next.is("the a an their its"));
        tokens[*at].is("for into instead") || (tokens[*at].is("to") && has_an_article())
    };
    let turn = (0..tokens.len()).find(turns).filter(|_| selection.many && !is_an_answer);
    let own_words = &tokens[..turn.unwrap_or(tokens.len())];
    let described = described(&pool, own_words, if is_an_answer { Setting::Answer } else { Setting::Anywhere })
        .filter(|_| names_nothing);
    let described = described.filter(|fitting| !fitting.is_empty() && (is_an_answer || fitting.len() < pool.len()));
    let says_all = selection.many && says_all(selection, earlier, tokens, manner);
    if let Some(options) = described.filter(|_| manner != Manner::InPassing) {
        return Some(Group { options, takes_all: says_all || (selection.many && has_any(tokens, "ones")) });
    }
    let offered = pool.into_iter().filter(|option| option.is_offered).collect();
    // Where the words after "all but" fit no option, the customer has to pick from the list.
    let takes_all = !(names_nothing && makes_an_exception(tokens));
    (says_all || takes_the_only_one(selection, tokens, manner)).then_some(Group { options: offered, takes_all })
}

fn makes_an_exception(tokens: &[Token]) -> bool {
    let leaves_out = |[word, next]: &[Token; 2]| {
        (word.is("but not keep") && next.is("the my not for keep"))
            || (word.is("all everything") && next.is("but") && next.gap == Gap::Space)
            || (word.is("other") && next.is("than"))
    };
    has_any(tokens, "except excluding besides apart aside minus") || tokens.array_windows().any(leaves_out)
}

pub fn takes_the_only_one(selection: &Selection, tokens: &[Token], manner: Manner) -> bool {
    const AGREEING: &str = "yes yeah yep ok okay sure that thats this it one the is fine works please thanks then good";
    let agrees =
        tokens.iter().all(|token| token.is(AGREEING)) && has_any(tokens, "yes yeah yep ok okay sure that thats");
    manner == Manner::Answer && selection.listed.len() == 1 && agrees
}

fn says_all(selection: &Selection, earlier: &[Selection], tokens: &[Token], manner: Manner) -> bool {
    const WORDS_TO_THE_NOUN: usize = 5;
    // Unasked, "everything" is all the items of an order, and not all the orders.
    let needs_no_noun = manner == Manner::Answer || (!selection.has_name_lists && manner != Manner::InPassing);
    tokens.iter().enumerate().any(|(at, token)| {
        let mut after = clause_from(tokens, at + 1).take(WORDS_TO_THE_NOUN);
        // "That's all" and "that is everything" end a list.
        if clause_before(tokens, at).next().is_some_and(|it| it.is("thats at is")) {
            return false;
        }
        if token.is("everything whole entire") {
            return needs_no_noun && !after.next().is_some_and(|word| word.is("is looks else"));
        }
        if !token.is("all both every each") {
            return false;
        }
        let names = |selection: &Selection, word: &Token| is_same_word(&word.text, &selection.name);
        let is_a_noun = |word: &&Token| {
            names(selection, word) || earlier.iter().any(|it| names(it, word)) || word.is("item items things")
        };
        match after.clone().find(is_a_noun) {
            Some(noun) => names(selection, noun) || needs_no_noun,
            None => {
                // "All three" of four are those that the customer has in mind.
                let count = selection.options.iter().filter(|option| option.is_offered).count().to_string();
                needs_no_noun && after.next().is_none_or(|word| word.is("of but except please") || word.text == count)
            }
        }
    })
}

/// "A different payment method", with no word of which.
fn wants_another(selection: &Selection, tokens: &[Token], manner: Manner) -> bool {
    let names_it =
        |at: usize| clause_from(tokens, at + 1).take(2).any(|word| is_same_word(&word.text, &selection.name));
    manner == Manner::Correction
        && (0..tokens.len()).any(|at| tokens[at].is("different another other wrong") && names_it(at))
}

/// "The lamp too" adds to what is chosen, and "only the lamp" replaces it.
fn keeps_earlier_choice(selection: &Selection, groups: &[Group<'_>], tokens: &[Token], manner: Manner) -> bool {
    let is_chosen = |option: &&Candidate| selection.pick.chosen.contains(&option.id);
    let names_a_chosen_one = groups.iter().any(|group| group.options.iter().any(is_chosen));
    if !selection.many {
        return names_a_chosen_one;
    }
    let objects = tokens.first().is_some_and(|word| word.is("no nope sorry oops wrong")) && !names_a_chosen_one;
    let replaces = objects || has_any(tokens, "only just instead meant rather");
    groups.is_empty() || manner == Manner::Answer || !replaces || has_any(tokens, "also too add well")
}

fn take(selection: &Selection, group: &Group<'_>, pick: &mut Pick) {
    let mut offered: Vec<_> = group.options.iter().copied().filter(|option| option.is_offered).collect();
    // "The lamp", after a list of the orders that have a kettle, is the one that has both.
    if offered.iter().any(|option| selection.pick.undecided.contains(&option.id)) {
        offered.retain(|option| selection.pick.undecided.contains(&option.id));
    }
    if offered.is_empty() {
        pick.rejected.extend(ids(&group.options));
    } else if group.takes_all || offered.len() == 1 {
        pick.chosen.extend(ids(&offered));
    } else if !offered.iter().any(|option| pick.chosen.contains(&option.id)) {
        pick.undecided.extend(ids(&offered));
    }
}
