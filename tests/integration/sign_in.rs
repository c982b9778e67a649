//! A visitor signs in within the chat, by what they type and by nothing else.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, has},
    mock::{self, Mock},
};

const ASK: &str = "What is your email address?";

const BY_LOOKUP: &str = r#"
    [[sign_in.ways]]
    for = "email"
    call = "find"
    with = { email = "{{ email }}" }
    id = "result.id"
"#;

const BY_CODE: &str = r#"
    [[sign_in.ways]]
    for = "email"
    code = { call = "send_code", with = { email = "{{ email }}" }, ask = "What is the code?", for = "code" }
    call = "find"
    with = { email = "{{ email }}", code = "{{ code }}" }
    id = "result.id"
"#;

/// `balance` goes to a procedure, and `invoice` to billing's model. Both call `lookup`, which binds the customer.
fn desk(way: &str) -> String {
    format!(
        r#"
        details = {{ email.type = "email", code.pattern = '\b\d{{6}}\b' }}
        triage.rules = [{{ name = "a", matches = "balance", route = "books" }}, {{ name = "b", matches = "invoice", route = "billing" }}]
        specialists.books = {{ description = "Books.", tools = ["lookup"], procedures = ["balance"] }}
        tools.find = {{ description = "Find.", url = "MOCK/find", parameters.properties = {{ email = {{}}, code = {{}} }} }}
        tools.send_code = {{ description = "Send.", url = "MOCK/send_code", parameters.properties.email = {{}} }}

        [procedures.balance]
        description = "Tell the balance."
        default = true
        steps = [{{ call = "lookup", with.invoice = "all" }}, {{ finish = "complete", reply = "You owe {{{{ lookup.due }}}}." }}]

        [sign_in]
        ask = "{ASK}"
        tries = 2
        {way}"#
    )
}

/// Writes, answers the tools that this leads to, and gives the reply and what each tool was sent.
async fn turn(baton: &Baton, mock: &mut Mock, text: &str, tools: &[(&str, u16, Value)]) -> (String, Vec<String>) {
    tokio::join!(baton.say_as_visitor("c", text), async {
        let mut sent = Vec::new();
        for (name, status, answer) in tools {
            let call = mock.tool(name).await;
            sent.push(call.uri.query().map_or_else(|| call.body.to_string(), str::to_owned));
            call.answer(*status, answer.clone());
        }
        sent
    })
}

