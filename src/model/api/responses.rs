//! OpenAI's Responses API, with nothing stored at the provider.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Dialect, Formatted, Function, NamedSchema, Reply, Request, StopReason, Tokens, chat, count, opaque, text_of,
    tool_call,
};
use crate::{
    domain::Map,
    model::{
        history::{CallIds, Turn, replayable_arguments, replayable_name},
        quirks::Quirk,
    },
};

pub struct Responses;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    instructions: &'a str,
    input: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Formatted<'a, Format<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<chat::Format<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    store: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'a str; 1]>,
    #[serde(flatten)]
    extra: &'a Map,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'a str,
        content: &'a str,
    },
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Replayed(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool<'a> {
    Function(Function<'a>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Format<'a> {
    JsonSchema(NamedSchema<'a>),
    JsonObject,
}

#[derive(Deserialize)]
struct ResponseBody {
    output: Vec<Value>,
    status: Option<String>,
    #[serde(default)]
    incomplete_details: Value,
    #[serde(default)]
    usage: Value,
    error: Option<Value>,
}

impl Dialect for Responses {
    fn path(&self) -> &'static str {
        "responses"
    }

    fn write(&self, request: &Request<'_>) -> serde_json::Result<Vec<u8>> {
        let mut input = Vec::with_capacity(2 * request.turns.len());
        for turn in request.turns {
            match turn {
                Turn::User(text) => input.push(Item::Message { role: "user", content: text }),
                Turn::Assistant { text, calls, opaque } => {
                    if let Some(items) = request.replay(*opaque).and_then(Value::as_array) {
                        input.extend(items.iter().map(Item::Replayed));
                    } else {
                        input.extend(text.map(|content| Item::Message { role: "assistant", content }));
                        input.extend(calls.iter().map(|call| Item::FunctionCall {
                            call_id: &call.id,
                            name: call.name,
                            arguments: call.arguments.get(),
                        }));
                    }
                    input.extend(
                        calls.iter().map(|call| Item::FunctionCallOutput { call_id: &call.id, output: &call.result }),
                    );
                }
            }
        }
        let extra = request.extra;
        let format = request.named_schema().map(Format::JsonSchema);
        let as_for_chat = request.named_schema().filter(|_| request.quirks.has(Quirk::LlamaCpp));
        let reasons = request.output.is_none() && !request.quirks.has(Quirk::NoEncryptedReasoning);
        request.serialise(&Body {
            model: request.model,
            instructions: &request.instructions(),
            input,
            tools: request.functions().map(Tool::Function).collect(),
            text: extra.around(format.or(request.wants_json_object().then_some(Format::JsonObject))),
            response_format: as_for_chat.map(|json_schema| chat::Format::JsonSchema { json_schema }),
            max_output_tokens: extra.unless_set("max_output_tokens", request.limit),
            store: extra.unless_set("store", false),
            include: extra.unless_set("include", ["reasoning.encrypted_content"]).filter(|_| reasons),
            extra: request.extra_body(),
        })
    }

    fn read(&self, body: &[u8], model: &str, ids: &mut CallIds<'_>) -> Option<Reply> {
        let mut answer = serde_json::from_slice(body).ok().filter(|answer: &ResponseBody| answer.error.is_none())?;
        let messages = answer.output.iter().filter(|item| item["type"] == "message");
        // Commentary is the model thinking aloud, and not for the customer.
        let answers = messages.clone().filter(|message| message["phase"] != "commentary");
        let text = text_of(answers.filter_map(|message| message["content"].as_array()).flatten(), "output_text");
        let mut parts = messages.filter_map(|message| message["content"].as_array()).flatten();
        let refused = parts.any(|part| part["type"] == "refusal");
        let stop_reason = match answer.status.as_deref() {
            _ if refused => StopReason::Refused,
            Some("incomplete") if answer.incomplete_details["reason"] == "content_filter" => StopReason::Refused,
            Some("incomplete") => StopReason::Cut,
            Some("failed" | "cancelled" | "queued" | "in_progress") => StopReason::Broken,
            _ => StopReason::Whole,
        };
        let calls = answer.output.iter_mut().filter(|item| item["type"] == "function_call").map(|item| {
            let call = tool_call(&item["call_id"], &item["name"], &item["arguments"], ids);
            item["call_id"] = call.id.to_string().into();
            item["name"] = replayable_name(&call.name).into();
            item["arguments"] = replayable_arguments(&call.arguments).get().into();
            call
        });
        let calls = calls.collect();
        let details = &answer.usage["input_tokens_details"];
        let tokens = Tokens {
            input: count(&answer.usage["input_tokens"]),
            cached: count(&details["cached_tokens"]),
            cache_written: count(&details["cache_write_tokens"]),
            output: count(&answer.usage["output_tokens"]),
        };
        Some(Reply { text, calls, opaque: Some(opaque(self, model, answer.output.into())), stop_reason, tokens })
    }
}
