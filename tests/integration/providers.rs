//! A mock of the three model APIs that refuses what their providers document refusing.
//!
//! Its models think: each call comes with an opaque field, and a request that does not replay it is refused.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, task::JoinHandle};

pub const APIS: [&str; 3] = ["openai-chat", "openai-responses", "anthropic"];

/// What the model does next.
#[derive(Clone, Debug)]
pub enum Act {
    Say(String),
    /// Names and arguments.
    Call(Vec<(String, String)>),
    /// The same, stopped by the output limit.
    Cut(Box<Act>),
    Refuse,
    /// A status, headers and a body.
    Raw(u16, Vec<(&'static str, String)>, Value),
    Hang,
}

impl Act {
    pub fn say(text: impl ToString) -> Act {
        Act::Say(text.to_string())
    }

    pub fn call(name: &str, arguments: impl ToString) -> Act {
        Act::Call(vec![(name.to_owned(), arguments.to_string())])
    }

    pub fn error(status: u16, code: &str, message: &str) -> Act {
        Act::Raw(status, Vec::new(), json!({ "error": { "type": code, "code": code, "message": message } }))
    }
}

#[derive(Clone, Debug)]
pub struct Asked {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

pub struct Provider {
    /// A `base_url` for any of the APIs.
    pub url: String,
    mock: Arc<Mock>,
    server: JoinHandle<()>,
}

struct Mock {
    script: Box<dyn Fn(&Asked) -> Act + Send + Sync>,
    asked: watch::Sender<Vec<Asked>>,
    refused: Mutex<Vec<String>>,
    /// What must come back with each call.
    signatures: Mutex<HashMap<String, String>>,
}

impl Provider {
    pub async fn start(script: impl Fn(&Asked) -> Act + Send + Sync + 'static) -> Provider {
        let asked = watch::Sender::default();
        let mock =
            Arc::new(Mock { script: Box::new(script), asked, refused: Mutex::default(), signatures: Mutex::default() });
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}/v1", listener.local_addr().expect("an address"));
        let app = Router::new().fallback(answer).with_state(mock.clone());
        let server = tokio::spawn(async move { axum::serve(listener, app).await.expect("the mock serves") });
        Provider { url, mock, server }
    }

    /// Does these in order, and then fails every request.
    pub async fn scripted(acts: impl IntoIterator<Item = Act>) -> Provider {
        let acts = Mutex::new(VecDeque::from_iter(acts));
        let over = || Act::error(400, "script", "the script is over");
        Provider::start(move |_| acts.lock().expect("no panic").pop_front().unwrap_or_else(over)).await
    }

    /// Every request so far. Fails if any broke its API's rules.
    pub fn asked(&self) -> Vec<Asked> {
        assert_eq!(self.refused(), [""; 0], "the provider refused requests");
        self.mock.asked.borrow().clone()
    }

    pub fn refused(&self) -> Vec<String> {
        self.mock.refused.lock().expect("no panic").clone()
    }

    pub async fn wait_for_requests(&self, count: usize) {
        self.mock.asked.subscribe().wait_for(|asked| asked.len() >= count).await.expect("the mock lives");
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(State(mock): State<Arc<Mock>>, uri: Uri, headers: HeaderMap, body: String) -> Response {
    let api = uri.path().rsplit('/').next().unwrap_or_default().to_owned();
    if api == "models" {
        return Json(json!({ "data": [{ "id": "first" }, { "id": "second" }] })).into_response();
    }
    let asked = Asked { uri, headers, body: serde_json::from_str(&body).unwrap_or_default() };
    mock.asked.send_modify(|all| all.push(asked.clone()));
    let signatures = mock.signatures.lock().expect("no panic").clone();
    let verdict = match api.as_str() {
        "completions" => check_chat(&asked.body, &signatures),
        "responses" => check_responses(&asked.body, &signatures),
        "messages" => check_messages(&asked, &signatures),
        _ => Err("no such route".to_owned()),
    };
    let act = verdict.map_or_else(
        |why| {
            mock.refused.lock().expect("no panic").push(why);
            Act::error(400, "invalid_request_error", "refused")
        },
        |()| (mock.script)(&asked),
    );
    let (act, cut) = if let Act::Cut(inner) = act { (*inner, true) } else { (act, false) };
    let (text, calls) = match act {
        Act::Hang | Act::Cut(_) => return std::future::pending().await,
        Act::Raw(status, headers, body) => {
            let status = StatusCode::from_u16(status).expect("a status");
            return (status, axum::response::AppendHeaders(headers), Json(body)).into_response();
        }
        Act::Refuse => return Json(refusal(&api)).into_response(),
        Act::Say(text) => (Some(text), Vec::new()),
        Act::Call(calls) => (None, calls),
    };
    let mut signatures = mock.signatures.lock().expect("no panic");
    let signature = format!("signature-{}", signatures.len());
    let calls = calls.into_iter().map(|(name, arguments)| {
        let id = format!("call_{api}_{}", signatures.len());
        signatures.insert(id.clone(), signature.clone());
        Call { id, name, arguments }
    });
    Json(reply(&api, text, &calls.collect::<Vec<_>>(), &signature, cut)).into_response()
}

struct Call {
    id: String,
    name: String,
    arguments: String,
}

/// Each reply reads 100 tokens, 40 of them from the cache, and writes 20.
fn reply(api: &str, text: Option<String>, calls: &[Call], signature: &str, cut: bool) -> Value {
    let ending = |cut_off, called, said| [said, called, cut_off][if cut { 2 } else { usize::from(!calls.is_empty()) }];
    let calls = calls.iter();
    match api {
        "completions" => {
            let calls = calls.map(|Call { id, name, arguments }| {
                json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments },
                    "extra_content": { "google": { "thought_signature": signature } } })
            });
            let calls = Some(calls.collect::<Vec<_>>()).filter(|calls| !calls.is_empty());
            json!({ "choices": [{ "index": 0, "finish_reason": ending("length", "tool_calls", "stop"), "message": {
                    "role": "assistant", "content": text, "refusal": null, "tool_calls": calls, "reasoning_content": signature } }],
                "usage": { "prompt_tokens": 100, "completion_tokens": 20, "prompt_tokens_details": { "cached_tokens": 40 } } })
        }
        "responses" => {
            let mut output =
                vec![json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": signature })];
            output.extend(text.map(|text| {
                json!({ "type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
                    "content": [{ "type": "output_text", "text": text, "annotations": [] }] })
            }));
            output.extend(calls.map(|Call { id, name, arguments }| {
                json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments })
            }));
            json!({ "status": ending("incomplete", "completed", "completed"), "error": null, "output": output,
                "usage": { "input_tokens": 100, "output_tokens": 20, "input_tokens_details": { "cached_tokens": 40 } } })
        }
        _ => {
            let mut content = vec![json!({ "type": "thinking", "thinking": "Let me think.", "signature": signature })];
            content.extend(text.map(|text| json!({ "type": "text", "text": text })));
            content.extend(calls.map(|Call { id, name, arguments }| {
                let input = serde_json::from_str(arguments).unwrap_or_else(|_| json!({}));
                json!({ "type": "tool_use", "id": id, "name": name, "input": input })
            }));
            json!({ "content": content, "stop_reason": ending("max_tokens", "tool_use", "end_turn"),
                "usage": { "input_tokens": 60, "cache_read_input_tokens": 40, "output_tokens": 20 } })
        }
    }
}

