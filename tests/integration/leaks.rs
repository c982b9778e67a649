//! What must reach no specialist, no model and no record.

use serde_json::json;

use crate::mock;

#[tokio::test]
async fn a_specialist_can_read_all_of_a_long_mail_s_new_text_and_no_more() {
    let desk = "specialists.bot = { description = 'A bot.', kind = 'external' }
        triage.rules = [{ name = 'all', matches = '.', route = 'bot' }]";
    let (baton, _mock) = mock::start(desk).await;
    let staff = baton.with_key(&baton.site.key(&["--role", "admin"]).await);
    let bot = baton.with_key(&baton.site.key(&["--specialist", "bot"]).await);
    let log: String = (0..200).map(|line| format!("2026-03-03 INFO step {line} is fine\n")).collect();
    let mail = format!(
        "From: a@example.com\nCc: PRIVATE@example.com\nSubject: Re: Hi\n\nWhere is my parcel?\n{log}\n\
         On Tue, 3 Mar 2026 at 10:15, Desk <help@example.com> wrote:\n> PRIVATE history"
    );
    let posted = staff.act("c", "messages", json!({"format": "email", "text": mail})).await.ok();
    let original = format!("/v1/artifacts/{}", posted["message"]["original"]["id"].as_str().unwrap());
    assert!(staff.get(&original).await.ok().to_string().contains("PRIVATE history"));
    bot.get(&original).await.refused(404, "not_found");

    let handoff = bot.its("c", "handoffs").await.remove(0);
    let given = format!("/v1/artifacts/{}", handoff["packet"]["artifacts"][0]["id"].as_str().unwrap());
    let seen = format!("{handoff} {}", bot.get(&given).await.ok());
    assert!(seen.contains("step 100 is fine") && !seen.contains("PRIVATE"), "{seen}");
}

#[tokio::test]
async fn no_card_number_and_no_credential_reaches_a_model_or_a_record() {
    let desk = "tools.lookup.headers.Authorization = 'Bearer abc/def+ghi'\nspecialists.billing.forward_context = 'all'";
    let (baton, mut mock) = mock::start(desk).await;
    let card = 4_111_111_111_111_111_u64;
    let message = json!({
        "text": "my invoice, paid with 4111/1111/1111/1111",
        "customer": {"id": "cus_1", "card": card},
        "context": {"cards": [card]},
    });
    baton.act("c", "messages?wait=0", message).await.ok();
    mock.model("billing").await.call("lookup", json!({"invoice": "A"}));
    let echo = r#"{"authorization":"Bearer abc\/def\u002Bghi"}"#;
    mock.tool("lookup").await.ok(json!({"pan": card, "note": "Card 4111 1111 1111 1111", "request": echo}));
    let shown = mock.model("billing").await.body;

    let stored =
        json!([baton.conversation("c").await, baton.its("c", "events").await, baton.list("/v1/actions").await]);
    for text in [shown.to_string(), stored.to_string()] {
        assert!(text.contains("************1111") && text.contains("[hidden]"), "{text}");
        assert!(["41111111", "4111 1111", "4111/1111", "ghi"].iter().all(|secret| !text.contains(secret)), "{text}");
    }
}
