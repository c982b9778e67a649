//! A worker's command: take in the result of the last task, and go on to the next.

use std::sync::Arc;

use crate::{
    config::Settings,
    domain::{CallResult, ConversationKey, Escalation, HandoffId, Item, State, TRIAGE},
    engine::{
        calls::outcomes,
        change::Change,
        error::Halt,
        ownership::handoff::escalate,
        requests::routing,
        turn::{
            advance::advance,
            listening,
            task::{Task, TaskResult},
        },
    },
    specialist::SEARCH_ARTICLES,
};

/// One claim of a conversation's lease. Its worker may go on until the lease is freed or claimed again.
#[derive(Clone, Copy, PartialEq)]
pub struct Lease {
    key: ConversationKey,
    epoch: u64,
}

impl Lease {
    pub fn of(state: &State) -> Lease {
        Lease { key: state.key, epoch: state.epoch }
    }
}

/// Where the work stood when a task was given out. Anything that makes the task's result stale changes this.
#[derive(PartialEq)]
pub struct Fence {
    lease: Lease,
    /// The turn's number, and how many of its messages were read.
    turn: Option<(i64, usize)>,
    handoff_id: Option<HandoffId>,
    journal_length: i64,
    pending_approvals: usize,
}

impl Fence {
    pub fn of(state: &State) -> Fence {
        Fence {
            lease: Lease::of(state),
            turn: state.turn.as_ref().map(|turn| (turn.number, turn.read)),
            handoff_id: state.handoff_id().cloned(),
            journal_length: state.journal_length,
            pending_approvals: state.pending_approvals().count(),
        }
    }
}

pub struct FinishedTask {
    pub fence: Fence,
    /// The desk that it was performed for. After a reload, its result may name what is no longer there.
    pub settings: Arc<Settings>,
    pub result: TaskResult,
}

/// Gives the next task; `None` when no work is left, or the lease is lost.
pub fn go_on(change: &mut Change<'_>, lease: Lease, finished: Option<&FinishedTask>) -> Result<Option<Task>, Halt> {
    let state = change.state();
    if Lease::of(state) != lease || state.lease.is_none() {
        if let Some(TaskResult::Written { action_id, answer }) = finished.map(|finished| &finished.result)
            && state.key == lease.key
        {
            outcomes::write_answered_late(change, action_id, answer)?;
        }
        return Ok(None);
    }
    if let Some(finished) = finished {
        take_result(change, finished)?;
    }
    advance(change)
}

/// Hands a turn to people when a record that it needs is damaged.
pub fn give_up_turn(change: &mut Change<'_>) -> Result<(), Halt> {
    if change.state().turn.is_none() {
        return Ok(());
    }
    escalate(change, Escalation::Blocked, "One of its stored records cannot be read.")
}

/// Of a stale result, only what has really happened is recorded: a write's outcome, and what a model cost.
fn take_result(change: &mut Change<'_>, FinishedTask { fence, settings, result }: &FinishedTask) -> Result<(), Halt> {
    let is_stale = Fence::of(change.state()) != *fence || !Arc::ptr_eq(settings, &change.setup().settings);
    match result {
        TaskResult::Triaged { reading, .. } => change.record_model_calls(TRIAGE, &reading.model_calls),
        TaskResult::Understood { input, reading } => {
            change.record_model_calls(input.specialist(), &reading.model_calls)
        }
        TaskResult::Thought { specialist, answer, .. } => change.record_model_calls(specialist, &answer.calls),
        _ => {}
    }
    match result {
        TaskResult::Written { action_id, answer } => outcomes::write_answered(change, action_id, answer)?,
        _ if is_stale => {}
        TaskResult::Triaged { count, decision, reading } => routing::route(change, decision, reading, *count)?,
        TaskResult::Understood { input, reading } => listening::take_in(change, input, reading)?,
        TaskResult::Thought { specialist, consulted, answer } => {
            let item = match &answer.result {
                Ok(completion) => Item::Thought(completion.clone()),
                Err(failure) => {
                    change.note_failure(specialist, "model", &failure.to_string());
                    Item::ModelFailed(failure.to_string())
                }
            };
            change.append_to_journal(consulted.as_deref(), item);
        }
        TaskResult::Found { origin, articles } => {
            let ids = articles.as_array().into_iter().flatten().filter_map(|article| article["id"].as_str());
            ids.for_each(|id| change.note_use_of_article(id));
            let result = CallResult::new(&origin.call_id, SEARCH_ARTICLES, Ok(articles.clone()));
            change.append_to_journal(origin.consulted.as_deref(), Item::Result(result));
        }
        TaskResult::Read { call, answer } => outcomes::finish(change, (**call).clone(), answer)?,
    }
    Ok(())
}
