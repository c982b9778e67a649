use std::collections::BTreeMap;

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;

use super::{Expression, Span, WebUrl};
use crate::domain::Effect;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Get,
    #[default]
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolSettings {
    /// An MCP tool that has none takes its server's.
    pub description: Option<String>,
    /// A JSON Schema. An MCP tool that has none takes its server's.
    pub parameters: Option<Value>,

    /// `{name}` in the path or the query stands for an argument.
    pub url: Option<String>,
    #[serde(default)]
    pub method: Method,
    #[serde(default)]
    pub headers: BTreeMap<String, SecretString>,

    /// The `[mcp.NAME]` server that has this tool.
    pub mcp: Option<String>,
    /// Its name on that server, if it differs.
    pub mcp_name: Option<String>,

    #[serde(default = "default_timeout")]
    pub timeout: Span,
    #[serde(default = "default_max_response_bytes")]
    pub max_response_bytes: usize,

    effect: Option<Effect>,
    #[serde(default)]
    pub idempotent: bool,
    pub once_per: Option<Vec<String>>,
    pub once_within: Option<Span>,
    pub allow_when: Option<Expression>,
    pub approve_when: Option<Expression>,
    #[serde(default)]
    pub bind: BTreeMap<String, Expression>,
}

impl ToolSettings {
    pub fn effect(&self) -> Effect {
        self.effect.unwrap_or(if self.method == Method::Get { Effect::Read } else { Effect::Write })
    }

    /// Declared and bound arguments; `None` when only the tool's MCP server knows them.
    pub fn argument_names(&self) -> Option<Vec<&str>> {
        let declared = self.parameters.as_ref().and_then(|schema| schema.get("properties")?.as_object());
        let names = declared.into_iter().flat_map(|properties| properties.keys()).chain(self.bind.keys());
        (self.parameters.is_some() || self.mcp.is_none()).then(|| names.map(String::as_str).collect())
    }
}

/// A program to start (`command`), or a streamable HTTP endpoint (`url`).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpSettings {
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, SecretString>,
    pub url: Option<WebUrl>,
    #[serde(default)]
    pub headers: BTreeMap<String, SecretString>,
}

fn default_timeout() -> Span {
    Span::seconds(15)
}

fn default_max_response_bytes() -> usize {
    1 << 20
}
