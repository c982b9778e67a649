//! The agent bot, against a Chatwoot that the test plays by hand. Its payloads and routes follow Chatwoot's source.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    harness::{Answer, Baton, Site, column},
    mock::{Call, Mock},
    webhooks::failures,
};

const ID: &str = "chatwoot-1-42";
const SECRET: &str = "theBotsSecretOf28Characters0";
const SIGNED: &str = "secret = 'theBotsSecretOf28Characters0'";

fn conversation(status: &str, at: u32) -> Value {
    json!({
        "id": 42, "inbox_id": 2, "status": status, "channel": "Channel::WebWidget", "can_reply": true,
        "priority": null, "labels": [], "custom_attributes": {}, "messages": [{"message_type": 0}],
        "meta": {"sender": {"id": 33, "identifier": "cus_1"}, "assignee": null, "team": null, "hmac_verified": true},
        "created_at": 1_767_607_200, "updated_at": 1_767_607_200.5 + f64::from(at), "a_later_addition": [{}]
    })
}

fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

/// `at` is both the message's id and its time, so the order in which things happened can be read from a test.
fn customer(at: u32, status: &str, content: &str) -> Value {
    json!({
        "event": "message_created", "id": at, "content": content, "content_type": "text", "message_type": "incoming",
        "private": false, "created_at": "2026-01-05T10:00:00.000Z", "source_id": null, "content_attributes": {},
        "account": {"id": 1, "name": "Acme"}, "inbox": {"id": 2, "name": "Web"},
        "sender": {"id": 33, "name": "Ana", "email": null, "identifier": "cus_1"},
        "conversation": conversation(status, at)
    })
}

fn staff(at: u32, status: &str, content: &str) -> Value {
    let sender = json!({"id": 5, "name": "Sam", "type": "user"});
    with(customer(at, status, content), json!({"message_type": "outgoing", "sender": sender}))
}

fn echo(at: u32, sent: &Value) -> Value {
    with(with(customer(at, "pending", ""), sent.clone()), json!({"sender": {"id": 7, "type": "agent_bot"}}))
}

fn became(at: u32, status: &str) -> Value {
    let event = match status {
        "open" => json!({"event": "conversation_opened"}),
        "resolved" => json!({"event": "conversation_resolved"}),
        _ => json!({"event": "conversation_status_changed",
                    "changed_attributes": [{"status": {"previous_value": "open", "current_value": status}}]}),
    };
    with(conversation(status, at), event)
}

struct Bot {
    baton: Baton,
    model: Mock,
    chatwoot: Mock,
}

impl Bot {
    async fn start(more: &str) -> Bot {
        Bot::retrying(1, more).await
    }

    async fn retrying(times: usize, more: &str) -> Bot {
        let (model, chatwoot) = (Mock::start().await, Mock::start().await);
        let section = format!(
            "[chatwoot]\nurl = '{}/'\naccount_id = 1\naccess_token = 'bot-token'\nretry = {:?}\n{more}",
            chatwoot.url,
            vec!["1ms"; times]
        );
        Bot { baton: Baton::start(&model.config(&section)).await, model, chatwoot }
    }

    /// Billing owns the conversation and has answered message 1.
    async fn talking(more: &str) -> Bot {
        let mut bot = Bot::start(&format!("{SIGNED}\n{more}")).await;
        bot.hear(customer(1, "pending", "About my invoice")).await;
        bot.model.model("billing").await.say("Which one?");
        bot.call("toggle_priority").await.ok(json!({}));
        bot.reply("Which one?").await.ok(json!({"id": 900}));
        bot
    }

    fn signed(&self, event: &Value, secret: &str, age: i64) -> RequestBuilder {
        let timestamp = jiff::Timestamp::now().as_second() - age;
        let mac =
            Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(format!("{timestamp}.{event}"));
        self.baton
            .request(Method::POST, "/v1/chatwoot")
            .header("x-chatwoot-signature", format!("sha256={}", hex::encode(mac.finalize().into_bytes())))
            .header("x-chatwoot-timestamp", timestamp)
            .json(event)
    }

    async fn hear(&self, event: Value) {
        Answer::to(self.signed(&event, SECRET, 0)).await.ok();
    }

