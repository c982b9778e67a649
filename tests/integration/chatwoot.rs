//! The agent bot.

mod bot;
mod customers;

use reqwest::Method;
use serde_json::{Value, json};

use self::bot::{Bot, ID, SECRET, SIGNED, became, conversation, customer, echo, staff, with};
use crate::{
    harness::{Answer, Site, column},
    mock::Mock,
    webhooks::failures,
};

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
    bot.sets("toggle_priority", json!({"priority": "urgent"})).await;
    bot.reply("Is it INV-7?").await.ok(json!({"id": 2}));

    bot.hear(customer(3, "pending", "I want to talk to a person")).await;
    bot.reply("").await.ok(json!({"id": 4}));
    let packet = bot.note("**Handed from billing to human**, priority critical").await;
    for part in ["The customer asked for a person.", "- lookup (invoice: INV-7): succeeded", r"\[me\]", "{ {contact"] {
        assert!(packet.contains(part), "{packet}");
    }
    assert!(!packet.contains("mention://") && !packet.contains("{{"), "{packet}");
    bot.sets_status("open").await;
    bot.sets("assignments", json!({"team_id": 9})).await;
    bot.hear(became(5, "open")).await;
    bot.hear(customer(6, "open", "Still about that refund")).await;
    bot.hear(staff(7, "open", "It is on its way.")).await;
    bot.is_silent().await;

    bot.hear(became(8, "pending")).await;
    bot.hear(customer(9, "pending", "And another invoice")).await;
    bot.model.model("billing").await.say("Go on.");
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

#[tokio::test]
async fn only_an_announced_change_takes_a_conversation_from_staff() {
    let mut bot = Bot::start(SIGNED).await;
    bot.hear(became(1, "open")).await;
    bot.hear(customer(2, "pending", "About my invoice")).await;
    // In case it really is pending there, where staff would not see it.
    bot.sets_status("open").await;
    bot.hear(staff(3, "pending", "I have this.")).await;
    bot.is_silent().await;
    assert_eq!(bot.baton.owner(ID).await, "human");

    // The stale message arrives before the word that it was opened.
    let mut bot = Bot::talking("").await;
    bot.hear(customer(5, "pending", "The last one")).await;
    let _thinking = bot.model.model("billing").await;
    bot.hear(became(4, "open")).await;
    bot.note("It is open in Chatwoot.").await;
    bot.is_silent().await;
    assert_eq!(bot.baton.owner(ID).await, "human");
}

#[tokio::test]
async fn a_hand_back_in_baton_needs_no_announcement() {
    let mut bot = Bot::start(SIGNED).await;
    bot.hear(staff(1, "open", "Hello.")).await;
    bot.baton.delete(&format!("/v1/conversations/{ID}/owner")).await.ok();
    bot.sets_status("pending").await;
    bot.hear(customer(2, "pending", "About my invoice")).await;
    let _held = (bot.model.model("billing").await, bot.call("toggle_priority").await);
}

#[tokio::test]
async fn staff_who_reply_from_a_messengers_own_app_take_over() {
    let mut bot = Bot::talking("").await;
    let from_the_app = json!({"sender": null, "content_attributes": {"external_echo": true}});
    bot.hear(with(staff(2, "pending", "I have this."), from_the_app)).await;
    bot.note("Staff took the conversation over.").await;
    bot.sets_status("open").await;
    assert_eq!(bot.baton.its(ID, "messages").await.last().unwrap()["role"], "agent");
}

/// Has billing reply. Gives Chatwoot's word of a plain update to that reply, and of a failure to pass it on.
async fn updates_of_a_reply(bot: &mut Bot) -> (Value, Value) {
    bot.hear(customer(2, "pending", "The last one")).await;
    bot.model.model("billing").await.say("Did you get this?");
    let call = bot.reply("Did you get this?").await;
    let updated = with(echo(3, &call.body), json!({"event": "message_updated"}));
    call.ok(json!({"id": 3}));
    let mut failed = updated.clone();
    failed["content_attributes"]["external_error"] = "131047: Re-engagement message".into();
    (updated, failed)
}

