//! OpenAI's Chat Completions, and the servers that speak it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Dialect, Function, NamedSchema, Reply, Request, StopReason, Tokens, count, opaque, text_of, tool_call};
use crate::{
    domain::Map,
    model::{
        history::{Answered, CallIds, Turn},
        quirks::Quirk,
    },
};

pub struct Chat;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<Message<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Format<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel_tool_calls: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(flatten)]
    extra: &'a Map,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
    },
    Assistant {
        content: Option<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<Call<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<&'a str>,
        #[serde(flatten)]
        opaque: Option<&'a Map>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Called<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
    #[serde(flatten)]
    opaque: Option<&'a Map>,
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Format<'a> {
    JsonSchema { json_schema: NamedSchema<'a> },
    JsonObject,
}

#[derive(Deserialize)]
struct ResponseBody {
    choices: Vec<Choice>,
    #[serde(default)]
    usage: Value,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    message: Option<Map>,
    finish_reason: Option<String>,
}

impl Dialect for Chat {
    fn path(&self) -> &'static str {
        "chat/completions"
    }

    fn write(&self, request: &Request<'_>) -> serde_json::Result<Vec<u8>> {
        let system = request.instructions();
        let mut messages = Vec::with_capacity(2 * request.turns.len() + 1);
        messages.push(Message::System { content: &system });
        for turn in request.turns {
            match turn {
                Turn::User(text) => messages.push(Message::User { content: text }),
                Turn::Assistant { text, calls, opaque } => {
                    messages.push(assistant(request, *text, calls, request.replay(*opaque)));
                    let results =
                        calls.iter().map(|call| Message::Tool { tool_call_id: &call.id, content: &call.result });
                    messages.extend(results);
                }
            }
        }
        let (extra, old_name) = (request.extra, request.quirks.has(Quirk::MaxTokens));
        let limit =
            extra.unless_set("max_tokens", request.limit).and_then(|n| extra.unless_set("max_completion_tokens", n));
        let with_tools = |quirk| !request.tools.is_empty() && request.quirks.has(quirk);
        let format = request.named_schema().map(|json_schema| Format::JsonSchema { json_schema });
        request.serialise(&Body {
            model: request.model,
            messages,
            tools: request.functions().map(|function| Tool { function }).collect(),
            response_format: format.or(request.wants_json_object().then_some(Format::JsonObject)),
            max_completion_tokens: limit.filter(|_| !old_name),
            max_tokens: limit.filter(|_| old_name),
            parallel_tool_calls: extra
                .unless_set("parallel_tool_calls", false)
                .filter(|_| with_tools(Quirk::SerialCalls)),
            reasoning_effort: extra
                .unless_set("reasoning_effort", "none")
                .filter(|_| with_tools(Quirk::NoReasoningWithTools)),
            extra: request.extra_body(),
        })
    }

    fn read(&self, body: &[u8], model: &str, ids: &mut CallIds<'_>) -> Option<Reply> {
        let ResponseBody { choices, usage, .. } =
            serde_json::from_slice(body).ok().filter(|a: &ResponseBody| a.error.is_none())?;
        let choice = choices.into_iter().next()?;
        let mut message = choice.message.unwrap_or_default();
        let refused = message.get("refusal").and_then(Value::as_str).is_some_and(|words| !words.is_empty());
        let stop_reason = match choice.finish_reason.as_deref() {
            _ if refused => StopReason::Refused,
            Some("content_filter") => StopReason::Refused,
            Some("length") => StopReason::Cut,
            Some("error" | "insufficient_system_resource" | "aborted" | "abort") => StopReason::Broken,
            _ => StopReason::Whole,
        };
        let text = match message.get_mut("content").map(Value::take) {
            Some(Value::String(text)) => text,
            Some(Value::Array(parts)) => text_of(&parts, "text"),
            _ => String::new(),
        };
        let mut proposed = match message.get_mut("tool_calls").map(Value::take) {
            Some(Value::Array(proposed)) => proposed,
            _ => Vec::new(),
        };
        let calls = proposed
            .iter()
            .map(|call| tool_call(&call["id"], &call["function"]["name"], &call["function"]["arguments"], ids));
        let calls = calls.collect();

        keep_unknown(&mut message, &["role", "refusal", "annotations", "function_call"]);
        let mut keep = !message.is_empty();
        for call in proposed.iter_mut().filter_map(Value::as_object_mut) {
            keep_unknown(call, &["id", "type", "function", "index"]);
            keep |= !call.is_empty();
        }
        let details = &usage["prompt_tokens_details"];
        let input = count(&usage["prompt_tokens"]);
        let tokens = Tokens {
            input,
            cached: count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])),
            cache_written: count(&details["cache_write_tokens"]),
            // Gemini counts its thinking only in the total.
            output: count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(input)),
        };
        let opaque = keep.then(|| opaque(self, model, json!({ "message": message, "calls": proposed })));
        Some(Reply { text, calls, opaque, stop_reason, tokens })
    }
}

fn keep_unknown(fields: &mut Map, known: &[&str]) {
    fields.retain(|key, value| !value.is_null() && !known.contains(&key.as_str()));
}

fn assistant<'a>(
    request: &Request<'_>,
    text: Option<&'a str>,
    calls: &'a [Answered<'a>],
    replay: Option<&'a Value>,
) -> Message<'a> {
    let lacks =
        |quirk, opaque: Option<&Map>, key| request.quirks.has(quirk) && opaque.is_none_or(|o| !o.contains_key(key));
    let tool_calls = calls.iter().enumerate().map(|(at, call)| {
        let opaque = replay.and_then(|turn| turn["calls"][at].as_object());
        let unsigned = at == 0 && lacks(Quirk::ThoughtSignature, opaque, "extra_content");
        Call {
            id: &call.id,
            function: Called { name: call.name, arguments: call.arguments.get() },
            extra_content: unsigned
                .then(|| json!({ "google": { "thought_signature": "skip_thought_signature_validator" } })),
            opaque,
        }
    });
    let opaque = replay.and_then(|turn| turn["message"].as_object());
    Message::Assistant {
        content: text,
        tool_calls: tool_calls.collect(),
        reasoning_content: lacks(Quirk::ReasoningContent, opaque, "reasoning_content").then_some(""),
        opaque,
    }
}
