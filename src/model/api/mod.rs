//! The wire formats. Requests borrow everything, since they are written for every call.

mod anthropic;
mod chat;
mod responses;

use std::borrow::Cow;

use anyhow::bail;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    OutputSchema, ToolSpec,
    history::{CallIds, Turn},
    quirks::{Quirk, Quirks},
};
use crate::{
    config::{Api, ModelSettings},
    domain::{Map, ToolCall},
};

pub trait Dialect: Send + Sync {
    /// Under the API's root.
    fn path(&self) -> &'static str;

    fn write(&self, request: &Request<'_>) -> serde_json::Result<Vec<u8>>;

    /// `None` if the body holds an error, or anything else that is not a reply.
    fn read(&self, body: &[u8], model: &str, ids: &mut CallIds<'_>) -> Option<Reply>;
}

pub fn dialect(api: Api) -> &'static dyn Dialect {
    match api {
        Api::OpenaiChat => &chat::Chat,
        Api::OpenaiResponses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
    }
}

pub struct Request<'a> {
    pub api: Api,
    /// The provider's name for it.
    pub model: &'a str,
    pub system: &'a str,
    pub turns: &'a [Turn<'a>],
    pub tools: &'a [&'a ToolSpec],
    pub output: Option<&'a OutputSchema>,
    /// Of output tokens.
    pub limit: usize,
    pub extra: &'a Extra,
    pub quirks: Quirks,
}

#[derive(Default)]
pub struct Reply {
    /// It may still hold thinking or markup.
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub opaque: Option<Value>,
    pub stop_reason: StopReason,
    pub tokens: Tokens,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum StopReason {
    #[default]
    Whole,
    /// At the output limit.
    Cut,
    Refused,
    Overflowed,
    /// The provider failed on the way.
    Broken,
}

#[derive(Clone, Copy, Default)]
pub struct Tokens {
    /// Those read from and written to the cache included.
    pub input: u64,
    pub cached: u64,
    pub cache_written: u64,
    pub output: u64,
}

/// A model's `extra_body`.
pub struct Extra {
    top: Map,
    /// For a request with no tools, which may not have options about them.
    top_without_tools: Map,
    /// What goes in the object that also holds the output's format.
    beside_format: Map,
}

impl Extra {
    pub fn new(settings: &ModelSettings) -> anyhow::Result<Extra> {
        const OURS: [&str; 9] =
            ["model", "messages", "input", "system", "instructions", "tools", "response_format", "stream", "n"];
        let mut top = settings.extra_body.clone();
        if let Some(key) = OURS.iter().find(|key| top.contains_key(**key)) {
            bail!("extra_body cannot set `{key}`");
        }
        let shared = match settings.api {
            Api::OpenaiChat => None,
            Api::OpenaiResponses => top.shift_remove("text"),
            Api::Anthropic => top.shift_remove("output_config"),
        };
        let mut top_without_tools = top.clone();
        top_without_tools.retain(|key, _| key != "tool_choice" && key != "parallel_tool_calls");
        match shared.unwrap_or_else(|| json!({})) {
            Value::Object(beside_format) if !beside_format.contains_key("format") => {
                Ok(Extra { top, top_without_tools, beside_format })
            }
            _ => bail!("extra_body cannot set the output's format"),
        }
    }

    /// Our value for `key`, unless the user gave one.
    fn unless_set<T>(&self, key: &str, value: T) -> Option<T> {
        (!self.top.contains_key(key)).then_some(value)
    }

    fn around<F>(&self, format: Option<F>) -> Option<Formatted<'_, F>> {
        (format.is_some() || !self.beside_format.is_empty()).then_some(Formatted { format, rest: &self.beside_format })
    }
}

#[derive(Serialize)]
struct Formatted<'a, F> {
    #[serde(skip_serializing_if = "Option::is_none")]
    format: Option<F>,
    #[serde(flatten)]
    rest: &'a Map,
}

