//! Every tool call passes through here, whoever proposed it: rules, then the ledger, then approval, then the call.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    draft::{Draft, Drafted},
    turn::Next,
};
use crate::{
    domain::{
        Action, ActionNews, ActionState, CallFault, CallResult, Caller, Effect, Escalation, FailedAttempt, FaultKind,
        Happened, Item, Map, Notice, OnceClaim, OpenCall, OwnerKind, Stage, clip, too_deep,
    },
    tools::{CallError, Tool},
};

const MOST_TRIES: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(200);
const WAIT_FOR_OTHER_CONVERSATION: Duration = Duration::from_millis(100);
const REMEMBERED_READS: usize = 8;
const REMEMBERED_WRITES: usize = 50;
const FAILURES_BEFORE_SUMMARISING: usize = 8;

/// A call as a procedure or a model proposed it, with what its run has seen.
pub(super) struct Proposal {
    pub specialist: String,
    pub caller: Caller,
    pub tool: String,
    pub arguments: Map,
    pub read_only: bool,
    /// Each tool's latest result in this run.
    pub results: Map,
}

enum Earlier {
    Never,
    Done(Box<Action>),
    UnderWay,
    ForAPerson(String),
}

pub(super) fn news(action: &Action) -> ActionNews {
    ActionNews {
        specialist: action.specialist.clone(),
        action: action.taken(),
        error: action.error.clone(),
        by: action.settled_by.clone(),
    }
}