    async fn call(&mut self, route: &str) -> Call {
        let call = self.chatwoot.next().await;
        assert_eq!(call.uri.path(), format!("/api/v1/accounts/1/conversations/42/{route}"), "{}", call.body);
        assert_eq!(call.headers["api_access_token"], "bot-token");
        call
    }

    async fn message(&mut self, private: bool, part: &str) -> Call {
        let call = self.call("messages").await;
        assert_eq!((&call.body["message_type"], &call.body["private"]), (&json!("outgoing"), &json!(private)));
        assert!(call.body["content"].as_str().unwrap().contains(part), "{}", call.body);
        call
    }

    async fn reply(&mut self, part: &str) -> Call {
        self.message(false, part).await
    }

    async fn note(&mut self, part: &str) -> String {
        let call = self.message(true, part).await;
        let content = call.body["content"].as_str().unwrap().to_owned();
        call.ok(json!({"id": 901}));
        content
    }

    async fn sets(&mut self, route: &str, body: Value) {
        let call = self.call(route).await;
        assert_eq!(call.body, body);
        call.ok(json!({}));
    }

    async fn sets_status(&mut self, status: &str) {
        self.sets("toggle_status", json!({"status": status})).await;
    }

    /// Calls are made in order, so nothing else was queued if a new note comes next.
    async fn is_silent(&mut self) {
        self.baton.act(ID, "messages", json!({"role": "note", "text": "marker"})).await.ok();
        self.note("marker").await;
    }

    async fn texts(&self) -> Vec<String> {
        column(&self.baton.its(ID, "messages").await, "text")
    }
}

#[tokio::test]
async fn only_a_fresh_signature_gets_in() {
    let (bot, event) = (Bot::start(SIGNED).await, customer(1, "open", "Hello"));
    let admin = bot.baton.with_key(&bot.baton.site.key(&["--role", "admin"]).await);
    for request in [
        admin.request(Method::POST, &format!("/v1/chatwoot?secret={SECRET}")).json(&event),
        bot.signed(&event, "another secret", 0),
        bot.signed(&event, SECRET, 600),
        bot.signed(&event, SECRET, -600),
        bot.signed(&event, SECRET, 0).json(&customer(1, "open", "Changed on the way")),
    ] {
        Answer::to(request).await.refused(401, "unauthorized");
    }
    assert!(admin.list("/v1/conversations").await.is_empty());
    bot.hear(event).await;
    assert_eq!(admin.owner(ID).await, "human");
}

#[tokio::test]
async fn a_release_that_signs_nothing_uses_a_secret_in_the_url() {
    let (bot, event) = (Bot::start(&format!("url_{SIGNED}")).await, customer(1, "open", "Hello"));
    for query in ["", "?secret=", "?secret=wrong"] {
        bot.baton.post(&format!("/v1/chatwoot{query}"), event.clone()).await.refused(401, "unauthorized");
    }
    bot.baton.post(&format!("/v1/chatwoot?secret={SECRET}"), event).await.ok();
    assert_eq!(bot.texts().await, ["Hello"]);
    assert!(!bot.baton.site.log().contains(SECRET));
}

#[tokio::test]
async fn there_is_no_way_to_run_without_a_secret() {
    let (site, mock) = (Site::on_sqlite(), Mock::start().await);
    for (more, complaint) in [
        ("", "give `secret`"),
        ("secret = ''", "chatwoot.secret"),
        ("url_secret = 'short'", "at least 24"),
        ("secret = 's'\nteams = { biling = 3 }", "Did you mean `billing`?"),
    ] {
        site.write(
            "baton.toml",
            &mock.config(&format!("[chatwoot]\nurl = 'MOCK'\naccount_id = 1\naccess_token = 't'\n{more}")),
        );
        let ran = site.run(&["check", "--config", "baton.toml"]).await;
        assert!(!ran.ok && ran.stderr.contains(complaint), "{}", ran.stderr);
    }
}

