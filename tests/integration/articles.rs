//! Answers from a help centre. No test has the encoder, so these search by words.

use serde_json::{Value, json};

use crate::{
    harness::{Baton, Site, column, has},
    mock::Mock,
};

const DESK: &str = r#"
[specialists.billing]
description = "Money."
articles = "help/billing"
articles_url = "https://help.example/billing"

[specialists.technical]
description = "Software."
articles = "help/apps"
"#;

const EXPORT: &str = "---\ntitle: Exporting invoices\n---\n<!-- SECRET -->\n## Export an invoice\n\n\
    1. Open Billing.\n2. Press Export.\n\n## Formats\nAn export can be a PDF or a spreadsheet.\n";
const EXPORT_REPLY: &str = "Exporting invoices\n\nExport an invoice\n1. Open Billing.\n2. Press Export.\n\nhttps://help.example/billing/invoices/export";
const NOTHING_FOUND: &str = "I couldn't find an answer";
const HANDED_ON: &str = "passed this to a person";

async fn site() -> Site {
    let site = Site::new().await;
    site.write("baton.toml", DESK);
    for (file, content) in [
        ("billing/invoices/export.md", EXPORT),
        (
            "billing/invoices/mail.txt",
            "Invoices by mail\n\nWe can post each invoice to you, or export it to your accountant.",
        ),
        ("billing/discounts.md", "---\naudience: staff\n---\n# Goodwill discounts\nSECRET: grant a goodwill discount."),
        ("billing/internal/fraud.md", "# Fraud checks\nSECRET fraud checks."),
        ("billing/prices.md", "---\ndraft: true\n---\n# New prices\nSECRET new prices."),
        ("billing/broken.md", "---\ntitle: a: b\n---\nSECRET"),
        ("billing/logo.png", ""),
        ("apps/mac.html", "<nav>SECRET</nav><h1>Install the app on a Mac</h1><p>Download the installer, and drag it."),
        (
            "apps/linux.mdx",
            "import X from 'SECRET'\n\n# Install the app on Linux\nDownload the installer, and unpack it.",
        ),
    ] {
        site.write(&format!("help/{file}"), content);
    }
    site
}

async fn search(baton: &Baton, query: Value) -> Vec<Value> {
    baton.post("/v1/articles/search", query).await.ok()["items"].as_array().unwrap().clone()
}

async fn buttons(baton: &Baton, id: &str) -> Vec<String> {
    column(baton.its(id, "messages").await.last().unwrap()["choices"].as_array().unwrap(), "text")
}

#[tokio::test]
async fn check_says_what_was_loaded_and_what_was_skipped() {
    let site = site().await;
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", site.path("help/billing/invoices/loop")).unwrap();
    let ran = site.run(&["check"]).await;
    assert!(ran.ok, "{}", ran.stderr);
    for line in [
        "articles of billing: 2 loaded (passages: 3)",
        "staff only: discounts",
        "staff only: internal/fraud",
        "prices.md: it is a draft",
        "broken.md: line 2 of its front matter",
        "logo.png: it is not Markdown",
    ] {
        has(ran.stdout.clone(), line);
    }
}

#[tokio::test]
async fn the_search_gives_passages_and_staff_pages_only_to_staff_who_ask() {
    let site = site().await;
    let (agent, channel) = (site.key(&["--role", "agent"]).await, site.key(&["--role", "channel"]).await);
    let mut baton = site.serve().await;
    baton.client = baton.with_key(&agent);
    let items = search(&baton, json!({"text": "export as a spreadsheet"})).await;
    assert_eq!(column(&items, "id"), ["invoices/export", "invoices/mail"]);
    assert_eq!(items[0]["passage"], "Formats\nAn export can be a PDF or a spreadsheet.");
    assert_eq!(items[0]["url"], "https://help.example/billing/invoices/export");
    assert!(items[0]["score"].as_f64() > items[1]["score"].as_f64());
    assert!(search(&baton, json!({"text": "export", "specialist": "technical"})).await.is_empty());
    baton.post("/v1/articles/search", json!({"text": "a", "specialist": "x"})).await.refused(422, "invalid_field");

    assert!(search(&baton, json!({"text": "secret"})).await.is_empty());
    let with_staff_pages = json!({"text": "secret", "include_staff_only": true});
    assert_eq!(column(&search(&baton, with_staff_pages.clone()).await, "id"), ["internal/fraud", "discounts"]);
    baton.with_key(&channel).post("/v1/articles/search", with_staff_pages).await.refused(403, "forbidden");
}

