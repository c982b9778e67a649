//! All that a conversation's work needs from outside the engine, behind one trait.

use serde_json::{Value, json};

use crate::{
    config::Settings,
    domain::{Action, ActionId, Completion, Entry, Meaning, State, TriageDecision},
    engine::{Prompt, Task, TaskResult},
    knowledge::Hit,
    model::ModelResult,
    specialist::GivenPassage,
    tools::CallError,
    triage::Input,
    understanding::{Reading, Situation, Utterance},
};

pub trait Effects {
    /// The names of the models that are worth asking.
    fn models_up(&self) -> Vec<&str>;

    /// Decides on a request. `earlier` is its text so far, and `latest` what the customer has added.
    async fn triage(&self, state: &State, earlier: &str, latest: &str) -> (TriageDecision, Reading);

    /// With no model, for the packet of a customer who asks for a person at once.
    async fn triage_locally(&self, input: &Input<'_>) -> TriageDecision;

    async fn understand(
        &self,
        state: &State,
        specialist: &str,
        situation: &Situation,
        utterance: Utterance<'_>,
    ) -> Reading;

    /// What a text means by itself, with no model.
    async fn meanings(&self, text: &str) -> Vec<Meaning>;

    async fn think(&self, prompt: &Prompt<'_>) -> ModelResult<Completion>;

    /// The best passage of each of the specialist's best articles, best first.
    async fn search(&self, specialist: &str, query: &str) -> Vec<Hit>;

    /// Exactly one attempt.
    async fn call_tool(&self, action: &Action, idempotency_key: Option<&ActionId>) -> Result<Value, CallError>;
}

/// `state` and `journal` are as they were committed with the task. A pause has no result.
pub async fn perform(
    effects: &impl Effects,
    settings: &Settings,
    state: &State,
    journal: &[Entry],
    task: Task,
) -> Option<TaskResult> {
    Some(match task {
        Task::Pause(time) => {
            tokio::time::sleep(time).await;
            return None;
        }
        Task::Triage { earlier, latest, count } => {
            let (decision, reading) = effects.triage(state, &earlier, &latest).await;
            TaskResult::Triaged { count, decision: Box::new(decision), reading: Box::new(reading) }
        }
        Task::Understand(input) => {
            let reading = effects.understand(state, input.specialist(), &input.situation, input.utterance()).await;
            TaskResult::Understood { input, reading: Box::new(reading) }
        }
        Task::Think { consulted } => {
            let prompt = Prompt::new(settings, state, journal, consulted.as_deref())?;
            let answer = effects.think(&prompt).await;
            TaskResult::Thought { specialist: prompt.specialist.to_owned(), consulted: consulted.clone(), answer }
        }
        Task::Search { specialist, origin, query } => {
            let found = effects.search(&specialist, &query).await.into_iter();
            let passages = found.map(|hit| GivenPassage::of(&hit.article, &hit.passages));
            TaskResult::Found { origin, articles: json!(passages.collect::<Vec<_>>()) }
        }
        Task::Read(call) => {
            let mut answer = effects.call_tool(&call.action, None).await;
            // A read changes nothing, so it is safe to try once more. A write's retries are the engine's to decide.
            if matches!(answer, Err(CallError::Unknown { .. } | CallError::Failed { transient: true, .. })) {
                answer = effects.call_tool(&call.action, None).await;
            }
            TaskResult::Read { call, answer }
        }
        Task::Write { action, after } => {
            if !after.is_zero() {
                tokio::time::sleep(after).await;
            }
            let answer = effects.call_tool(&action, Some(&action.id)).await;
            TaskResult::Written { action_id: action.id, answer }
        }
    })
}
