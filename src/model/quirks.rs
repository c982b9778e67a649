//! Ways in which a server departs from its API, learned from its errors so that they need no settings.

use strum::IntoEnumIterator;

use super::{api::Request, failure::ProviderError};
use crate::config::Api;

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumIter)]
pub enum Quirk {
    /// It knows `max_tokens`, and not `max_completion_tokens`.
    MaxTokens,
    /// It cannot enforce tools' schemas.
    LooseTools,
    /// Strict tools need `parallel_tool_calls: false`.
    SerialCalls,
    /// Tools need `reasoning_effort: "none"`.
    NoReasoningWithTools,
    /// It promises JSON but follows no schema, so the schema goes in the prompt.
    JsonObject,
    /// It has no structured output at all.
    NoFormat,
    NoEncryptedReasoning,
    /// It wants reasoning with every call, so another model's calls are given a placeholder.
    ReasoningContent,
    ThoughtSignature,
    /// It says so in its `Server` header. Outside Chat Completions, it ignores the output's format without a word.
    LlamaCpp,
    /// The thinking in this history is bound to a prompt that has since changed. Never remembered.
    StaleThinking,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quirks(pub u16);

impl Quirks {
    pub fn has(self, quirk: Quirk) -> bool {
        self.with(quirk) == self
    }

    pub fn with(self, quirk: Quirk) -> Quirks {
        Quirks(self.0 | 1 << quirk as u16)
    }

    pub fn since(self, earlier: Quirks) -> Vec<Quirk> {
        Quirk::iter().filter(|quirk| self.has(*quirk) && !earlier.has(*quirk)).collect()
    }

    /// Those that hold for the server, and not for one request.
    pub fn lasting(self) -> Quirks {
        Quirks(self.0 & !Quirks::default().with(Quirk::StaleThinking).0)
    }
}

/// Something not yet tried that would explain why `request` was rejected.
pub fn explain(error: &ProviderError, request: &Request<'_>) -> Option<Quirk> {
    const FORMAT: &[&str] = &["response_format", "output_config", "text.format", "schema", "grammar", "structured"];
    let api = request.api;
    let (chat, tools, output) = (api == Api::OpenaiChat, !request.tools.is_empty(), request.output.is_some());
    let explains = |quirk: &Quirk| match quirk {
        Quirk::MaxTokens => chat && error.mentions(&["max_completion_tokens"]),
        Quirk::LooseTools => tools && error.mentions(&["strict", "schema", "grammar"]),
        Quirk::SerialCalls => chat && tools && error.mentions(&["parallel_tool_calls"]),
        Quirk::NoReasoningWithTools => chat && tools && error.mentions(&["reasoning_effort"]),
        Quirk::JsonObject => api != Api::Anthropic && output && error.mentions(FORMAT),
        Quirk::NoFormat => output && error.mentions(FORMAT),
        Quirk::NoEncryptedReasoning => api == Api::OpenaiResponses && error.mentions(&["content is not supported"]),
        Quirk::ReasoningContent => chat && error.mentions(&["reasoning_content"]),
        Quirk::ThoughtSignature => chat && error.mentions(&["thought_signature"]),
        Quirk::LlamaCpp => false,
        Quirk::StaleThinking => error.mentions(&["thinking", "reasoning", "encrypted", "not persisted"]),
    };
    let untried = Quirk::iter().filter(|quirk| !request.quirks.has(*quirk));
    untried.filter(|quirk| *quirk != Quirk::StaleThinking || request.replays()).find(explains)
}