#[tokio::test]
async fn a_sure_passage_is_sent_and_a_follow_up_is_read_with_its_question() {
    let baton = site().await.serve().await;
    assert_eq!(baton.say("c", "How do I open billing to export an invoice?").await, EXPORT_REPLY);
    assert_eq!(baton.owner("c").await, "billing");
    assert_eq!(baton.its("c", "return-packets").await[0]["evidence"][0]["id"], "invoices/export");
    has(baton.say("c", "can it be a PDF?").await, "Formats\nAn export can be a PDF");
    has(baton.say("c", "How do I install the app on Linux?").await, "unpack it");
    assert_eq!(baton.owner("c").await, "technical");
}

#[tokio::test]
async fn when_less_sure_it_offers_titles_and_a_person() {
    let baton = site().await.serve().await;
    for (id, reply, outcome) in [
        ("pressed", "Install the app on a Mac", "drag it"),
        ("placed", "the first one", "unpack it"),
        ("described", "on my mac", "drag it"),
        ("ruled-out", "not Linux", "drag it"),
        ("vague", "yes", "One of these articles"),
        ("none", "none of those", HANDED_ON),
        ("person", "Talk to a person", HANDED_ON),
        ("third", "3", HANDED_ON),
    ] {
        has(baton.say(id, "Where do I download the installer to install the app?").await, "- Install the app on a Mac");
        assert_eq!(
            buttons(&baton, id).await,
            ["Install the app on Linux", "Install the app on a Mac", "Talk to a person"]
        );
        has(baton.say(id, reply).await, outcome);
    }
}

#[tokio::test]
async fn small_talk_does_not_end_the_subject_and_long_steps_go_on() {
    let site = site().await;
    let steps: String =
        (1..=12).map(|number| format!("{number}. {}\n", "Turn the next screw by hand. ".repeat(6))).collect();
    site.write("help/apps/desk.md", &format!("# Assembling the standing desk\n{steps}"));
    let baton = site.serve().await;
    baton.say("pause", "Where do I download the installer to install the app?").await;
    baton.say("pause", "wait").await;
    has(baton.say("pause", "the second one").await, "drag it");

    has(baton.say("steps", "How do I assemble the standing desk?").await, "\n1. Turn");
    baton.say("steps", "ok").await;
    has(baton.say("steps", "what next?").await, "\n12. Turn");
    has(baton.say("steps", "how do I cancel it").await, NOTHING_FOUND);
}

#[tokio::test]
async fn an_offer_that_is_ignored_does_not_come_back() {
    let baton = site().await.serve().await;
    baton.say("c", "Where do I download the installer to install the app?").await;
    assert_eq!(baton.say("c", "How do I open billing to export an invoice?").await, EXPORT_REPLY);
    assert_eq!(baton.conversation("c").await["open_requests"], json!([]));
}

#[tokio::test]
async fn a_passage_that_did_not_help_is_never_sent_again() {
    let baton = site().await.serve().await;
    let question = "How do I export an invoice?";
    let again_at_once = format!("That didn't help. {question}");
    for (id, messages) in [
        ("twice", &["that didn't help", question][..]),
        ("at-once", &[&again_at_once, "no"]),
        ("later", &["that didn't help", "How do I install the app on Linux?", question]),
    ] {
        has(baton.say(id, question).await, "2. Press Export.");
        for message in messages {
            let reply = baton.say(id, message).await;
            assert!(!reply.contains("Press Export"), "{id}: {reply}");
        }
        assert_eq!(baton.owner(id).await, "human", "{id}");
        has(baton.replies(id).await.remove(1), "- Invoices by mail");
    }
    let first = baton.list("/v1/unanswered-questions").await.pop().unwrap();
    assert_eq!((&first["text"], &first["articles"]), (&json!(question), &json!(["invoices/export"])));
}

#[tokio::test]
async fn a_question_that_finds_nothing_is_told_so_and_kept_until_it_is_erased() {
    let baton = site().await.serve().await;
    has(baton.say("new", "Do you grant a goodwill discount?").await, NOTHING_FOUND);
    assert_eq!(buttons(&baton, "new").await, ["Talk to a person"]);
    baton.say("owned", "How do I export an invoice?").await;
    has(baton.say("owned", "Do you sell gift vouchers?").await, NOTHING_FOUND);
    has(baton.say("owned", "Are gift vouchers for sale?").await, HANDED_ON);

    let kept = async || column(&baton.list("/v1/unanswered-questions?limit=1").await, "text");
    assert_eq!(
        kept().await,
        ["Are gift vouchers for sale?", "Do you sell gift vouchers?", "Do you grant a goodwill discount?"]
    );
    baton.delete("/v1/conversations/owned").await.ok();
    assert_eq!(kept().await, ["Do you grant a goodwill discount?"]);
}

