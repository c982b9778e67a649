//! Reads a message that picks from a procedure's list, or changes what was picked.

use super::{Context, Interpreter, topic::Place};
use crate::{
    domain::{Meaning, Pick, Question},
    triage::Fit,
    understanding::{self, Reading, Selection},
};

impl Interpreter {
    pub(super) async fn read_picks(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let situation = context.situation;
        let selections = &situation.selections;
        if selections.is_empty() || situation.awaits_approval {
            return None;
        }
        let details = understanding::details(&self.settings, text, situation.today);
        let is_given_instead = |selection: &Selection| {
            selection.or_for.as_ref().is_some_and(|name| details.contains_key(name))
                && selection.options.iter().all(|option| option.label != text)
        };
        if selections.iter().any(is_given_instead) {
            return None;
        }
        let is_asked = matches!(situation.question, Some(Question::Choice(_)));
        let picks = understanding::picks_in(selections, is_asked, text);
        if picks.is_empty() {
            return self.read_restated_yes(context, text);
        }
        if self.asks_for_another_task(context, text).await {
            return None;
        }
        let meanings = picks.iter().flat_map(|pick| meanings_of(selections, pick)).collect();
        Some(Reading { meanings, details, picks, ..Reading::default() })
    }

    /// "Yes, and use my gift card", where the offer says just that. It has changed no pick.
    fn read_restated_yes(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let (offer, present) = context.situation.offer().zip(self.present_procedure(context))?;
        let mut procedures = self.settings.procedures.values();
        let is_a_yes = self.phrasebook.agrees_and_restates(text, offer)
            && !procedures.any(|other| understanding::names_another_task(text, present, other));
        if !is_a_yes {
            return None;
        }
        // "Yes, cancel the pan" is no yes to cancelling the pan and the tent.
        let is_partial = understanding::names_only_a_part(&context.situation.selections, &offer.shown, text);
        let meaning = if is_partial { Meaning::Unclear } else { Meaning::Agree };
        Some(Reading { meanings: vec![meaning], ..Reading::default() })
    }

    /// "No, cancel the order with the lamp" names an option too.
    async fn asks_for_another_task(&self, context: Context<'_>, text: &str) -> bool {
        let Some(present) = self.present_procedure(context) else { return false };
        let Some(Place { fit: Some(Fit::Procedure(other)), .. }) = self.place(context, text).await else {
            return false;
        };
        understanding::names_another_task(text, present, &self.settings.procedures[&other])
    }
}

fn meanings_of(selections: &[Selection], pick: &Pick) -> Vec<Meaning> {
    let Some(selection) = selections.iter().find(|selection| selection.pick.key == pick.key) else { return Vec::new() };
    let named = pick.chosen.iter().chain(&pick.undecided).chain(&pick.rejected);
    let labels: Vec<String> = named.filter_map(|id| Some(selection.option(id)?.label.clone())).collect();
    let (detail, value) = (selection.name.clone(), labels.clone().into());
    if selection.pick.is_settled() {
        vec![Meaning::Correct { detail, value }]
    } else if pick.is_settled() {
        labels.into_iter().map(|label| Meaning::Choose { label }).collect()
    } else {
        vec![Meaning::Give { detail, value }]
    }
}
