//! A Chatwoot that the test plays by hand. Its payloads and routes follow Chatwoot's source.

use hmac::{Hmac, KeyInit, Mac};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::{
    harness::{Answer, Baton, column},
    mock::{Call, Mock},
};

pub const ID: &str = "chatwoot-1-42";
pub const SECRET: &str = "theBotsSecretOf28Characters0";
pub const SIGNED: &str = "secret = 'theBotsSecretOf28Characters0'";

pub fn conversation(status: &str, at: u32) -> Value {
    json!({
        "id": 42, "inbox_id": 2, "status": status, "channel": "Channel::WebWidget", "can_reply": true,
        "priority": null, "labels": [], "custom_attributes": {}, "messages": [{"message_type": 0}],
        "meta": {"sender": {"id": 33, "identifier": "cus_1"}, "assignee": null, "team": null, "hmac_verified": true},
        "created_at": 1_767_607_200, "updated_at": 1_767_607_200.5 + f64::from(at), "a_later_addition": [{}]
    })
}

pub fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

/// `at` is both the message's id and its time, so the order in which things happened can be read from a test.
pub fn customer(at: u32, status: &str, content: &str) -> Value {
    json!({
        "event": "message_created", "id": at, "content": content, "content_type": "text", "message_type": "incoming",
        "private": false, "created_at": "2026-01-05T10:00:00.000Z", "source_id": null, "content_attributes": {},
        "account": {"id": 1, "name": "Acme"}, "inbox": {"id": 2, "name": "Web"},
        "sender": {"id": 33, "name": "Ana", "email": null, "identifier": "cus_1"},
        "conversation": conversation(status, at)
    })
}

pub fn staff(at: u32, status: &str, content: &str) -> Value {
    let sender = json!({"id": 5, "name": "Sam", "type": "user"});
    with(customer(at, status, content), json!({"message_type": "outgoing", "sender": sender}))
}

pub fn echo(at: u32, sent: &Value) -> Value {
    with(with(customer(at, "pending", ""), sent.clone()), json!({"sender": {"id": 7, "type": "agent_bot"}}))
}

pub fn became(at: u32, status: &str) -> Value {
    let event = match status {
        "open" => json!({"event": "conversation_opened"}),
        "resolved" => json!({"event": "conversation_resolved"}),
        _ => json!({"event": "conversation_status_changed",
                    "changed_attributes": [{"status": {"previous_value": "open", "current_value": status}}]}),
    };
    with(conversation(status, at), event)
}

pub struct Bot {
    pub baton: Baton,
    pub model: Mock,
    chatwoot: Mock,
}

impl Bot {
    pub async fn start(more: &str) -> Bot {
        Bot::retrying(1, more).await
    }

    pub async fn retrying(times: usize, more: &str) -> Bot {
        let (model, chatwoot) = (Mock::start().await, Mock::start().await);
        let section = format!(
            "[chatwoot]\nurl = '{}/'\naccount_id = 1\naccess_token = 'bot-token'\nretry = {:?}\n{more}",
            chatwoot.url,
            vec!["1ms"; times]
        );
        Bot { baton: Baton::start(&model.config(&section)).await, model, chatwoot }
    }

    /// Billing owns the conversation and has answered message 1.
    pub async fn talking(more: &str) -> Bot {
        let mut bot = Bot::start(&format!("{SIGNED}\n{more}")).await;
        bot.hear(customer(1, "pending", "About my invoice")).await;
        bot.model.model("billing").await.say("Which one?");
        bot.call("toggle_priority").await.ok(json!({}));
        bot.reply("Which one?").await.ok(json!({"id": 900}));
        bot
    }

    pub fn signed(&self, event: &Value, secret: &str, age: i64) -> RequestBuilder {
        let timestamp = jiff::Timestamp::now().as_second() - age;
        let mac =
            Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(format!("{timestamp}.{event}"));
        self.baton
            .request(Method::POST, "/v1/chatwoot")
            .header("x-chatwoot-signature", format!("sha256={}", hex::encode(mac.finalize().into_bytes())))
            .header("x-chatwoot-timestamp", timestamp)
            .json(event)
    }

    pub async fn hear(&self, event: Value) {
        Answer::to(self.signed(&event, SECRET, 0)).await.ok();
    }

    pub async fn call(&mut self, route: &str) -> Call {
        let call = self.chatwoot.next().await;
        assert_eq!(call.uri.path(), format!("/api/v1/accounts/1/conversations/42/{route}"), "{}", call.body);
        assert_eq!(call.headers["api-access-token"], "bot-token");
        call
    }

    pub async fn message(&mut self, private: bool, part: &str) -> Call {
        let call = self.call("messages").await;
        assert_eq!((&call.body["message_type"], &call.body["private"]), (&json!("outgoing"), &json!(private)));
        assert!(call.body["content"].as_str().unwrap().contains(part), "{}", call.body);
        call
    }

    pub async fn reply(&mut self, part: &str) -> Call {
        self.message(false, part).await
    }

    pub async fn note(&mut self, part: &str) -> String {
        let call = self.message(true, part).await;
        let content = call.body["content"].as_str().unwrap().to_owned();
        call.ok(json!({"id": 901}));
        content
    }

    pub async fn sets(&mut self, route: &str, body: Value) {
        let call = self.call(route).await;
        assert_eq!(call.body, body);
        call.ok(json!({}));
    }

    pub async fn sets_status(&mut self, status: &str) {
        self.sets("toggle_status", json!({"status": status})).await;
    }

    /// Calls are made in order, so nothing else was queued if a new note comes next.
    pub async fn is_silent(&mut self) {
        self.baton.act(ID, "messages", json!({"role": "note", "text": "marker"})).await.ok();
        self.note("marker").await;
    }

    pub async fn texts(&self) -> Vec<String> {
        column(&self.baton.its(ID, "messages").await, "text")
    }
}