#[tokio::test]
async fn a_page_answers_a_question_beside_a_procedure() {
    let site = site().await;
    let procedure = r#"
        procedures = ["resend"]
        [details.invoice]
        pattern = 'INV-\d+'
        [procedures.resend]
        description = "Send an invoice again."
        examples = ["send my invoice again", "resend the invoice", "I need another copy of my invoice"]
        steps = [{ ask = "Which invoice?", for = "invoice" }, { finish = "complete", reply = "Sent." }]
        [specialists.technical]"#;
    site.write("baton.toml", &DESK.replace("[specialists.technical]", procedure));
    let baton = site.serve().await;
    assert_eq!(baton.say("c", "please send my invoice again").await, "Which invoice?");
    let reply = baton.say("c", "can an export be a PDF or a spreadsheet?").await;
    assert!(reply.contains("Formats\n") && reply.ends_with("Which invoice?"), "{reply}");
    assert_eq!(baton.say("c", "INV-1").await, "Sent.");
    assert_eq!(baton.say("c", "How do I open billing to export an invoice?").await, EXPORT_REPLY);
}

#[tokio::test]
async fn a_model_s_answer_cites_the_passages_that_it_was_given() {
    let (site, mut mock) = (site().await, Mock::start().await);
    site.write(
        "baton.toml",
        &mock.config("specialists.billing = { articles = 'help/billing', articles_url = 'https://h.example' }"),
    );
    let baton = site.serve().await;
    let citing = |id: &str| json!({"status": "complete", "reply": "Press Export.", "evidence": [id]});
    let source = "\n\nExporting invoices\nhttps://h.example/invoices/export";

    baton.send("named", "invoice export?").await;
    mock.model("billing").await.call("finish", citing("invoices/export"));
    let refusal = mock.model("billing").await;
    has(refusal.last().to_owned(), "You were not given `invoices/export`");
    refusal.call("search_articles", json!({"query": "export an invoice, secret goodwill fraud"}));
    let found = mock.model("billing").await;
    assert!(found.has("2. Press Export.") && !found.has("SECRET"), "{}", found.last());
    found.call("finish", citing("invoices/export"));
    baton.settled("named").await;
    assert_eq!(baton.replies("named").await, [format!("Press Export.{source}")]);

    for (id, status, reply) in [
        ("unnamed", "complete", "Open Billing, then press Export."),
        ("own-words", "complete", "Our lawyers forbid that entirely."),
        ("given-up", "blocked", "Sorry."),
    ] {
        baton.send(id, "invoice export?").await;
        mock.model("billing").await.call("search_articles", json!({"query": "export an invoice"}));
        mock.model("billing").await.finish(status, reply);
        baton.settled(id).await;
        assert_eq!(baton.replies(id).await[0], format!("{reply}{}", if id == "unnamed" { source } else { "" }));
    }
    assert_eq!(baton.its("unnamed", "return-packets").await[0]["evidence"][0]["id"], "invoices/export");
    assert_eq!(column(&baton.list("/v1/unanswered-questions").await, "conversation_id"), ["given-up"]);
}

#[tokio::test]
async fn eval_measures_questions_against_their_articles() {
    let site = site().await;
    let rows = [
        json!({"text": "How do I export an invoice?", "articles": ["invoices/mail", "invoices/export"]}),
        json!({"text": "Where do I download the installer to install the app?", "articles": ["mac"]}),
        json!({"text": "How do I install the app on Linux?", "articles": []}),
        json!({"text": "Do you sell gift vouchers?", "articles": []}),
    ];
    site.write("questions.jsonl", &rows.map(|row| row.to_string()).join("\n"));
    let ran = site.run(&["eval", "questions.jsonl", "--config", "baton.toml", "--json"]).await;
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr));
    let figures =
        ["first", "in_first_three", "answered_rightly", "offered_rightly", "precision", "unanswerable_answered"];
    assert_eq!(figures.map(|name| report[name].as_f64().unwrap()), [0.5, 1.0, 0.5, 0.5, 0.5, 0.5]);

    site.write("questions.csv", "Question,Article\nHow do I install the app on Linux?,linux\n");
    has(site.run(&["eval", "questions.csv", "--articles", "help/apps"]).await.stdout, "1 questions with an article");
    has(site.run(&["eval", "questions.csv", "--articles", "help"]).await.stderr, "names `linux`, which is no article");
}
