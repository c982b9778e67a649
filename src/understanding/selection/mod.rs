//! Which of a `choose` step's options a customer means. Where two fit alike, neither is taken.

mod deciding;
mod features;
mod references;
mod replacing;
#[cfg(test)]
mod tests;
mod tokens;

use serde_json::Value;

use self::{
    deciding::Manner,
    tokens::{Term, find, has_any, tokens},
};
use crate::{domain::Pick, intake::words::fold};

/// An option, as a customer can know it.
#[derive(Clone, Debug, Default)]
pub struct Candidate {
    /// No other option of the selection has it.
    pub id: String,
    pub label: String,
    /// These may be shortened: "lamp" for "Desk Lamp".
    pub names: Vec<String>,
    /// These count only whole.
    pub aliases: Vec<String>,
    pub features: Vec<Feature>,
    pub price: Option<f64>,
    /// False for one that the desk rejects. It is not listed, but a customer who names it is told why.
    pub is_offered: bool,
    /// What the procedure gets if it is chosen.
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feature {
    pub key: String,
    pub value: String,
}

/// A `choose` step that a procedure has reached.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// What the desk calls the choice, such as `items`.
    pub name: String,
    pub many: bool,
    pub options: Vec<Candidate>,
    /// Each option has a list of names, as an order has those of its items.
    pub has_name_lists: bool,
    pub replaces: Option<Replaced>,
    /// The detail that can be given instead.
    pub or_for: Option<String>,
    /// What is settled so far.
    pub pick: Pick,
    /// The ids that the customer last saw as a numbered list.
    pub listed: Vec<String>,
    /// It has been acted on, so no message can change it.
    pub is_fixed: bool,
}

/// What a selection finds a replacement for.
#[derive(Clone, Debug)]
pub struct Replaced {
    pub current: Candidate,
    /// If an earlier selection chose it: that selection's key, and its id there.
    pub chosen_as: Option<(String, String)>,
}

/// Something that the customer wrote before a selection was reached.
pub struct EarlierWords<'a> {
    pub text: &'a str,
    /// It answered another choice, so it counts for a replacement only where it names what is replaced.
    pub is_an_answer: bool,
}

