//! `baton replay` and `baton test --from`. The simulation replays its races too, and `stored` the earlier formats.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, Site, column, has, postgres},
    mock,
};

/// Each conversation's moves. Those in angle brackets are staff's.
const TRAFFIC: [(&str, &[&str]); 14] = [
    ("declined", &["INV-1001 was charged twice, please refund it", "no"]),
    ("refund", &["I was charged twice and I want a refund", "INV-1001", "yes", "thanks"]),
    ("refunded-before", &["INV-1001 was charged twice, please refund it"]),
    ("rejected", &["INV-1003 was charged twice, please refund it", "yes", "<reject>"]),
    ("approved", &["INV-1003 was charged twice, please refund it", "yes", "any news?", "<approve>"]),
    ("article", &["how long does a refund take?"]),
    ("restart", &["sync is stuck", "yes"]),
    ("chain", &["run a full diagnostic", "file sync", "yes"]),
    ("consult", &["I can't log in"]),
    ("email", &["change my email to zoe.li@corp.test", "yes", "<approve>"]),
    ("person", &["I want a person", "<reply>", "show me my account details", "<reset>"]),
    ("greeting", &["hello", "<close>", "what do the plans cost?"]),
    ("corrected", &["the export of my invoices crashes", "<correct>"]),
    ("learned", &["the export of my invoices crashes"]),
];

async fn with_traffic() -> Baton {
    let baton = Site::with_sample_files().await.serve().await;
    for (id, moves) in TRAFFIC {
        for made in moves {
            match *made {
                "<approve>" | "<reject>" => {
                    let approval = column(&baton.list("/v1/approvals").await, "id").remove(0);
                    baton
                        .post(&format!("/v1/approvals/{approval}/{}", made.trim_matches(['<', '>'])), json!({}))
                        .await
                        .ok()
                }
                "<reply>" => baton.act(id, "messages", json!({"role": "agent", "text": "Here I am."})).await.ok(),
                "<reset>" => baton.delete(&format!("/v1/conversations/{id}/owner")).await.ok(),
                "<close>" => baton.act(id, "close", json!({})).await.ok(),
                "<correct>" => baton.act(id, "corrections", json!({"category": "general"})).await.ok(),
                text => baton.say(id, text).await.into(),
            };
            baton.settled(id).await;
        }
    }
    baton
}

/// Each changed conversation with its gravest kind of difference, in the report's order.
fn changes(report: &Value) -> Vec<String> {
    let named = |it: &Value| {
        format!("{} {}", it["conversation_id"].as_str().unwrap(), it["kinds"][0].as_str().unwrap_or("stop"))
    };
    report["changed"].as_array().unwrap().iter().map(named).collect()
}

#[tokio::test]
async fn each_edit_is_found_in_exactly_the_conversations_that_it_affects() {
    let baton = with_traffic().await;
    let site = &baton.site;
    site.assert_replays_alike().await;
    const BILLING: &str = "procedures/billing.toml";
    let rule = "[[triage.rules]]\nname = 'new'\nmatches = ['plans']\nroute = 'human'\n[[triage.rules]]";
    let edits: [(&str, &str, &str, &[&str]); 10] = [
        (BILLING, "Sorry for the trouble.", "Sorry.", &["refund reply", "approved reply"]),
        (BILLING, "Which invoice is it?", "Which bill?", &["refund reply"]),
        ("tools.toml", "args.amount > 100", "args.amount > 20", &["refund write"]),
        ("tools.toml", "args.amount > 100", "args.amount > 500", &["rejected write", "approved write"]),
        (
            "tools.toml",
            "and results.lookup_invoice.duplicate",
            "and args.amount < 400",
            &["rejected write", "approved write"],
        ),
        (
            "tools.toml",
            "customer.id | default('')",
            "context.tenant | default('')",
            &["restart stop", "chain stop", "consult stop"],
        ),
        ("articles/billing/refund-times.md", "working days", "business days", &["article reply"]),
        ("triage.toml", "[[triage.rules]]", rule, &["greeting escalation"]),
        (
            "procedures/account.toml",
            "[procedures.change_email]",
            "[procedures.change_email]\nmode = 'draft'",
            &["email reply"],
        ),
        ("specialists.toml", "{ specialist = \"investigator\" },", "", &["chain route"]),
    ];
    for (file, old, new, expected) in edits {
        let original = site.replace(file, old, new);
        let report = site.replay(&[]).await;
        assert_eq!(changes(&report), expected, "{new}: {report:#}");
        site.write(file, &original);
    }
}

