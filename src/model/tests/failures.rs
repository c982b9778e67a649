//! Retries, fallbacks, the circuit breaker, and servers that depart from their API.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use super::*;

fn advised(status: u16, header: &'static str, value: &str) -> Act {
    Act::Raw(status, vec![(header, value.to_owned())], json!({}))
}

/// `main` does `acts`, and its fallback always answers.
async fn with_fallback(api: &str, more: &str, acts: Vec<Act>) -> (Models, Provider, Provider) {
    let (main, spare) = (Provider::scripted(acts).await, Provider::start(|_| Act::say("Spare.")).await);
    let toml = settings("main", api, &main.url, &format!("fallback = 'spare'\n{more}"));
    (models(&(toml + &settings("spare", "anthropic", &spare.url, ""))), main, spare)
}

fn errors<T>(outcome: &ModelResult<T>) -> Vec<Option<&str>> {
    outcome.calls.iter().map(|call| call.error.as_deref()).collect()
}

#[tokio::test]
async fn passing_faults_are_retried_twice() {
    let past = "Wed, 21 Oct 2015 07:28:00 GMT";
    let statuses = [408, 409, 429, 500, 503, 529].map(|status| Act::error(status, "busy", "Later."));
    let advice = [
        advised(400, "x-should-retry", "true"),
        advised(429, "retry-after-ms", "1"),
        advised(429, "retry-after", past),
    ];
    for fault in statuses.into_iter().chain(advice) {
        let acts = [fault.clone(), fault.clone(), Act::say("Hi"), fault.clone(), fault.clone(), fault];
        let (models, provider) = scripted("openai-chat", "", acts).await;
        assert!(hello(&models).await.result.is_ok() && hello(&models).await.result.is_err());
        assert!(provider.asked().len() == 6 && models.is_up("main"));
    }
}

#[tokio::test]
async fn what_a_retry_cannot_fix_goes_straight_to_the_fallback() {
    let listed = json!([{ "error": { "code": 400, "message": "The input exceeds the maximum number of tokens." } }]);
    for (fault, kind) in [
        (Act::error(429, "insufficient_quota", ""), "quota"),
        (Act::error(402, "billing_error", ""), "quota"),
        (Act::Raw(200, vec![], json!({ "error": { "code": 402, "message": "Pay." } })), "quota"),
        (Act::error(400, "context_length_exceeded", ""), "overflow"),
        (Act::error(400, "invalid_request_error", "prompt is too long: 9 > 8"), "overflow"),
        (Act::Raw(400, vec![], listed), "overflow"),
        (Act::error(401, "invalid_api_key", ""), "rejected"),
        (advised(307, "location", "/elsewhere"), "rejected"),
        (advised(500, "x-should-retry", "false"), "unavailable"),
        (advised(429, "retry-after", "3600"), "unavailable"),
        (advised(429, "retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"), "unavailable"),
    ] {
        let (models, _main, _spare) = with_fallback("openai-chat", "", vec![fault, Act::say("Retried.")]).await;
        let outcome = hello(&models).await;
        assert_eq!(errors(&outcome), [Some(kind), None]);
        assert_eq!(outcome.result.unwrap().model, "spare");
    }
}

#[tokio::test]
async fn a_refusal_is_final() {
    let blocks = ["content_filter", "bio_policy", "misalignment_policy_violation"];
    let blocked = blocks.map(|code| ("openai-chat", Act::error(400, code, "No.")));
    for (api, refusal) in APIS.map(|api| (api, Act::Refuse)).into_iter().chain(blocked) {
        let (models, main, spare) = with_fallback(api, "", vec![refusal, Act::say("Hi")]).await;
        assert_eq!(hello(&models).await.result, Err(Failure::Refusal));
        assert_eq!((main.asked().len(), spare.asked().len()), (1, 0));
        assert_eq!(hello(&models).await.result.unwrap().model, "main");
    }
}

#[tokio::test]
async fn an_empty_200_gets_one_retry_and_then_the_fallback() {
    let discarded =
        json!({ "content": [{ "type": "text", "text": "Hi" }], "stop_reason": "schema_enforcement_failed" });
    let bodies = [
        json!({ "choices": [{ "message": { "content": null } }], "output": [], "content": [] }),
        json!({ "choices": [] }),
        json!({ "error": { "code": 502, "message": "Upstream." } }),
        json!({ "choices": [{ "finish_reason": "error", "message": { "content": "Hal" } }] }),
        json!("<html>"),
        discarded,
    ];
    for api in APIS {
        for body in &bodies {
            let (models, main, _spare) = with_fallback(api, "", vec![Act::Raw(200, vec![], body.clone()); 2]).await;
            assert_eq!(errors(&hello(&models).await), [Some("malformed"), None], "{api} {body}");
            assert_eq!(main.asked().len(), 2);
        }
    }
}

#[tokio::test]
async fn a_silent_model_is_skipped_until_a_probe_finds_it_well() {
    static WELL: AtomicBool = AtomicBool::new(false);
    let provider = Provider::start(|_| if WELL.load(Relaxed) { Act::say("Hi") } else { Act::Hang }).await;
    let models = models(&settings("main", "openai-chat", &provider.url, "timeout = '300ms'"));
    assert_eq!(errors(&hello(&models).await), [Some("unavailable")]);
    assert!(!models.is_up("main"));
    let skipped = hello(&models).await;
    assert_eq!((skipped.result, skipped.calls), (Err(Failure::Unavailable), vec![]));

    WELL.store(true, Relaxed);
    let recovery = async {
        while !models.is_up("main") {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), recovery).await.unwrap();
}

