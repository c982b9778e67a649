use std::collections::BTreeMap;

use secrecy::SecretString;
use serde::Deserialize;

use super::{Span, WebUrl};
use crate::domain::Map;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    OpenaiChat,
    OpenaiResponses,
    Anthropic,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelSettings {
    pub api: Api,
    pub base_url: WebUrl,
    pub name: String,
    pub api_key: Option<SecretString>,
    #[serde(default)]
    pub headers: BTreeMap<String, SecretString>,
    /// Added to every request's body, such as `reasoning_effort`.
    #[serde(default)]
    pub extra_body: Map,
    /// In tokens. Prompts are trimmed to fit.
    #[serde(default = "default_context_window")]
    pub context_window: usize,
    #[serde(default = "default_max_output_tokens")]
    pub max_output_tokens: usize,
    #[serde(default = "default_concurrency")]
    pub concurrency: usize,
    #[serde(default = "default_timeout")]
    pub timeout: Span,
    pub fallback: Option<String>,
    pub price: Option<Price>,
}

/// For a million tokens.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub cached_input: Option<f64>,
    pub cache_write: Option<f64>,
    pub output: f64,
}

fn default_context_window() -> usize {
    32_000
}

fn default_max_output_tokens() -> usize {
    4_000
}

fn default_concurrency() -> usize {
    1_024
}

fn default_timeout() -> Span {
    Span::seconds(60)
}
