//! Whole conversations over each model API, against a mock that refuses what the providers refuse.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    harness::{Baton, column, within},
    mock::Mock,
    providers::{APIS, Act, Asked, Provider},
};

/// With the mock's 60 fresh, 40 cached and 20 written tokens, a call costs this.
const CALL_COST: f64 = 0.000_32;

async fn start(api: &str, acts: impl IntoIterator<Item = Act>) -> (Baton, Provider, Mock) {
    let (provider, office) = (Provider::scripted(acts).await, Mock::start().await);
    let price = "{ input = 2, cached_input = 1, output = 8 }";
    let model = format!("[models.main]\napi = '{api}'\nbase_url = '{}'\nprice = {price}", provider.url);
    (Baton::start(&office.config(&model)).await, provider, office)
}

fn look_up() -> Act {
    Act::call("lookup", json!({"invoice": "INV-1"}))
}

fn hand_off() -> Act {
    Act::call("handoff_to_account", json!({"message": "Change the address."}))
}

fn finish(reply: &str) -> Act {
    Act::call("finish", json!({"status": "complete", "reply": reply}))
}

fn has(asked: &Asked, text: &str) -> bool {
    asked.body.to_string().contains(text)
}

async fn model_calls(baton: &Baton, id: &str) -> Vec<Value> {
    let events = baton.its(id, "events").await.into_iter();
    events.filter(|event| event["type"] == "model.called").map(|mut event| event["data"].take()).collect()
}

#[track_caller]
fn assert_usage(usage: &Value, calls: u32) {
    let tokens = ["input_tokens", "cached_tokens", "output_tokens"].map(|name| usage[name].clone());
    assert_eq!(tokens, [100, 40, 20].map(|each| json!(each * calls)));
    assert!((usage["cost"].as_f64().unwrap() - CALL_COST * f64::from(calls)).abs() < 1e-9, "{usage}");
}

#[tokio::test]
async fn each_api_completes_a_tool_round_trip() {
    for api in APIS {
        let (baton, provider, mut office) = start(api, [look_up(), finish("It was paid in May.")]).await;
        let answer_the_tool = async {
            let call = office.tool("lookup").await;
            assert_eq!(call.uri.query(), Some("invoice=INV-1&customer_id=cus_1"));
            call.ok(json!({"paid": "the third of May"}));
        };
        let (reply, ()) = tokio::join!(baton.say("c", "Is my invoice paid?"), answer_the_tool);

        assert_eq!(reply, "It was paid in May.", "{api}");
        let asked = provider.asked();
        assert!(asked.len() == 2 && has(&asked[1], "the third of May"), "{api}");
        let packet = baton.its("c", "return-packets").await.remove(0);
        assert_eq!(column(packet["actions"].as_array().unwrap(), "tool"), ["lookup"]);
    }
}

#[tokio::test]
async fn opaque_fields_survive_a_crash_and_never_cross_a_handoff() {
    let check = async |api| {
        let (baton, provider, mut office) = start(api, [look_up(), Act::Hang, hand_off(), finish("Changed.")]).await;
        baton.send("c", "My invoice has the wrong address").await;
        office.tool("lookup").await.ok(json!({"address": "old"}));
        within("the second model call", provider.wait_for_requests(2)).await;
        let baton = baton.crash_and_restart().await;
        baton.settled("c").await;

        assert_eq!(baton.replies("c").await.last().unwrap(), "Changed.", "{api}");
        let asked = provider.asked();
        assert!(has(&asked[2], "signature-0") && asked[2].body == asked[1].body, "{api}: {}", asked[2].body);
        assert!(has(&asked[3], "You are account.") && !has(&asked[3], "signature-"), "{api}: {}", asked[3].body);
        assert!(!json!(baton.its("c", "events").await).to_string().contains("signature-"), "{api}");
    };
    // Together, since on PostgreSQL each waits for the dead process's lease.
    join_all(APIS.map(check)).await;
}

#[tokio::test]
async fn tokens_and_cost_are_kept_by_call_conversation_and_specialist() {
    for api in APIS {
        let (baton, _provider, mut office) = start(api, [look_up(), hand_off(), finish("Done."), finish("Yes.")]).await;
        tokio::join!(baton.say("c", "My invoice has the wrong address"), async {
            office.tool("lookup").await.ok(json!({}))
        });
        baton.say("other", "Do you send an invoice?").await;

        let calls = model_calls(&baton, "c").await;
        assert_eq!(column(&calls, "specialist"), ["billing", "billing", "account"], "{api}");
        calls.iter().for_each(|called| assert_usage(&called["call"]["usage"], 1));
        let usage = &baton.conversation("c").await["usage"];
        assert_usage(&usage["billing"], 2);
        assert_usage(&usage["account"], 1);
        let total = &baton.get("/v1/stats").await.ok()["total"];
        assert_eq!(total["tokens"], json!({"account": 120, "billing": 360}));
        assert!((total["cost"]["billing"].as_f64().unwrap() - 3.0 * CALL_COST).abs() < 1e-9, "{total}");
    }
}

const DESK_WITH_A_PROCEDURE: &str = r#"
encoder.enabled = false
triage = { mode = "model", model = "main" }
models.main = { api = "openai-chat", base_url = "PROVIDER", name = "mock", timeout = "2s" }

[specialists.parcels]
description = "Deliveries."
model = "main"
procedures = ["track"]

[specialists.account]
description = "Profiles and passwords."
examples = ["reset my password", "I forgot my password", "change my password", "my password is wrong", "new password please"]

[procedures.track]
description = "Say where a parcel is."
examples = ["where is my parcel", "track my parcel", "my parcel is late", "has my parcel left", "parcel status please"]
steps = [{ finish = "complete", reply = "It is on its way." }]
"#;

#[tokio::test]
async fn while_the_model_is_down_triage_is_local_and_procedures_run() {
    let provider = Provider::start(|_| Act::Hang).await;
    let baton = Baton::start(&DESK_WITH_A_PROCEDURE.replace("PROVIDER", &provider.url)).await;
    for id in ["first", "second", "third"] {
        assert_eq!(baton.say(id, "where is my parcel").await, "It is on its way.");
        assert_eq!(baton.event(id, "triage.decided").await["source"], "local");
    }
    // The other requests are probes, which no message waits for.
    assert_eq!(provider.asked().iter().filter(|asked| has(asked, "where is my parcel")).count(), 1);
    assert!(model_calls(&baton, "first").await[0]["call"]["error"].is_string());
}