impl Selection {
    pub fn option(&self, id: &str) -> Option<&Candidate> {
        self.options.iter().find(|option| option.id == id)
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Candidate> + Clone {
        self.options.iter().filter(|option| self.pick.chosen.contains(&option.id))
    }

    /// What is still to be chosen from: those that the customer's words have left, or else all that are on offer.
    pub fn open_options(&self) -> Vec<&Candidate> {
        let Pick { chosen, undecided, .. } = &self.pick;
        let is_open = |option: &&Candidate| {
            option.is_offered
                && !chosen.contains(&option.id)
                && (undecided.is_empty() || undecided.contains(&option.id))
        };
        self.options.iter().filter(is_open).collect()
    }

    fn option_labelled(&self, text: &str) -> Option<&Candidate> {
        let text = fold(text.trim());
        let labelled = || self.options.iter().filter(|option| fold(&option.label) == text);
        labelled().find(|option| !self.pick.chosen.contains(&option.id)).or_else(|| labelled().next())
    }

    fn blank_pick(&self) -> Pick {
        Pick { key: self.pick.key.clone(), ..Pick::default() }
    }
}

/// What the customer has already said of a selection that has just been reached. `earlier` are those before it.
/// `last_time` is what was picked in the same place for an earlier request, which "cancel it" refers to.
pub fn pick_unasked(
    selection: &Selection,
    earlier: &[Selection],
    words: &[EarlierWords<'_>],
    last_time: Option<&Pick>,
) -> Pick {
    let mut selection = selection.clone();
    // A button for an order names all its items, and chooses none of them.
    let is_a_button = |text: &str| earlier.iter().any(|other| other.option_labelled(text).is_some());
    for EarlierWords { text, is_an_answer } in words.iter().filter(|words| !is_a_button(words.text)) {
        let manner = if *is_an_answer { Manner::InPassing } else { Manner::Unasked };
        if let Some(pick) = revised(&selection, earlier, text, manner) {
            selection.pick = pick;
        }
    }
    let is_unsaid = selection.pick == selection.blank_pick() && selection.replaces.is_none();
    if let Some(last_time) =
        last_time.filter(|_| is_unsaid && words.first().is_some_and(|first| refers_back(first.text)))
    {
        let named = last_time.chosen.iter().chain(&last_time.rejected).filter(|id| selection.option(id).is_some());
        selection.pick.chosen = named.take(if selection.many { usize::MAX } else { 1 }).cloned().collect();
    }
    let has_no_alternative = selection.replaces.is_none() && selection.or_for.is_none();
    match selection.open_options()[..] {
        [only] if has_no_alternative && selection.pick == selection.blank_pick() => {
            Pick { chosen: vec![only.id.clone()], ..selection.blank_pick() }
        }
        _ => selection.pick,
    }
}

/// "Then cancel it", "and change the address of that order too".
fn refers_back(text: &str) -> bool {
    const MOST_WORDS_WITH_A_PRONOUN: usize = 8;
    let words = tokens(text);
    let points_at_a_noun =
        words.array_windows().any(|[word, noun]| word.is("that this same") && noun.is("order one item"));
    let has_a_pronoun = words.len() <= MOST_WORDS_WITH_A_PRONOUN && has_any(&words, "it its that them those");
    (points_at_a_noun || has_a_pronoun) && !has_any(&words, "another other different")
}

/// What a message settles or changes. `is_asked` says that the last of the selections is the open question.
pub fn picks_in(selections: &[Selection], is_asked: bool, text: &str) -> Vec<Pick> {
    let pressed =
        selections.iter().rev().filter(|it| !it.is_fixed).find_map(|it| Some((it, it.option_labelled(text)?)));
    if let Some((selection, option)) = pressed {
        let kept = selection.pick.chosen.iter().filter(|_| !selection.pick.is_settled()).cloned();
        let pick = Pick { chosen: kept.chain([option.id.clone()]).collect(), ..selection.blank_pick() };
        return Vec::from_iter((pick.chosen != selection.pick.chosen).then_some(pick));
    }
    let words = tokens(text);
    let mut picks = Vec::new();
    // One name can be an order's, an item's and that of the item to replace. It is for the latest that has a use for it.
    let (mut is_about_a_replacement, mut names_are_spent) = (false, false);
    for (at, selection) in selections.iter().enumerate().rev().filter(|(_, selection)| !selection.is_fixed) {
        let earlier = &selections[..at];
        let manner = if is_asked && at + 1 == selections.len() { Manner::Answer } else { Manner::Correction };
        let is_replacing = selection.replaces.is_some();
        let references = references::references(selection, earlier, &words, manner);
        let shares_names = selections[at + 1..].iter().any(|later| references::shares_names(selection, later));
        let is_passed_over = if is_replacing {
            is_about_a_replacement && !replacing::is_named(selection, earlier, &words)
        } else if selection.has_name_lists {
            shares_names && (names_are_spent || !picks.is_empty()) && !references::has_an_id(&references)
        } else {
            let is_only_described = references.is_empty() && !picks.is_empty();
            is_only_described
                || (is_about_a_replacement && !has_any(&words, "only just not skip except forget also too"))
        };
        names_are_spent |= !selection.has_name_lists && references.iter().any(|it| !it.options.is_empty());
        let pick = revised(selection, earlier, text, manner).filter(|_| !is_passed_over);
        if let Some(pick) = pick.filter(|pick| manner == Manner::Answer || pick.differs_from(&selection.pick)) {
            is_about_a_replacement |= is_replacing;
            picks.push(pick);
        }
    }
    picks
}

/// Whether the text names some of the chosen things that an offer has `shown`, and leaves others out.
pub fn names_only_a_part(selections: &[Selection], shown: &str, text: &str) -> bool {
    let words = tokens(text);
    let is_named = |name: &&String| !find(&words, &Term::for_name(name, &())).is_empty();
    selections.iter().filter(|selection| selection.many).any(|selection| {
        let names = selection.chosen().flat_map(|option| &option.names).filter(|name| shown.contains(*name));
        let (named, left_out): (Vec<_>, Vec<_>) = names.partition(is_named);
        !named.is_empty() && !left_out.is_empty()
    })
}

/// `None` if the text says nothing of the selection.
fn revised(selection: &Selection, earlier: &[Selection], text: &str, manner: Manner) -> Option<Pick> {
    let words = tokens(text);
    match &selection.replaces {
        Some(replaced) => replacing::revised(selection, replaced, earlier, &words, manner),
        None => deciding::revised(selection, earlier, &words, manner),
    }
}
