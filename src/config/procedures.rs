//! The small language of procedures.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Argument, Expression, Template};
use crate::domain::{Priority, ReturnStatus};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Procedure {
    pub description: String,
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

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenStep")]
pub enum Step {
    Ask { question: Template, detail: String, if_unclear: Option<Vec<Step>> },
    Confirm { question: Template, if_no: Vec<Step> },
    Call { tool: String, with: BTreeMap<String, Argument>, name: String, if_failed: Option<Vec<Step>> },
    Consult { specialist: String, message: Template, name: String },
    If { condition: Expression, then: Vec<Step>, otherwise: Vec<Step> },
    Verify { check: String, fix: Vec<Step> },
    Reply(Template),
    HandOff { to: String, message: Template },
    Finish(Ending),
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub status: ReturnStatus,
    pub reply: Option<Template>,
    pub summary: Option<Template>,
    pub finding: Option<(Priority, Template)>,
    pub remaining_work: Option<Template>,
}

/// A step as it is written: one verb, and the keys that go with it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenStep {
    ask: Option<Template>,
    r#for: Option<String>,
    if_unclear: Option<Vec<Step>>,
    confirm: Option<Template>,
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
    reply: Option<Template>,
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