impl Draft<'_> {
    /// `Some` when something outside has to happen next.
    pub(super) fn propose(&mut self, proposal: Proposal) -> Drafted<Option<Next>> {
        let checked =
            self.desk.tools.get(&proposal.tool).ok_or_else(|| FaultKind::Invalid.because("There is no such tool."));
        let (tool, scope) = match checked.and_then(|tool| Ok((tool, self.permitted(tool, &proposal)?))) {
            Ok(permitted) => permitted,
            Err(fault) => {
                self.refuse(&proposal.specialist, &proposal.caller, &proposal.tool, fault);
                return Ok(None);
            }
        };
        let action = Action {
            id: self.state.next_id("act"),
            conversation_id: self.state.id.clone(),
            specialist: proposal.specialist,
            tool: proposal.tool,
            effect: tool.settings.effect(),
            arguments: scope["args"].as_object().cloned().unwrap_or_default(),
            bound: tool.settings.bind.keys().cloned().collect(),
            state: ActionState::Started,
            result: None,
            error: None,
            approval_id: None,
            settled_by: None,
            comment: None,
            created_at: self.now,
        };
        let call = OpenCall {
            once_key: self.once_key(tool, &action),
            action,
            caller: proposal.caller,
            stage: Stage::Approved,
            meanwhile: Vec::new(),
        };
        let hold_because = tool.settings.approve_when.as_ref().and_then(|rule| match rule.holds(&scope) {
            Ok(holds) => holds.then(|| format!("`{rule}` holds.")),
            Err(error) => Some(format!("The rule could not be evaluated: {error}")),
        });
        match (self.earlier(&call)?, hold_because) {
            (Earlier::Never, Some(reason)) => {
                self.hold(call, reason);
                Ok(None)
            }
            (Earlier::Never, None) if call.action.effect == Effect::Read => Ok(Some(Next::Read(Box::new(call)))),
            (earlier, _) => self.start(call, earlier),
        }
    }

    /// The scope of the tool's rules, whose `args` are what would be sent.
    fn permitted(&self, tool: &Tool, proposal: &Proposal) -> Result<Map, CallFault> {
        if proposal.read_only && tool.settings.effect() == Effect::Write {
            return Err(FaultKind::Refused.because("This work is read-only."));
        }
        if proposal.arguments.values().any(too_deep) {
            return Err(FaultKind::Invalid.because("The arguments are nested too deeply."));
        }
        let mut arguments =
            tool.validate(proposal.arguments.clone()).map_err(|error| FaultKind::Invalid.because(error))?;
        let mut scope = Map::from_iter([("context".to_owned(), self.state.context.clone().into())]);
        scope.extend(self.state.customer.as_ref().map(|customer| ("customer".to_owned(), json!(customer))));
        for (name, source) in &tool.settings.bind {
            let value = source.value(&scope).ok().filter(|value| !value.is_null());
            let lacking =
                || FaultKind::NoIdentity.because(format!("It needs `{source}`, which this conversation lacks."));
            arguments.insert(name.clone(), value.ok_or_else(lacking)?);
        }
        scope.extend([("args".to_owned(), arguments.into()), ("results".to_owned(), proposal.results.clone().into())]);
        match tool.settings.allow_when.as_ref().map(|rule| (rule, rule.holds(&scope))) {
            None | Some((_, Ok(true))) => Ok(scope),
            Some((rule, Ok(false))) => Err(FaultKind::Refused.because(format!("It is allowed only when `{rule}`."))),
            Some((_, Err(error))) => {
                Err(FaultKind::Refused.because(format!("Its rule could not be evaluated: {error}")))
            }
        }
    }

    fn once_key(&self, tool: &Tool, action: &Action) -> Option<String> {
        // "inv-7 " is the same invoice as "INV-7". Being wrong this way only costs a person's look.
        let plain = |name: &String| match action.arguments.get(name) {
            Some(Value::String(text)) => text.trim().to_lowercase().into(),
            other => other.cloned().unwrap_or_default(),
        };
        let named: Map = tool
            .settings
            .once_per
            .as_ref()?
            .iter()
            .chain(&action.bound)
            .map(|name| (name.clone(), plain(name)))
            .collect();
        Some(self.desk.fingerprint("once", json!([action.tool, named])))
    }

    pub(super) fn call_print(&self, action: &Action) -> String {
        self.desk.fingerprint("call", json!([action.tool, action.arguments]))
    }

    /// Whether this write has been made before.
    fn earlier(&self, call: &OpenCall) -> Drafted<Earlier> {
        if call.action.effect == Effect::Read {
            return Ok(Earlier::Never);
        }
        let print = self.call_print(&call.action);
        let holder = match &call.once_key {
            Some(key) => self.holder(key)?,
            None => self
                .state
                .turn
                .iter()
                .flat_map(|turn| &turn.writes)
                .find(|(other, _)| *other == print)
                .map(|(_, id)| id.clone()),
        };
        let Some(id) = holder else { return Ok(Earlier::Never) };
        Ok(match self.action(&id)? {
            None => Earlier::ForAPerson("its record has been erased".to_owned()),
            Some(action) => match action.state {
                // It failed between the two reads, and has freed its key.
                ActionState::Failed | ActionState::Started => Earlier::UnderWay,
                ActionState::Unknown => Earlier::ForAPerson(format!("the outcome of {id} is unknown")),
                ActionState::Succeeded if self.call_print(&action) == print => Earlier::Done(Box::new(action)),
                ActionState::Succeeded => Earlier::ForAPerson(format!("{id} had other arguments")),
            },
        })
    }

    /// Records the intent, unless the ledger shows that the call is not to be made.
    fn start(&mut self, mut call: OpenCall, earlier: Earlier) -> Drafted<Option<Next>> {
        match earlier {
            Earlier::UnderWay => Ok(Some(Next::Pause(WAIT_FOR_OTHER_CONVERSATION))),
            Earlier::Done(action) => {
                self.emit(Happened::ActionRepeated(news(&action)));
                let outcome = Ok(action.result.clone().unwrap_or_default());
                self.deliver(OpenCall { action: *action, ..call }, outcome, true).map(|()| None)
            }
            Earlier::ForAPerson(why) => {
                let detail = format!(
                    "{} was not called with {}: {why}.",
                    call.action.tool,
                    json!(call.action.taken().arguments)
                );
                self.escalate(Escalation::ConflictingAction, &detail).map(|()| None)
            }
            Earlier::Never => {
                (call.stage, call.action.created_at) = (Stage::Started { tries: 1 }, self.now);
                let within =
                    self.settings.tools.get(&call.action.tool).and_then(|tool| tool.once_within).map(|span| span.0);
                self.records.claims.extend(call.once_key.clone().map(|key| OnceClaim {
                    key,
                    action_id: call.action.id.clone(),
                    within,
                }));
                self.record_action(&call.action);
                self.emit(Happened::ActionStarted(news(&call.action)));
                let next = Next::Write { action: Box::new(call.action.clone()), after: Duration::ZERO };
                self.state.calls.push(call);
                Ok(Some(next))
            }
        }
    }

    /// Goes on with a call that was approved, or that was started and has no known outcome.
    pub(super) fn continue_call(&mut self, index: usize) -> Drafted<Option<Next>> {
        let mut call = self.state.calls.remove(index);
        let Stage::Started { tries } = call.stage else {
            let earlier = self.earlier(&call)?;
            if matches!(earlier, Earlier::UnderWay) {
                self.state.calls.insert(index, call.clone());
            }
            return self.start(call, earlier);
        };
        let safe_to_repeat = call.action.effect == Effect::Read
            || self.settings.tools.get(&call.action.tool).is_some_and(|tool| tool.idempotent);
        let still_wanted = call.action.approval_id.is_some() || self.is_current(&call.caller);
        if safe_to_repeat && still_wanted && tries < MOST_TRIES {
            call.stage = Stage::Started { tries: tries + 1 };
            let next = Next::Write { action: Box::new(call.action.clone()), after: RETRY_PAUSE * tries };
            self.state.calls.insert(index, call);
            return Ok(Some(next));
        }
        let error =
            call.action.error.get_or_insert_with(|| "Baton stopped before the answer was stored.".to_owned()).clone();
        call.action.state = ActionState::Unknown;
        self.record_action(&call.action);
        self.emit(Happened::ActionFinished(news(&call.action)));
        self.note_failure(&call.action.specialist, &call.action.tool, &error);
        self.escalate(Escalation::UnknownOutcome, &format!("It is {} ({}).", call.action.id, call.action.tool))
            .map(|()| None)
    }

    /// An answer is recorded whoever owns the conversation by now: the ledger says what happened.
    pub(super) fn write_answered(&mut self, action_id: &str, answer: &Result<Value, CallError>) -> Drafted {
        let Some(index) = self.state.calls.iter().position(|call| call.action.id == action_id) else { return Ok(()) };
        let call = &mut self.state.calls[index];
        match answer {
            // A failure on a repeat says nothing of the try before it.
            Err(CallError::Failed { message, .. }) if call.stage != (Stage::Started { tries: 1 }) => {
                call.action.error = Some(message.clone())
            }
            Err(CallError::Unknown { message }) => call.action.error = Some(message.clone()),
            _ => {
                let call = self.state.calls.remove(index);
                return self.finish_call(call, answer);
            }
        }
        Ok(())
    }

    pub(super) fn finish_call(&mut self, mut call: OpenCall, answer: &Result<Value, CallError>) -> Drafted {
        let outcome = match answer {
            Ok(result) if too_deep(result) => Ok(result.to_string().into()),
            Ok(result) => Ok(result.clone()),
            Err(CallError::Failed { status, message, .. }) => {
                Err(CallFault { status: *status, ..FaultKind::Failed.because(clip(message, 400)) })
            }
            Err(CallError::Unknown { message }) => Err(FaultKind::Failed.because(clip(message, 400))),
        };
        let action = &mut call.action;
        action.state = if outcome.is_ok() { ActionState::Succeeded } else { ActionState::Failed };
        (action.result, action.error) =
            (outcome.clone().ok(), outcome.as_ref().err().map(|fault| fault.message.clone()));
        if let Some(error) = &action.error {
            self.records.releases.extend(call.once_key.as_ref().map(|_| action.id.clone()));
            self.note_failure(&action.specialist, &action.tool, error);
        } else if action.effect == Effect::Write {
            let print = self.call_print(action);
            self.state.turn.iter_mut().for_each(|turn| turn.writes.push((print.clone(), action.id.clone())));
        }
        self.emit(Happened::ActionFinished(news(action)));
        self.deliver(call, outcome, false)
    }

    /// Gives an outcome to the run that asked for it or, if that run is over, to the customer or a person.
    fn deliver(&mut self, call: OpenCall, outcome: Result<Value, CallFault>, repeated: bool) -> Drafted {
        let OpenCall { mut action, caller, meanwhile, .. } = call;
        let text =
            outcome.as_ref().ok().map(|result| result.as_str().map_or_else(|| result.to_string(), str::to_owned));
        let large = text.filter(|text| text.len() > self.settings.limits.artifact_bytes);
        let artifact = large.map(|text| self.keep_artifact(&action.tool, text));
        if !repeated {
            if let Some(artifact) = artifact.as_ref().filter(|_| action.effect == Effect::Read) {
                action.result = Some(json!({ "artifact": artifact }));
            }
            self.record_action(&action);
        }
        if self.is_current(&caller) {
            let result = CallResult {
                action: Some(action.taken()),
                repeated,
                artifact,
                meanwhile,
                ..CallResult::new(&caller.call_id, &action.tool, outcome)
            };
            self.write_down(caller.consulted.as_deref(), Item::Result(result));
        } else if action.approval_id.is_some() && !self.state.case.closed {
            match outcome {
                Ok(_) if self.state.owner_kind() == Some(OwnerKind::Human) => {}
                Ok(_) => self.notify(Notice::ApprovedActionDone),
                Err(fault) => self.escalate(
                    Escalation::Blocked,
                    &format!("The approved {} failed: {}", action.tool, fault.message),
                )?,
            }
        }
        Ok(())
    }

    pub(super) fn is_current(&self, caller: &Caller) -> bool {
        self.state.handoff_id() == Some(&caller.handoff_id)
    }

    pub(super) fn refuse(&mut self, specialist: &str, caller: &Caller, tool: &str, fault: CallFault) {
        self.emit(Happened::ActionRefused {
            specialist: specialist.to_owned(),
            tool: tool.to_owned(),
            reason: fault.message.clone(),
        });
        self.note_failure(specialist, tool, &fault.message);
        self.write_down(caller.consulted.as_deref(), Item::Result(CallResult::new(&caller.call_id, tool, Err(fault))));
    }

    /// Writes the ledger's row, and keeps the case's short list in step with it.
    pub(super) fn record_action(&mut self, action: &Action) {
        self.records.actions.push(action.clone());
        let actions = &mut self.state.case.actions;
        actions.retain(|other| other.id != action.id);
        actions.push(action.taken());
        let most = if action.effect == Effect::Read { REMEMBERED_READS } else { REMEMBERED_WRITES };
        let alike: Vec<_> = (0..actions.len()).filter(|index| actions[*index].effect == action.effect).collect();
        if alike.len() > most {
            actions.remove(alike[0]);
        }
    }

    /// Once failures pile up, those of one tool share an entry, with their count and the first and latest error.
    pub(super) fn note_failure(&mut self, specialist: &str, tool: &str, error: &str) {
        let (failures, error) = (&mut self.state.case.failed_attempts, clip(error, 300));
        let piled_up = failures.len() >= FAILURES_BEFORE_SUMMARISING;
        let alike = |failure: &&mut FailedAttempt| {
            failure.specialist == specialist && failure.tool == tool && (piled_up || failure.error == error)
        };
        match failures.iter_mut().rfind(alike) {
            Some(failure) if failure.error == error => failure.count += 1,
            Some(failure) => {
                let first = failure.error.split(" … ").next().unwrap_or_default();
                (failure.error, failure.count) = (format!("{first} … {error}"), failure.count + 1);
            }
            None => failures.push(FailedAttempt {
                specialist: specialist.to_owned(),
                tool: tool.to_owned(),
                error,
                count: 1,
            }),
        }
    }
}