/// A tool, as both of OpenAI's APIs describe one.
#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a RawValue,
    strict: bool,
}

#[derive(Serialize)]
struct NamedSchema<'a> {
    name: &'a str,
    schema: &'a RawValue,
    strict: bool,
}

impl<'a> Request<'a> {
    pub fn replays(&self) -> bool {
        self.turns.iter().any(|turn| matches!(turn, Turn::Assistant { opaque, .. } if self.replay(*opaque).is_some()))
    }

    /// llama.cpp's Responses API calls a reply complete even when the limit stopped it.
    pub fn is_cut_unannounced(&self, tokens: Tokens) -> bool {
        let limit = self.extra.top.get("max_output_tokens").map_or(self.limit as u64, count);
        self.api == Api::OpenaiResponses && tokens.output == limit
    }

    /// A turn as the provider gave it. After a restart, the same configured name may stand for another model.
    fn replay(&self, opaque: Option<&'a Value>) -> Option<&'a Value> {
        let opaque = opaque.filter(|opaque| opaque["model"] == self.model && !self.quirks.has(Quirk::StaleThinking))?;
        opaque.get(dialect(self.api).path())
    }

    fn extra_body(&self) -> &'a Map {
        if self.tools.is_empty() { &self.extra.top_without_tools } else { &self.extra.top }
    }

    fn functions(&self) -> impl Iterator<Item = Function<'a>> {
        self.tools.iter().map(|tool| {
            let (parameters, strict) = tool.schema.pick(!self.quirks.has(Quirk::LooseTools));
            Function { name: &tool.name, description: &tool.description, parameters, strict }
        })
    }

    /// The output's schema, if the server can be given it.
    fn named_schema(&self) -> Option<NamedSchema<'a>> {
        let output =
            self.output.filter(|_| !self.quirks.has(Quirk::JsonObject) && !self.quirks.has(Quirk::NoFormat))?;
        let (schema, strict) = output.schema.pick(true);
        Some(NamedSchema { name: &output.name, schema, strict })
    }

    fn wants_json_object(&self) -> bool {
        self.output.is_some() && self.quirks.has(Quirk::JsonObject) && !self.quirks.has(Quirk::NoFormat)
    }

    /// The system prompt, with the output's schema if the server will not enforce that.
    fn instructions(&self) -> Cow<'a, str> {
        let ignored = self.api == Api::Anthropic && self.quirks.has(Quirk::LlamaCpp);
        match self.output.filter(|_| ignored || self.named_schema().is_none_or(|named| !named.strict)) {
            Some(output) => format!("{}\n\n{}", self.system, output.instruction).into(),
            None => self.system.into(),
        }
    }

    fn serialise(&self, body: &impl Serialize) -> serde_json::Result<Vec<u8>> {
        let mut bytes =
            Vec::with_capacity(self.system.len() + self.tools.iter().map(|t| t.bytes()).sum::<usize>() + 2048);
        serde_json::to_writer(&mut bytes, body)?;
        // It is held for as long as the model takes to answer.
        bytes.shrink_to_fit();
        Ok(bytes)
    }
}

/// What `Request::replay` gives back.
fn opaque(dialect: &dyn Dialect, model: &str, turn: Value) -> Value {
    Map::from_iter([("model".to_owned(), model.into()), (dialect.path().to_owned(), turn)]).into()
}

/// Some servers give the arguments as an object, and not as text.
fn tool_call(id: &Value, name: &Value, arguments: &Value, ids: &mut CallIds<'_>) -> ToolCall {
    let arguments = match arguments {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    ToolCall { id: ids.unique(id.as_str()).into(), name: name.as_str().unwrap_or_default().to_owned(), arguments }
}

/// The text of the parts of one type, such as `text` among `thinking`.
fn text_of<'a>(parts: impl IntoIterator<Item = &'a Value>, kind: &str) -> String {
    parts.into_iter().filter(|part| part["type"] == kind).filter_map(|part| part["text"].as_str()).collect()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}
