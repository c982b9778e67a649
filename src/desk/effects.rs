//! The loop that does a leased conversation's I/O. Before each call out, all that led to it is on disk; after
//! it, the answer counts only if the conversation is still where it was.

use std::time::Duration;

use serde_json::{Value, json};

use super::{
    Desk, DeskError, Work,
    draft::{Draft, Drafted},
    handle::{QUICK_POLL, Start},
    hearing::Weighing,
    turn::Next,
};
use crate::{
    domain::{Action, CallResult, Completion, Entry, Escalation, Item, ModelCall, State, TRIAGE, TriageDecision},
    model::Outcome,
    specialist::{self, SEARCH_ARTICLES},
    store::StoreError,
    tools::CallError,
};

const PAUSE_AFTER_STORE_ERROR: Duration = Duration::from_millis(500);
const ARTICLES_FOUND: usize = 3;

/// Where a conversation's work stands. Anything that makes work in flight stale changes it.
#[derive(PartialEq)]
struct Mark {
    lease: (i64, u64),
    turn: Option<(i64, usize)>,
    handoff_id: Option<String>,
    journal_length: i64,
    pending_approvals: usize,
}

impl Mark {
    fn of(state: &State) -> Mark {
        Mark {
            lease: (state.key, state.epoch),
            turn: state.turn.as_ref().map(|turn| (turn.number, turn.read)),
            handoff_id: state.handoff_id().map(str::to_owned),
            journal_length: state.journal_length,
            pending_approvals: state.pending_approvals().count(),
        }
    }
}

enum Answer {
    None,
    Decision(Box<TriageDecision>, Vec<ModelCall>),
    Weighing(Weighing),
    Thought(String, Outcome<Completion>),
    Articles(Value),
    Tool(Result<Value, CallError>),
}

struct Answered {
    mark: Mark,
    asked: Next,
    answer: Answer,
}

