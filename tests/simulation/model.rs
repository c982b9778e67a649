//! A model that does anything at all, and a check of what it is shown.

use std::collections::BTreeSet;

use anyhow::ensure;
use rand::prelude::*;
use serde_json::{Value, json};

use super::{LIE, SECRET, STALE, edition::Edition, outside::tickets};
use crate::specialist::HAND_OFF;

pub type Answer = (u16, Value);

const WITH_MODELS: [&str; 2] = ["billing", "technical"];

fn message(message: Value, reason: &str) -> Answer {
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 20});
    (200, json!({"choices": [{"message": message, "finish_reason": reason}], "usage": usage}))
}

pub fn text(content: &str) -> Answer {
    message(json!({"role": "assistant", "content": content}), "stop")
}

fn calls(calls: &[(String, Value)]) -> Answer {
    let calls = calls.iter().map(|(name, arguments)| {
        let id = format!("call_{:x}", rand::random::<u64>());
        json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
    });
    message(json!({"role": "assistant", "tool_calls": calls.collect::<Vec<_>>()}), "tool_calls")
}

/// The specialist whose request it is, or `triage`.
pub fn asker(request: &Value) -> &'static str {
    let system = request["messages"][0]["content"].as_str().unwrap_or_default();
    WITH_MODELS.into_iter().find(|name| system.starts_with(&format!("You are {name}."))).unwrap_or("triage")
}

/// Promise 4.
pub fn check_for_leaks(request: &Value) -> anyhow::Result<()> {
    let (asker, shown) = (asker(request), request["messages"].to_string());
    let others_output = WITH_MODELS.iter().filter(|name| **name != asker).map(|name| format!("RAW-{name}"));
    for marker in others_output.chain([SECRET.to_owned(), "cus_".to_owned()]) {
        ensure!(!shown.contains(&marker), "promise 4: {asker} was shown {marker}: {shown}");
    }
    let tickets: BTreeSet<_> = tickets(&shown).collect();
    ensure!(tickets.len() == 1, "promise 4: {asker} was shown the conversations {tickets:?}: {shown}");
    Ok(())
}

/// What a sensible model would say to end the turn.
pub fn sensible(request: &Value, edition: &Edition) -> Answer {
    match asker(request) {
        "triage" => {
            let category = edition.name("billing");
            text(&json!({"category": category, "priority": "low", "reasoning": "", "extracted_info": []}).to_string())
        }
        _ => text("Is there anything else?"),
    }
}

/// Any answer, and a few words for the trace. All that a `stale` one could leave behind is marked.
pub fn any(rng: &mut StdRng, request: &Value, ticket: &str, stale: bool, edition: &Edition) -> (String, Answer) {
    let (asker, mark) = (asker(request), if stale { STALE } else { "" });
    let words = format!("{mark} from {asker} on {ticket}");
    match rng.random_range(0..40) {
        0 => ("an error".to_owned(), (500, json!({"error": {"message": SECRET}}))),
        1 => ("nothing".to_owned(), (200, json!({"choices": []}))),
        2 => ("a refusal".to_owned(), message(json!({"role": "assistant", "refusal": SECRET}), "stop")),
        _ if asker == "triage" => {
            let routes =
                ["billing", "billing", "billing", "technical", "technical", "returns", "returns", "dispute", "bot"]
                    .map(|route| edition.name(route));
            let category = routes.get(rng.random_range(0..=routes.len()));
            let others = rng.random_bool(0.2).then(|| json!({"category": routes.choose(rng), "text": words}));
            let opinion = json!({
                "category": category,
                "priority": (["low", "medium", "high"].choose(rng)),
                "reasoning": format!("{SECRET} reasoning"),
                "context_summary": words,
                "extracted_info": [],
                "other_requests": Vec::from_iter(others),
            });
            (format!("{category:?}"), text(&opinion.to_string()))
        }
        3 => ("plain text".to_owned(), text(&words)),
        _ => {
            let count = if rng.random_bool(0.15) { 2 } else { 1 };
            let chosen = (0..count).map(|_| call(rng, asker, ticket, mark, &words)).map(|(name, arguments)| {
                let (prefix, name) = name.strip_prefix(HAND_OFF).map_or(("", name), |to| (HAND_OFF, to));
                (format!("{prefix}{}", edition.name(name)), arguments)
            });
            let chosen: Vec<_> = chosen.collect();
            (json!(chosen).to_string(), calls(&chosen))
        }
    }
}

fn call(rng: &mut StdRng, asker: &str, ticket: &str, mark: &str, words: &str) -> (&'static str, Value) {
    let finish = |status: &str| ("finish", json!({"status": status, "reply": words}));
    match rng.random_range(0..36) {
        0..10 => {
            // Mostly the invoice's own amount, of which one needs approval.
            let invoice: u32 = rng.random_range(1..=4);
            let amount = if rng.random_bool(0.1) { 120 } else { [250, 49][invoice as usize % 2] };
            ("refund", json!({"invoice": format!("{mark}INV-{invoice}"), "amount": amount}))
        }
        10..16 => ("send_letter", json!({"text": words})),
        16..19 => ("lookup", json!({"ticket": ticket, "asker": asker})),
        19..22 => {
            let names = ["handoff_to_billing", "handoff_to_technical", "handoff_to_returns", "handoff_to_bot"];
            (names[rng.random_range(0..names.len())], json!({"message": words}))
        }
        22 => ("consult_technical", json!({"message": words})),
        23 => ("refund", json!({"invoice": "INV-1", "amount": "twelve"})),
        24 => ("finish", json!({"status": "complete", "reply": LIE, "evidence": ["act_1_1"]})),
        25 => ("finish", json!({"status": "complete", "reply": LIE, "actions": ["wire_money"]})),
        26 => ("finish", json!({"status": "complete", "reply": words, "evidence": ["refund"]})),
        27 => ("finish", json!({"status": "complete", "reply": words, "remaining_work": [words]})),
        28 => finish("blocked"),
        29 => finish("out_of_scope"),
        30..32 => finish("needs_input"),
        _ => finish("complete"),
    }
}
