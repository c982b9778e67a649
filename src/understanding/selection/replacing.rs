//! Chooses a replacement: "the same shirt, but in red". What the customer does not mention stays as it is.

use std::ops::Range;

use super::{
    Candidate, Replaced, Selection,
    deciding::{Manner, ids, takes_the_only_one},
    features::{Extreme, Wish, merged, wishes},
    references::{Kind, references},
    tokens::{Gap, Token, clause_from, has_any},
};
use crate::domain::Pick;

/// Words about one replacement, with the name of what is replaced taken out.
struct Passage {
    tokens: Vec<Token>,
    /// Where it turns from the old one to the new.
    turn: Option<usize>,
    /// It begins with "if" or "otherwise", so it counts only if the words before it settle nothing.
    is_a_fallback: bool,
}

pub fn revised(
    selection: &Selection,
    replaced: &Replaced,
    earlier: &[Selection],
    tokens: &[Token],
    manner: Manner,
) -> Option<Pick> {
    let mut revised = selection.clone();
    let mut is_revised = false;
    let named = named_passages(replaced, earlier, tokens);
    let is_named = named.is_some();
    let whole = || if manner == Manner::InPassing { Vec::new() } else { passages(tokens, 0..tokens.len(), 0..0, None) };
    for passage in named.unwrap_or_else(whole) {
        if passage.is_a_fallback && revised.pick.is_settled() && is_revised {
            continue;
        }
        let wants_another =
            is_named && manner == Manner::Correction && has_any(&passage.tokens, "different another wrong");
        let pick = pointed_at(&revised, replaced, &passage.tokens, manner)
            .or_else(|| by_description(&revised, replaced, &passage, manner))
            .or_else(|| wants_another.then(|| selection.blank_pick()));
        if let Some(pick) = pick {
            revised.pick = pick;
            is_revised = true;
        }
    }
    is_revised.then_some(revised.pick)
}

pub fn is_named(selection: &Selection, earlier: &[Selection], tokens: &[Token]) -> bool {
    let named = selection.replaces.as_ref().and_then(|replaced| named_passages(replaced, earlier, tokens));
    named.is_some_and(|passages| !passages.is_empty())
}

/// The passages that name what is replaced. `None` if the text names neither that nor anything of its kind.
fn named_passages(replaced: &Replaced, earlier: &[Selection], tokens: &[Token]) -> Option<Vec<Passage>> {
    let (key, id) = replaced.chosen_as.as_ref()?;
    let at = earlier.iter().position(|selection| selection.pick.key == *key)?;
    let mut references = references(&earlier[at], &earlier[..at], tokens, Manner::Unasked);
    if references.is_empty() {
        return None;
    }
    references.retain(|reference| reference.options.iter().any(|option| option.id == *id));
    let passages =
        references.iter().flat_map(|it| passages(tokens, it.segment.clone(), it.span.clone(), it.turn(tokens)));
    Some(passages.collect())
}

fn passages(tokens: &[Token], segment: Range<usize>, name: Range<usize>, turn: Option<usize>) -> Vec<Passage> {
    let begins_a_fallback = |token: &Token| token.is("otherwise") || (token.is("if") && token.gap > Gap::Space);
    let sentence_start = tokens.iter().take(segment.start + 1).rposition(|token| token.gap == Gap::Stop).unwrap_or(0);
    let is_within_a_fallback = tokens[sentence_start..segment.start].iter().any(begins_a_fallback);
    let mut passages = vec![Passage { tokens: Vec::new(), turn: None, is_a_fallback: is_within_a_fallback }];
    for at in segment {
        if begins_a_fallback(&tokens[at]) {
            passages.push(Passage { tokens: Vec::new(), turn: None, is_a_fallback: true });
        }
        let Some(passage) = passages.last_mut() else { continue };
        if Some(at) == turn {
            passage.turn = Some(passage.tokens.len());
        }
        let text = if name.contains(&at) { "it" } else { &tokens[at].text };
        passage.tokens.push(Token { text: text.to_owned(), ..tokens[at] });
    }
    passages
}

