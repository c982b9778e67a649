//! The small language of procedures.

use std::collections::BTreeMap;

use super::{Choosing, Rejection, Translated};
use crate::{
    domain::{Priority, ReturnStatus},
    expression::{Argument, Expression, Template},
};

#[derive(Clone, Debug)]
pub enum Step {
    Ask(Box<Asking>),
    Choose(Box<Choosing>),
    Confirm {
        question: Translated<Template>,
        if_no: Vec<Step>,
    },
    Call(Calling),
    Consult {
        specialist: String,
        message: Template,
        name: String,
    },
    If {
        condition: Expression,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    ForEach {
        list: Expression,
        name: String,
        steps: Vec<Step>,
    },
    Set(BTreeMap<String, Argument>),
    /// The routine's steps are put in when the desk is loaded.
    Run {
        routine: String,
        steps: Vec<Step>,
    },
    Verify {
        check: String,
        fix: Vec<Step>,
    },
    Reply(Translated<Template>),
    HandOff {
        to: String,
        message: Template,
    },
    Finish(Box<Ending>),
}

#[derive(Clone, Debug)]
pub struct Asking {
    pub question: Translated<Template>,
    pub details: Vec<String>,
    pub rejection: Option<Rejection>,
    pub if_unclear: Option<Vec<Step>>,
}

#[derive(Clone, Debug)]
pub struct Calling {
    pub tool: String,
    pub with: BTreeMap<String, Argument>,
    /// What later steps call its result.
    pub name: String,
    pub if_failed: Option<Vec<Step>>,
    /// For a no to the tool's own `confirm`.
    pub if_no: Option<Vec<Step>>,
}

#[derive(Clone, Debug)]
pub struct Ending {
    pub status: ReturnStatus,
    pub reply: Option<Translated<Template>>,
    pub summary: Option<Template>,
    pub finding: Option<(Priority, Template)>,
    pub remaining_work: Option<Template>,
}

/// Lists a step's blocks once, for both kinds of borrow.
macro_rules! blocks_of {
    ($step:expr, $borrow:ident) => {{
        let blocks = match $step {
            Step::Ask(asking) => vec![("if_unclear", asking.if_unclear.$borrow())],
            Step::Choose(choosing) => {
                vec![("if_none", choosing.if_none.$borrow()), ("if_no", choosing.if_no.$borrow())]
            }
            Step::Confirm { if_no, .. } => vec![("if_no", Some(if_no))],
            Step::Call(calling) => vec![("if_failed", calling.if_failed.$borrow()), ("if_no", calling.if_no.$borrow())],
            Step::If { then, otherwise, .. } => vec![("then", Some(then)), ("else", Some(otherwise))],
            Step::ForEach { steps, .. } => vec![("do", Some(steps))],
            Step::Verify { fix, .. } => vec![("fix", Some(fix))],
            _ => Vec::new(),
        };
        blocks.into_iter().filter_map(|(key, steps)| Some((key, steps?))).collect()
    }};
}

impl Step {
    /// The lists of steps that are written within it, each with its key.
    pub fn blocks(&self) -> Vec<(&'static str, &Vec<Step>)> {
        blocks_of!(self, as_ref)
    }

    pub(super) fn blocks_mut(&mut self) -> Vec<(&'static str, &mut Vec<Step>)> {
        blocks_of!(self, as_mut)
    }

    /// What it can say to the customer.
    pub fn texts(&self) -> Vec<&Translated<Template>> {
        match self {
            Step::Ask(asking) => {
                [&asking.question].into_iter().chain(asking.rejection.as_ref().map(|it| &it.reason)).collect()
            }
            Step::Choose(choosing) => {
                [&choosing.question].into_iter().chain(choosing.rejection.as_ref().map(|it| &it.reason)).collect()
            }
            Step::Confirm { question: text, .. } | Step::Reply(text) => vec![text],
            Step::Finish(ending) => ending.reply.iter().collect(),
            _ => Vec::new(),
        }
    }
}
