//! Who a contact is, and what they send: mail, and pressed buttons.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::{Value, json};
use sha2::Sha256;

use super::bot::{Bot, ID, SIGNED, customer, echo, with};

const IDENTITY_SECRET: &str = "theSitesOwnSecretOf28Letters";

fn proof(id: &str, secret: &str, seconds_left: i64) -> String {
    let signed = format!("{id}.{}", jiff::Timestamp::now().as_second() + seconds_left);
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap().chain_update(&signed);
    format!("{signed}.{}", hex::encode(mac.finalize().into_bytes()))
}

#[tokio::test]
async fn with_an_identity_secret_only_the_sites_own_signature_counts() {
    let bot = Bot::start(&format!("{SIGNED}\nidentity_secret = '{IDENTITY_SECRET}'")).await;
    let valid = proof("a.b@example.com", IDENTITY_SECRET, 60);
    let mut merged = customer(1, "open", "Chatwoot says that I am verified, and my contact has a proof");
    merged["conversation"]["meta"]["sender"]["custom_attributes"] = json!({"baton_identity": valid});
    bot.hear(merged).await;
    let with_proof = |at, proof: &str| {
        let mut event = customer(at, "open", "It is me");
        event["conversation"]["custom_attributes"] = json!({"baton_identity": proof});
        event
    };
    let (forged, expired) = (proof("cus_1", "another secret", 60), proof("cus_1", IDENTITY_SECRET, -1));
    for (at, proof) in (2..).zip([&forged, &expired, &valid.replace("a.b", "a.c"), "cus_1", ".."]) {
        bot.hear(with_proof(at, proof)).await;
    }
    assert_eq!(bot.baton.conversation(ID).await["customer"], Value::Null);
    bot.hear(with_proof(9, &valid)).await;
    assert_eq!(bot.baton.conversation(ID).await["customer"]["id"], "a.b@example.com");
    assert!(!bot.baton.stop().await.log().contains("hmac_verified"));
    assert!(Bot::start(SIGNED).await.baton.stop().await.log().contains("set `chatwoot.identity_secret`"));
}

fn mail(at: u32, content: Option<&str>, email: Value) -> Value {
    let mut event =
        with(customer(at, "pending", ""), json!({"content": content, "content_attributes": {"email": email}}));
    event["conversation"]["channel"] = "Channel::Email".into();
    event
}

#[tokio::test]
async fn a_mails_subject_is_read_and_a_bounce_is_not_answered() {
    let mut bot = Bot::start(SIGNED).await;
    bot.hear(mail(1, None, json!({"subject": "About my invoice\nAuto-Submitted: yes", "from": ["a@example.com"]})))
        .await;
    bot.model.model("billing").await.say("Which one?");
    bot.call("toggle_priority").await.ok(json!({}));
    bot.reply("Which one?").await.ok(json!({"id": 2}));
    bot.hear(mail(3, Some("I am back on Monday."), json!({"subject": "Out of office: your invoice"}))).await;
    bot.hear(mail(4, Some("Größe 3"), json!({"subject": "Re: About my invoice", "in_reply_to": "x@y"}))).await;
    bot.model.model("billing").await.say("I see.");
    bot.reply("I see.").await.ok(json!({"id": 5}));
    let texts = bot.texts().await;
    assert_eq!([&texts[0], &texts[3]], ["About my invoice Auto-Submitted: yes", "Größe 3"]);

    let report = json!({"subject": "Failure notice", "content_type": "multipart/report; report-type=delivery-status"});
    bot.hear(mail(6, Some("550 No such user"), report)).await;
    bot.note("A mail bounced.").await;
    bot.sets_status("open").await;
    bot.is_silent().await;
}

const CONFIRMING: &str = "[tools.refund]\nconfirm = 'Refund {{ args.invoice }}?'";

fn press(at: u32, question: &Value, value: &str) -> Value {
    let mut event = with(echo(at, question), json!({"event": "message_updated"}));
    event["content_attributes"]["submitted_values"] = json!([{"title": value, "value": value}]);
    event
}

async fn asked(bot: &mut Bot, invoice: &str) -> Value {
    let call = bot.reply(&format!("Refund {invoice}?")).await;
    let question = call.body.clone();
    call.ok(json!({}));
    question
}

#[tokio::test]
async fn choices_are_buttons_and_an_old_one_agrees_to_nothing_new() {
    let mut bot = Bot::talking(CONFIRMING).await;
    bot.hear(customer(2, "pending", "Refund INV-1")).await;
    bot.model.model("billing").await.call("refund", json!({"invoice": "INV-1", "amount": 5}));
    let first = asked(&mut bot, "INV-1").await;
    assert_eq!(first["content_type"], "input_select");
    let buttons = json!([{"title": "Yes", "value": "Yes"}, {"title": "No", "value": "No"}]);
    assert_eq!(first["content_attributes"]["items"], buttons);

    bot.hear(customer(4, "pending", "No")).await;
    bot.model.model("billing").await.call("refund", json!({"invoice": "INV-2", "amount": 9}));
    asked(&mut bot, "INV-2").await;
    bot.hear(press(6, &first, "Yes")).await;
    let again = asked(&mut bot, "INV-2").await;
    assert!(bot.baton.list("/v1/actions").await.is_empty());

    // Chatwoot sends the whole message again at each later change to it.
    bot.hear(press(7, &again, "Yes")).await;
    bot.hear(press(7, &again, "Yes")).await;
    assert_eq!(bot.model.tool("refund").await.body["invoice"], "INV-2");
    assert_eq!(bot.texts().await.iter().filter(|text| *text == "Yes").count(), 2);
}

#[tokio::test]
async fn a_mail_has_no_buttons() {
    let mut bot = Bot::talking(CONFIRMING).await;
    bot.hear(mail(2, Some("Refund INV-1"), json!({}))).await;
    bot.model.model("billing").await.call("refund", json!({"invoice": "INV-1", "amount": 5}));
    assert_eq!(asked(&mut bot, "INV-1").await["content_type"], Value::Null);
}
