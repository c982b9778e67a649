//! Advances a turn as far as it can go without I/O, and says what has to happen outside next.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Desk,
    draft::{Draft, Drafted},
    hearing::{Occasion, Utterance},
    ownership::Move,
    packet::consult_packet,
    returns,
    rules::Proposal,
};
use crate::{
    domain::{
        Action, Assignment, CallFault, CallResult, Caller, Effect, Entry, Escalation, FaultKind, HandoffPacket,
        Happened, Item, Map, OpenCall, OwnerKind, Role, Stage, State,
    },
    specialist::{CONSULT, Ending, READ_ARTIFACT, Run, Standing, Step, Transfer},
};

/// After this many, the answer goes out even though the customer is still writing.
pub(super) const MOST_JOINS: u32 = 4;
const MOST_STEPS_WITHOUT_IO: usize = 500;

pub(super) enum Next {
    Done,
    Pause(Duration),
    /// The request's earlier text, and then the first `count` unread messages.
    Triage {
        earlier: String,
        latest: String,
        count: usize,
    },
    Weigh(Utterance),
    Think {
        consulted: Option<String>,
    },
    Search {
        caller: Caller,
        query: String,
    },
    Read(Box<OpenCall>),
    Write {
        action: Box<Action>,
        after: Duration,
    },
}

impl Desk {
    pub(super) fn is_early_phase(&self, assignment: &Assignment) -> bool {
        assignment.chain.as_ref().is_some_and(|position| {
            self.settings.chains.get(&position.chain).is_some_and(|chain| position.phase + 1 < chain.phases.len())
        })
    }

    /// Gives `with` all that the owner, or the specialist that it consults, can know.
    pub(super) fn with_run<T>(
        &self,
        state: &State,
        journal: &[&Entry],
        consulted: Option<&str>,
        with: impl FnOnce(&str, &Run<'_>) -> T,
    ) -> Option<T> {
        let (settings, assignment) = (&*self.settings, state.assignment.as_ref()?);
        let name = consulted.unwrap_or(&assignment.handoff.to);
        let specialist = settings.specialists.get(name)?;
        let consult: Option<HandoffPacket> =
            consulted.map(|_| consult_packet(settings, specialist, state, &assignment.handoff.packet));

        let run = Run {
            settings,
            specialist,
            packet: consult.as_ref().unwrap_or(&assignment.handoff.packet),
            bind_scope: state.bind_scope(),
            language: state.language.as_deref(),
            items: journal
                .iter()
                .filter(|entry| entry.consulted.as_deref() == consulted)
                .map(|entry| &entry.item)
                .collect(),
            standing: match () {
                () if consulted.is_some() => Standing::Consulted,
                () if self.is_early_phase(assignment) => Standing::EarlyPhase,
                () if assignment.by_staff => Standing::ChosenByStaff,
                () => Standing::Owner,
            },
            model_is_up: specialist.model.as_ref().is_some_and(|model| self.models.is_up(model)),
        };
        Some(with(name, &run))
    }
}

impl Draft<'_> {
    pub(super) fn advance(&mut self) -> Drafted<Next> {
        for _ in 0..MOST_STEPS_WITHOUT_IO {
            if let Some(next) = self.step()? {
                return Ok(next);
            }
        }
        self.escalate(Escalation::KeptFailing, "").map(|()| Next::Pause(Duration::ZERO))
    }

    fn step(&mut self) -> Drafted<Option<Next>> {
        if let Some(index) = self.next_call() {
            return self.continue_call(index);
        }
        self.replace_removed_owner()?;
        let Some(turn) = &self.state.turn else { return Ok(Some(Next::Done)) };
        let joining_for = (turn.opened_at + self.settings.limits.join_window.0).since(self.now);
        if turn.read == 0 && !turn.messages.is_empty() && !joining_for.is_zero() {
            return Ok(Some(Next::Pause(joining_for)));
        }
        match self.state.owner_kind() {
            None => {
                let earlier =
                    self.state.request.as_ref().filter(|_| !self.state.case.settled).map(|request| request.text());
                let latest: Vec<_> = turn.unread().iter().map(|message| message.text.as_str()).collect();
                Ok(Some(Next::Triage {
                    earlier: earlier.unwrap_or_default(),
                    latest: latest.join("\n\n"),
                    count: latest.len(),
                }))
            }
            Some(OwnerKind::Worker) => self.work(),
            Some(OwnerKind::External | OwnerKind::Human) => {
                self.read_into_request(usize::MAX);
                self.end_turn();
                Ok(None)
            }
        }
    }

