//! Looks ahead from a confirmation, to say what a yes would set off.

use std::collections::{BTreeMap, HashSet};

use super::{
    Run, Values,
    values::{MOST_VALUE_BYTES, items_of},
};
use crate::{
    config::{Calling, Step},
    domain::{Effect, HUMAN, Map, PlannedCall, PlannedStep, json_bytes},
    expression::{Argument, Expression},
};

/// Past this many rounds, a loop is planned as one whose list is not yet known.
const MOST_REPEATS: usize = 1_000;

struct Planner<'a> {
    run: &'a Run<'a>,
    values: Values<'a>,
    /// Names that get their values after the question.
    unknown: HashSet<String>,
    steps: Vec<PlannedStep>,
    /// How many steps there are up to the last one that acts.
    acting: usize,
    /// How many rounds of loops it has gone through.
    repeats: usize,
}

/// `rest` is what remains of each block around the confirmation, outermost first. The plan ends at the next
/// confirmation, and leaves out what only words a reply, so that such an edit asks nobody again.
pub(super) fn after_yes(run: &Run<'_>, values: &Values<'_>, rest: &[&[Step]]) -> Vec<PlannedStep> {
    let mut planner =
        Planner { run, values: values.clone(), unknown: HashSet::new(), steps: Vec::new(), acting: 0, repeats: 0 };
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
            Step::Ask(asking) => {
                let if_unclear = asking.if_unclear.as_deref().unwrap_or_default();
                self.branch(format!("if {} is unclear", asking.details.join(" or ")), if_unclear);
                self.unknown.extend(asking.details.iter().cloned());
            }
            Step::Choose(choosing) => {
                self.note(format!("choose {} from {}", choosing.name, choosing.from));
                choosing.or_for.iter().chain([&choosing.name]).for_each(|name| self.forget(name));
                for (key, steps) in step.blocks() {
                    self.branch(format!("{key} of {}", choosing.name), steps);
                }
            }
            Step::ForEach { list, name, steps } => return self.for_each(list, name, steps),
            Step::Set(values) => self.set(values),
            Step::Run { steps, .. } => return self.block(steps),
            Step::Consult { specialist, message, name } => {
                self.note(format!("consult {specialist} as {name}: {}", message.source()));
                self.unknown.insert(name.clone());
            }
            Step::Call(Calling { tool, with, name, if_failed, if_no }) => {
                self.call(tool, with);
                self.unknown.extend([name.clone(), "error".to_owned()]);
                if let Some(steps) = if_failed {
                    self.branch(format!("if {name} failed"), steps);
                }
                if let Some(steps) = if_no {
                    self.branch(format!("if {name} is declined"), steps);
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
        let before = self.values.named.clone();
        let goes_on = self.block(steps);
        let is_new = |(name, value): &(&String, _)| before.get(*name) != Some(*value);
        let set_here: Vec<_> = self.values.named.iter().filter(is_new).map(|(name, _)| name.clone()).collect();
        set_here.iter().for_each(|name| self.forget(name));
        self.note(if goes_on { "go on" } else { "stop" }.to_owned());
        goes_on
    }

    /// A list that is known gives each of its calls, with its own arguments.
    fn for_each(&mut self, list: &Expression, name: &str, steps: &[Step]) -> bool {
        let items = self.scope(list.names()).and_then(|scope| items_of(list.value(&scope).ok()?));
        let Some(items) = items.filter(|items| self.repeats + items.len() <= MOST_REPEATS) else {
            self.forget(name);
            // What one round sets, the next one reads.
            let mut first_round =
                Planner { steps: Vec::new(), values: self.values.clone(), unknown: self.unknown.clone(), ..*self };
            first_round.branch(String::new(), steps);
            self.values = first_round.values;
            self.unknown = first_round.unknown;
            self.branch(format!("for each {name} in {list}"), steps);
            return true;
        };
        self.repeats += items.len();
        items.iter().all(|item| {
            self.values.set(name, item);
            self.unknown.remove(name);
            self.block(steps)
        })
    }

    fn set(&mut self, values: &BTreeMap<String, Argument>) {
        let known = |argument: &Argument| argument.value(&self.scope(&argument.names())?).ok();
        let values: Vec<_> = values.iter().map(|(name, argument)| (name, argument, known(argument))).collect();
        for (name, argument, value) in values {
            if let Some(value) = value.filter(|value| json_bytes(value) <= MOST_VALUE_BYTES) {
                self.values.set(name, &value);
                self.unknown.remove(name);
            } else {
                self.note(format!("set {name} to {}", argument.written()));
                self.forget(name);
            }
        }
    }

    /// Its value is whatever a step after the question gives it.
    fn forget(&mut self, name: &str) {
        self.values.named.remove(name);
        self.unknown.insert(name.to_owned());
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
