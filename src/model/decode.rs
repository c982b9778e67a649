//! From what a model wrote to something that may be used. Each error is for the model to read.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{OutputSchema, ToolSpec, api::Reply};
use crate::domain::{Completion, Map, ToolCall, clip};

/// A call's arguments as an object, or what to tell the model.
pub fn arguments(call: &ToolCall) -> Result<Map, String> {
    if call.arguments.trim().is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_str(&call.arguments) {
        Ok(Value::Object(arguments)) => Ok(arguments),
        Ok(Value::Null) => Ok(Map::new()),
        Ok(_) => Err("The arguments must be one JSON object. Nothing ran.".to_owned()),
        Err(error) => Err(format!("The arguments are not valid JSON: {error}. Nothing ran.")),
    }
}

pub fn completion(model: &str, reply: Reply, tools: &[&ToolSpec]) -> Result<Completion, String> {
    let visible = without_thinking(&reply.text);
    let text = Some(visible.trim()).filter(|text| !text.is_empty() && !holds_markup(text, tools));
    if text.is_none() && reply.calls.is_empty() {
        return Err("Your reply was not shown and nothing ran: it was only thinking, or a tool call written as text. \
                    Make a real tool call, or answer in plain words."
            .to_owned());
    }
    Ok(Completion {
        model: model.to_owned(),
        text: text.map(str::to_owned),
        calls: reply.calls,
        opaque: reply.opaque,
        input_hash: None,
    })
}

/// The last object in `text` that fits, wherever it is: alone, in a code fence, or after thinking. It is given
/// as JSON too.
pub fn value<T: DeserializeOwned>(
    text: &str,
    schema: &OutputSchema,
    check: &impl Fn(&T) -> Result<(), String>,
) -> Result<(T, Value), String> {
    // Tried whole first, since a string in it may quote a thinking tag.
    let whole = serde_json::from_str::<Map>(text).map(|object| vec![object]);
    let candidates = whole.unwrap_or_else(|_| objects(&without_thinking(text)));
    let declared = |key: &String| schema.shape["properties"].get(key).is_some();
    let mut fault = None;
    for object in candidates.into_iter().rev().filter(|object| object.keys().any(declared)) {
        let mut object = Value::Object(object);
        conform(&mut object, &schema.shape);
        let parsed = serde_path_to_error::deserialize(&object).map_err(|error| error.to_string());
        match parsed.and_then(|parsed| check(&parsed).map(|()| parsed)) {
            Ok(parsed) => return Ok((parsed, object)),
            Err(error) => fault = fault.or(Some(error)),
        }
    }
    let fault = fault.map_or_else(|| "it held no such JSON object".to_owned(), |fault| clip(&fault, 500));
    Err(format!("Your answer could not be used: {fault}\n{}", schema.instruction))
}

/// The outermost JSON objects in some prose.
fn objects(mut text: &str) -> Vec<Map> {
    const MOST_TRIES: usize = 64;
    let mut found = Vec::new();
    for _ in 0..MOST_TRIES {
        let Some(start) = text.find('{') else { break };
        let mut stream = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Map>();
        let length = match stream.next() {
            Some(Ok(object)) => {
                found.push(object);
                stream.byte_offset()
            }
            Some(Err(error)) if !error.is_eof() => 1,
            // What is inside an unfinished object is not an answer.
            _ => break,
        };
        text = &text[start + length..];
    }
    found
}

/// Undoes what strict modes do: nulls for absent values, and listed values in another letter case.
fn conform(value: &mut Value, schema: &Value) {
    schema["anyOf"].as_array().into_iter().flatten().for_each(|choice| conform(value, choice));
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.iter_mut().for_each(|(name, field)| conform(field, &schema["properties"][name]));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| conform(item, &schema["items"])),
        Value::String(text) => {
            let mut listed = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
            if !listed.clone().any(|exact| exact == text)
                && let Some(meant) = listed.find(|listed| listed.eq_ignore_ascii_case(text.trim()))
            {
                *text = meant.to_owned();
            }
        }
        _ => {}
    }
}

/// A template may have opened the thinking, and the model may never close it.
pub fn without_thinking(text: &str) -> Cow<'_, str> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let names = "think|thinking|thought|reasoning|scratchpad|seed:think";
        let opens = format!(r"<(?:{names})>|\[THINK\]|<\|channel\|>analysis");
        let closes = format!(r"</(?:{names})>|\[/THINK\]|<\|channel\|>final<\|message\|>");
        Regex::new(&format!("(?i-u)(?<opens>{opens})|{closes}")).expect("a valid pattern")
    });
    if !text.contains(['<', '[']) {
        return text.into();
    }
    let (mut visible, mut from, mut depth) = (String::new(), 0, 0);
    for found in TAG.captures_iter(text) {
        match (found.name("opens"), depth) {
            (Some(tag), 0) => {
                visible.push_str(&text[from..tag.start()]);
                depth = 1;
            }
            (Some(_), _) => depth += 1,
            (None, 0) => visible.clear(),
            (None, _) => depth -= 1,
        }
        from = found.get_match().end();
    }
    if depth == 0 {
        visible.push_str(&text[from..]);
    }
    visible.into()
}

/// Whether the model tried to call a tool in its text, in the notation of any common chat template.
fn holds_markup(text: &str, tools: &[&ToolSpec]) -> bool {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| {
        let notations = [
            r"</?(?:\w+:)?(?:tool_?calls?|tool_use|tool_code|tools|function_?calls?|function|invoke)[\s>=]",
            r"<\|\w+\|?>|\[/?TOOL_(?:CALLS?|REQUEST)\]|```\s*tool_|to=functions\.",
            r#"["'](?:name|tool|function)["']\s*:[^{}]*["'](?:arguments|parameters|args|input)["']\s*:"#,
            r#""tool_calls"\s*:|"reply"\s*:|"arguments"\s*:\s*\{"#,
        ];
        Regex::new(&format!("(?i)(?-u:{})|<｜", notations.join("|").replace("[^{}]", "(?u:[^{}])")))
            .expect("a valid pattern")
    });
    static CALLED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)^(?:\(\s*(?:[{"')]|\w+\s*[=:])|[\s:>]*\{\s*")"#).expect("a valid pattern"));
    let calls =
        |tool: &&ToolSpec| text.match_indices(&tool.name).any(|(at, name)| CALLED.is_match(&text[at + name.len()..]));
    MARKUP.is_match(text) || tools.iter().any(calls) || serde_json::from_str::<Map>(text).is_ok()
}
