//! Knows a model's input again, and gives the answer that was recorded for it.

use std::{
    collections::VecDeque,
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
};

use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Failure, Line, ModelResult, endpoint::Prompt};
use crate::domain::{Completion, ModelCall};

const HASH_BYTES: usize = 8;

/// The ids that a model can be shown. Their numbers depend on what else was stored, so a replay's may differ.
pub static RECORD_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(act|apr|art|hof|ret)_[0-9a-f]+_[0-9]+").expect("a valid pattern"));

/// `model` is the provider's name for the one that is asked first.
pub(super) fn input_hash(model: &str, Prompt { system, lines, tools, output, .. }: Prompt<'_>) -> String {
    let mut hash = Sha256::new();
    let mut add = |text: &str| {
        hash.update(text);
        hash.update([0]);
    };
    add(model);
    add(system);
    for tool in tools {
        [&tool.name, &tool.description, tool.schema.pick(true).0.get()].into_iter().for_each(&mut add);
    }
    add(output.map_or("", |schema| &schema.instruction));
    let mut add_without_ids = |text: &str| add(&RECORD_ID.replace_all(text, "$1"));
    for line in lines {
        match line {
            Line::User(text) | Line::ToolResult { content: text, .. } => add_without_ids(text),
            Line::Said(text) => add_without_ids(text),
            Line::Model(Completion { text, calls, .. }) => {
                add_without_ids(text.as_deref().unwrap_or_default());
                calls.iter().flat_map(|call| [&call.name, &call.arguments]).for_each(|text| add_without_ids(text));
            }
        }
    }
    hex::encode(&hash.finalize()[..HASH_BYTES])
}

/// What a model and its fallbacks made of one input.
#[derive(Clone)]
pub struct RecordedAnswer {
    pub calls: Vec<ModelCall>,
    /// For a step of a tool loop. `None` if the step failed, or was overtaken and never kept.
    pub completion: Option<Completion>,
}

/// The recorded answers that one task of a replay can draw on.
#[derive(Default)]
pub struct Playback {
    /// In order. Each is used once.
    pub answers: VecDeque<RecordedAnswer>,
    /// The next step of a tool loop, from a format that kept no hash of its input.
    pub unhashed: Option<RecordedAnswer>,
    pub models_down: Vec<String>,
    /// Set when `unhashed` is used.
    pub has_assumed: bool,
    /// Set to a model that was asked what the record has no answer to.
    pub unanswered: Option<String>,
}

tokio::task_local! {
    static PLAYBACK: Arc<Mutex<Playback>>;
}

fn lock(playback: &Mutex<Playback>) -> MutexGuard<'_, Playback> {
    playback.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Playback {
    /// Runs work that uses `Models::for_playback`. Gives what is left of the playback too.
    pub async fn during<T>(self, work: impl Future<Output = T>) -> (T, Playback) {
        let shared = Arc::new(Mutex::new(self));
        let output = PLAYBACK.scope(shared.clone(), work).await;
        (output, std::mem::take(&mut *lock(&shared)))
    }

    /// `read` gives `None` for a recorded answer that is of no use.
    pub(super) fn answer<T>(
        model: &str,
        input_hash: &str,
        is_a_step: bool,
        read: impl FnOnce(Option<Completion>, Option<Value>) -> Option<T>,
    ) -> ModelResult<T> {
        let answer = PLAYBACK.try_with(|playback| {
            let mut playback = lock(playback);
            let answer = playback.take(input_hash, is_a_step).and_then(|RecordedAnswer { calls, completion }| {
                let last = calls.last()?;
                let result = match &last.error {
                    Some(kind) => Err(kind.parse().ok()?),
                    None => Ok(read(completion, last.answer.clone())?),
                };
                Some(ModelResult { result, calls })
            });
            if answer.is_none() && !playback.models_down.iter().any(|name| name == model) {
                playback.unanswered = Some(model.to_owned());
            }
            answer
        });
        answer.ok().flatten().unwrap_or(ModelResult { result: Err(Failure::Unavailable), calls: Vec::new() })
    }

    fn take(&mut self, input_hash: &str, is_a_step: bool) -> Option<RecordedAnswer> {
        let is_same = |call: &ModelCall| call.input_hash.as_deref() == Some(input_hash);
        if let Some(at) = self.answers.iter().position(|answer| answer.calls.iter().any(is_same)) {
            return self.answers.remove(at);
        }
        let assumed = self.unhashed.take_if(|_| is_a_step)?;
        self.has_assumed = true;
        Some(assumed)
    }
}
