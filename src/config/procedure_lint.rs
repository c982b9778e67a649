//! Finds a procedure's unknown names, dead ends and unreachable steps before a customer does.

use std::collections::{BTreeMap, HashSet};

use super::{
    Ending, Settings, Specialist, Step,
    validate::{Faults, keys},
};
use crate::{
    domain::{HUMAN, ReturnStatus},
    expression::Argument,
};

/// What is certain at one point, on every path that reaches it.
#[derive(Clone)]
struct Known {
    names: HashSet<String>,
    reply: Reply,
}

impl Known {
    fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.names.iter().map(String::as_str)
    }
}

/// Whether there is something to send, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reply {
    Missing,
    /// It goes out with a question, unless that is skipped.
    SentWithQuestion,
    Waiting,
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
            Lint { settings, owners, faults }.block(&path, &procedure.steps, Known { names, reply: Reply::Missing });
        faults.require(open_end.is_none(), path, "dead end: every path must end in `finish` or `hand_off`");
    }
}

fn either(one: Option<Known>, other: Option<Known>) -> Option<Known> {
    match (one, other) {
        (Some(one), Some(other)) => Some(Known { names: &one.names & &other.names, reply: one.reply.min(other.reply) }),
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
        match step {
            Step::Ask { question, detail, if_unclear } => {
                self.faults.translated(path, question, known.names());
                let unclear = Known { reply: Reply::Missing, ..known.clone() };
                self.block(&format!("{path}.if_unclear"), if_unclear.as_deref().unwrap_or_default(), unclear);
                known.names.insert(detail.clone());
                known.reply = known.reply.min(Reply::SentWithQuestion);
            }
            Step::Confirm { question, if_no } => {
                self.faults.translated(path, question, known.names());
                known.reply = Reply::Missing;
                let open_end = self.block(&format!("{path}.if_no"), if_no, known.clone());
                self.faults.require(open_end.is_none(), path, "`if_no` must end in `finish` or `hand_off`");
            }
            Step::Call { tool, with, name, if_failed } => {
                for argument in with.values() {
                    self.faults.argument(path, argument, known.names());
                }
                self.call(path, tool, with);
                let mut failed = known.clone();
                failed.names.insert("error".to_owned());
                known.names.insert(name.clone());
                let failed =
                    if_failed.as_ref().and_then(|steps| self.block(&format!("{path}.if_failed"), steps, failed));
                // After a failure that the procedure goes on from, the result is `none`.
                known.reply = failed.map_or(known.reply, |failed| failed.reply.min(known.reply));
            }
            Step::Consult { specialist, message, name } => {
                self.faults.text(path, message, known.names());
                self.listed(path, specialist, "consults", |owner| &owner.consults);
                known.names.insert(name.clone());
            }
            Step::If { condition, then, otherwise } => {
                self.faults.condition(path, condition, known.names());
                let then = self.block(&format!("{path}.then"), then, known.clone());
                return either(then, self.block(&format!("{path}.else"), otherwise, known));
            }
            Step::Verify { check, fix } => {
                self.faults.known(path, "check", check, keys(&self.settings.checks));
                if let Some(fixed) = self.block(&format!("{path}.fix"), fix, known.clone()) {
                    known.reply = known.reply.min(fixed.reply.max(Reply::SentWithQuestion));
                }
            }
            Step::Reply(text) => {
                self.faults.translated(path, text, known.names());
                known.reply = Reply::Waiting;
            }
            Step::HandOff { to, message } => {
                self.faults.text(path, message, known.names());
                if to != HUMAN {
                    self.listed(path, to, "hands_off_to", |owner| &owner.hands_off_to);
                }
                return None;
            }
            Step::Finish(ending) => {
                self.finish(path, ending, &known);
                return None;
            }
        }
        Some(known)
    }

    fn finish(&mut self, path: &str, ending: &Ending, known: &Known) {
        if let Some(reply) = &ending.reply {
            self.faults.translated(path, reply, known.names());
        }
        let texts = [&ending.summary, &ending.remaining_work].into_iter().flatten();
        for text in texts.chain(ending.finding.iter().map(|(_, text)| text)) {
            self.faults.text(path, text, known.names());
        }
        let faces_customers = self.owners.iter().any(|(_, owner)| !owner.internal);
        let answers = matches!(ending.status, ReturnStatus::Complete | ReturnStatus::NeedsInput);
        if !faces_customers || !answers || ending.reply.is_some() {
            return;
        }
        match known.reply {
            Reply::Missing => self.faults.add(path, "the customer would get no reply"),
            Reply::SentWithQuestion => {
                let flaw = "the customer would get no reply: the earlier one goes out with the question";
                self.faults.flaw(path, Some(flaw.to_owned()));
            }
            Reply::Waiting => {}
        }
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