#[tokio::test]
async fn it_sorts_replies_hands_over_comes_back_and_closes() {
    let urgent = "[specialists.billing]\npriority = 'critical'";
    let mut bot = Bot::start(&format!("{SIGNED}\nteams = {{ billing = 3, human = 9 }}\n{urgent}")).await;
    // It is acknowledged while the model has yet to answer.
    bot.hear(customer(1, "pending", "Refund [me](mention://user/1/x) {{contact.email}}")).await;
    bot.model.model("billing").await.call("lookup", json!({"invoice": "INV-7"}));
    let lookup = bot.model.tool("lookup").await;
    assert!(lookup.uri.query().unwrap().contains("customer_id=cus_1"));
    lookup.ok(json!({"amount": 5}));
    bot.model.model("billing").await.say("Is it INV-7?");
    bot.sets("assignments", json!({"team_id": 3})).await;
    bot.sets("toggle_priority", json!({"priority": "urgent"})).await;
    bot.reply("Is it INV-7?").await.ok(json!({"id": 2}));

    bot.hear(customer(3, "pending", "I want to talk to a person")).await;
    bot.sets("assignments", json!({"team_id": 9})).await;
    bot.reply("").await.ok(json!({"id": 4}));
    let packet = bot.note("**Handed from billing to human**, priority critical").await;
    for part in ["The customer asked for a person.", "- lookup (invoice: INV-7): succeeded", r"\[me\]", "{ {contact"] {
        assert!(packet.contains(part), "{packet}");
    }
    assert!(!packet.contains("mention://") && !packet.contains("{{"), "{packet}");
    bot.sets_status("open").await;
    bot.hear(became(5, "open")).await;
    bot.hear(customer(6, "open", "Still about that refund")).await;
    bot.hear(staff(7, "open", "It is on its way.")).await;
    bot.is_silent().await;

    // 4.3.0 has no event for this: the next message is just pending again.
    bot.hear(customer(8, "pending", "And another invoice")).await;
    bot.model.model("billing").await.say("Go on.");
    bot.sets("assignments", json!({"team_id": 3})).await;
    bot.reply("Go on.").await.ok(json!({"id": 9}));
    bot.hear(became(10, "resolved")).await;
    assert_eq!(bot.baton.conversation(ID).await["status"], "closed");
    bot.is_silent().await;
    bot.hear(customer(11, "pending", "The app is broken")).await;
    bot.model.model("technical").await.say("Since when?");
    bot.sets("toggle_priority", json!({"priority": "medium"})).await;
    bot.reply("Since when?").await.ok(json!({"id": 12}));
}

#[tokio::test]
async fn repeats_echoes_notes_and_oddities_are_acknowledged_and_not_answered() {
    let mut bot = Bot::talking("").await;
    for event in [
        customer(1, "pending", "About my invoice"),
        customer(1, "pending", "About my invoice, edited"),
        echo(2, &json!({"content": "Which one?", "message_type": "outgoing"})),
        with(staff(3, "pending", "Between us"), json!({"private": true})),
        with(customer(4, "pending", "Rate us"), json!({"message_type": "template", "sender": null})),
        with(customer(5, "pending", ""), json!({"content": null, "sender": null})),
        with(customer(6, "pending", "Edited"), json!({"event": "message_updated"})),
        with(customer(7, "pending", "Another account's"), json!({"account": {"id": 2}})),
        with(conversation("pending", 8), json!({"event": "conversation_updated", "changed_attributes": null})),
        with(became(9, "resolved"), json!({"id": 43})),
        json!({"event": "webwidget_triggered", "id": 1}),
        json!({"event": "message_created", "conversation": 3}),
        json!({}),
    ] {
        bot.hear(event).await;
    }
    assert_eq!(bot.texts().await, ["About my invoice", "Which one?"]);
    assert_eq!(column(&bot.baton.list("/v1/conversations").await, "id"), [ID]);
    let automatic = json!({"content_attributes": {"email": {"auto_reply": true}}});
    bot.hear(with(customer(10, "pending", "I am away"), automatic)).await;
    assert_eq!(bot.baton.conversation(ID).await["status"], "waiting_for_customer");

    let file = json!({"content": null, "attachments": [{"file_type": "image", "data_url": "https://files.example/1"}]});
    bot.hear(with(customer(11, "pending", ""), file)).await;
    let call = bot.model.model("billing").await;
    assert!(call.has("[Attachment: image]") && !call.has("files.example"));
    call.say("I cannot open {% that %}.");
    bot.reply("I cannot open { % that %}.").await.ok(json!({"id": 12}));
}