#[tokio::test]
async fn a_silent_model_goes_down_even_if_callers_give_up_before_its_timeout() {
    let provider = Provider::start(|_| Act::Hang).await;
    let models = models(&settings("main", "openai-chat", &provider.url, ""));
    for _ in 0..3 {
        assert!(models.is_up("main"));
        let mut call = Box::pin(hello(&models));
        assert!(futures_util::poll!(&mut call).is_pending());
        assert!(tokio::time::timeout(Duration::from_millis(30), call).await.is_err());
    }
    assert!(!models.is_up("main"));
}

#[tokio::test]
async fn a_model_that_is_down_is_up_through_its_fallback() {
    let broke = Provider::start(|_| Act::error(402, "billing_error", "")).await;
    let spare = Provider::start(|_| Act::say("Hi")).await;
    let toml = settings("main", "anthropic", &broke.url, "fallback = 'spare'");
    let models = models(&(toml + &settings("spare", "anthropic", &spare.url, "")));
    assert_eq!(errors(&hello(&models).await), [Some("quota"), None]);
    assert!(models.is_up("main") && !models.is_up("unknown"));
    assert_eq!(errors(&hello(&models).await), [None]);
}

#[tokio::test]
async fn calls_wait_for_a_place_and_a_dropped_call_frees_its_own() {
    let (models, provider) =
        scripted("openai-chat", "concurrency = 1", [Act::Hang, Act::say("Probed"), Act::say("Hi")]).await;
    let (mut first, mut second) = (Box::pin(hello(&models)), Box::pin(hello(&models)));
    // A probe takes no place, so its round trip is time in which the second call could have gone out.
    let probed = async {
        provider.wait_for_requests(1).await;
        models.probe("main").await
    };
    tokio::select! {
        biased;
        _ = &mut first => panic!("the model hangs"),
        _ = &mut second => panic!("there is no place"),
        probed = probed => assert_eq!((probed, provider.asked().len()), (Ok(()), 2)),
    }
    drop(first);
    assert_eq!(second.await.result.unwrap().text.unwrap(), "Hi");
}

#[tokio::test]
async fn a_probe_explains_without_the_key() {
    let acts = [Act::error(404, "model_not_found", "No main-1 for sk-123456."), Act::error(401, "bad_key", "sk-1***6")];
    let (models, _provider) = scripted("openai-chat", "api_key = 'sk-123456'", acts).await;
    assert!(models.probe("main").await.unwrap_err().ends_with("No main-1 for [hidden]."));
    assert!(!models.probe("main").await.unwrap_err().contains("sk-"));
}

#[tokio::test]
async fn a_servers_departures_are_learned_once() {
    type Accepts = fn(&Value) -> bool;
    let departures: [(&str, &str, Accepts); 6] = [
        ("openai-chat", "Unknown field max_completion_tokens", |body| body["max_tokens"] == 4000),
        ("openai-chat", "Function tools with reasoning_effort are not supported", |body| {
            body["reasoning_effort"] == "none"
        }),
        ("openai-chat", "Failed to parse grammar", |body| body["tools"][0]["function"]["strict"] == false),
        ("openai-chat", "The reasoning_content must be passed back", |body| {
            body["messages"][2]["reasoning_content"] == ""
        }),
        ("openai-responses", "Encrypted content is not supported with this model.", |body| body["include"].is_null()),
        ("anthropic", "This model does not support strict tools", |body| body["tools"][0]["strict"].is_null()),
    ];
    for (api, complaint, accepts) in departures {
        let act =
            move |body: &Value| if accepts(body) { Act::say("Hi") } else { Act::error(400, "invalid", complaint) };
        let provider = Provider::start(move |asked| act(&asked.body)).await;
        let models = models(&settings("main", api, &provider.url, ""));
        let lines = [user("Hello"), Line::Said("Yes?"), user("Help")];
        assert!(
            step(&models, &lines).await.result.is_ok() && step(&models, &lines).await.result.is_ok(),
            "{complaint}"
        );
        assert_eq!(provider.asked().len(), 3, "{complaint}");
    }
}

#[tokio::test]
async fn a_guess_that_did_not_help_is_forgotten() {
    let complaint = Act::error(400, "invalid", "Bad schema.");
    let (models, provider) = scripted("openai-chat", "", [complaint.clone(), complaint, Act::say("Hi")]).await;
    assert!(hello(&models).await.result.is_err() && hello(&models).await.result.is_ok());
    let strict: Vec<_> =
        provider.asked().iter().map(|asked| asked.body["tools"][0]["function"]["strict"] == true).collect();
    assert_eq!(strict, [true, false, true]);
}

#[tokio::test]
async fn a_server_without_schemas_gets_the_schema_in_its_prompt() {
    let complaint = Act::error(400, "invalid_request_error", "This response_format type is unavailable now");
    let (models, provider) = scripted("openai-chat", "", [complaint, Act::say(BILLING)]).await;
    triage(&models).await.result.unwrap();
    let body = &provider.asked()[1].body;
    assert_eq!(body["response_format"], json!({ "type": "json_object" }));
    assert!(body["messages"][0]["content"].as_str().unwrap().contains(r#""technical""#));
}

#[tokio::test]
async fn thinking_that_is_bound_to_another_prompt_is_left_out() {
    let complaint = Act::error(400, "invalid_request_error", "Invalid `signature` in `thinking` block");
    let (models, provider) =
        scripted("anthropic", "", [Act::say("Yes?"), complaint, Act::say("Hi"), Act::say("Hi")]).await;
    let thought = hello(&models).await.result.unwrap();
    for _ in 0..2 {
        step(&models, &[user("Changed"), Line::Model(&thought), user("Help")]).await.result.unwrap();
    }
    let replayed: Vec<_> = provider.asked().iter().map(|asked| asked.body.to_string().contains("signature")).collect();
    assert_eq!(replayed, [false, true, false, true]);
}
