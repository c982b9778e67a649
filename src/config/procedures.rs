//! The small language of procedures.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;

use super::{Settings, Translated};
use crate::{
    domain::{Effect, HUMAN, Priority, ReturnStatus},
    expression::{Argument, Expression, Template},
};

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
    /// It is the specialist's way with anything that nothing else fits.
    #[serde(default)]
    pub default: bool,
    /// Details that it uses without asking. A new value for one starts it again, as for those that it asks for.
    #[serde(default)]
    pub about: Vec<String>,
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
    pub fn subjects(&self) -> Vec<&String> {
        let mut subjects = Vec::new();
        visit(&self.steps, false, &mut |step, _| {
            if let Step::Ask { detail, .. } = step {
                subjects.push(detail);
            }
        });
        subjects.extend(&self.about);
        let mut seen = HashSet::new();
        subjects.retain(|detail| seen.insert(*detail));
        subjects
    }

    pub fn shares_a_subject_with(&self, other: &Procedure) -> bool {
        self.subjects().iter().any(|detail| other.subjects().contains(detail))
    }

    /// Whether it can write, or set another specialist to work, before it has asked for a yes or a no.
    pub fn acts_unconfirmed(&self, settings: &Settings) -> bool {
        let mut found = false;
        visit(&self.steps, false, &mut |step, confirmed| {
            let acts = match step {
                Step::Call { tool, .. } => settings.effect_of(tool) == Some(Effect::Write),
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
            Step::Ask { if_unclear: Some(steps), .. }
            | Step::Call { if_failed: Some(steps), .. }
            | Step::Verify { fix: steps, .. } => {
                visit(steps, confirmed, show);
            }
            // No path goes on from here.
            Step::HandOff { .. } | Step::Finish(_) => return true,
            _ => {}
        }
    }
    confirmed
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenStep")]
pub enum Step {
    Ask { question: Translated<Template>, detail: String, if_unclear: Option<Vec<Step>> },
    Confirm { question: Translated<Template>, if_no: Vec<Step> },
    Call { tool: String, with: BTreeMap<String, Argument>, name: String, if_failed: Option<Vec<Step>> },
    Consult { specialist: String, message: Template, name: String },
    If { condition: Expression, then: Vec<Step>, otherwise: Vec<Step> },
    Verify { check: String, fix: Vec<Step> },
    Reply(Translated<Template>),
    HandOff { to: String, message: Template },
    Finish(Ending),
}

impl Step {
    /// The lists of steps within it, each with its key.
    pub fn blocks(&self) -> Vec<(&'static str, &[Step])> {
        match self {
            Step::Ask { if_unclear: Some(steps), .. } => vec![("if_unclear", steps)],
            Step::Confirm { if_no, .. } => vec![("if_no", if_no)],
            Step::Call { if_failed: Some(steps), .. } => vec![("if_failed", steps)],
            Step::If { then, otherwise, .. } => vec![("then", then), ("else", otherwise)],
            Step::Verify { fix, .. } => vec![("fix", fix)],
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub status: ReturnStatus,
    pub reply: Option<Translated<Template>>,
    pub summary: Option<Template>,
    pub finding: Option<(Priority, Template)>,
    pub remaining_work: Option<Template>,
}

/// A step as it is written: one verb, and the keys that go with it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenStep {
    ask: Option<Translated<Template>>,
    r#for: Option<String>,
    if_unclear: Option<Vec<Step>>,
    confirm: Option<Translated<Template>>,
    if_no: Option<Vec<Step>>,
    call: Option<String>,
    with: Option<BTreeMap<String, Argument>>,
    r#as: Option<String>,
    if_failed: Option<Vec<Step>>,
    consult: Option<String>,
    r#if: Option<Expression>,
    then: Option<Vec<Step>>,
    r#else: Option<Vec<Step>>,
    verify: Option<String>,
    fix: Option<Vec<Step>>,
    hand_off: Option<String>,
    message: Option<Template>,
    finish: Option<ReturnStatus>,
    reply: Option<Translated<Template>>,
    summary: Option<Template>,
    finding: Option<Template>,
    severity: Option<Priority>,
    remaining_work: Option<Template>,
}

impl WrittenStep {
    fn take_step(&mut self) -> Result<Step, &'static str> {
        Ok(if let Some(question) = self.ask.take() {
            let detail = self.r#for.take().ok_or("`ask` needs `for`, the name of the detail")?;
            Step::Ask { question, detail, if_unclear: self.if_unclear.take() }
        } else if let Some(question) = self.confirm.take() {
            Step::Confirm { question, if_no: self.if_no.take().ok_or("`confirm` needs `if_no`, the steps for a no")? }
        } else if let Some(tool) = self.call.take() {
            let name = self.r#as.take().unwrap_or_else(|| tool.clone());
            Step::Call { tool, with: self.with.take().unwrap_or_default(), name, if_failed: self.if_failed.take() }
        } else if let Some(specialist) = self.consult.take() {
            let name = self.r#as.take().unwrap_or_else(|| specialist.clone());
            Step::Consult { specialist, message: self.message.take().ok_or("`consult` needs `message`")?, name }
        } else if let Some(condition) = self.r#if.take() {
            let then = self.then.take().ok_or("`if` needs `then`")?;
            Step::If { condition, then, otherwise: self.r#else.take().unwrap_or_default() }
        } else if let Some(check) = self.verify.take() {
            Step::Verify { check, fix: self.fix.take().unwrap_or_default() }
        } else if let Some(to) = self.hand_off.take() {
            Step::HandOff { to, message: self.message.take().ok_or("`hand_off` needs `message`")? }
        } else if let Some(status) = self.finish.take() {
            Step::Finish(Ending {
                status,
                reply: self.reply.take(),
                summary: self.summary.take(),
                finding: self.finding.take().map(|text| (self.severity.take().unwrap_or_default(), text)),
                remaining_work: self.remaining_work.take(),
            })
        } else {
            let verbs = "a step needs one of ask, confirm, call, consult, if, verify, reply, hand_off or finish";
            Step::Reply(self.reply.take().ok_or(verbs)?)
        })
    }

    fn unused_key(&self) -> Option<&'static str> {
        macro_rules! first_set {
            ($($key:ident),*) => { None$(.or(self.$key.as_ref().map(|_| stringify!($key))))* };
        }
        let key = first_set!(
            r#for,
            if_unclear,
            confirm,
            if_no,
            call,
            with,
            r#as,
            if_failed,
            consult,
            r#if,
            then,
            r#else,
            verify,
            fix,
            hand_off,
            message,
            finish,
            reply,
            summary,
            finding,
            severity,
            remaining_work
        );
        key.map(|key| key.trim_start_matches("r#"))
    }
}

impl TryFrom<WrittenStep> for Step {
    type Error = String;

    fn try_from(mut written: WrittenStep) -> Result<Step, String> {
        let step = written.take_step()?;
        written.unused_key().map_or(Ok(step), |key| Err(format!("`{key}` does not belong in this step")))
    }
}