#[tokio::test]
async fn only_a_verified_contact_is_a_customer() {
    let bot = Bot::start(SIGNED).await;
    let mut unverified = customer(1, "open", "I am cus_1");
    unverified["conversation"]["meta"]["hmac_verified"] = false.into();
    bot.hear(unverified).await;
    assert_eq!(bot.baton.conversation(ID).await["customer"], Value::Null);

    let mut bot = Bot::talking("").await;
    let mut merged = customer(2, "pending", "Refund it");
    merged["conversation"]["meta"]["sender"]["identifier"] = "cus_2".into();
    bot.hear(merged).await;
    bot.note("another customer").await;
    bot.sets_status("open").await;
    assert_eq!(bot.baton.conversation(ID).await["customer"]["id"], "cus_1");
    assert!(bot.texts().await.contains(&"Refund it".to_owned()));
}

#[tokio::test]
async fn a_queued_reply_is_dropped_when_staff_speak_or_open_it() {
    for (takeover, still_pending) in [(staff(3, "pending", "I have this."), true), (became(3, "open"), false)] {
        let mut bot = Bot::talking("").await;
        bot.hear(customer(2, "pending", "The last one")).await;
        bot.model.model("billing").await.say("Too late");
        let first_attempt = bot.reply("Too late").await;
        bot.hear(takeover).await;
        first_attempt.answer(429, json!({}));
        bot.note("Staff took the conversation over.").await;
        if still_pending {
            bot.sets_status("open").await;
            // Written before that landed: it is not a return to the bot.
            bot.hear(customer(4, "pending", "Thanks, about the invoice")).await;
            bot.sets_status("open").await;
        }
        bot.is_silent().await;
        assert_eq!(bot.baton.owner(ID).await, "human");
    }
}

#[tokio::test]
async fn late_events_do_not_undo_newer_ones() {
    let mut bot = Bot::start(SIGNED).await;
    bot.hear(became(2, "open")).await;
    bot.hear(customer(1, "pending", "About my invoice")).await;
    assert_eq!(bot.baton.owner(ID).await, "human");

    bot.hear(staff(2, "open", "It is paid.")).await;
    bot.hear(became(5, "pending")).await;
    bot.hear(staff(4, "open", "Back to the bot with you.")).await;
    bot.hear(became(3, "open")).await;
    assert_eq!(bot.baton.owner(ID).await, Value::Null);

    bot.hear(became(8, "resolved")).await;
    bot.hear(staff(7, "pending", "Goodbye.")).await;
    bot.hear(customer(6, "pending", "That invoice is fine")).await;
    assert_eq!(bot.baton.conversation(ID).await["status"], "closed");
    assert_eq!(bot.texts().await.len(), 5);
    bot.is_silent().await;
}

#[tokio::test]
async fn word_of_its_own_toggle_does_not_undo_a_later_escalation() {
    let mut bot = Bot::start(SIGNED).await;
    bot.hear(staff(1, "open", "Hello.")).await;
    let events = column(&bot.baton.its(ID, "events").await, "type");
    assert_eq!(events.iter().filter(|kind| *kind == "case.opened").count(), 1);
    bot.baton.delete(&format!("/v1/conversations/{ID}/owner")).await.ok();
    let toggle = bot.call("toggle_status").await;
    bot.baton.act(ID, "handoffs", json!({"to": "human", "message": "Ours after all."})).await.ok();
    bot.hear(became(2, "pending")).await;
    toggle.ok(json!({}));
    bot.note("Ours after all.").await;
    bot.sets_status("open").await;
    assert_eq!(bot.baton.owner(ID).await, "human");
}

#[tokio::test]
async fn a_priority_that_cannot_be_set_does_not_hold_the_reply_for_long() {
    let mut bot = Bot::retrying(9, SIGNED).await;
    bot.hear(customer(1, "pending", "About my invoice")).await;
    bot.model.model("billing").await.say("Which one?");
    for _ in 0..3 {
        bot.call("toggle_priority").await.answer(500, json!({}));
    }
    bot.reply("Which one?").await;
}

