//! Does a replayed conversation's work one step at a time, so that a move can land between any two.

use std::{ops::Range, sync::Arc};

use serde_json::Value;

use super::{answers, in_memory::InMemory, moves::is_progress};
use crate::{
    domain::{Action, State, Time},
    engine::{
        Task, TaskResult,
        commands::work::{self, Fence, FinishedTask, Lease},
    },
    model::Playback,
    runtime::perform,
    tools::CallError,
};

/// What the replay needs, and the record does not have.
pub enum Gap {
    Call(Box<Action>),
    Model(String),
}

#[derive(Default)]
pub struct Worker {
    /// With the state that it was given out with.
    task: Option<(Task, Arc<State>)>,
    /// It has used a model's answer without knowing that the input was the same.
    pub has_assumed: bool,
}

/// What a step may and may not do.
pub struct Bounds {
    /// Set to the time of the next move, once all the progress before that has been made.
    pub until: Option<Time>,
    /// The places of the events between the last move and the next: in the record, and so far in the replay.
    pub recorded: Range<usize>,
    pub replayed: Range<usize>,
    /// Triage has learned people's rulings up to then.
    pub learned_until: Time,
    pub may_assume: bool,
}

pub enum Step {
    Taken,
    NoWork,
    OutOfBounds,
    Unanswered(Gap),
}

impl Worker {
    pub fn lose_its_task(&mut self) {
        self.task = None;
    }

    /// A step that is not taken changes nothing.
    pub async fn step(&mut self, conversation: &mut InMemory<'_>, bounds: &Bounds) -> anyhow::Result<Step> {
        if !conversation.state.needs_work() {
            return Ok(Step::NoWork);
        }
        // As in a running desk, a move that overtakes a task ends it, unless it is a write.
        let still_stands = |(task, given_with): &(Task, Arc<State>)| {
            matches!(task, Task::Write { .. }) || Fence::of(given_with) == Fence::of(&conversation.state)
        };
        let finished = match self.task.clone().filter(still_stands) {
            None => None,
            Some((Task::Pause(pause), _)) if bounds.until.is_some_and(|until| until < conversation.now + pause) => {
                return Ok(Step::OutOfBounds);
            }
            Some((Task::Pause(pause), _)) => {
                conversation.now = conversation.now + pause;
                None
            }
            Some((task, given_with)) => match self.perform(conversation, task, &given_with, bounds).await? {
                Ok(result) => {
                    let (fence, settings) = (Fence::of(&given_with), conversation.stage.setup.settings.clone());
                    result.map(|result| FinishedTask { fence, settings, result })
                }
                Err(gap) => return Ok(Step::Unanswered(gap)),
            },
        };
        let lease = Lease::of(&conversation.state);
        let (task, commit) = conversation.try_command(|change| work::go_on(change, lease, finished.as_ref())).await??;
        if bounds.until.is_some() && commit.iter().flat_map(|commit| &commit.records.events).any(is_progress) {
            return Ok(Step::OutOfBounds);
        }
        conversation.apply(commit);
        self.task = task.map(|task| (task, conversation.state.clone()));
        Ok(Step::Taken)
    }

    async fn perform(
        &mut self,
        conversation: &InMemory<'_>,
        task: Task,
        state: &State,
        bounds: &Bounds,
    ) -> anyhow::Result<Result<Option<TaskResult>, Gap>> {
        let task = match task {
            Task::Read(call) => {
                return Ok(answer(conversation, &call.action).map(|answer| Some(TaskResult::Read { call, answer })));
            }
            Task::Write { action, .. } => {
                let answer = answer(conversation, &action);
                return Ok(answer.map(|answer| Some(TaskResult::Written { action_id: action.id, answer })));
            }
            calls_no_tool => calls_no_tool,
        };
        let InMemory { stage, record, events, journal, .. } = conversation;
        let playback = Playback {
            answers: answers::model_answers(record, bounds.recorded.clone(), &events[bounds.replayed.clone()]),
            unhashed: answers::next_unhashed_step(record, journal).filter(|_| bounds.may_assume),
            models_down: answers::outage(record, events).0.to_vec(),
            ..Playback::default()
        };
        let _as_it_was = stage.rulings.as_of(bounds.learned_until).await?;
        let performing = Box::pin(perform(&stage.effects, &stage.setup.settings, state, journal, task));
        let (mut result, playback) = playback.during(performing).await;
        self.has_assumed |= playback.has_assumed;
        if let Some(TaskResult::Thought { answer, .. }) = &mut result
            && let Ok(completion) = &mut answer.result
        {
            answers::use_own_ids(completion, record, journal);
        }
        Ok(playback.unanswered.map_or(Ok(result), |model| Err(Gap::Model(model))))
    }
}

fn answer(conversation: &InMemory<'_>, call: &Action) -> Result<Result<Value, CallError>, Gap> {
    let InMemory { stage, record, events, actions, .. } = conversation;
    let answer = answers::answer_to(call, &stage.setup.settings, record, (events, actions));
    answer.ok_or_else(|| Gap::Call(Box::new(call.clone())))
}
