//! A procedure, and what can be told of it without running it.

use std::collections::HashSet;

use serde::Deserialize;

use super::{Choosing, Mode, Pattern, Settings, Step, Translated};
use crate::domain::{Effect, HUMAN};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Procedure {
    pub description: String,
    /// Its name for customers.
    pub title: Option<Translated<String>>,
    #[serde(default)]
    pub examples: Vec<String>,
    /// Texts that look like its examples, but that it must not take.
    #[serde(default)]
    pub not_for: Vec<String>,
    /// Words that ask for it, however much else a message has.
    pub keywords: Option<Pattern>,
    /// It is the specialist's way with anything that nothing else fits.
    #[serde(default)]
    pub default: bool,
    /// Details that it uses without asking. A new value for one starts it again, as for those that it asks for.
    #[serde(default)]
    pub about: Vec<String>,
    pub mode: Option<Mode>,
    pub steps: Vec<Step>,
}

impl Procedure {
    /// What customers see it called: its `title`, or else its description.
    pub fn title(&self, language: Option<&str>) -> &str {
        self.title.as_ref().map_or(&self.description, |title| title.get(language)).trim().trim_end_matches('.')
    }

    /// Whether the text is its title, in any language, as a pressed button gives it.
    pub fn is_titled(&self, text: &str) -> bool {
        let translations = self.title.iter().flat_map(Translated::languages).map(Some);
        !self.default && translations.chain([None]).any(|language| self.title(language) == text)
    }

    /// The details that it asks for, in order, and then those that it is `about`.
    fn own_details(&self) -> Vec<&String> {
        let mut details = Vec::new();
        visit(&self.steps, false, &mut |step, _| {
            if let Step::Ask(asking) = step {
                details.extend(&asking.details);
            }
        });
        details.extend(&self.about);
        details
    }

    /// Its own details, and then those that it takes in the place of a choice.
    pub fn subjects(&self) -> Vec<&String> {
        let mut subjects = self.own_details();
        subjects.extend(self.choices().into_iter().filter_map(|choosing| choosing.or_for.as_ref()));
        let mut seen = HashSet::new();
        subjects.retain(|detail| seen.insert(*detail));
        subjects
    }

    pub fn shares_a_subject_with(&self, other: &Procedure) -> bool {
        self.own_details().iter().any(|detail| other.own_details().contains(detail))
    }

    /// Its `choose` steps.
    pub fn choices(&self) -> Vec<&Choosing> {
        let mut choices = Vec::new();
        visit(&self.steps, false, &mut |step, _| {
            if let Step::Choose(choosing) = step {
                choices.push(&**choosing);
            }
        });
        choices
    }

    /// Whether it can write, or set another specialist to work, before it has asked for a yes or a no.
    pub fn acts_unconfirmed(&self, settings: &Settings) -> bool {
        let mut found = false;
        visit(&self.steps, false, &mut |step, confirmed| {
            let acts = match step {
                Step::Call(calling) => (settings.tools.get(&calling.tool))
                    .is_some_and(|tool| tool.effect() == Effect::Write && tool.confirm.is_none()),
                Step::HandOff { to, .. } => to != HUMAN,
                _ => false,
            };
            found |= acts && !confirmed;
        });
        found
    }
}

/// Shows each step, and whether every path to it has a confirmation. Tells the same of the place after the steps.
fn visit<'a>(steps: &'a [Step], mut confirmed: bool, show: &mut impl FnMut(&'a Step, bool)) -> bool {
    for step in steps {
        show(step, confirmed);
        match step {
            Step::Confirm { if_no, .. } => {
                confirmed = true;
                visit(if_no, confirmed, show);
            }
            Step::If { then, otherwise, .. } => {
                let after_then = visit(then, confirmed, show);
                confirmed = visit(otherwise, confirmed, show) && after_then;
            }
            Step::Run { steps, .. } => confirmed = visit(steps, confirmed, show),
            // No path goes on from here.
            Step::HandOff { .. } | Step::Finish(_) => return true,
            _ => {
                for (_, steps) in step.blocks() {
                    visit(steps, confirmed, show);
                }
            }
        }
    }
    confirmed
}
