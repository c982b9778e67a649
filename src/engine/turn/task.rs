//! What the engine asks the runtime to do outside, and what comes back.

use std::time::Duration;

use serde_json::Value;

use crate::{
    domain::{Action, ActionId, CallOrigin, Completion, OpenCall, TriageDecision},
    engine::{calls::starting::Dispatch, ownership::actor::CurrentOwner},
    model::ModelResult,
    tools::CallError,
    understanding::{Reading, Situation, Utterance},
};

const WAIT_FOR_OTHER_CONVERSATION: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub enum Task {
    Pause(Duration),
    /// `earlier` is the request so far, and `latest` the first `count` unread messages.
    Triage {
        earlier: String,
        latest: String,
        count: usize,
    },
    Understand(Box<RunInput>),
    /// Asks the model of the `consulted` specialist, or else the owner's.
    Think {
        consulted: Option<String>,
    },
    Search {
        specialist: String,
        origin: CallOrigin,
        query: String,
    },
    Read(Box<OpenCall>),
    /// Once begun, it must be seen through: its answer may be the only word on what happened.
    Write {
        action: Box<Action>,
        after: Duration,
    },
}

/// A task's answer, with as much of the task as is needed to act on it.
pub enum TaskResult {
    Triaged { count: usize, decision: Box<TriageDecision>, reading: Box<Reading> },
    Understood { input: Box<RunInput>, reading: Box<Reading> },
    Thought { specialist: String, consulted: Option<String>, answer: ModelResult<Completion> },
    Found { origin: CallOrigin, articles: Value },
    Read { call: Box<OpenCall>, answer: Result<Value, CallError> },
    Written { action_id: ActionId, answer: Result<Value, CallError> },
}

/// Words that are to be brought into a run.
#[derive(Clone)]
pub struct RunInput {
    pub(in crate::engine) owner: CurrentOwner,
    pub(in crate::engine) kind: RunInputKind,
    pub situation: Situation,
}

/// A later message, and what was made of it.
pub struct FollowUp<'a> {
    pub owner: &'a CurrentOwner,
    pub text: &'a str,
    /// How many unread messages it is made of.
    pub count: usize,
    pub situation: &'a Situation,
    pub reading: &'a Reading,
}

#[derive(Clone)]
pub enum RunInputKind {
    /// The packet's own request, in several wordings, the likeliest first.
    Opening { wordings: Vec<String> },
    /// The owner's question to another specialist.
    Consult { to: String, message: String },
    /// The first `count` unread messages.
    FollowUp { text: String, count: usize, timing: Timing },
}

/// Where the owner's run stands when a follow-up is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// It has answered, and is listening.
    NewTurn,
    /// It is still working on the messages before.
    MidTurn,
    AwaitingApproval,
}

impl RunInput {
    /// Whose run it is for.
    pub fn specialist(&self) -> &str {
        match &self.kind {
            RunInputKind::Consult { to, .. } => to,
            RunInputKind::Opening { .. } | RunInputKind::FollowUp { .. } => &self.owner.name,
        }
    }

    pub fn utterance(&self) -> Utterance<'_> {
        match &self.kind {
            RunInputKind::Opening { wordings } => Utterance::Request(wordings),
            RunInputKind::Consult { message, .. } => Utterance::Request(std::slice::from_ref(message)),
            RunInputKind::FollowUp { text, .. } => Utterance::FollowUp(text),
        }
    }
}

impl From<Dispatch> for Task {
    fn from(dispatch: Dispatch) -> Task {
        match dispatch {
            Dispatch::Read(call) => Task::Read(call),
            Dispatch::Write { action, after } => Task::Write { action, after },
            Dispatch::WaitForOther => Task::Pause(WAIT_FOR_OTHER_CONVERSATION),
        }
    }
}
