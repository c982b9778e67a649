//! What is made of a model's words.

use super::*;

#[tokio::test]
async fn structured_output_is_strict_on_every_api() {
    for api in APIS {
        let (models, provider) = scripted(api, "", [Act::say(r#"{"category":"Billing","notes":null}"#)]).await;
        assert_eq!(triage(&models).await.result, Ok(Verdict { category: Category::Billing, notes: vec![] }));
        let sent = provider.asked()[0].body.to_string();
        assert!(sent.contains("json_schema") && !sent.contains(r#""strict":false"#), "{sent}");
    }
}

#[tokio::test]
async fn the_real_answer_is_found() {
    for text in [
        "```json\n{\"category\":\"billing\"}\n```",
        r#"<think>Maybe {"category":"technical"}?</think>{"category":"billing"}"#,
        r#"Maybe {"category":"technical"}?</think> Here {you} go: {"category":"billing"} Thanks {"a":1}"#,
        r#"{"category":"billing","notes":["they wrote <think>"]}"#,
    ] {
        let (models, _provider) = scripted("openai-chat", "", [Act::say(text)]).await;
        assert_eq!(triage(&models).await.result.map(|verdict| verdict.category), Ok(Category::Billing), "{text}");
    }
}

#[tokio::test]
async fn a_bad_answer_is_repaired_once() {
    for (bad, told) in [
        (Act::say(r#"{"category":"sales"}"#), "unknown variant `sales`"),
        (Act::say(r#"{"category":"billing","notes":["a","b","c"]}"#), "too many notes"),
        (Act::say(r#"<think>{"category":"technical"}"#), "no such JSON object"),
        (Act::say(r#"{"x":{"category":"technical"}"#), "no such JSON object"),
        (Act::Cut(Act::say(format!("Perhaps {BILLING}, or")).into()), "cut off"),
    ] {
        let (models, provider) = scripted("anthropic", "", [bad.clone(), Act::say(BILLING), bad.clone(), bad]).await;
        let repaired = triage(&models).await;
        assert_eq!((repaired.result.unwrap().category, repaired.calls[0].usage.input_tokens), (Category::Billing, 200));
        assert!(provider.asked()[1].body["messages"].to_string().contains(told), "{told}");
        assert_eq!(triage(&models).await.result, Err(Failure::Malformed));
        assert!(provider.asked().len() == 4 && models.is_up("main"));
    }
}

#[tokio::test]
async fn cut_off_calls_never_come_back() {
    for api in APIS {
        let cut = Act::Cut(Act::call("lookup", r#"{"copies": 2}"#).into());
        let (models, provider) = scripted(api, "", [cut.clone(), cut]).await;
        assert_eq!(hello(&models).await.result, Err(Failure::Malformed));
        assert_eq!(provider.asked().len(), 2);
    }
}

#[tokio::test]
async fn a_reply_that_fills_the_limit_is_cut_unless_it_is_a_whole_value() {
    let acts = [Act::say("Once upon"), Act::say("Once upon"), Act::say(format!("{BILLING}\n\n\n"))];
    let (models, _provider) = scripted("openai-responses", "max_output_tokens = 20", acts).await;
    assert_eq!(hello(&models).await.result, Err(Failure::Malformed));
    assert!(triage(&models).await.result.is_ok());
}

#[tokio::test]
async fn broken_arguments_are_explained_and_the_history_stays_valid() {
    for api in ["openai-chat", "openai-responses"] {
        let (models, provider) =
            scripted(api, "", [Act::call("no such tool", r#"{"copies": 2"#), Act::say("Sorry.")]).await;
        let broken = hello(&models).await.result.unwrap();
        let told = arguments(&broken.calls[0]).unwrap_err();
        step(&models, &[user("Hello"), Line::Model(&broken), result(&broken.calls[0], &told)]).await.result.unwrap();
        assert!(provider.asked()[1].body.to_string().contains("not valid JSON"));
    }
    assert_eq!(
        arguments(&ToolCall { id: "a".into(), name: "b".into(), arguments: " ".into() }),
        Ok(Default::default())
    );
}

fn shown(text: &str) -> Option<String> {
    let reply = api::Reply { text: text.to_owned(), ..Default::default() };
    decode::completion("main", reply, &[&lookup()]).ok()?.text
}

#[test]
fn thinking_reaches_nobody() {
    for text in [
        "<think>secret</think>\nHello.",
        "secret</think>Hello.",
        "<Thinking>a <think>b</think> secret</Thinking>Hello.<think>secret",
        "[THINK]secret[/THINK]Hello.",
        "<|channel|>analysis<|message|>secret<|end|><|start|>assistant<|channel|>final<|message|>Hello.",
    ] {
        assert_eq!(shown(text).as_deref(), Some("Hello."), "{text}");
    }
    assert_eq!(shown("<think>secret"), None);
}

#[test]
fn markup_is_never_shown_but_ordinary_text_is() {
    for text in [
        "Sure. <tool_call>{\"name\": \"refund\"}</tool_call>",
        "<function=refund>{}</function>",
        "<invoke name=\"refund\">",
        "[TOOL_CALLS]refund",
        "<|python_tag|>refund",
        "<｜tool▁calls▁begin｜>",
        "I will call {\"name\": \"réf\", \"parameters\": {}}",
        "[lookup(invoice=\"INV-1\")]",
        "lookup({\"invoice\": \"INV-1\"})",
        "```json\n{\"status\": \"complete\", \"reply\": \"Done\"}\n```",
        "{\"invoice\": \"INV-1\"}",
    ] {
        assert_eq!(shown(text), None, "{text}");
    }
    for text in [
        "The lookup (done today) found 2 < 3 invoices [1].",
        "Write to <help@example.com>; I think the function is off.",
        "Set {\"retries\": 3} in the file, then call init().",
    ] {
        assert_eq!(shown(text).as_deref(), Some(text));
    }
}

#[tokio::test]
async fn commentary_is_not_part_of_the_answer() {
    let item = |phase: &str, text: &str| json!({ "type": "message", "role": "assistant", "phase": phase, "content": [{ "type": "output_text", "text": text }] });
    let body =
        json!({ "status": "completed", "output": [item("commentary", "Let me think."), item("final_answer", "Hi.")] });
    let (models, _provider) = scripted("openai-responses", "", [Act::Raw(200, Vec::new(), body)]).await;
    assert_eq!(hello(&models).await.result.unwrap().text.as_deref(), Some("Hi."));
}

#[tokio::test]
async fn thinking_that_shows_only_in_the_total_is_counted() {
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 900 });
    let body = json!({ "choices": [{ "message": { "content": "Hi." }, "finish_reason": "stop" }], "usage": usage });
    let (models, _provider) = scripted("openai-chat", "", [Act::Raw(200, Vec::new(), body)]).await;
    assert_eq!(hello(&models).await.calls[0].usage.output_tokens, 800);
}
