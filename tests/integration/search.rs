//! Staff find conversations by customer and by text.

use reqwest::Method;
use serde_json::json;

use crate::harness::{Answer, Baton, Client, column, postgres};

const DESK: &str = "encoder.enabled = false\n[specialists.orders]\ndescription = 'Orders.'\nkind = 'external'";

async fn found(baton: &Client, query: &[(&str, &str)]) -> Vec<String> {
    let page = Answer::to(baton.request(Method::GET, "/v1/conversations").query(query)).await.ok();
    column(page["items"].as_array().unwrap(), "id")
}

#[tokio::test]
async fn by_the_customer_s_id_address_or_name_and_by_any_words_of_messages_and_notes() {
    let baton = Baton::start(DESK).await;
    let customer = json!({"id": "cus_7", "email": "Zoe@Example.com", "name": "Zoë Example"});
    baton.act("old", "messages", json!({"text": "My parcels are late: INV-1001", "customer": customer})).await.ok();
    baton.act("new", "messages", json!({"text": "The parcel is damp", "customer": {"id": "cus_70"}})).await.ok();
    assert_eq!(found(&baton, &[("q", "parcel")]).await, ["new", "old"]);
    baton.act("old", "assignee", json!({"assignee": "late"})).await.ok();
    baton.act("new", "messages", json!({"role": "note", "text": "Told the warehouse."})).await.ok();
    baton.act("new", "assignee", json!({"assignee": "early"})).await.ok();

    for (query, expected) in [
        (vec![("customer", "cus_7")], vec!["old"]),
        (vec![("customer", " zoe@example.COM")], vec!["old"]),
        (vec![("customer", "zoe")], vec![]),
        (vec![("q", "cus_70")], vec!["new"]),
        (vec![("q", "zoe@example.com")], vec!["old"]),
        (vec![("q", "ZOE late")], vec!["old"]),
        (vec![("q", "inv-1001")], vec!["old"]),
        (vec![("q", "damp warehouse")], vec!["new"]),
        (vec![("q", "damp late")], vec![]),
        (vec![("q", "parcel"), ("assignee", "early")], vec!["new"]),
        (vec![("q", "parcel"), ("customer", "cus_7")], vec!["old"]),
        (vec![("q", "parcel"), ("waiting", "true")], vec!["old", "new"]),
        (vec![("q", "\"parcel* OR (NOT '; --")], vec![]),
        (vec![("q", "%")], vec![]),
        (vec![("q", " "), ("customer", ""), ("assignee", "")], vec!["new", "old"]),
    ] {
        assert_eq!(found(&baton, &query).await, expected, "{query:?}");
    }
    assert_eq!(column(&baton.list("/v1/conversations?q=parcel&limit=1").await, "id"), ["new", "old"]);
    baton.get("/v1/conversations?assignee=%00").await.refused(422, "invalid_field");
    baton.get(&format!("/v1/conversations?q={}", "a+".repeat(200))).await.refused(422, "invalid_field");
}

#[tokio::test]
async fn a_conversation_with_more_messages_than_one_batch_is_indexed_whole() {
    let baton = Baton::start(DESK).await;
    for id in ["a", "b", "c"] {
        let lines: Vec<_> = (0..900).map(|line| json!({"role": "agent", "text": format!("word{line}{id}")})).collect();
        baton.post("/v1/conversations", json!({"id": id, "messages": lines})).await.ok();
    }
    let queue_all = "DELETE FROM unindexed; DELETE FROM search_terms; \
                     INSERT INTO unindexed SELECT key, revision, 0 FROM conversations";
    let site = baton.stop().await;
    site.execute(queue_all).await;
    let baton = site.serve().await;
    for id in ["a", "b", "c"] {
        let query = [("q", &*format!("word0{id} word899{id}"))];
        crate::harness::eventually("the index", async || found(&baton, &query).await == [id]).await;
    }
}

#[tokio::test]
async fn erasure_clears_the_index() {
    let baton = Baton::start(DESK).await;
    baton.say("other", "it is late").await;
    baton.say("c", "the xylophone is late").await;
    assert_eq!(found(&baton, &[("q", "xylophone")]).await, ["c"]);
    baton.say("c", "and so is the zither").await;
    assert_eq!(found(&baton, &[("q", "late zither")]).await, ["c"]);
    baton.say("c", "not yet indexed").await;
    let term = &hex::encode(<sha2::Sha256 as sha2::Digest>::digest("zither"))[2..12];
    assert!(postgres().is_some() || baton.site.on_disk(term));

    baton.delete("/v1/conversations/c").await.ok();
    assert!(found(&baton, &[("q", "xylophone")]).await.is_empty());
    assert_eq!(found(&baton, &[("q", "late")]).await, ["other"]);
    assert_eq!(baton.site.number("SELECT COUNT(*) FROM search_terms").await, 1);
    if postgres().is_none() {
        assert_eq!(
            baton.site.number("SELECT COUNT(*) FROM pragma_integrity_check WHERE integrity_check <> 'ok'").await,
            0
        );
    }
    assert!(!baton.site.on_disk(term));
}

#[tokio::test]
async fn an_outside_bot_cannot_search() {
    let baton = Baton::start(DESK).await;
    let bot = baton.with_key(&baton.site.key(&["--specialist", "orders"]).await);
    for field in ["q", "customer", "assignee"] {
        assert_eq!(bot.get(&format!("/v1/conversations?{field}=x")).await.refused(403, "forbidden")["field"], field);
    }
}
