//! What is sent.

use super::*;

fn completion(model: &str, calls: &[(&str, &str, &str)]) -> Completion {
    let calls = calls.iter().map(|&(id, name, arguments)| ToolCall {
        id: id.into(),
        name: name.into(),
        arguments: arguments.into(),
    });
    Completion { model: model.into(), calls: calls.collect(), ..Completion::default() }
}

#[tokio::test]
async fn parallel_calls_make_a_round_trip_through_the_journal() {
    for api in APIS {
        let calls = ["INV-1", "INV-2"].map(|id| ("lookup".to_owned(), json!({ "invoice": id }).to_string()));
        let price = "price = { input = 2.0, cached_input = 0.5, output = 10.0 }";
        let (models, provider) = scripted(api, price, [Act::Call(calls.into()), Act::say("Both are paid.")]).await;
        let first = hello(&models).await;
        let usage = Usage { input_tokens: 100, cached_tokens: 40, output_tokens: 20, cost: Some(0.00034) };
        assert_eq!((first.calls.len(), first.calls[0].usage, &first.calls[0].error), (1, usage, &None), "{api}");

        let stored: Completion = serde_json::from_value(json!(first.result.unwrap())).unwrap();
        assert_eq!(arguments(&stored.calls[1]).unwrap()["invoice"], "INV-2");
        let lines =
            [user("Hello"), Line::Model(&stored), result(&stored.calls[1], "two"), result(&stored.calls[0], "one")];
        assert_eq!(step(&models, &lines).await.result.unwrap().text.unwrap(), "Both are paid.");
        let sent = provider.asked()[1].body.to_string();
        assert!(sent.contains(r#""one""#) && sent.contains(r#""two""#) && sent.contains(r#""strict":true"#), "{sent}");
    }
}

#[tokio::test]
async fn the_mock_refuses_a_history_without_its_opaque_fields_and_sampling_options() {
    for api in APIS {
        let (models, provider) = scripted(api, "", [Act::call("lookup", "{}"), Act::say("Hi")]).await;
        let bare = Completion { opaque: None, ..hello(&models).await.result.unwrap() };
        assert_eq!(step(&models, &[user("Hello"), Line::Model(&bare)]).await.result, Err(Failure::Rejected));
        assert_eq!(provider.refused(), ["a call's opaque field was not replayed"]);

        let (models, provider) = scripted(api, "extra_body = { temperature = 0 }", []).await;
        assert_eq!(hello(&models).await.result, Err(Failure::Rejected));
        assert_eq!(provider.refused(), ["unknown `temperature`"]);
    }
}

#[tokio::test]
async fn opaque_fields_go_only_to_the_model_that_wrote_them() {
    for api in APIS {
        let (writer, _provider) = scripted(api, "", [Act::call("lookup", "{}")]).await;
        let written = hello(&writer).await.result.unwrap();
        let other = Provider::start(|_| Act::say("Hi")).await;
        let renamed = settings("main", api, &other.url, "").replace("main-1", "main-2");
        let lines = [user("Hello"), Line::Model(&written)];
        let models = models(&(renamed + &settings("spare", api, &other.url, "").replace("spare-1", "main-1")));
        for name in ["main", "spare"] {
            models.converse(name, "Help.", &lines, &[]).await.result.unwrap();
        }
        assert!(other.asked().iter().all(|asked| !asked.body.to_string().contains("signature")), "{api}");
    }
}

#[tokio::test]
async fn a_disorderly_history_is_sent_valid() {
    let odd = completion("other", &[("functions.lookup:0", "look up!", r#"{"copies": 1"#), ("b", "lookup", "[]")]);
    let silent = Completion::default();
    let lines = [
        user("Hello"),
        Line::ToolResult { call_id: "orphan", content: "lost".into(), is_error: false },
        Line::Model(&odd),
        user(" "),
        result(&odd.calls[0], ""),
        Line::Model(&silent),
        Line::Said(""),
        Line::Said("One moment."),
    ];
    for api in APIS {
        let (models, provider) = scripted(api, "", [Act::say("Hi")]).await;
        let outcome = step(&models, &lines).await;
        let sent = provider.asked()[0].body.to_string();
        assert!(outcome.result.is_ok() && sent.contains("no result yet") && !sent.contains("lost"), "{sent}");
    }
}

#[tokio::test]
async fn missing_and_repeated_call_ids_are_replaced() {
    let call = |id: Value| json!({ "id": id, "function": { "name": "lookup", "arguments": { "invoice": "INV-1" } } });
    let calls = [json!("old"), json!(""), Value::Null, json!("new"), json!("new")].map(call);
    let body = json!({ "choices": [{ "finish_reason": "stop", "message": { "tool_calls": calls } }] });
    let (models, _provider) = scripted("openai-chat", "", [Act::Raw(200, vec![], body)]).await;
    let earlier = completion("main", &[("old", "lookup", "{}"), ("call00002", "lookup", "{}")]);
    let calls = step(&models, &[user("Hello"), Line::Model(&earlier)]).await.result.unwrap().calls;
    let ids: Vec<&str> = calls.iter().map(|call| &*call.id).collect();
    assert_eq!(ids, ["call00003", "call00004", "call00005", "new", "call00006"]);
    assert_eq!(calls[0].arguments, r#"{"invoice":"INV-1"}"#);
}

#[tokio::test]
async fn a_long_history_is_trimmed_in_blocks() {
    let provider = Provider::start(|_| Act::say("Hi")).await;
    let models = models(&settings("main", "openai-chat", &provider.url, "context_window = 4000"));
    let steps: Vec<_> = (0..60).map(|n| completion("main", &[(&format!("c{n}"), "lookup", "{}")])).collect();
    let (filler, mut lines) = ("x".repeat(250), vec![user("PACKET"), user("QUESTION")]);
    for done in &steps {
        lines.extend([Line::Model(done), result(&done.calls[0], &filler)]);
        step(&models, &lines).await.result.unwrap();
    }
    let sent: Vec<Vec<Value>> =
        provider.asked().iter().map(|asked| asked.body["messages"].as_array().unwrap().clone()).collect();
    for (n, messages) in sent.iter().enumerate() {
        let text = json!(messages).to_string();
        assert!(text.len() < 9_000 && text.contains("QUESTION") && messages[1]["content"] == "PACKET");
        assert_eq!(messages.last().unwrap()["tool_call_id"], format!("c{n}"));
    }
    let cache_misses = sent.windows(2).filter(|pair| !pair[1].starts_with(&pair[0])).count();
    assert!((1..=6).contains(&cache_misses), "{cache_misses}");
}

#[tokio::test]
async fn one_huge_line_is_clipped_and_huge_instructions_are_not_sent() {
    let (models, provider) = scripted("openai-chat", "context_window = 2000", [Act::say("Hi")]).await;
    let paste = format!("START {} END", "é".repeat(50_000));
    step(&models, &[user("PACKET"), user(&paste)]).await.result.unwrap();
    assert_eq!(models.converse("main", &paste, &[user("Hi")], &[]).await.result, Err(Failure::Overflow));
    let [asked] = &provider.asked()[..] else { panic!("one request") };
    let sent = asked.body["messages"].to_string();
    assert!(sent.len() < 3_100 && ["PACKET", "START", "END"].iter().all(|word| sent.contains(word)));
}

#[tokio::test]
async fn tools_beyond_anthropics_limits_are_sent_loose() {
    let (models, provider) = scripted("anthropic", "", [Act::say("Hi")]).await;
    let plain = ToolSpec::new("plain", "", json!({}));
    let (optional, mut tools) = (lookup(), vec![&plain; 10]);
    tools.splice(0..0, [&optional; 17]);
    models.converse("main", "Help.", &[user("Hello")], &tools).await.result.unwrap();
    let tools = provider.asked()[0].body["tools"].as_array().unwrap().clone();
    let strict: Vec<usize> = (0..27).filter(|at| tools[*at]["strict"] == true).collect();
    assert_eq!(strict, (0..16).chain(17..21).collect::<Vec<_>>());
}

#[tokio::test]
async fn addresses_and_keys_follow_each_provider() {
    let azure = "/openai/deployments/d?api-version=1";
    for (api, base, path, header, key) in [
        ("openai-chat", "", "/v1/chat/completions", "authorization", "Bearer k"),
        ("openai-chat", "/v1beta/openai/", "/v1beta/openai/chat/completions", "authorization", "Bearer k"),
        ("openai-chat", "/chat/completions", "/chat/completions", "authorization", "Bearer k"),
        ("openai-chat", azure, "/openai/deployments/d/chat/completions?api-version=1", "api-key", "k"),
        ("openai-responses", "/v1", "/v1/responses", "authorization", "Bearer k"),
        ("anthropic", "/v1/", "/v1/messages", "x-api-key", "k"),
        ("anthropic", "/anthropic", "/anthropic/v1/messages", "x-api-key", "k"),
    ] {
        let provider = Provider::scripted([Act::say("Hi")]).await;
        let toml =
            settings("main", api, &provider.url.replace("/v1", base), "api_key = 'k'\nheaders = { x-team = 't' }");
        hello(&models(&toml)).await.result.unwrap();
        let asked = &provider.asked()[0];
        assert_eq!((asked.uri.to_string().as_str(), asked.headers[header].to_str().unwrap()), (path, key));
        assert_eq!(asked.headers["x-team"], "t");
        assert_eq!(asked.body["parallel_tool_calls"] == false, base == azure);
        let settings: BTreeMap<String, ModelSettings> = toml::from_str(&toml).unwrap();
        assert_eq!(first_listed(&settings["main"]).await.unwrap(), "first");
    }
}

#[tokio::test]
async fn extra_body_is_merged() {
    let more = "extra_body = { max_tokens = 77, output_config = { effort = 'low' } }";
    let (models, provider) = scripted("anthropic", more, [Act::say(BILLING)]).await;
    triage(&models).await.result.unwrap();
    let body = &provider.asked()[0].body;
    assert_eq!((&body["max_tokens"], &body["output_config"]["effort"]), (&json!(77), &json!("low")));
    assert_eq!(body["output_config"]["format"]["type"], "json_schema");

    let streaming = toml::from_str(&settings("main", "anthropic", &provider.url, "extra_body = { stream = true }"));
    let error = Models::new(&streaming.unwrap()).err().unwrap();
    assert_eq!(format!("{error:#}"), "models.main: extra_body cannot set `stream`");
}

fn sent_form(schema: Value) -> (Value, bool) {
    let tool = ToolSpec::new("tool", "", schema);
    let (sent, strict) = tool.schema.pick(true);
    (serde_json::from_str(sent.get()).unwrap(), strict)
}

#[test]
fn a_users_schema_is_made_strict() {
    let (sent, strict) = sent_form(json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": { "place": { "properties": { "type": { "type": "string" } }, "required": ["type"] } },
        "properties": {
            "amount": { "type": "number", "exclusiveMinimum": 0, "description": "In euros." },
            "speed": { "enum": ["slow", "fast"] },
            "note": { "type": "string" },
            "to": { "$ref": "#/$defs/place", "description": "Where." },
        },
        "required": ["amount", "to"],
    }));
    let expected = json!({
        "amount": { "type": "number", "description": "In euros. (exclusiveMinimum: 0)" },
        "speed": { "anyOf": [{ "type": "string", "enum": ["slow", "fast"] }, { "type": "null" }] },
        "note": { "type": ["string", "null"] },
        "to": { "type": "object", "properties": { "type": { "type": "string" } }, "required": ["type"],
            "additionalProperties": false, "description": "Where." },
    });
    assert!(strict);
    assert_eq!((&sent["properties"], &sent["required"]), (&expected, &json!(["amount", "speed", "note", "to"])));
}

#[test]
fn what_strict_mode_cannot_express_is_sent_as_it_is() {
    for property in [
        json!({ "type": "object" }),
        json!({ "type": "object", "additionalProperties": { "type": "string" } }),
        json!({ "type": "array" }),
        json!({ "$ref": "#" }),
        json!({ "type": "string", "not": { "const": "" } }),
        json!(true),
        json!({}),
    ] {
        let schema = json!({ "type": "object", "properties": { "it": property } });
        assert_eq!(sent_form(schema.clone()), (schema, false));
    }
}
