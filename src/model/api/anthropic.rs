//! Anthropic's Messages API.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

use super::{Dialect, Formatted, Reply, Request, StopReason, Tokens, count, opaque, text_of, tool_call};
use crate::{
    domain::Map,
    model::{
        history::{CallIds, Turn, replayable_name},
        quirks::Quirk,
    },
};

/// For one request. Tools beyond these are sent without strict mode.
const MAX_STRICT_TOOLS: usize = 20;
const MAX_UNIONS: usize = 16;

pub struct Anthropic;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system: Option<[System<'a>; 1]>,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<Formatted<'a, Format<'a>>>,
    /// Caches a tool loop's history for its next step.
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Cache>,
    #[serde(flatten)]
    extra: &'a Map,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct System<'a> {
    text: &'a str,
    /// Caches the tools and instructions, which conversations share.
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<Cache>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Cache {
    Ephemeral,
}

#[derive(Serialize)]
struct Message<'a> {
    role: &'a str,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        is_error: bool,
    },
    #[serde(untagged)]
    Replayed(&'a Value),
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a RawValue,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct Format<'a> {
    schema: &'a RawValue,
}

#[derive(Deserialize)]
struct ResponseBody {
    content: Vec<Value>,
    stop_reason: Option<String>,
    #[serde(default)]
    usage: Value,
}

impl Dialect for Anthropic {
    fn path(&self) -> &'static str {
        "messages"
    }

    fn write(&self, request: &Request<'_>) -> serde_json::Result<Vec<u8>> {
        let (extra, text) = (request.extra, request.instructions());
        let cache_control = extra.unless_set("cache_control", Cache::Ephemeral);
        let format = request.named_schema().filter(|named| named.strict).map(|named| Format { schema: named.schema });
        request.serialise(&Body {
            model: request.model,
            max_tokens: extra.unless_set("max_tokens", request.limit),
            system: (!text.trim().is_empty()).then_some([System { text: &text, cache_control }]),
            messages: messages(request),
            tools: tools(request),
            output_config: extra.around(format),
            cache_control: cache_control.filter(|_| request.output.is_none()),
            extra: request.extra_body(),
        })
    }

    fn read(&self, body: &[u8], model: &str, ids: &mut CallIds<'_>) -> Option<Reply> {
        let ResponseBody { mut content, stop_reason, usage } = serde_json::from_slice(body).ok()?;
        let stop_reason = match stop_reason.as_deref() {
            Some("refusal") => StopReason::Refused,
            Some("max_tokens") => StopReason::Cut,
            Some("model_context_window_exceeded") => StopReason::Overflowed,
            Some("schema_enforcement_failed" | "pause_turn") => StopReason::Broken,
            _ => StopReason::Whole,
        };
        let calls = content.iter_mut().filter(|block| block["type"] == "tool_use").map(|block| {
            let call = tool_call(&block["id"], &block["name"], &block["input"], ids);
            block["id"] = call.id.to_string().into();
            block["name"] = replayable_name(&call.name).into();
            if !block["input"].is_object() {
                block["input"] = json!({});
            }
            call
        });
        let calls = calls.collect();
        let (cached, cache_written) =
            (count(&usage["cache_read_input_tokens"]), count(&usage["cache_creation_input_tokens"]));
        let input = count(&usage["input_tokens"]).saturating_add(cached).saturating_add(cache_written);
        let tokens = Tokens { input, cached, cache_written, output: count(&usage["output_tokens"]) };

        let text = text_of(&content, "text");
        // The API gives blank text blocks at times, and refuses to take them back.
        content.retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
        let thought = content.iter().any(|block| block["type"] != "text" && block["type"] != "tool_use");
        Some(Reply { text, calls, opaque: thought.then(|| opaque(self, model, content.into())), stop_reason, tokens })
    }
}

fn messages<'a>(request: &Request<'a>) -> Vec<Message<'a>> {
    let mut messages: Vec<Message<'a>> = Vec::with_capacity(2 * request.turns.len());
    let mut add = |role: &'a str, block: Block<'a>| match messages.last_mut().filter(|last| last.role == role) {
        Some(last) => last.content.push(block),
        None => messages.push(Message { role, content: vec![block] }),
    };
    for turn in request.turns {
        match turn {
            Turn::User(text) => add("user", Block::Text { text }),
            Turn::Assistant { text, calls, opaque } => {
                if let Some(blocks) = request.replay(*opaque).and_then(Value::as_array) {
                    blocks.iter().for_each(|block| add("assistant", Block::Replayed(block)));
                } else {
                    if let Some(text) = text {
                        add("assistant", Block::Text { text });
                    }
                    for call in calls {
                        add("assistant", Block::ToolUse { id: &call.id, name: call.name, input: call.arguments });
                    }
                }
                for call in calls {
                    add(
                        "user",
                        Block::ToolResult { tool_use_id: &call.id, content: &call.result, is_error: call.is_error },
                    );
                }
            }
        }
    }
    messages
}

fn tools<'a>(request: &Request<'a>) -> Vec<Tool<'a>> {
    let (mut places, mut unions) =
        (if request.quirks.has(Quirk::LooseTools) { 0 } else { MAX_STRICT_TOOLS }, MAX_UNIONS);
    let tools = request.tools.iter().map(|tool| {
        let (input_schema, strict) = tool.schema.pick(places > 0 && tool.schema.unions <= unions);
        if strict {
            places -= 1;
            unions -= tool.schema.unions;
        }
        Tool { name: &tool.name, description: &tool.description, input_schema, strict }
    });
    tools.collect()
}
