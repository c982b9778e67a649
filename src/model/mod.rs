//! Language models: three APIs behind one trait, with fallbacks and bounded repair.

mod address;
mod api;
mod decode;
mod endpoint;
mod failure;
mod fault;
mod health;
mod history;
mod playback;
mod quirks;
mod schema;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Instant};

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::{
    api::{Reply, StopReason},
    endpoint::{Endpoint, Prompt},
};
pub use self::{
    decode::arguments,
    failure::Failure,
    history::Line,
    playback::{Playback, RECORD_ID, RecordedAnswer},
    schema::{OutputSchema, ToolSpec},
};
use crate::{
    config::ModelSettings,
    domain::{Completion, Map, ModelCall, Usage},
    net::{self, Trace, span_in_trace},
};

/// How many times one model is asked for a usable reply.
const ASKS: usize = 2;

pub struct Models {
    endpoints: BTreeMap<String, Arc<Endpoint>>,
    /// The provider's name for each.
    names: BTreeMap<String, String>,
    is_playback: bool,
}

#[derive(Debug)]
pub struct ModelResult<T> {
    pub result: Result<T, Failure>,
    /// One for each model that was tried.
    pub calls: Vec<ModelCall>,
}

impl Models {
    pub fn new(models: &BTreeMap<String, ModelSettings>) -> anyhow::Result<Models> {
        let client = net::client_builder_for(models.values().map(|model| &model.base_url.0)).build()?;
        let endpoints = models.iter().map(|(name, settings)| {
            let endpoint = Endpoint::new(name, settings, client.clone()).with_context(|| format!("models.{name}"))?;
            Ok((name.clone(), Arc::new(endpoint)))
        });
        let endpoints = endpoints.collect::<anyhow::Result<_>>()?;
        Ok(Models { endpoints, is_playback: false, ..Models::for_playback(models) })
    }

    /// These can reach no server. They answer from the `Playback` that they are used in.
    pub fn for_playback(models: &BTreeMap<String, ModelSettings>) -> Models {
        let names = models.iter().map(|(name, settings)| (name.clone(), settings.name.clone())).collect();
        Models { endpoints: BTreeMap::new(), names, is_playback: true }
    }

    /// Whether this model, or one of its fallbacks, is worth asking.
    pub fn is_up(&self, name: &str) -> bool {
        self.with_fallbacks(name).iter().any(|endpoint| endpoint.is_up())
    }

