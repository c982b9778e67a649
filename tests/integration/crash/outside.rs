//! A model and a back office that answer by themselves after a random delay, and remember every raw request.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    extract::{Path, State},
    http::HeaderMap,
    routing::post,
};
use regex::Regex;
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub struct Outside {
    /// Each process adds the number of its start to this, so that requests show who sent them.
    pub url: String,
    pub seen: Mutex<Seen>,
}

#[derive(Default)]
pub struct Seen {
    pub writes: Vec<Write>,
    pub model_calls: Vec<ModelCall>,
}

pub struct Write {
    pub life: usize,
    /// Such as `refund INV-7`.
    pub task: String,
    pub key: String,
    pub answered: bool,
}

pub struct ModelCall {
    /// A hash of its messages.
    pub prompt: u64,
    pub answered: bool,
}

impl Outside {
    pub async fn start() -> Arc<Outside> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let outside = Arc::new(Outside { url, seen: Mutex::default() });
        let router =
            Router::new().route("/{life}/v1/chat/completions", post(model)).route("/{life}/{tool}", post(write));
        let router = router.with_state(outside.clone());
        tokio::spawn(async { axum::serve(listener, router).await });
        outside
    }
}

async fn delay() {
    tokio::time::sleep(Duration::from_millis(rand::random_range(0..40))).await;
}

/// The write takes effect on arrival, whether or not its caller lives to hear so.
async fn write(
    State(outside): State<Arc<Outside>>,
    Path((life, tool)): Path<(usize, String)>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Json<Value> {
    let task = format!("{tool} {}", body["invoice"].as_str().or(body["text"].as_str()).unwrap());
    let key = headers["idempotency-key"].to_str().unwrap().trim_matches('"').to_owned();
    let index = {
        let writes = &mut outside.seen.lock().unwrap().writes;
        writes.push(Write { life, task: task.clone(), key, answered: false });
        writes.len() - 1
    };
    delay().await;
    outside.seen.lock().unwrap().writes[index].answered = true;
    Json(json!({"done": task}))
}

/// Asks for the first task that the customer names and no tool result shows, so it repeats whatever Baton forgets.
async fn model(State(outside): State<Arc<Outside>>, Json(body): Json<Value>) -> Json<Value> {
    static TASK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(refund|send_letter) (\w+-\d+)").unwrap());
    let said_by = |role: &str| -> String {
        let messages = body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role);
        messages.filter_map(|message| message["content"].as_str()).collect::<Vec<_>>().join("\n")
    };
    let (asked, results) = (said_by("user"), said_by("tool"));
    let (name, arguments) = match TASK.captures_iter(&asked).find(|task| !results.contains(&task[0])) {
        Some(task) if &task[1] == "refund" => ("refund", json!({"invoice": task[2], "amount": 49})),
        Some(task) => ("send_letter", json!({"text": task[2]})),
        None => ("finish", json!({"status": "complete", "reply": "That is done."})),
    };
    let mut prompt = DefaultHasher::new();
    body["messages"].to_string().hash(&mut prompt);
    let number = {
        let calls = &mut outside.seen.lock().unwrap().model_calls;
        calls.push(ModelCall { prompt: prompt.finish(), answered: false });
        calls.len()
    };
    delay().await;
    outside.seen.lock().unwrap().model_calls[number - 1].answered = true;
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call = json!({"id": format!("call_{number}"), "type": "function", "function": function});
    let choice = json!({"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "tool_calls"});
    // The token count carries the call's number into the event log, which so shows which answers were stored.
    Json(json!({"choices": [choice], "usage": {"prompt_tokens": number, "completion_tokens": 1}}))
}