#[tokio::test]
async fn the_report_has_three_forms_a_time_range_and_a_status_and_changes_nothing() {
    let baton = Site::with_sample_files().await.serve().await;
    baton.say("words", "INV-1003 was charged twice <script>alert(1)</script>, please refund it").await;
    baton.say("words", "no").await;
    baton.say("money", "INV-1001 was charged twice, please refund it").await;
    baton.say("money", "yes").await;
    baton.say("money", "thanks").await;
    let second_began = baton.conversation("money").await["created_at"].as_str().unwrap().to_owned();
    let site = baton.stop().await;
    let stored = || std::fs::read(site.path("baton.db")).ok();
    let before = stored();
    assert!(site.run(&["replay", "--fail-on-change"]).await.ok);

    site.replace("procedures/billing.toml", "Shall I refund", "May I refund");
    site.replace("tools.toml", "args.amount > 100", "args.amount > 20");
    let ran = site.run(&["replay", "--html", "report.html"]).await;
    assert!(ran.ok && ran.stdout.starts_with("write in money\n  was  process_refund(amount = 49,"), "{}", ran.stdout);
    has(ran.stdout.clone(), "now  held for approval: process_refund(");
    has(ran.stdout, "stopped in money\n");
    let report = site.replay(&[]).await;
    assert_eq!(changes(&report), ["money write", "words reply"]);
    // A question in other words is still answered. The thanks were for a refund that would not have been made.
    let [money, words] = [0, 1].map(|place| &report["changed"][place]);
    assert_eq!(column(money["exchanges"].as_array().unwrap(), "what").last().unwrap(), "yes");
    assert_eq!((&words["stopped"], &words["exchanges"][1]["differences"]), (&Value::Null, &json!([])));
    let page = std::fs::read_to_string(site.path("report.html")).unwrap();
    assert!(page.contains("Shall I refund") && page.contains("May I refund") && !page.contains("<script>"));

    assert!(!site.run(&["replay", "--fail-on-change"]).await.ok);
    assert_eq!(changes(&site.replay(&["--since", &second_began]).await), ["money write"]);
    assert_eq!(changes(&site.replay(&["--since", "1d", "--until", &second_began]).await), ["words reply"]);
    assert_eq!(site.replay(&["--until", "2020-01-01"]).await["conversations"], 0);
    has(site.run(&["replay", "--html", "baton.toml"]).await.stderr, "not a page");
    has(site.run(&["replay", "--since", "last week"]).await.stderr, "such as 7d");
    has(site.run(&["replay", "--database", "sqlite://absent.db"]).await.stderr, "absent.db: there is no such file");
    assert_eq!((stored(), site.path("absent.db").exists()), (before, false));

    if postgres().is_none() {
        assert!(site.run(&["backup", "copy.db"]).await.ok);
        assert_eq!(site.replay(&["--database", "sqlite://copy.db"]).await, report);
    }
    site.execute("UPDATE journal SET body = 'damaged'").await;
    assert_eq!(site.replay(&[]).await["incomplete"].as_array().unwrap().len(), 2);
}