    /// One step of a tool loop. The first line is never dropped. `Ok` has text or calls, and no thinking or markup.
    pub async fn converse(
        &self,
        name: &str,
        system: &str,
        lines: &[Line<'_>],
        tools: &[&ToolSpec],
    ) -> ModelResult<Completion> {
        let prompt = Prompt { system, lines, tools, output: None, correction: None };
        let hash = self.input_hash(name, prompt);
        if self.is_playback {
            return Playback::answer(name, &hash, true, |completion, _| completion);
        }
        let ModelResult { result, calls } =
            self.ask(name, prompt, &hash, |model, reply| decode::completion(model, reply, tools)).await;
        ModelResult { result: result.map(|completion| Completion { input_hash: Some(hash), ..completion }), calls }
    }

    /// A value that fits `schema` and passes `check`, whose error is for the model to read.
    pub async fn structured<T: DeserializeOwned>(
        &self,
        name: &str,
        system: &str,
        user: &str,
        schema: &OutputSchema,
        check: impl Fn(&T) -> Result<(), String> + Send + Sync,
    ) -> ModelResult<T> {
        let lines = [Line::User(user.into())];
        let prompt = Prompt { system, lines: &lines, tools: &[], output: Some(schema), correction: None };
        let hash = self.input_hash(name, prompt);
        if self.is_playback {
            let read = |_, answer: Option<Value>| T::deserialize(answer?).ok().filter(|value| check(value).is_ok());
            return Playback::answer(name, &hash, false, read);
        }
        let ModelResult { result, mut calls } =
            self.ask(name, prompt, &hash, |_, reply| decode::value(&reply.text, schema, &check)).await;
        if let (Ok((_, answer)), Some(call)) = (&result, calls.last_mut()) {
            call.answer = Some(answer.clone());
        }
        ModelResult { result: result.map(|(value, _)| value), calls }
    }

    fn input_hash(&self, name: &str, prompt: Prompt<'_>) -> String {
        playback::input_hash(self.names.get(name).map_or(name, String::as_str), prompt)
    }

    /// Sends this model, and not its fallback, one tiny request.
    pub async fn probe(&self, name: &str) -> Result<(), String> {
        self.endpoints.get(name).ok_or_else(|| format!("there is no model named `{name}`"))?.probe().await
    }

    fn with_fallbacks(&self, name: &str) -> Vec<&Arc<Endpoint>> {
        let next = |at: &&Arc<Endpoint>| self.endpoints.get(at.fallback()?);
        std::iter::successors(self.endpoints.get(name), next).take(self.endpoints.len()).collect()
    }

    async fn ask<T>(&self, name: &str, prompt: Prompt<'_>, input_hash: &str, decode: impl Decode<T>) -> ModelResult<T> {
        let mut calls = Vec::new();
        let mut failure = Failure::Unavailable;
        for endpoint in self.with_fallbacks(name) {
            if !endpoint.is_up() {
                continue;
            }
            let (started, mut usage) = (Instant::now(), Usage::default());
            let trace = Trace::under(Trace::current());
            let span = span_in_trace!(trace, "model_call", model = endpoint.name);
            let result = trace.run(span, pin!(ask_one(endpoint, prompt, &decode, &mut usage))).await;
            calls.push(ModelCall {
                model: endpoint.name.clone(),
                usage,
                milliseconds: u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
                error: result.as_ref().err().map(|failure| failure.kind().to_owned()),
                input_hash: Some(input_hash.to_owned()),
                answer: None,
            });
            match result {
                // A refusal is an answer: it goes to a person, not to a more willing model.
                Ok(_) | Err(Failure::Refusal) => return ModelResult { result, calls },
                Err(latest) => failure = latest,
            }
        }
        ModelResult { result: Err(failure), calls }
    }
}

/// From a model's name and its reply to a value, or to what the model should be told.
trait Decode<T>: Fn(&str, Reply) -> Result<T, String> + Send + Sync {}

impl<T, F: Fn(&str, Reply) -> Result<T, String> + Send + Sync> Decode<T> for F {}

async fn ask_one<T>(
    endpoint: &Arc<Endpoint>,
    prompt: Prompt<'_>,
    decode: &impl Decode<T>,
    usage: &mut Usage,
) -> Result<T, Failure> {
    let mut correction = None;
    for _ in 0..ASKS {
        let reply = endpoint.call(Prompt { correction: correction.as_deref(), ..prompt }).await?;
        usage.add(&endpoint.priced(reply.tokens));
        let stop_reason = reply.stop_reason;
        correction = match stop_reason {
            StopReason::Refused => return Err(Failure::Refusal),
            StopReason::Overflowed => return Err(Failure::Overflow),
            StopReason::Broken => None,
            // Under a grammar, a model may follow a whole answer with blanks up to the limit.
            StopReason::Cut if prompt.output.is_none() || serde_json::from_str::<Map>(&reply.text).is_err() => {
                let schema = prompt.output.map_or("", |schema| &schema.instruction);
                Some(format!("Your reply was cut off at the length limit, and nothing ran. Be much briefer. {schema}"))
            }
            _ if reply.calls.is_empty() && reply.text.trim().is_empty() => None,
            StopReason::Whole | StopReason::Cut => match decode(&endpoint.name, reply) {
                Ok(value) => return Ok(value),
                Err(correction) => Some(correction),
            },
        };
        tracing::warn!(model = endpoint.name, ending = ?stop_reason, "the model's reply cannot be used");
    }
    Err(Failure::Malformed)
}

/// The first model that a server lists.
pub async fn first_listed(settings: &ModelSettings) -> anyhow::Result<String> {
    let client = net::client_builder_for([&settings.base_url.0].into_iter()).build()?;
    Endpoint::new("", settings, client)?.first_listed().await.context("cannot list the server's models")
}