    /// One that has started comes first: an approved one may be waiting for its key.
    fn next_call(&self) -> Option<usize> {
        let position = |wanted: fn(&Stage) -> bool| self.state.calls.iter().position(|call| wanted(&call.stage));
        position(|stage| matches!(stage, Stage::Started { .. })).or_else(|| position(|stage| *stage == Stage::Approved))
    }

    pub(super) fn run<T: Default>(&self, consulted: Option<&str>, with: impl FnOnce(&Run<'_>) -> T) -> Drafted<T> {
        Ok(self.desk.with_run(&self.state, &self.journal()?, consulted, |_, run| with(run)).unwrap_or_default())
    }

    fn work(&mut self) -> Drafted<Option<Next>> {
        let journal = self.journal()?;
        let Some(last) = journal.last() else { return self.hear(Occasion::Opening) };
        let consulted = last.consulted.clone();
        let (has_unread, joins) =
            self.state.turn.as_ref().map_or((false, 0), |turn| (!turn.unread().is_empty(), turn.joins));
        let suspended = self.state.calls.iter().any(|call| self.is_current(&call.caller));
        let step = if suspended { Some(Step::Listen) } else { self.run(consulted.as_deref(), |run| Some(run.next()))? };
        match step {
            None => self.escalate(Escalation::OwnerRemoved, "").map(|()| None),
            Some(Step::Listen) if has_unread => {
                self.hear(if suspended { Occasion::AwaitingApproval } else { Occasion::NewTurn })
            }
            Some(step) if has_unread && joins < MOST_JOINS && consulted.is_none() && self.gives_way(&step) => {
                self.hear(Occasion::Joining)
            }
            Some(step) => self.take(step, consulted),
        }
    }

    /// Whether a new message should be read before this step is taken.
    fn gives_way(&self, step: &Step) -> bool {
        match step {
            Step::Think => true,
            Step::Call { tool, .. } => self.settings.effect_of(tool) == Some(Effect::Write),
            Step::Finish(ending) => ending.provisional,
            _ => false,
        }
    }

    fn over_budget(&self) -> bool {
        let (limits, case) = (&self.settings.limits, &self.state.case);
        self.state.turn.as_ref().is_some_and(|turn| turn.steps >= limits.turn_steps)
            || case.steps >= limits.case_steps
            || case.tokens >= limits.case_tokens
    }

    fn take(&mut self, step: Step, consulted: Option<String>) -> Drafted<Option<Next>> {
        let lane = consulted.as_deref();
        let specialist = lane.or(self.state.owner_name()).unwrap_or_default().to_owned();
        let handoff_id = self.state.handoff_id().unwrap_or_default().to_owned();
        let caller = |call_id| Caller { handoff_id, consulted: consulted.clone(), call_id };
        match step {
            Step::Think | Step::Call { .. } if self.over_budget() => self.escalate(Escalation::Budget, "")?,
            Step::Think | Step::Call { .. } if self.state.case.stored_bytes > self.settings.limits.case_bytes() => {
                self.escalate(Escalation::Limit, "The case has stored as much as `limits.case_bytes` allows.")?;
            }
            Step::Think => return Ok(Some(Next::Think { consulted })),
            Step::Listen => self.end_turn(),
            Step::Record(item) => {
                if let Item::Began(crate::domain::Approach::Procedure { name, .. }) = &item {
                    self.emit(Happened::ProcedureStarted { specialist, procedure: name.clone() });
                }
                self.write_down(lane, item);
            }
            Step::Call { call_id, tool, arguments } => {
                let (read_only, consent) = self.run(lane, |run| (run.packet.read_only, run.consent_for(&tool)))?;
                let caller = caller(call_id);
                return self.propose(Proposal { specialist, caller, tool, arguments, read_only, consent });
            }
            Step::Search { call_id, query } => return Ok(Some(Next::Search { caller: caller(call_id), query })),
            Step::ReadArtifact { call_id, id, offset } => {
                let part = self.artifact_part(lane, &id, offset)?;
                self.write_down(lane, Item::Result(CallResult::new(&call_id, READ_ARTIFACT, part)));
            }
            Step::Consult { call_id, to, .. } if lane.is_some() => {
                let fault = FaultKind::Refused.because("A specialist that is being consulted cannot consult another.");
                self.refuse(&specialist, &caller(call_id), &format!("{CONSULT}{to}"), Map::new(), fault);
            }
            Step::Consult { to, message, .. } => return self.hear(Occasion::Consult { to, message }),
            Step::HandOff(transfer) if lane.is_some() => {
                let mut ending = Ending::default();
                (ending.report.status, ending.report.summary) =
                    (crate::domain::ReturnStatus::OutOfScope, vec![transfer.message]);
                self.answer_consult(&specialist, ending)?;
            }
            Step::HandOff(transfer) => self.transfer(&specialist, transfer)?,
            Step::Finish(ending) if lane.is_some() => self.answer_consult(&specialist, *ending)?,
            Step::Finish(ending) => drop(self.conclude(*ending, &specialist)?),
        }
        Ok(None)
    }

    fn transfer(&mut self, specialist: &str, transfer: Transfer) -> Drafted {
        let Transfer { to, message, summary, reason, reply, others, changes_topic } = transfer;
        if changes_topic && self.settings.specialists.get(&to).is_none_or(|to| to.kind != OwnerKind::Human) {
            self.change_topic();
        }
        others.into_iter().for_each(|request| self.keep_open(request));
        reply.iter().for_each(|text| self.say(Role::Assistant, specialist, text));
        self.pass_on(Move { to, message, summary, reason, ..Move::default() }).map(drop)
    }

    fn answer_consult(&mut self, specialist: &str, ending: Ending) -> Drafted {
        let packet = self.return_packet(specialist, self.state.owner_name().map(str::to_owned), ending);
        self.write_down(
            Some(specialist),
            Item::Said { text: packet.reply.clone().unwrap_or_default(), status: packet.status, asked: None },
        );
        let mut answer = returns::fields(&packet);
        answer.retain(|name, _| !matches!(name.as_str(), "id" | "handoff_id" | "consulted_by" | "created_at"));
        self.emit(Happened::Returned(Box::new(packet.clone())));
        if returns::is_critical(&packet) {
            return self.blocked(&packet);
        }
        match self.run(None, |run| Some(run.next()))? {
            Some(Step::Consult { call_id, to, .. }) => {
                self.write_down(
                    None,
                    Item::Result(CallResult::new(&call_id, &format!("{CONSULT}{to}"), Ok(answer.into()))),
                );
                Ok(())
            }
            _ => self.escalate(Escalation::Blocked, "The configuration changed during a consult."),
        }
    }

    /// A specialist reads only the artifacts of its own packet and run.
    fn artifact_part(&self, consulted: Option<&str>, id: &str, offset: usize) -> Drafted<Result<Value, CallFault>> {
        let its_own = self.run(consulted, |run| {
            let in_run = run.items.iter().flat_map(|item| match item {
                Item::Heard(heard) => heard.artifacts.as_slice(),
                Item::Result(result) => result.artifact.as_slice(),
                _ => &[],
            });
            run.packet.artifacts.iter().chain(in_run).any(|artifact| artifact.id == id)
        })?;
        let Some(artifact) = its_own.then(|| self.artifact(id)).transpose()?.flatten() else {
            return Ok(Err(FaultKind::Refused.because("You have no artifact with that id.")));
        };
        let content = &artifact.content;
        let start = content.floor_char_boundary(offset);
        let end = content.floor_char_boundary(start + self.settings.limits.artifact_bytes);
        Ok(Ok(
            json!({"text": &content[start..end], "next_offset": (end < content.len()).then_some(end), "bytes": content.len()}),
        ))
    }
}