/// The mock fails the test if a replay calls a tool, a model or a webhook.
#[tokio::test]
async fn a_model_s_answers_are_used_only_where_its_input_is_the_same() {
    const MORE: &str = "specialists.billing.forward_context = 'all'\n";
    let (baton, mut mock) = mock::start(MORE).await;
    let say = async |text, plan| {
        let message = json!({"text": text, "customer": {"id": "cus_1"}, "context": {"plan": plan}});
        baton.act("billing", "messages?wait=0", message).await.ok()
    };
    say("refund my invoice", "solo").await;
    let overtaken = mock.model("billing").await;
    say("it is A", "team").await;
    overtaken.finish("needs_input", "Which invoice?");
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.tool("refund").await.ok(json!({"receipt": "R-1"}));
    let last = mock.model("billing").await;
    let cited = column(&baton.list("/v1/actions").await, "id");
    last.call("finish", json!({"status": "complete", "reply": "Refunded.", "evidence": cited}));
    baton.settled("billing").await;
    baton.send("again", "refund it").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.model("billing").await.finish("complete", "That was done before.");
    baton.settled("again").await;
    baton.send("technical", "it is broken").await;
    mock.model("technical").await.call("lookup", json!({"invoice": "B"}));
    mock.tool("lookup").await.answer(404, json!({}));
    let _still_thinking = mock.model("technical").await;
    baton.site.assert_replays_alike().await;

    let hook = format!("webhooks.crm = {{ url = '{}/hook', secret = 'whsec_{}' }}", mock.url, "A".repeat(32));
    for (edit, expected) in [
        (hook.as_str(), &[][..]),
        ("specialists.technical.instructions = 'Be brief.'", &["technical stop"]),
        ("tools.refund.description = 'Pay back.'", &["billing stop", "again stop"]),
        ("tools.refund.approve_when = 'true'", &["billing write"]),
        ("models.main.name = 'larger'", &["billing stop", "again stop", "technical stop"]),
    ] {
        baton.site.write("baton.toml", &mock.config(&format!("{MORE}{edit}")));
        let report = baton.site.replay(&[]).await;
        assert_eq!(changes(&report), expected, "{edit}: {report:#}");
    }
}

#[tokio::test]
async fn a_stored_conversation_becomes_a_scenario_that_passes_and_names_nobody() {
    let baton = with_traffic().await;
    let customer = json!({"id": "cus_2", "name": "Imre Halloran", "plan": "solo"});
    let text = "My name is Imre Halloran, +44 20 7946 0958. Show me my account details";
    baton
        .act("known", "messages", json!({"text": text, "customer": customer, "context": {"ip": "203.0.113.9"}}))
        .await
        .ok();
    let account = baton.list("/v1/actions?conversation_id=known").await[0]["result"].take();

    let site = &baton.site;
    for id in ["known", "refund", "rejected", "approved", "chain", "consult", "email", "person"] {
        let ran = site.run(&["test", "--from", id, &format!("stored/{id}.toml")]).await;
        assert!(ran.ok, "{}", ran.stderr);
        assert_eq!(ran.stdout.contains("It ends early"), id == "person");
    }
    let ran = site.run(&["test", "stored"]).await;
    assert!(ran.stdout.contains("8 passed"), "{}{}", ran.stdout, ran.stderr);
    let read = |id: &str| std::fs::read_to_string(site.path(&format!("stored/{id}.toml"))).unwrap();
    let written = read("known") + &read("email");
    let of_account = ["name", "email", "phone"].map(|field| account[field].as_str().unwrap());
    for personal in ["Imre", "Halloran", "7946", "203.0", "cus_2", "zoe.li"].iter().chain(&of_account) {
        assert!(!written.contains(personal), "{personal} in {written}");
    }
    has(written, "plan = \"solo\"");

    site.replace("procedures/billing.toml", "Sorry for the trouble.", "Sorry.");
    has(site.run(&["test", "stored"]).await.stdout, "6 passed, 2 failed");
    has(site.run(&["test", "--from", "refund"]).await.stdout, "scenarios/conversation-");
    has(site.run(&["test", "--from", "refund"]).await.stderr, "exists");
    has(site.run(&["test", "--from", "absent"]).await.stderr, "there is no conversation `absent`");
}
