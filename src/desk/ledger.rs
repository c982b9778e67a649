//! Every tool call passes through here, whoever proposed it: rules, then the ledger, then approval, then the call.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    draft::{Draft, Drafted},
    once::OnceKeys,
    rules::{Permit, Proposal},
    turn::Next,
};
use crate::{
    domain::{
        Action, ActionNews, ActionState, CallFault, CallResult, Caller, Effect, Escalation, FailedAttempt, FaultKind,
        Happened, Item, LateAnswer, Map, Notice, OnceClaim, OpenCall, OwnerKind, Stage, Unparsed, clip, too_deep,
    },
    tools::CallError,
};

const MOST_TRIES: u32 = 4;
const RETRY_PAUSE: Duration = Duration::from_millis(200);
const WAIT_FOR_OTHER_CONVERSATION: Duration = Duration::from_millis(100);
const REMEMBERED_READS: usize = 8;
const REMEMBERED_WRITES: usize = 50;
const LATE_ANSWER_BYTES: usize = 2_000;
const FAILURES_BEFORE_SUMMARISING: usize = 8;

enum Earlier {
    /// With the keys of a `once_per` write.
    Never(Option<OnceKeys>),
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
        let permitted = match self.desk.tools.get(&proposal.tool) {
            Some(tool) => self.permit(tool, &proposal)?.map(|permit| (&tool.settings, permit)),
            None => Err(FaultKind::Invalid.because("There is no such tool.")),
        };
        let Proposal { specialist, caller, tool, mut arguments, .. } = proposal;
        let (settings, Permit { arguments, approval_reason }) = match permitted {
            Ok(permitted) => permitted,
            Err(fault) => {
                arguments.retain(|_, value| !too_deep(value));
                self.refuse(&specialist, &caller, &tool, arguments, fault);
                return Ok(None);
            }
        };
        let action = Action {
            id: self.state.next_id("act"),
            conversation_id: self.state.id.clone(),
            specialist,
            tool,
            effect: settings.effect(),
            arguments,
            bound: settings.bind.keys().cloned().collect(),
            state: ActionState::Started,
            result: None,
            error: None,
            approval_id: None,
            settled_by: None,
            comment: None,
            created_at: self.now,
            may_have_acted: false,
            late_answer: None,
        };
        let call = OpenCall {
            action,
            caller,
            stage: Stage::Approved,
            once_key: None,
            meanwhile: Vec::new(),
            journal_length: Some(self.state.journal_length),
        };
        match (self.earlier(&call.action)?, approval_reason) {
            (Earlier::Never(_), Some(reason)) => self.hold(call, reason).map(|()| None),
            (Earlier::Never(_), None) if call.action.effect == Effect::Read => Ok(Some(Next::Read(Box::new(call)))),
            (earlier, _) => self.start(call, earlier),
        }
    }

    pub(super) fn call_print(&self, action: &Action) -> String {
        self.desk.hasher.fingerprint("call", json!([action.tool, action.arguments]))
    }

    /// Whether this write has been made before.
    fn earlier(&self, action: &Action) -> Drafted<Earlier> {
        if action.effect == Effect::Read {
            return Ok(Earlier::Never(None));
        }
        let keys = self.desk.once_schemes.keys(&self.desk.hasher, action, &self.state.bind_scope());
        let holder = match &keys {
            Some(keys) => keys.to_look_up.iter().find_map(|key| self.holder(key).transpose()).transpose()?,
            None => {
                let (print, mut writes) =
                    (self.call_print(action), self.state.turn.iter().flat_map(|turn| &turn.writes));
                writes.find(|(other, _)| *other == print).map(|(_, id)| id.clone())
            }
        };
        let Some(id) = holder else { return Ok(Earlier::Never(keys)) };
        let Some(first) = self.action(&id)? else {
            return Ok(Earlier::ForAPerson("its record has been erased".to_owned()));
        };
        // The tool may have been renamed since.
        let is_same =
            self.call_print(&Action { tool: action.tool.clone(), ..first.clone() }) == self.call_print(action);
        Ok(match first.state {
            _ if first.may_have_acted => {
                Earlier::ForAPerson(format!("{id} reported an error but may have acted first, so check and settle it"))
            }
            // A person has settled it as not done, within the turn that remembers it.
            ActionState::Failed if keys.is_none() => Earlier::Never(None),
            // It failed between the two reads, and has freed its key.
            ActionState::Failed | ActionState::Started => Earlier::UnderWay,
            ActionState::Unknown => Earlier::ForAPerson(format!("the outcome of {id} is unknown")),
            ActionState::Succeeded if is_same => Earlier::Done(Box::new(first)),
            ActionState::Succeeded => Earlier::ForAPerson(format!("{id} had other arguments")),
        })
    }

    /// Records the intent, unless the ledger shows that the call is not to be made.
    fn start(&mut self, mut call: OpenCall, earlier: Earlier) -> Drafted<Option<Next>> {
        match earlier {
            Earlier::UnderWay => Ok(Some(Next::Pause(WAIT_FOR_OTHER_CONVERSATION))),
            Earlier::Done(action) => {
                self.emit(Happened::ActionRepeated(news(&action)));
                let outcome = Ok(Unparsed::of(&action.result.clone().unwrap_or_default()));
                let action = Action { tool: call.action.tool.clone(), ..*action };
                self.deliver(OpenCall { action, ..call }, outcome, true).map(|()| None)
            }
            Earlier::ForAPerson(why) => {
                let detail = format!(
                    "{} was not called with {}: {why}.",
                    call.action.tool,
                    json!(call.action.taken().arguments)
                );
                self.escalate(Escalation::ConflictingAction, &detail).map(|()| None)
            }
            Earlier::Never(keys) => {
                call.stage = Stage::Started { tries: 1 };
                call.action.created_at = self.now;
                call.once_key = keys.as_ref().map(|keys| keys.to_claim.clone());
                let within =
                    self.settings.tools.get(&call.action.tool).and_then(|tool| tool.once_within).map(|span| span.0);
                self.records.claims.extend(keys.map(|keys| OnceClaim {
                    key: keys.to_claim,
                    scheme_id: keys.scheme_id,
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
            // The desk or the conversation may have changed since the approver was answered.
            match self.still_permitted(&call)? {
                Ok(tool) => call.action.tool = tool,
                Err(fault) => return self.refuse_approved(call, fault).map(|()| None),
            }
            let earlier = self.earlier(&call.action)?;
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
            Err(error) if call.stage != (Stage::Started { tries: 1 }) => call.action.error = Some(error.to_string()),
            Err(CallError::Unknown { message }) => call.action.error = Some(message.clone()),
            _ => {
                let call = self.state.calls.remove(index);
                return self.finish_call(call, answer);
            }
        }
        Ok(())
    }

    /// The process that sent this write has lost the lease, and another has decided what becomes of it.
    pub(super) fn write_answered_late(&mut self, action_id: &str, answer: &Result<Value, CallError>) -> Drafted {
        let (succeeded, text) = match answer {
            Ok(result) => (true, Unparsed::of(result).text()),
            Err(CallError::Unknown { .. }) => return Ok(()),
            Err(error) => (false, error.to_string()),
        };
        let answer = LateAnswer { succeeded, text: clip(&text, LATE_ANSWER_BYTES) };
        let Some(mut action) = self.action(action_id)? else { return Ok(()) };
        action.late_answer = Some(answer.clone());
        if let Some(call) = self.state.calls.iter_mut().find(|call| call.action.id == action_id) {
            call.action.late_answer = Some(answer.clone());
        }
        self.records.actions.push(action.clone());
        self.emit(Happened::ActionAnsweredLate { action_id: action.id, tool: action.tool.clone(), answer });
        if succeeded && action.state == ActionState::Failed {
            let detail = format!("{action_id} ({}) was settled as not done, but has since succeeded.", action.tool);
            return self.escalate(Escalation::ConflictingAction, &detail);
        }
        Ok(())
    }

    pub(super) fn finish_call(&mut self, mut call: OpenCall, answer: &Result<Value, CallError>) -> Drafted {
        let outcome = match answer {
            Ok(result) if too_deep(result) => Ok(Unparsed::of(&result.to_string().into())),
            Ok(result) => Ok(Unparsed::of(result)),
            Err(error) => {
                Err(CallFault { status: error.status(), ..FaultKind::Failed.because(clip(&error.to_string(), 400)) })
            }
        };
        let action = &mut call.action;
        action.state = if outcome.is_ok() { ActionState::Succeeded } else { ActionState::Failed };
        action.error = outcome.as_ref().err().map(|fault| fault.message.clone());
        action.may_have_acted = matches!(answer, Err(CallError::MayHaveActed { .. }));
        if let Some(error) = &action.error {
            self.note_failure(&action.specialist, &action.tool, error);
        }
        if action.error.is_some() && !action.may_have_acted {
            self.records.releases.extend(call.once_key.as_ref().map(|_| action.id.clone()));
        } else if action.effect == Effect::Write {
            let write = (self.call_print(action), action.id.clone());
            if let Some(turn) = &mut self.state.turn {
                turn.writes.retain(|(print, _)| *print != write.0);
                turn.writes.push(write);
            }
        }
        self.emit(Happened::ActionFinished(news(action)));
        self.deliver(call, outcome, false)
    }

    /// Gives an outcome to the run that asked for it or, if that run is over, to the customer or a person.
    fn deliver(&mut self, call: OpenCall, outcome: Result<Unparsed, CallFault>, repeated: bool) -> Drafted {
        let OpenCall { mut action, caller, meanwhile, .. } = call;
        let large =
            outcome.as_ref().ok().map(Unparsed::text).filter(|text| text.len() > self.settings.limits.artifact_bytes);
        let artifact = large.map(|text| self.keep_artifact(&action.tool, text));
        if !repeated {
            action.result = match artifact.as_ref().filter(|_| action.effect == Effect::Read) {
                Some(artifact) => Some(json!({ "artifact": artifact })),
                None => outcome.as_ref().ok().map(Unparsed::parse),
            };
            self.record_action(&action);
        }
        if self.is_current(&caller) {
            let result = CallResult {
                action: Some(action.taken()),
                call_id: caller.call_id,
                tool: action.tool,
                outcome,
                repeated,
                artifact,
                meanwhile,
                refused_arguments: None,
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

    pub(super) fn refuse(&mut self, specialist: &str, caller: &Caller, tool: &str, arguments: Map, fault: CallFault) {
        self.note_refusal(specialist, tool, &fault);
        let result = CallResult::refused(&caller.call_id, tool, arguments, fault);
        self.write_down(caller.consulted.as_deref(), Item::Result(result));
    }

    /// A call that a person was willing to approve may not be made, so a person takes the conversation.
    pub(super) fn refuse_approved(&mut self, call: OpenCall, fault: CallFault) -> Drafted {
        let Action { specialist, tool, .. } = &call.action;
        self.note_refusal(specialist, tool, &fault);
        if self.state.case.closed {
            return Ok(());
        }
        self.escalate(Escalation::Blocked, &format!("The approved {tool} was not carried out. {}", fault.message))
    }

    pub(super) fn note_refusal(&mut self, specialist: &str, tool: &str, fault: &CallFault) {
        self.emit(Happened::ActionRefused {
            specialist: specialist.to_owned(),
            tool: tool.to_owned(),
            reason: fault.message.clone(),
        });
        self.note_failure(specialist, tool, &fault.message);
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
