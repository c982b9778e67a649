//! Finds a procedure's unknown names, dead ends and unreachable steps before a customer does.

use std::collections::{BTreeMap, HashSet};

use super::{
    Argument, Settings, Specialist, Step,
    validate::{Faults, keys},
};
use crate::domain::{HUMAN, ReturnStatus};

/// What is certain at one point, on every path that reaches it.
#[derive(Clone)]
struct Known {
    names: HashSet<String>,
    has_reply: bool,
}

struct Lint<'a> {
    settings: &'a Settings,
    owners: Vec<(&'a String, &'a Specialist)>,
    faults: &'a mut Faults,
}

pub(super) fn lint(settings: &Settings, faults: &mut Faults) {
    for (name, procedure) in &settings.procedures {
        let path = format!("procedures.{name}");
        let owners: Vec<_> = settings.specialists.iter().filter(|(_, owner)| owner.procedures.contains(name)).collect();
        faults.require(!owners.is_empty(), &path, "no specialist lists it in `procedures`");
        faults.require(
            procedure.default || !procedure.examples.is_empty(),
            &path,
            "give `examples`, by which it is chosen",
        );
        for detail in &procedure.about {
            faults.known(format!("{path}.about"), "detail", detail, keys(&settings.details));
        }
        let names = ["customer", "context", "details", "previous"].map(String::from).into();
        let path = format!("{path}.steps");
        let open_end =
            Lint { settings, owners, faults }.block(&path, &procedure.steps, Known { names, has_reply: false });
        faults.require(open_end.is_none(), path, "dead end: every path must end in `finish` or `hand_off`");
    }
}

fn either(one: Option<Known>, other: Option<Known>) -> Option<Known> {
    match (one, other) {
        (Some(one), Some(other)) => {
            Some(Known { names: &one.names & &other.names, has_reply: one.has_reply && other.has_reply })
        }
        (one, other) => one.or(other),
    }
}

impl Lint<'_> {
    /// What is known after the steps, or `None` if every path through them ends the procedure.
    fn block(&mut self, path: &str, steps: &[Step], known: Known) -> Option<Known> {
        let mut known = Some(known);
        for (index, step) in steps.iter().enumerate() {
            let path = format!("{path}.{index}");
            let Some(reached) = known else {
                self.faults.add(path, "this step can never be reached");
                return None;
            };
            known = self.step(&path, step, reached);
        }
        known
    }

    fn step(&mut self, path: &str, step: &Step, mut known: Known) -> Option<Known> {
        let mut reads = |names: HashSet<String>| {
            names
                .iter()
                .for_each(|name| self.faults.known(path, "value", name, known.names.iter().map(String::as_str)));
        };
        match step {
            Step::Ask { question, detail, if_unclear } => {
                reads(question.names());
                let unclear = Known { has_reply: false, ..known.clone() };
                self.block(&format!("{path}.if_unclear"), if_unclear.as_deref().unwrap_or_default(), unclear);
                known.names.insert(detail.clone());
            }
            Step::Confirm { question, if_no } => {
                reads(question.names());
                known.has_reply = false;
                let open_end = self.block(&format!("{path}.if_no"), if_no, known.clone());
                self.faults.require(open_end.is_none(), path, "`if_no` must end in `finish` or `hand_off`");
            }
            Step::Call { tool, with, name, if_failed } => {
                reads(with.values().flat_map(Argument::names).collect());
                self.call(path, tool, with);
                let mut failed = known.clone();
                failed.names.insert("error".to_owned());
                known.names.insert(name.clone());
                let failed =
                    if_failed.as_ref().and_then(|steps| self.block(&format!("{path}.if_failed"), steps, failed));
                // After a failure that the procedure goes on from, the result is `none`.
                known.has_reply &= failed.is_none_or(|failed| failed.has_reply);
            }
            Step::Consult { specialist, message, name } => {
                reads(message.names());
                self.listed(path, specialist, "consults", |owner| &owner.consults);
                known.names.insert(name.clone());
            }
            Step::If { condition, then, otherwise } => {
                reads(condition.names());
                let then = self.block(&format!("{path}.then"), then, known.clone());
                return either(then, self.block(&format!("{path}.else"), otherwise, known));
            }
            Step::Verify { check, fix } => {
                self.faults.known(path, "check", check, keys(&self.settings.checks));
                self.block(&format!("{path}.fix"), fix, known.clone());
            }
            Step::Reply(text) => {
                reads(text.names());
                known.has_reply = true;
            }
            Step::HandOff { to, message } => {
                reads(message.names());
                if to != HUMAN {
                    self.listed(path, to, "hands_off_to", |owner| &owner.hands_off_to);
                }
                return None;
            }
            Step::Finish(ending) => {
                let texts = [&ending.reply, &ending.summary, &ending.remaining_work].into_iter().flatten();
                reads(texts.chain(ending.finding.iter().map(|(_, text)| text)).flat_map(|text| text.names()).collect());
                let silent = matches!(ending.status, ReturnStatus::Complete | ReturnStatus::NeedsInput)
                    && !known.has_reply
                    && ending.reply.is_none();
                let faces_customers = self.owners.iter().any(|(_, owner)| !owner.internal);
                self.faults.require(!(silent && faces_customers), path, "the customer would get no reply");
                return None;
            }
        }
        Some(known)
    }

    fn call(&mut self, path: &str, name: &str, with: &BTreeMap<String, Argument>) {
        let Some(tool) = self.settings.tools.get(name) else {
            return self.faults.known(path, "tool", name, keys(&self.settings.tools));
        };
        self.listed(path, name, "tools", |owner| &owner.tools);
        if let Some(arguments) = tool.argument_names() {
            let free = arguments.iter().copied().filter(|argument| !tool.bind.contains_key(*argument));
            keys(with).for_each(|given| self.faults.known(path, "argument", given, free.clone()));
        }
        let required = tool.parameters.as_ref().and_then(|schema| schema.get("required")?.as_array());
        for needed in required.into_iter().flatten().filter_map(|needed| needed.as_str()) {
            let given = with.contains_key(needed) || tool.bind.contains_key(needed);
            self.faults.require(given, path, &format!("`{name}` needs the argument `{needed}`"));
        }
    }

    fn listed(&mut self, path: &str, name: &str, key: &str, list: impl Fn(&Specialist) -> &Vec<String>) {
        for (owner, declared) in &self.owners {
            let what = format!("entry in specialists.{owner}.{key}");
            self.faults.known(path, &what, name, list(declared).iter().map(String::as_str));
        }
    }
}