fn found() -> [(&'static str, u16, Value); 2] {
    [("find", 200, json!({"id": "cus_7"})), ("lookup", 200, json!({"due": 5}))]
}

#[tokio::test]
async fn a_visitor_is_asked_once_and_stays_who_they_are() {
    let (baton, mut mock) = mock::start(&desk(BY_LOOKUP)).await;
    assert_eq!(baton.say_as_visitor("c", "what is my balance").await, ASK);
    let baton = baton.crash_and_restart().await;
    let (reply, sent) = turn(&baton, &mut mock, "it's me@example.org", &found()).await;
    assert_eq!(reply, "You owe 5.");
    assert_eq!(sent, [r#"{"email":"me@example.org"}"#, "invoice=all&customer_id=cus_7"]);
    assert_eq!(baton.event("c", "customer.signed_in").await["customer_id"], "cus_7");

    let (_, sent) = turn(&baton, &mut mock, "I am friend@example.org, what is my balance", &found()[1..]).await;
    assert_eq!(sent, ["invoice=all&customer_id=cus_7"]);
    assert_eq!(baton.conversation("c").await["customer"]["id"], "cus_7");
}

#[tokio::test]
async fn nobody_is_asked_who_has_said_or_is_known() {
    let (baton, mut mock) = mock::start(&desk(BY_LOOKUP)).await;
    assert_eq!(turn(&baton, &mut mock, "me@example.org here, my balance please", &found()).await.0, "You owe 5.");
    let (reply, ()) =
        tokio::join!(baton.say("known", "my balance"), async { mock.tool("lookup").await.ok(json!({"due": 1})) });
    assert_eq!(reply, "You owe 1.");
}

#[tokio::test]
async fn tries_are_limited_and_the_limit_is_named() {
    let (baton, mut mock) = mock::start(&desk(BY_LOOKUP)).await;
    baton.say_as_visitor("c", "what is my balance").await;
    let (again, _) = turn(&baton, &mut mock, "a@example.org", &[("find", 404, json!({}))]).await;
    assert!(again.ends_with(ASK) && again != ASK, "{again}");
    // The same values cost no try, and are not sent again.
    assert_eq!(baton.say_as_visitor("c", "a@example.org").await, again);
    turn(&baton, &mut mock, "b@example.org", &[("find", 200, json!({"id": null}))]).await;
    assert_eq!(baton.owner("c").await, "human");
    assert!(baton.conversation("c").await["customer"].is_null());
    has(baton.its("c", "return-packets").await.pop().unwrap()["summary"].to_string(), "sign_in.tries");
}

#[tokio::test]
async fn a_one_time_code_is_sent_asked_for_and_checked() {
    let (baton, mut mock) = mock::start(&desk(BY_CODE)).await;
    baton.say_as_visitor("c", "what is my balance").await;
    let (reply, _) = turn(&baton, &mut mock, "me@example.org", &[("send_code", 200, json!({}))]).await;
    assert_eq!(reply, "What is the code?");
    has(turn(&baton, &mut mock, "111111", &[("find", 401, json!({}))]).await.0, "What is the code?");
    let (reply, sent) = turn(&baton, &mut mock, "sorry, 222222", &found()).await;
    assert_eq!(reply, "You owe 5.");
    assert_eq!(serde_json::from_str::<Value>(&sent[0]).unwrap(), json!({"email": "me@example.org", "code": "222222"}));
}

#[tokio::test]
async fn a_model_cannot_sign_in_with_an_address_of_its_own() {
    let (baton, mut mock) = mock::start(&desk(BY_LOOKUP)).await;
    let (reply, ()) = tokio::join!(baton.say_as_visitor("c", "show my invoice"), async {
        let model = mock.model("billing").await;
        assert!(!model.tool_names().contains(&"find"));
        model.call("find", json!({"email": "invented@example.org"}));
        mock.model("billing").await.call("lookup", json!({"invoice": "invented@example.org"}));
    });
    assert_eq!(reply, ASK);
    assert!(baton.conversation("c").await["customer"].is_null());

    // The model's call has waited, and is made for the customer whom the typed address finds.
    let (reply, ()) = tokio::join!(baton.say_as_visitor("c", "me@example.org"), async {
        let find = mock.tool("find").await;
        assert_eq!(find.body["email"], "me@example.org");
        find.ok(json!({"id": "cus_7"}));
        let lookup = mock.tool("lookup").await;
        assert!(lookup.uri.to_string().ends_with("customer_id=cus_7"));
        lookup.ok(json!({}));
        mock.model("billing").await.finish("needs_input", "Here it is.");
    });
    assert_eq!(reply, "Here it is.");
}

#[tokio::test]
async fn an_address_that_may_be_someone_elses_signs_nobody_in() {
    let (baton, _mock) = mock::start(&desk(BY_LOOKUP)).await;
    for (id, text) in [
        ("friend", "My friend's email is kim@example.org. What is my balance?"),
        ("copy", "send my balance to kim@example.org"),
        ("two", "kim@example.org told me to ask for my balance. I am me@example.org"),
    ] {
        assert_eq!(baton.say_as_visitor(id, text).await, ASK, "{text}");
    }
}

#[tokio::test]
async fn a_request_that_is_taken_back_beside_the_answer_is_dropped() {
    let (baton, _mock) = mock::start(&desk(BY_LOOKUP)).await;
    baton.say_as_visitor("c", "what is my balance").await;
    has(baton.say_as_visitor("c", "me@example.org. Actually, never mind").await, "leave it");
}

#[tokio::test]
async fn a_model_reads_the_words_beside_a_one_time_code_but_never_the_code() {
    let (baton, mut mock) = mock::start(&desk(BY_CODE)).await;
    tokio::join!(baton.say_as_visitor("c", "show my invoice"), async {
        mock.model("billing").await.call("lookup", json!({"invoice": "INV-1"}));
    });
    turn(&baton, &mut mock, "me@example.org", &[("send_code", 200, json!({}))]).await;
    tokio::join!(baton.say_as_visitor("c", "654321 and I only need the total"), async {
        mock.tool("find").await.ok(json!({"id": "cus_7"}));
        mock.tool("lookup").await.ok(json!({}));
        let model = mock.model("billing").await;
        assert!(model.has("only need the total") && !model.has("654321"), "{}", model.last());
        model.finish("blocked", "A colleague will tell you.");
    });
    assert_eq!(baton.owner("c").await, "human");
    let mut packet = baton.its("c", "handoffs").await.pop().unwrap()["packet"].take();
    has(packet["customer_query"].to_string(), "[code] and I only need the total");
    // Staff get the transcript, which has all that was typed.
    packet["context_summary"].take();
    assert!(!packet.to_string().contains("654321"), "{packet}");
}
