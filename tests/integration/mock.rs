//! A model and a back office that the test plays by hand. Each request stays open until the test answers it, so a
//! race is written as the order of its steps.

use axum::{
    Json, Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
};
use serde_json::{Value, json};
use tokio::{
    net::TcpListener,
    sync::{mpsc, oneshot},
};

use crate::harness::{Baton, within};

const MODEL_PATH: &str = "/v1/chat/completions";

/// Three specialists on one model, routed by rules so that triage makes no call. `MOCK` stands for the mock's URL.
pub const DESK: &str = r#"
[encoder]
enabled = false

[models.main]
api = "openai-chat"
base_url = "MOCK/v1"
name = "mock"

[[triage.rules]]
name = "money"
matches = "charged|refund|invoice"
route = "billing"

[[triage.rules]]
name = "faults"
matches = "crash|broken"
route = "technical"

[specialists.billing]
description = "Payments and refunds."
instructions = "You are billing."
model = "main"
tools = ["lookup", "refund", "send_letter"]
hands_off_to = ["account", "technical"]

[specialists.account]
description = "Profiles and passwords."
instructions = "You are account."
model = "main"
hands_off_to = ["billing", "technical"]

[specialists.technical]
description = "Outages and bugs."
instructions = "You are technical."
model = "main"
tools = ["lookup", "send_letter"]
hands_off_to = ["billing", "account"]

[tools.lookup]
description = "Look up an invoice."
method = "GET"
url = "MOCK/lookup"
parameters = { type = "object", properties = { invoice = { type = "string" } }, required = ["invoice"] }
bind = { customer_id = "customer.id" }

[tools.refund]
description = "Refund an invoice."
url = "MOCK/refund"
parameters = { type = "object", properties = { invoice = { type = "string" }, amount = { type = "number" } }, required = ["invoice", "amount"] }
idempotent = true
once_per = ["invoice"]
approve_when = "args.amount > 100"
bind = { customer_id = "customer.id" }

[tools.send_letter]
description = "Post a letter."
url = "MOCK/send_letter"
parameters = { type = "object", properties = { text = { type = "string" } }, required = ["text"] }
"#;

/// `DESK` with `more` merged into it, table by table.
pub fn desk_with(more: &str) -> String {
    fn merge(base: &mut toml::Table, more: toml::Table) {
        for (key, value) in more {
            match (base.get_mut(&key), value) {
                (Some(toml::Value::Table(base)), toml::Value::Table(more)) => merge(base, more),
                (_, value) => drop(base.insert(key, value)),
            }
        }
    }
    let mut desk: toml::Table = DESK.parse().unwrap();
    merge(&mut desk, more.parse().unwrap());
    desk.to_string()
}

/// A mock, and a server for `desk_with(more)` on it.
pub async fn start(more: &str) -> (Baton, Mock) {
    let mock = Mock::start().await;
    (Baton::start(&mock.config(more)).await, mock)
}

pub struct Mock {
    pub url: String,
    requests: mpsc::UnboundedReceiver<Call>,
}

pub struct Call {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
    answer: oneshot::Sender<(u16, Value)>,
}

impl Mock {
    pub async fn start() -> Mock {
        let (sender, requests) = mpsc::unbounded_channel();
        let router = Router::new().fallback(async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            let (answer, answered) = oneshot::channel();
            let _test_is_over =
                sender.send(Call { uri, headers, body: serde_json::from_slice(&body).unwrap_or_default(), answer });
            let Ok((status, body)) = answered.await else { return std::future::pending().await };
            (StatusCode::from_u16(status).unwrap(), Json(body))
        });
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async { axum::serve(listener, router).await });
        Mock { url, requests }
    }

    pub fn config(&self, more: &str) -> String {
        desk_with(more).replace("MOCK", &self.url)
    }

    pub async fn next(&mut self) -> Call {
        within("a request to the mock", self.requests.recv()).await.unwrap()
    }

    async fn expect(&mut self, path: &str) -> Call {
        let call = self.next().await;
        assert_eq!(call.uri.path(), path, "{}", call.body);
        call
    }

    /// The next request, which must be this specialist's to its model; or triage's.
    pub async fn model(&mut self, specialist: &str) -> Call {
        let call = self.expect(MODEL_PATH).await;
        match specialist {
            "triage" => assert!(call.body["response_format"].is_object(), "{}", call.body),
            _ => assert!(
                call.body["messages"][0].to_string().contains(&format!("You are {specialist}.")),
                "{}",
                call.body["messages"][0]
            ),
        }
        call
    }

    /// The next request, which must be to this tool.
    pub async fn tool(&mut self, name: &str) -> Call {
        self.expect(&format!("/{name}")).await
    }
}

/// A request that no step of the test took is a failure.
impl Drop for Mock {
    fn drop(&mut self) {
        if let (Ok(call), false) = (self.requests.try_recv(), std::thread::panicking()) {
            panic!("an unexpected request to {}: {}", call.uri, call.body);
        }
    }
}

impl Call {
    pub fn answer(self, status: u16, body: Value) {
        let _caller_has_gone = self.answer.send((status, body));
    }

    pub fn ok(self, body: Value) {
        self.answer(200, body);
    }

    pub fn message(self, message: Value) {
        let reason = if message["tool_calls"].is_array() { "tool_calls" } else { "stop" };
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 20});
        self.ok(json!({"choices": [{"index": 0, "message": message, "finish_reason": reason}], "usage": usage}));
    }

    pub fn say(self, text: &str) {
        self.message(json!({"role": "assistant", "content": text}));
    }

    /// Arguments that are a string are sent as they are.
    pub fn call_all(self, calls: &[(&str, Value)]) {
        let calls = calls.iter().map(|(name, arguments)| {
            let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
            json!({"id": format!("call_{:x}", rand::random::<u32>()), "type": "function", "function": {"name": name, "arguments": arguments}})
        });
        self.message(json!({"role": "assistant", "content": null, "tool_calls": calls.collect::<Vec<_>>()}));
    }

    pub fn call(self, tool: &str, arguments: Value) {
        self.call_all(&[(tool, arguments)]);
    }

    pub fn finish(self, status: &str, reply: &str) {
        self.call("finish", json!({"status": status, "reply": reply}));
    }

    pub fn hand_off(self, to: &str, message: &str) {
        self.call(&format!("handoff_to_{to}"), json!({"message": message}));
    }

    /// Whether the text is anywhere in the request.
    pub fn has(&self, text: &str) -> bool {
        self.body.to_string().contains(text)
    }

    /// The content of the request's last message.
    pub fn last(&self) -> &str {
        self.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
    }

    /// The handoff packet, as the model is given it.
    pub fn packet(&self) -> Value {
        serde_json::from_str(self.body["messages"][1]["content"].as_str().unwrap()).unwrap()
    }

    pub fn tool_names(&self) -> Vec<&str> {
        self.body["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap()).collect()
    }
}
