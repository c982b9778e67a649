//! Spans in the log, and the `traceparent` that tools get.

use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    harness::{Answer, Site},
    mock::{self, Mock},
};

const TRACE_ID: &str = "0123456789abcdef0123456789abcdef";
const CALLERS_SPAN: &str = "00000000000000ab";

#[tokio::test]
async fn a_callers_trace_goes_through_the_turn_to_its_tools() {
    let (site, mut mock) = (Site::new().await, Mock::start().await);
    site.write("baton.toml", &mock.config(""));
    let mut command = site.command(&["serve", "--listen", "127.0.0.1:0", "--config", "baton.toml"]);
    command.env("RUST_LOG", "warn,baton=debug");
    let baton = site.serve_with(command).await;
    let request = baton.request(Method::POST, "/v1/conversations/c/messages?wait=0");
    let request = request.header("traceparent", format!("00-{TRACE_ID}-{CALLERS_SPAN}-01"));
    Answer::to(request.json(&json!({"text": "My invoice", "customer": {"id": "cus_1"}}))).await.ok();
    let thinking = mock.model("billing").await;
    assert!(!thinking.headers.contains_key("traceparent"));
    thinking.call("lookup", json!({"invoice": "A"}));
    let lookup = mock.tool("lookup").await;
    let traceparent = lookup.headers["traceparent"].to_str().unwrap().to_owned();
    lookup.ok(json!({}));
    mock.model("billing").await.finish("complete", "It is paid.");
    baton.settled("c").await;
    baton.stop().await;

    let lines: Vec<Value> = site.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ended = lines.iter().filter(|line| line["message"] == "ended" || line["message"] == "answered");
    let spans: Vec<_> = ended.map(|line| &line["span"]).filter(|span| span["trace_id"] == TRACE_ID).collect();
    let named = |name: &str| spans.iter().copied().filter(|span| span["name"] == name).collect::<Vec<_>>();
    let (request, turn, tool_call) = (named("request")[0], named("turn")[0], named("tool_call")[0]);
    assert_eq!(request["parent_id"], CALLERS_SPAN);
    assert_eq!((&turn["parent_id"], &turn["conversation"]), (&request["span_id"], &json!("c")));
    assert_eq!((&tool_call["parent_id"], &tool_call["tool"]), (&turn["span_id"], &json!("lookup")));
    assert_eq!(traceparent, format!("00-{TRACE_ID}-{}-01", tool_call["span_id"].as_str().unwrap()));
    let parents: Vec<_> = named("model_call").iter().map(|call| &call["parent_id"]).collect();
    assert_eq!(parents, [&turn["span_id"]; 2]);
}

#[tokio::test]
async fn with_no_trace_from_the_caller_each_turn_has_its_own() {
    let (baton, mut mock) = mock::start("").await;
    let mut trace_ids = Vec::new();
    for _turn in 0..2 {
        baton.send("c", "My invoice").await;
        for invoice in ["A", "B"] {
            mock.model("billing").await.call("lookup", json!({"invoice": format!("{invoice}{}", trace_ids.len())}));
            let lookup = mock.tool("lookup").await;
            trace_ids.push(lookup.headers["traceparent"].to_str().unwrap()[3..35].to_owned());
            lookup.ok(json!({}));
        }
        mock.model("billing").await.finish("needs_input", "Which one?");
        baton.settled("c").await;
    }
    assert!(trace_ids[0] == trace_ids[1] && trace_ids[1] != trace_ids[2] && trace_ids[2] == trace_ids[3]);
}