fn refusal(api: &str) -> Value {
    let words = "The provider's own words.";
    match api {
        "completions" => {
            json!({ "choices": [{ "finish_reason": "stop", "message": { "content": null, "refusal": words } }] })
        }
        "responses" => {
            json!({ "output": [{ "type": "message", "content": [{ "type": "refusal", "refusal": words }] }] })
        }
        _ => json!({ "content": [{ "type": "text", "text": words }], "stop_reason": "refusal" }),
    }
}

type Verdict = Result<(), String>;
type Signatures = HashMap<String, String>;

fn require(sound: bool, rule: &str) -> Verdict {
    if sound { Ok(()) } else { Err(rule.to_owned()) }
}

fn each(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Sampling options such as `temperature` are in no list, since the newest models refuse them.
fn only(object: &Value, keys: &str) -> Verdict {
    let mut present = object.as_object().ok_or("an object is expected")?.keys();
    present
        .find(|key| !keys.split(' ').any(|known| known == *key))
        .map_or(Ok(()), |key| Err(format!("unknown `{key}`")))
}

fn check_name(name: &Value) -> Verdict {
    let plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    require(
        name.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && plain(name)),
        "a name or id is not plain",
    )
}

fn check_schema(schema: &Value, strict: bool) -> Verdict {
    let combined = ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some());
    require(schema["type"] == "object" && !combined, "the root must be a plain object")?;
    if strict { check_strict(schema) } else { Ok(()) }
}

