//! Finds a procedure's unknown names, dead ends and unreachable steps before a customer does.

use std::collections::HashSet;

use super::{
    Asking, Calling, Choosing, Ending, OPTION, Rejection, Settings, Specialist, Step,
    faults::{CONVERSATION, Faults, keys},
};
use crate::domain::{HUMAN, ReturnStatus};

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

    fn with(&self, name: &str) -> Known {
        let mut known = self.clone();
        known.names.insert(name.to_owned());
        known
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
        let names = CONVERSATION.into_iter().chain(["details", "previous"]).map(String::from).collect();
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
            Step::Ask(asking) => return Some(self.ask(path, asking, known)),
            Step::Choose(choosing) => return Some(self.choose(path, choosing, known)),
            Step::Call(calling) => return Some(self.call(path, calling, &known)),
            Step::ForEach { list, name, steps } => {
                self.faults.value(path, list, known.names());
                // An empty list runs no step, so what the steps set is not known below.
                if let Some(after) = self.block(&format!("{path}.do"), steps, known.with(name)) {
                    known.reply = known.reply.min(after.reply);
                }
            }
            Step::Set(values) => {
                values.values().for_each(|value| self.faults.argument(path, value, known.names()));
                for name in values.keys() {
                    let is_taken = ["customer", "context", "details"].contains(&name.as_str());
                    self.faults.require(!is_taken, path, &format!("`{name}` cannot be set"));
                }
                known.names.extend(values.keys().cloned());
            }
            Step::Run { routine, steps } => return self.block(&format!("routines.{routine}.steps"), steps, known),
            Step::Confirm { question, if_no } => {
                self.faults.translated(path, question, known.names());
                known.reply = Reply::Missing;
                let open_end = self.block(&format!("{path}.if_no"), if_no, known.clone());
                self.faults.require(open_end.is_none(), path, "`if_no` must end in `finish` or `hand_off`");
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

    fn ask(&mut self, path: &str, asking: &Asking, mut known: Known) -> Known {
        self.faults.translated(path, &asking.question, known.names());
        self.optional_block(path, "if_unclear", &asking.if_unclear, Known { reply: Reply::Missing, ..known.clone() });
        // A lone detail that is not declared takes the whole answer. Several could not be told apart.
        for detail in asking.details.iter().filter(|_| asking.details.len() > 1) {
            self.faults.known(path, "detail", detail, keys(&self.settings.details));
        }
        known.names.extend(asking.details.iter().cloned());
        self.rejection(path, asking.rejection.as_ref(), &known);
        Known { reply: known.reply.min(Reply::SentWithQuestion), ..known }
    }

    fn choose(&mut self, path: &str, choosing: &Choosing, mut known: Known) -> Known {
        self.faults.translated(path, &choosing.question, known.names());
        for value in [&choosing.from].into_iter().chain(&choosing.instead_of) {
            self.faults.value(path, value, known.names());
        }
        let with_option = known.with(OPTION);
        self.faults.translated(path, &choosing.label, with_option.names());
        choosing.descriptions().for_each(|value| self.faults.value(path, value, with_option.names()));
        self.rejection(path, choosing.rejection.as_ref(), &with_option);
        if let Some(detail) = &choosing.or_for {
            self.faults.known(path, "detail", detail, keys(&self.settings.details));
            known.names.insert(detail.clone());
        }
        known.names.insert(choosing.name.clone());
        self.optional_block(path, "if_none", &choosing.if_none, known.clone());
        self.optional_block(path, "if_no", &choosing.if_no, Known { reply: Reply::Missing, ..known.clone() });
        Known { reply: known.reply.min(Reply::SentWithQuestion), ..known }
    }

    fn call(&mut self, path: &str, calling: &Calling, before: &Known) -> Known {
        let Calling { tool, with, name, if_failed, if_no } = calling;
        with.values().for_each(|argument| self.faults.argument(path, argument, before.names()));
        self.faults.call(self.settings, path, tool, with);
        let mut known = before.clone();
        if let Some(settings) = self.settings.tools.get(tool) {
            self.listed(path, tool, "tools", |owner| &owner.tools);
            let asks = settings.confirm.is_some();
            self.faults.require(asks || if_no.is_none(), path, &format!("`if_no` needs a `confirm` on `{tool}`"));
            known.reply = if asks { Reply::Missing } else { known.reply };
        }
        // After a failure or a no that the procedure goes on from, the result is `none`.
        let failed = self.optional_block(path, "if_failed", if_failed, known.with("error"));
        let declined = self.optional_block(path, "if_no", if_no, known.clone());
        let reply = failed.into_iter().chain(declined).map(|after| after.reply).fold(known.reply, Reply::min);
        Known { reply, ..known.with(name) }
    }

    fn optional_block(&mut self, path: &str, key: &str, steps: &Option<Vec<Step>>, known: Known) -> Option<Known> {
        self.block(&format!("{path}.{key}"), steps.as_ref()?, known)
    }

    fn rejection(&mut self, path: &str, rejection: Option<&Rejection>, known: &Known) {
        if let Some(Rejection { when, reason }) = rejection {
            self.faults.condition(path, when, known.names());
            self.faults.translated(path, reason, known.names());
        }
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

    fn listed(&mut self, path: &str, name: &str, key: &str, list: impl Fn(&Specialist) -> &Vec<String>) {
        for (owner, declared) in &self.owners {
            let what = format!("entry in specialists.{owner}.{key}");
            self.faults.known(path, &what, name, list(declared).iter().map(String::as_str));
        }
    }
}