#[tokio::test]
async fn a_reply_that_chatwoot_could_not_pass_on_reaches_people_once() {
    let mut bot = Bot::talking("").await;
    let (updated, failed) = updates_of_a_reply(&mut bot).await;
    bot.hear(updated).await;
    bot.is_silent().await;

    bot.hear(failed.clone()).await;
    bot.note("may not have reached the customer. Chatwoot: 131047").await;
    bot.sets_status("open").await;
    bot.hear(staff(4, "open", "I will call you.")).await;
    bot.hear(became(5, "pending")).await;
    bot.hear(failed).await;
    assert_eq!(bot.baton.owner(ID).await, Value::Null);
}

#[tokio::test]
async fn people_with_no_team_of_their_own_get_the_last_specialists_once_it_is_open() {
    let mut bot = Bot::talking("teams = { billing = 3 }").await;
    bot.hear(customer(2, "pending", "I want to talk to a person")).await;
    bot.reply("person").await.ok(json!({"id": 3}));
    bot.note("The customer asked for a person.").await;
    bot.sets_status("open").await;
    bot.sets("assignments", json!({"team_id": 3})).await;
}

#[tokio::test]
async fn what_is_completed_is_resolved_there_and_again_after_a_thanks() {
    for (more, by_default) in [("[desk]\nclose_resolved_after = '1ms'\nask_for_rating = true", false), ("", true)] {
        let mut bot = Bot::talking(more).await;
        bot.hear(customer(2, "pending", "The last one")).await;
        bot.model.model("billing").await.finish("complete", "It is paid.");
        bot.reply("It is paid.").await.ok(json!({"id": 3}));
        if by_default {
            let state = bot.baton.settled(ID).await;
            assert_eq!(state["status"], "resolved");
            bot.baton.site.edit_state(r#""resolved_at":"2"#, r#""resolved_at":"1"#).await;
            bot.baton.site.execute("UPDATE conversations SET due_at = 0").await;
        }
        bot.sets_status("resolved").await;
        bot.hear(became(4, "resolved")).await;
        bot.hear(customer(5, "pending", "thanks")).await;
        bot.sets_status("resolved").await;
        if !by_default {
            bot.baton.site.assert_replays_alike().await;
        }
    }
}

#[tokio::test]
async fn a_draft_is_a_private_note_until_staff_send_it() {
    let mut bot = Bot::talking("").await;
    bot.baton.site.replace("baton.toml", "[specialists.billing]", "[specialists.billing]\nmode = 'draft'");
    bot.baton.post("/v1/desk/reload", json!({})).await.ok();
    bot.hear(customer(2, "pending", "The last one")).await;
    bot.model.model("billing").await.finish("complete", "It is paid.");
    let note = bot.call("messages").await;
    assert!(note.body["private"] == true && note.has("It is paid."), "{}", note.body);
    note.ok(json!({"id": 3}));
    let draft = bot.baton.conversation(ID).await["draft_id"].take();
    bot.baton.post(&format!("/v1/drafts/{}/send", draft.as_str().unwrap()), json!({})).await.ok();
    bot.reply("It is paid.").await.ok(json!({"id": 4}));
}

#[tokio::test]
async fn an_undelivered_reply_does_not_count_against_the_draft_after_it() {
    let mut bot = Bot::talking("").await;
    let (_, failed) = updates_of_a_reply(&mut bot).await;

    bot.baton.site.replace("baton.toml", "[specialists.billing]", "[specialists.billing]\nmode = 'draft'");
    bot.baton.post("/v1/desk/reload", json!({})).await.ok();
    bot.hear(customer(4, "pending", "Is it paid?")).await;
    bot.model.model("billing").await.finish("complete", "It is paid.");
    bot.note("It is paid.").await;
    let draft = bot.baton.conversation(ID).await["draft_id"].take();
    bot.hear(failed).await;
    bot.note("may not have reached the customer").await;
    bot.sets_status("open").await;
    bot.baton
        .post(&format!("/v1/drafts/{}/send", draft.as_str().unwrap()), json!({}))
        .await
        .refused(409, "stale_draft");
}

#[tokio::test]
async fn a_late_word_of_a_resolve_does_not_close_the_message_after_it() {
    let mut bot = Bot::start(SIGNED).await;
    bot.hear(staff(1, "open", "It is paid.")).await;
    bot.hear(customer(3, "pending", "And another invoice")).await;
    let _opening = bot.call("toggle_status").await;
    bot.hear(became(2, "resolved")).await;
    assert!(bot.model.model("billing").await.has("And another invoice"));
}
