//! Looks ahead from a confirmation, to say what a yes would set off.

use std::collections::{BTreeMap, HashSet};

use super::{Run, Values};
use crate::{
    config::Step,
    domain::{Effect, HUMAN, Map, PlannedCall, PlannedStep},
    expression::Argument,
};

struct Planner<'a> {
    run: &'a Run<'a>,
    values: &'a Values,
    /// Names that get their values after the question.
    unknown: HashSet<String>,
    steps: Vec<PlannedStep>,
    /// How many steps there are up to the last one that acts.
    acting: usize,
}

/// `rest` is what remains of each block around the confirmation, outermost first. The plan ends at the next
/// confirmation, and leaves out what only words a reply, so that such an edit asks nobody again.
pub(super) fn after_yes(run: &Run<'_>, values: &Values, rest: &[&[Step]]) -> Vec<PlannedStep> {
    let mut planner = Planner { run, values, unknown: HashSet::new(), steps: Vec::new(), acting: 0 };
    let _ends_early = rest.iter().rev().all(|steps| planner.block(steps));
    planner.steps.truncate(planner.acting);
    planner.steps
}

impl Planner<'_> {
    /// Tells whether the procedure may go on below these steps.
    fn block(&mut self, steps: &[Step]) -> bool {
        steps.iter().all(|step| self.step(step))
    }

    fn step(&mut self, step: &Step) -> bool {
        match step {
            Step::Reply(_) => {}
            Step::Confirm { .. } | Step::Finish(_) => return false,
            Step::HandOff { to, .. } => {
                self.note(format!("hand off to {to}"));
                if to != HUMAN {
                    self.acting = self.steps.len();
                }
                return false;
            }
            Step::Ask { detail, if_unclear, .. } => {
                self.branch(format!("if {detail} is unclear"), if_unclear.as_deref().unwrap_or_default());
                self.unknown.insert(detail.clone());
            }
            Step::Consult { specialist, message, name } => {
                self.note(format!("consult {specialist} as {name}: {}", message.source()));
                self.unknown.insert(name.clone());
            }
            Step::Call { tool, with, name, if_failed } => {
                self.call(tool, with);
                self.unknown.extend([name.clone(), "error".to_owned()]);
                if let Some(steps) = if_failed {
                    self.branch(format!("if {name} failed"), steps);
                }
            }
            Step::Verify { check, fix } => {
                self.branch(format!("while {check} fails"), fix);
            }
            Step::If { condition, then, otherwise } => {
                return match self.scope(condition.names()).and_then(|scope| condition.holds(&scope).ok()) {
                    Some(holds) => self.block(if holds { then } else { otherwise }),
                    None => {
                        let then_goes_on = self.branch(format!("if {condition}"), then);
                        self.branch("else".to_owned(), otherwise) || then_goes_on
                    }
                };
            }
        }
        true
    }

    /// Steps that may or may not run.
    fn branch(&mut self, when: String, steps: &[Step]) -> bool {
        self.note(when);
        let goes_on = self.block(steps);
        self.note(if goes_on { "go on" } else { "stop" }.to_owned());
        goes_on
    }

    fn note(&mut self, step: String) {
        self.steps.push(PlannedStep::Other(step));
    }

    /// `None` if a later step gives one of the names its value.
    fn scope(&self, names: &HashSet<String>) -> Option<Map> {
        names.is_disjoint(&self.unknown).then(|| self.values.scope(self.run, names))
    }

    /// Whether every name that the argument reads already has a value.
    fn has_all(&self, argument: &Argument) -> bool {
        argument.names().intersection(&self.unknown).all(|name| self.values.named.contains_key(name))
    }

    fn call(&mut self, tool: &str, with: &BTreeMap<String, Argument>) {
        let (mut arguments, mut computed_later) = (self.run.bound_values(tool), Map::new());
        for (name, argument) in with {
            // A value that is there now may have been shown. If a later step changes it, the customer is asked again.
            match argument
                .value(&self.values.scope(self.run, &argument.names()))
                .ok()
                .filter(|_| self.has_all(argument))
            {
                Some(value) => arguments.insert(name.clone(), value),
                None => computed_later.insert(name.clone(), argument.written()),
            };
        }
        self.steps.push(PlannedStep::Call(PlannedCall { tool: tool.to_owned(), arguments, computed_later }));
        if self.run.settings.effect_of(tool) == Some(Effect::Write) {
            self.acting = self.steps.len();
        }
    }
}
