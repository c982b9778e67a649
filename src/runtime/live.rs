//! The effects of a desk that is being served: its real triage, models and tools.

use std::{collections::BTreeMap, pin::pin, sync::Arc};

use serde_json::Value;

use super::effects::Effects;
use crate::{
    config::Settings,
    domain::{Action, ActionId, Completion, Meaning, State, TriageDecision},
    engine::{Prompt, Setup},
    interpreter::Interpreter,
    knowledge::{Found, Hit, Scope},
    model::{ModelResult, Models},
    net::{Trace, span_in_trace},
    specialist::Toolbox,
    tools::{CallError, Tools},
    triage::{Input, Triage},
    understanding::{Reading, Situation, Utterance},
};

const ARTICLES_FOUND: usize = 3;

pub struct Live {
    pub triage: Arc<Triage>,
    pub tools: Arc<Tools>,
    interpreter: Interpreter,
    settings: Arc<Settings>,
    models: Arc<Models>,
    /// For each specialist that has a model.
    toolboxes: BTreeMap<String, Toolbox>,
}

impl Live {
    pub async fn start(setup: &Setup, models: Models, tools: Arc<Tools>) -> anyhow::Result<Live> {
        let (settings, models) = (setup.settings.clone(), Arc::new(models));
        let triage = Arc::new(Triage::start(settings.clone(), models.clone()).await?);
        let interpreter = Interpreter::new(settings.clone(), triage.clone(), models.clone());
        let with_models = settings.specialists.iter().filter(|(_, specialist)| specialist.model.is_some());
        let toolboxes = with_models
            .map(|(name, specialist)| (name.clone(), Toolbox::new(&settings, specialist, &setup.tools)))
            .collect();
        Ok(Live { triage, tools, interpreter, settings, models, toolboxes })
    }
}

impl Effects for Live {
    fn models_up(&self) -> Vec<&str> {
        self.settings.models.keys().map(String::as_str).filter(|name| self.models.is_up(name)).collect()
    }

    async fn triage(&self, state: &State, earlier: &str, latest: &str) -> (TriageDecision, Reading) {
        self.interpreter.route(state, earlier, latest).await
    }

    async fn triage_locally(&self, input: &Input<'_>) -> TriageDecision {
        self.triage.decide_locally(input).await
    }

    async fn understand(
        &self,
        state: &State,
        specialist: &str,
        situation: &Situation,
        utterance: Utterance<'_>,
    ) -> Reading {
        Box::pin(self.interpreter.read(state, specialist, situation, utterance)).await
    }

    async fn meanings(&self, text: &str) -> Vec<Meaning> {
        self.interpreter.meanings(text).await
    }

    async fn think(&self, prompt: &Prompt<'_>) -> ModelResult<Completion> {
        let toolbox = &self.toolboxes[prompt.specialist];
        let tools = toolbox.offered(prompt.read_only, prompt.is_consulted);
        self.models.converse(prompt.model, &toolbox.system_prompt, &prompt.lines, &tools).await
    }

    async fn search(&self, specialist: &str, query: &str) -> Vec<Hit> {
        let Found(mut hits) = self.triage.knowledge.search(query, Scope::of(specialist)).await;
        hits.truncate(ARTICLES_FOUND);
        hits
    }

    async fn call_tool(&self, action: &Action, idempotency_key: Option<&ActionId>) -> Result<Value, CallError> {
        let tool =
            self.tools.get(&action.tool).ok_or_else(|| CallError::failed("The tool is no longer configured."))?;
        let trace = Trace::under(Trace::current());
        let span = span_in_trace!(trace, "tool_call", tool = action.tool, action = &*action.id);
        trace.run(span, pin!(tool.call(&action.arguments, idempotency_key.map(|id| &**id)))).await
    }
}