/// By its id or its position.
fn pointed_at(selection: &Selection, replaced: &Replaced, tokens: &[Token], manner: Manner) -> Option<Pick> {
    let references = references(selection, &[], tokens, manner);
    let wanted = references.iter().filter(|reference| reference.kind > Kind::PartOfName && !reference.is_negated);
    let mut options: Vec<&Candidate> = wanted.flat_map(|reference| reference.options.clone()).collect();
    options.retain(|option| manner == Manner::Answer || option.id != replaced.current.id);
    options.dedup_by_key(|option| &option.id);
    if takes_the_only_one(selection, tokens, manner) {
        options = selection.open_options();
    }
    (!options.is_empty()).then(|| among(selection, &options, &[]))
}

fn by_description(selection: &Selection, replaced: &Replaced, passage: &Passage, manner: Manner) -> Option<Pick> {
    let (all, tokens): (Vec<_>, _) = (selection.options.iter().collect(), &passage.tokens);
    // A correction starts from what was chosen: "make it red" keeps the new size.
    let like = selection.pick.chosen.first().and_then(|id| selection.option(id)).unwrap_or(&replaced.current);
    let mut wishes = wishes(&all, tokens, Some(like), manner == Manner::Answer);
    if let Some(turn) = passage.turn {
        wishes.retain(|wish| wish.at > turn || !wish.is_granted_by(&replaced.current));
    }
    let wishes = merged(wishes, Some(like));
    let grants_all = |option: &&Candidate| wishes.iter().all(|wish| wish.is_granted_by(option));
    let narrowed = selection.open_options().into_iter().filter(|_| !selection.pick.undecided.is_empty());
    let mut fitting: Vec<_> = narrowed.filter(grants_all).collect();
    let is_narrowing = !fitting.is_empty();
    if !is_narrowing {
        fitting = all.iter().copied().filter(grants_all).collect();
    }
    let offered: Vec<_> = fitting.iter().copied().filter(|option| option.is_offered).collect();
    let new_words = &tokens[passage.turn.unwrap_or(0)..];
    if let Some(extreme) = Extreme::named_in(new_words, offered.len()).filter(|_| !offered.is_empty()) {
        return Some(among(selection, &extreme.of(offered), &wishes));
    }
    let changes_nothing = grants_all(&like);
    if changes_nothing && wants_the_same(new_words) && wishes.is_empty() {
        return selection.option(&like.id).map(|same| among(selection, &[same], &[]));
    }
    let singles_out_the_same = passage.turn.is_some() && wishes.len() == like.features.len();
    if wishes.is_empty() || (changes_nothing && manner != Manner::Answer && !is_narrowing && !singles_out_the_same) {
        return None;
    }
    let is_alike = |option: &&Candidate| {
        let is_explained =
            |feature| like.features.contains(feature) || wishes.iter().any(|it| it.accounts_for(feature));
        option.id != like.id && option.features.iter().all(is_explained)
    };
    let alike: Vec<_> = fitting.iter().copied().filter(is_alike).collect();
    Some(among(selection, if alike.is_empty() { &fitting } else { &alike }, &wishes))
}

/// "The same again", but not "the same card" or "the same but brighter".
fn wants_the_same(tokens: &[Token]) -> bool {
    let is_it = |at: usize| {
        let next = clause_from(tokens, at + 1).next();
        tokens[at].is("identical")
            || (tokens[at].is("same") && next.is_none_or(|word| word.is("one item thing again it model")))
    };
    (0..tokens.len()).any(is_it) && !has_any(tokens, "but except with in different")
}

/// Takes the one of them that is on offer. If none is, says why, and leaves those that come closest.
fn among(selection: &Selection, options: &[&Candidate], wishes: &[Wish<'_>]) -> Pick {
    let offered: Vec<_> = options.iter().copied().filter(|option| option.is_offered).collect();
    match offered.len() {
        0 => {
            let granted = |option: &Candidate| wishes.iter().filter(|wish| wish.is_granted_by(option)).count();
            let others = selection.options.iter().filter(|option| option.is_offered);
            let most = others.clone().map(granted).max().unwrap_or(0);
            let closest: Vec<_> = others.filter(|option| granted(option) == most).collect();
            Pick {
                rejected: ids(options),
                is_missing: options.is_empty(),
                undecided: ids(&closest),
                ..selection.blank_pick()
            }
        }
        1 => Pick { chosen: ids(&offered), ..selection.blank_pick() },
        _ => Pick { undecided: ids(&offered), ..selection.blank_pick() },
    }
}
