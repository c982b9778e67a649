//! An edited desk takes the running one's place, and nothing is dropped.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, Client, Site, column, eventually, has},
    mock::{self, Mock},
};

const REFUND: &str = "INV-1001 was charged twice, please refund it";

async fn desk_version(baton: &Client) -> Value {
    baton.get("/v1/desk").await.ok()["desk_version"].take()
}

async fn reload(baton: &Baton, config: &str) {
    baton.site.write("baton.toml", config);
    baton.post("/v1/desk/reload", json!({})).await.ok();
}

#[tokio::test]
async fn a_stream_and_an_open_question_outlive_a_reload_and_each_turn_notes_its_desk() {
    let baton = Site::with_sample_files().await.serve().await;
    let mut stream = baton.stream("/v1/events/stream", None).await;
    baton.say("before", REFUND).await;
    baton.say("article", "how long does a refund take?").await;

    baton.site.replace("procedures/billing.toml", "Shall I refund the", "May I pay back the");
    let reloaded = baton.post("/v1/desk/reload", json!({})).await.ok();
    let (old, new) = (reloaded["previous_desk_version"].as_str().unwrap(), reloaded["desk_version"].as_str().unwrap());
    assert_eq!((desk_version(&baton).await, old == new), (json!(new), false));
    has(baton.say("after", REFUND).await, "May I pay back");
    has(baton.say("before", "yes").await, "May I pay back");
    baton.say("article", "thanks").await;
    for version in [old, old, new, new] {
        let (_, ended) = stream.until("turn.ended").await.pop().unwrap();
        assert_eq!(ended["data"]["basis"]["desk_versions"], json!([version]));
    }

    for (query, expected) in [
        ("procedure=refund_duplicate".to_owned(), &["after", "before"][..]),
        (format!("procedure=refund_duplicate&desk_version={old}"), &["before"]),
        (format!("desk_version={old}"), &["article", "before"]),
        (format!("article=refund-times&desk_version={old}"), &["article"]),
        (format!("article=refund-times&desk_version={new}"), &[]),
        ("article=refund_duplicate".to_owned(), &[]),
    ] {
        assert_eq!(column(&baton.list(&format!("/v1/conversations?{query}")).await, "id"), expected, "{query}");
    }
}

#[tokio::test]
async fn a_desk_that_would_not_start_is_refused_and_the_old_one_goes_on() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "refund my invoice").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.tool("refund").await.ok(json!({}));
    let (waiting, version) = (mock.model("billing").await, desk_version(&baton).await);

    let renamed = mock
        .config("")
        .replace("tools.refund", "tools.pay")
        .replace("\"refund\"", "\"pay\"")
        .replace("/refund", "/pay");
    for (config, cause) in [
        ("[desk".to_owned(), "baton.toml:1"),
        (mock.config("specialists.billing.tools = ['refnud']"), "refnud"),
        (mock.config("tools.lookup.url = '${SAMPLE_OFFICE_URL}/invoices'"), "restart"),
        (renamed, "formerly"),
    ] {
        baton.site.write("baton.toml", &config);
        has(baton.post("/v1/desk/reload", json!({})).await.refused(409, "invalid_desk").to_string(), cause);
    }
    waiting.finish("complete", "Refunded.");
    assert_eq!((baton.settled("c").await["status"].take(), desk_version(&baton).await), (json!("resolved"), version));
}

#[tokio::test]
async fn a_write_under_way_is_seen_through_and_a_model_is_asked_again_by_the_new_desk() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("writing", "post my invoice").await;
    mock.model("billing").await.call("send_letter", json!({"text": "Your invoice."}));
    let write = mock.tool("send_letter").await;
    baton.send("thinking", "the app is broken").await;
    let thinking = mock.model("technical").await;

    reload(&baton, &mock.config("specialists.technical.instructions = 'You are technical. Be brief.'")).await;
    write.ok(json!({"posted": true}));
    mock.model("billing").await.finish("complete", "Posted.");
    assert_eq!(baton.settled("writing").await["status"], "resolved");
    assert_eq!(baton.event("writing", "turn.ended").await["basis"]["desk_versions"].as_array().unwrap().len(), 2);

    thinking.finish("complete", "An answer by the old rules.");
    let again = mock.model("technical").await;
    assert!(again.has("Be brief."));
    again.finish("complete", "Restart it.");
    baton.settled("thinking").await;
    assert_eq!(baton.replies("thinking").await, ["Restart it."]);
}

#[tokio::test]
async fn webhooks_origins_and_queues_follow_a_reload() {
    let (baton, mock) = mock::start("specialists.vip = { description = 'The best.', kind = 'human' }").await;
    baton.say("c", "I want a person").await;
    baton.act("c", "handoffs", json!({"to": "vip", "message": "Yours."})).await.ok();

    let mut receiver = Mock::start().await;
    let hook = format!("url = '{}/hook', secret = 'whsec_{}', events = ['case.closed']", receiver.url, "A".repeat(32));
    reload(&baton, &mock.config(&format!("webhooks.crm = {{ {hook} }}\ndesk.cors_origins = ['https://shop.example']")))
        .await;
    baton.when("c", |conversation| conversation["owner"]["name"] == "human").await;
    baton.act("c", "close", json!({})).await.ok();
    receiver.tool("hook").await.ok(json!({}));
    let request = baton.request(reqwest::Method::GET, "/healthz").header("origin", "https://shop.example");
    assert_eq!(request.send().await.unwrap().headers()["access-control-allow-origin"], "https://shop.example");
}

#[tokio::test]
async fn a_hangup_reloads() {
    let (baton, mock) = mock::start("").await;
    baton.site.write("baton.toml", &mock.config("desk.name = 'Renamed'"));
    baton.signal("HUP").await;
    eventually("the new name", async || baton.get("/v1/desk").await.ok()["name"] == "Renamed").await;
}

#[tokio::test]
async fn watching_reloads_on_a_save_of_any_file_and_recovers_from_a_faulty_one() {
    let site = Site::new().await;
    let desk = "include = ['more']\n[encoder]\nenabled = false\n[specialists.help]\ndescription = 'Help.'\narticles = 'articles'";
    site.write("baton.toml", desk);
    site.write("more/limits.toml", "");
    site.write("articles/hours.md", "# Opening hours\n\nWe open at nine.");
    let baton = site.serve_with(site.command(&["serve", "--listen", "127.0.0.1:0", "--config", ".", "--watch"])).await;

    site.write("articles/deep/parking.md", "# Parking\n\nPark behind the bakery.");
    eventually("the new article", async || {
        baton.post("/v1/articles/search", json!({"text": "parking"})).await.ok().to_string().contains("bakery")
    })
    .await;
    site.write("more/name.toml", "desk.nmae = 'Mended'");
    eventually("the refusal", async || site.log().contains("nmae")).await;
    site.write("more/name.toml", "desk.name = 'Mended!'");
    eventually("the new name", async || baton.get("/v1/desk").await.ok()["name"] == "Mended!").await;
    has(site.run(&["serve", "--watch"]).await.stderr, "--config");
}