fn check_strict(schema: &Value) -> Verdict {
    only(schema, "type description enum anyOf items properties required additionalProperties")?;
    require(schema.get("type").or(schema.get("anyOf")).is_some(), "a strict schema needs a type")?;
    let properties = schema["properties"].as_object().into_iter().flatten();
    if schema["type"] == "object" || each(&schema["type"]).contains(&"object".into()) {
        require(schema["additionalProperties"] == false, "a strict object must be closed")?;
        let required = |name: &String| each(&schema["required"]).contains(&name.as_str().into());
        require(properties.clone().all(|(name, _)| required(name)), "a strict object must require everything")?;
    }
    properties
        .map(|(_, inner)| inner)
        .chain(each(&schema["anyOf"]))
        .chain(schema.get("items"))
        .try_for_each(check_strict)
}

fn check_function(function: &Value, schema: &str) -> Verdict {
    check_name(&function["name"])?;
    check_schema(&function[schema], function["strict"] == true)
}

/// `seen` gathers the ids of the whole history.
fn check_call<'a>(
    id: &'a Value,
    name: &Value,
    replayed: &Value,
    seen: &mut Vec<&'a Value>,
    all: &Signatures,
) -> Verdict {
    check_name(id).and(check_name(name))?;
    require(!seen.contains(&id), "a call's id is repeated")?;
    seen.push(id);
    let signature = id.as_str().and_then(|id| all.get(id));
    require(signature.is_none_or(|signature| replayed == signature), "a call's opaque field was not replayed")
}

fn check_arguments(arguments: &Value) -> Verdict {
    let parsed = arguments.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    require(parsed.is_some_and(|parsed| parsed.is_object()), "a past call's arguments are not a JSON object")
}

fn settle(open: &mut Vec<&Value>, id: &Value) -> Verdict {
    open.remove(open.iter().position(|open| *open == id).ok_or("a result answers no call")?);
    Ok(())
}

fn check_chat(body: &Value, signatures: &Signatures) -> Verdict {
    let tuning = "max_completion_tokens max_tokens reasoning_effort";
    let with_tools =
        if each(&body["tools"]).is_empty() { "response_format" } else { "tools parallel_tool_calls tool_choice" };
    only(body, &format!("model messages {tuning} {with_tools}"))?;
    each(&body["tools"]).iter().try_for_each(|tool| check_function(&tool["function"], "parameters"))?;
    body["response_format"].get("json_schema").map_or(Ok(()), |named| check_function(named, "schema"))?;
    let (mut open, mut seen) = (Vec::new(), Vec::new());
    for message in each(&body["messages"]) {
        let calls = each(&message["tool_calls"]);
        require(message["content"].is_string() || !calls.is_empty(), "a message has no content")?;
        if message["role"] == "tool" {
            settle(&mut open, &message["tool_call_id"])?;
            continue;
        }
        require(open.is_empty(), "a call is not directly followed by its result")?;
        for call in calls {
            let (id, function) = (&call["id"], &call["function"]);
            check_call(id, &function["name"], &message["reasoning_content"], &mut Vec::new(), signatures)?;
            check_call(
                id,
                &function["name"],
                &call["extra_content"]["google"]["thought_signature"],
                &mut seen,
                signatures,
            )?;
            check_arguments(&function["arguments"])?;
            open.push(id);
        }
    }
    require(open.is_empty(), "a call has no result")
}