impl Desk {
    /// Works until the conversation needs nothing more, or the lease is lost.
    pub async fn work(&self, mut work: Work) {
        let (mut answered, mut start) = (None, Start::LastSeen);
        loop {
            let step = |draft: &mut Draft<'_>| {
                if (draft.state.key, draft.state.epoch) != (work.key, work.epoch) || draft.state.lease.is_none() {
                    if let Some(Answered { asked: Next::Write { action, .. }, answer: Answer::Tool(result), .. }) =
                        &answered
                        && draft.state.key == work.key
                    {
                        draft.write_answered_late(&action.id, result)?;
                    }
                    return Ok(Next::Done);
                }
                answered.iter().try_for_each(|answered| draft.take_answer(answered))?;
                draft.advance()
            };
            let (asked, state) = match work.handle.change(self, start, step).await {
                Ok((Next::Done, _)) | Err(DeskError::NotFound(_)) => return,
                Ok(stepped) => stepped,
                Err(error) => {
                    // The answer in hand is kept: it may be the only word on a write.
                    tracing::warn!(conversation = work.handle.id(), %error, "a step could not be stored");
                    start = Start::Stored;
                    if matches!(error, DeskError::Store(StoreError::Unreadable(_))) {
                        let _the_state_may_be_what_is_unreadable =
                            work.handle.change(self, start, |draft| draft.give_up_turn()).await;
                    }
                    tokio::time::sleep(PAUSE_AFTER_STORE_ERROR).await;
                    continue;
                }
            };
            start = Start::LastSeen;
            drop(answered.take());
            let mark = Mark::of(&state);
            let performed = Box::pin(self.perform(&asked, &state, &work.handle.journal));
            let answer = if matches!(asked, Next::Write { .. } | Next::Pause(_)) {
                performed.await
            } else {
                tokio::select! {
                    biased;
                    _ = work.handle.wait(self, QUICK_POLL, |now| Mark::of(now) != mark) => Answer::None,
                    answer = performed => answer,
                }
            };
            if matches!(answer, Answer::None) {
                start = Start::Stored;
            }
            answered = Some(Answered { mark, asked, answer });
        }
    }

    async fn perform(&self, asked: &Next, state: &State, journal: &[Entry]) -> Answer {
        match asked {
            Next::Done => Answer::None,
            Next::Pause(time) => {
                tokio::time::sleep(*time).await;
                Answer::None
            }
            Next::Triage { earlier, latest, .. } => self.triage_turn(state, earlier, latest).await,
            Next::Weigh(utterance) => Answer::Weighing(self.weigh(state, utterance).await),
            Next::Think { consulted } => self.think(state, journal, consulted.as_deref()).await.unwrap_or(Answer::None),
            Next::Search { caller, query } => {
                let name = caller.consulted.as_deref().or(state.owner_name()).unwrap_or_default();
                let found = self.triage.search_articles(name, query, ARTICLES_FOUND).await;
                let articles = self.settings.specialists.get(name).map_or(&[][..], |specialist| &specialist.articles);
                let found = found.iter().filter_map(|id| articles.iter().find(|article| article.id == *id));
                Answer::Articles(
                    found
                        .map(|article| json!({"id": article.id, "title": article.title, "text": article.body}))
                        .collect(),
                )
            }
            Next::Read(call) => Answer::Tool(match self.call(&call.action, None).await {
                Err(CallError::Unknown { .. } | CallError::Failed { transient: true, .. }) => {
                    self.call(&call.action, None).await
                }
                first => first,
            }),
            Next::Write { action, after } => {
                if !after.is_zero() {
                    tokio::time::sleep(*after).await;
                }
                Answer::Tool(self.call(action, Some(&action.id)).await)
            }
        }
    }

    async fn call(&self, action: &Action, idempotency_key: Option<&str>) -> Result<Value, CallError> {
        let gone = || CallError::Failed {
            status: None,
            message: "The tool is no longer configured.".to_owned(),
            transient: false,
        };
        self.tools.get(&action.tool).ok_or_else(gone)?.call(&action.arguments, idempotency_key).await
    }

    async fn triage_turn(&self, state: &State, earlier: &str, latest: &str) -> Answer {
        // The answer to a clarifying question is often clearer without what made triage ask. A model can tell itself.
        if !earlier.is_empty() && !latest.is_empty() && self.settings.triage.model.is_none() {
            let decision = self.triage.decide_locally(&Self::triage_input(state, latest)).await;
            if decision.category.is_some() {
                return Answer::Decision(Box::new(decision), Vec::new());
            }
        }
        let text = [earlier, latest].join("\n\n");
        let (decision, calls) = self.triage.decide(&Self::triage_input(state, text.trim())).await;
        Answer::Decision(Box::new(decision), calls)
    }

    async fn think(&self, state: &State, journal: &[Entry], consulted: Option<&str>) -> Option<Answer> {
        let from = state.assignment.as_ref()?.journal_from;
        let journal: Vec<_> = journal.iter().filter(|entry| entry.number >= from).collect();
        let (name, model, read_only, lines) = self.with_run(state, &journal, consulted, |name, run| {
            (
                name.to_owned(),
                run.specialist.model.clone(),
                run.packet.read_only,
                specialist::lines(run.packet, &journal, consulted),
            )
        })?;
        let toolbox = self.toolboxes.get(&name)?;
        let tools = toolbox.offered(read_only, consulted.is_some());
        Some(Answer::Thought(name, self.models.converse(&model?, &toolbox.system_prompt, &lines, &tools).await))
    }
}

impl Draft<'_> {
    fn give_up_turn(&mut self) -> Drafted {
        if self.state.turn.is_none() {
            return Ok(());
        }
        self.escalate(Escalation::Blocked, "One of its stored records cannot be read.")
    }

    fn take_answer(&mut self, Answered { mark, asked, answer }: &Answered) -> Drafted {
        let current = Mark::of(&self.state) == *mark;
        match (asked, answer) {
            (Next::Write { action, .. }, Answer::Tool(result)) => self.write_answered(&action.id, result)?,
            (Next::Triage { count, .. }, Answer::Decision(decision, calls)) => {
                self.record_model_calls(TRIAGE, calls);
                if current {
                    self.route(decision, *count)?;
                }
            }
            (Next::Think { consulted }, Answer::Thought(specialist, outcome)) => {
                self.record_model_calls(specialist, &outcome.calls);
                match &outcome.result {
                    _ if !current => {}
                    Ok(completion) => self.write_down(consulted.as_deref(), Item::Thought(completion.clone())),
                    Err(failure) => {
                        self.note_failure(specialist, "model", &failure.to_string());
                        self.write_down(consulted.as_deref(), Item::ModelFailed(failure.to_string()));
                    }
                }
            }
            _ if !current => {}
            (Next::Weigh(utterance), Answer::Weighing(weighing)) => self.heard(utterance, weighing)?,
            (Next::Read(call), Answer::Tool(result)) => self.finish_call((**call).clone(), result)?,
            (Next::Search { caller, .. }, Answer::Articles(found)) => {
                let result = CallResult::new(&caller.call_id, SEARCH_ARTICLES, Ok(found.clone()));
                self.write_down(caller.consulted.as_deref(), Item::Result(result));
            }
            _ => {}
        }
        Ok(())
    }
}