#[tokio::test]
async fn a_contact_in_an_email_inbox_has_a_cap() {
    let mut bot = Bot::start(&format!("{SIGNED}\n[limits]\nmails_per_sender_per_hour = 1")).await;
    for at in [1, 2] {
        let mut mail = customer(at, "pending", "About my invoice");
        mail["conversation"]["channel"] = "Channel::Email".into();
        bot.hear(mail).await;
    }
    assert_eq!(bot.baton.event(ID, "message.ignored").await["message_id"], "chatwoot-2");
    let _held = (bot.model.model("billing").await, bot.call("toggle_priority").await);
}

#[tokio::test]
async fn a_return_to_the_bot_answers_what_staff_left_unanswered() {
    let mut bot = Bot::start(SIGNED).await;
    bot.hear(became(1, "open")).await;
    bot.hear(customer(2, "open", "About my invoice")).await;
    bot.hear(became(3, "pending")).await;
    assert!(bot.model.model("billing").await.has("About my invoice"));
    bot.call("toggle_priority").await;
}

#[tokio::test]
async fn a_reply_of_unknown_outcome_is_confirmed_by_its_echo_across_a_crash() {
    let mut bot = Bot::talking("timeout = '5m'").await;
    bot.hear(customer(2, "pending", "The last one")).await;
    bot.model.model("billing").await.say("Once only");
    let call = bot.reply("Once only").await;
    let sent = call.body.clone();
    call.answer(502, json!({}));
    bot.hear(echo(3, &sent)).await;

    bot.hear(customer(4, "pending", "Yes")).await;
    bot.model.model("billing").await.say("This too");
    let unanswered = bot.reply("This too").await;
    bot.baton = bot.baton.crash_and_restart().await;
    bot.hear(echo(5, &unanswered.body)).await;
    bot.is_silent().await;
    failures(&bot.baton, 0).await;
}

#[tokio::test]
async fn with_no_echo_it_is_listed_and_people_take_over() {
    let mut bot = Bot::talking("timeout = '3s'").await;
    bot.hear(customer(2, "pending", "The last one")).await;
    bot.model.model("billing").await.say("Did you get this?");
    bot.reply("Did you get this?").await.answer(500, json!({}));
    bot.reply("person").await.ok(json!({"id": 3}));
    bot.note("may not have reached the customer").await;
    bot.call("toggle_status").await.answer(500, json!({}));
    bot.sets_status("open").await;

    let failed = failures(&bot.baton, 1).await.remove(0);
    assert_eq!(
        json!([failed["endpoint"], failed["type"], failed["outcome_unknown"]]),
        json!(["chatwoot", "reply", true])
    );
    assert_eq!(bot.baton.post("/v1/failed-deliveries/retry", json!({})).await.ok()["count"], 0);
    bot.baton.post(&format!("/v1/failed-deliveries/{}/retry", failed["id"].as_str().unwrap()), json!({})).await.ok();
    bot.reply("Did you get this?").await.ok(json!({"id": 4}));
}

#[tokio::test]
async fn staff_hear_of_an_approval_and_what_they_do_in_baton_shows_in_chatwoot() {
    let mut bot = Bot::talking("").await;
    bot.hear(customer(2, "pending", "INV-9, all of it")).await;
    bot.model.model("billing").await.call("refund", json!({"invoice": "INV-9", "amount": 480}));
    let note = bot.note("**Approval needed** for refund (invoice: INV-9, amount: 480").await;
    let approval = column(&bot.baton.list("/v1/approvals").await, "id").remove(0);
    assert!(note.contains(&approval));
    bot.reply("").await.ok(json!({"id": 3}));

    bot.baton.act(ID, "messages", json!({"role": "agent", "text": "Let me check."})).await.ok();
    bot.reply("Let me check.").await.ok(json!({"id": 4}));
    bot.note("**Awaiting approval**").await;
    bot.sets_status("open").await;
    bot.baton.post(&format!("/v1/approvals/{approval}/approve"), json!({"by": "Sam"})).await.ok();
    bot.note("was **approved** by Sam").await;
    bot.model.tool("refund").await.ok(json!({}));
    bot.note("**succeeded**").await;
    bot.baton.delete(&format!("/v1/conversations/{ID}/owner")).await.ok();
    bot.reply("").await.ok(json!({"id": 5}));
    bot.sets_status("pending").await;
    bot.baton.act(ID, "close", json!({})).await.ok();
    bot.sets_status("resolved").await;
}