fn check_responses(body: &Value, signatures: &Signatures) -> Verdict {
    only(body, "model instructions input tools text max_output_tokens store include reasoning")?;
    require(body["store"] == false, "customers' conversations would be stored")?;
    each(&body["tools"]).iter().try_for_each(|tool| check_function(tool, "parameters"))?;
    let format = &body["text"]["format"];
    if format["type"] == "json_schema" {
        check_function(format, "schema")?;
    }
    let (mut open, mut seen, mut reasoning) = (Vec::new(), Vec::new(), &Value::Null);
    for item in each(&body["input"]) {
        match item["type"].as_str() {
            Some("reasoning") => reasoning = &item["encrypted_content"],
            Some("function_call") => {
                check_call(&item["call_id"], &item["name"], reasoning, &mut seen, signatures)?;
                check_arguments(&item["arguments"])?;
                open.push(&item["call_id"]);
            }
            Some("function_call_output") => settle(&mut open, &item["call_id"])?,
            Some("message") => only(item, "type id role status content")?,
            _ => return Err("an item is of no known type".to_owned()),
        }
    }
    require(open.is_empty(), "a call has no result")
}

fn check_messages(Asked { headers, body, .. }: &Asked, signatures: &Signatures) -> Verdict {
    require(headers.contains_key("anthropic-version"), "no anthropic-version")?;
    only(body, "model max_tokens system messages tools output_config cache_control thinking")?;
    require(body["max_tokens"].is_u64(), "no max_tokens")?;
    each(&body["tools"]).iter().try_for_each(|tool| check_function(tool, "input_schema"))?;
    body["output_config"]["format"].get("schema").map_or(Ok(()), |schema| check_schema(schema, true))?;
    let strict: Vec<&Value> = each(&body["tools"]).iter().filter(|tool| tool["strict"] == true).collect();
    let written = json!(strict).to_string();
    let unions = written.matches(r#""anyOf":"#).count() + written.matches(r#""type":["#).count();
    require(strict.len() <= 20 && unions <= 16, "too many strict tools or unions")?;

    let messages = each(&body["messages"]);
    require(
        [messages.first(), messages.last()].iter().all(|end| end.is_some_and(|m| m["role"] == "user")),
        "a user must start and end",
    )?;
    let (mut open, mut seen) = (Vec::new(), Vec::new());
    for message in messages {
        let (blocks, mut thinking) = (each(&message["content"]), &Value::Null);
        let results = blocks.iter().take_while(|block| block["type"] == "tool_result");
        results.clone().try_for_each(|result| settle(&mut open, &result["tool_use_id"]))?;
        require(open.is_empty() && !blocks.is_empty(), "the next message must start with every result")?;
        for block in &blocks[results.count()..] {
            match block["type"].as_str() {
                Some("text") => {
                    require(block["text"].as_str().is_some_and(|text| !text.trim().is_empty()), "blank text")?
                }
                Some("thinking") => thinking = &block["signature"],
                Some("tool_use") => {
                    check_call(&block["id"], &block["name"], thinking, &mut seen, signatures)?;
                    require(block["input"].is_object(), "a past call's input is not an object")?;
                    open.push(&block["id"]);
                }
                _ => return Err("a block is out of place".to_owned()),
            }
        }
    }
    Ok(())
}
