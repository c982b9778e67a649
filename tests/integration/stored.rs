//! Databases that earlier versions wrote open whole. `tests/fixtures` has one for each stored format, with its desk,
//! its key and what the API said of it then.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use sqlx::{AssertSqlSafe, migrate::Migrator};

use crate::{
    harness::{Client, Site, column, within},
    mock::{self, Mock},
};

/// Nothing may run out, however late the file is opened.
const TIMELESS: &str = "limits = { turn_deadline = '36000d', idle_time = '36000d', approval_expiry = '36000d' }";

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn first_message() -> Value {
    json!({"id": "m1", "text": "refund my invoice ✓", "customer": {"id": "cus_1"}, "context": {"tenant": "t"}})
}

async fn all_that_is_stored(baton: &Client) -> Map<String, Value> {
    let mut lists =
        ["/v1/actions", "/v1/approvals", "/v1/corrections", "/v1/reviews", "/v1/drafts"].map(str::to_owned).to_vec();
    let mut records = Vec::new();
    for id in column(&baton.list("/v1/conversations").await, "id") {
        let its = ["messages", "events", "handoffs", "return-packets"];
        lists.extend(its.map(|list| format!("/v1/conversations/{id}/{list}")));
        let messages = baton.its(&id, "messages").await;
        records.extend(
            messages.iter().filter_map(|each| Some(format!("/v1/artifacts/{}", each["original"]["id"].as_str()?))),
        );
        // That one goes on as soon as the file is opened.
        records.extend((id != "halfway").then(|| format!("/v1/conversations/{id}")));
    }
    let mut answers = Map::new();
    for path in lists {
        answers.insert(path.clone(), baton.list(&path).await.into());
    }
    for path in records {
        answers.insert(path.clone(), baton.get(&path).await.ok());
    }
    answers
}

/// Later versions may add fields, and lists may have grown.
fn assert_kept(then: &Value, now: &Value, at: &str) {
    match then {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, then)| assert_kept(then, &now[name], &format!("{at} {name}")))
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(index, then)| assert_kept(then, &now[index], &format!("{at} {index}")))
        }
        _ => assert_eq!(then, now, "{at}"),
    }
}

/// A copy of the fixture with its desk, and what was noted of it.
async fn copy_of(name: &str) -> (Site, Mock, Value) {
    copy_into(Site::on_sqlite(), name).await
}

async fn copy_into(site: Site, name: &str) -> (Site, Mock, Value) {
    let then: Value = serde_json::from_slice(&std::fs::read(fixtures().join(format!("{name}.json"))).unwrap()).unwrap();
    let mock = Mock::start().await;
    std::fs::copy(fixtures().join(format!("{name}.db")), site.path("baton.db")).unwrap();
    site.write("baton.toml", &then["desk"].as_str().unwrap().replace("MOCK", &mock.url));
    if !site.is_on_sqlite() {
        move_to_postgres(&site).await;
    }
    (site, mock, then)
}

/// Gives the site's PostgreSQL database the schema of its SQLite file's format, and the file's rows as they are.
async fn move_to_postgres(site: &Site) {
    let (mut file, mut server) = (site.connect_to_sqlite().await, site.connect_to_postgres().await);
    let format = sqlx::query_scalar("SELECT MAX(version) FROM _sqlx_migrations").fetch_one(&mut file).await.unwrap();
    let migrator = Migrator::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations/postgres")).await.unwrap();
    migrator.run_to(format, &mut server).await.unwrap();
    // Without its row in `nodes`, the process that wrote the file is dead, whatever the clock says.
    let tables = "SELECT CAST(table_name AS TEXT), array_agg(CAST(column_name AS TEXT)) FROM information_schema.columns
        WHERE table_schema = 'public' AND table_name NOT IN ('_sqlx_migrations', 'nodes', 'new_tallies') GROUP BY 1";
    let tables: Vec<(String, Vec<String>)> = sqlx::query_as(tables).fetch_all(&mut server).await.unwrap();
    for (table, columns) in tables {
        let field = |column: &String| match column.as_str() {
            "terms" => "'terms', '{' || replace(terms, ' ', ',') || '}'".to_owned(),
            _ => format!("'{column}', {column}"),
        };
        let fields = columns.iter().map(field).collect::<Vec<_>>().join(", ");
        let read = AssertSqlSafe(format!("SELECT json_group_array(json_object({fields})) FROM {table}"));
        let rows: String = sqlx::query_scalar(read).fetch_one(&mut file).await.unwrap();
        let write = format!("INSERT INTO {table} SELECT * FROM json_populate_recordset(NULL::{table}, $1::json)");
        sqlx::query(AssertSqlSafe(write)).bind(rows).execute(&mut server).await.unwrap();
    }
    site.execute("SELECT setval(pg_get_serial_sequence('events', 'position'), MAX(position)) FROM events").await;
}

#[tokio::test]
async fn the_first_format_opens_whole_and_its_work_goes_on() {
    opens_whole_and_its_work_goes_on("format-1").await;
}

#[tokio::test]
async fn the_second_format_opens_whole_and_its_work_goes_on() {
    opens_whole_and_its_work_goes_on("format-2").await;
}

#[tokio::test]
async fn the_third_format_opens_whole_and_its_work_goes_on() {
    opens_whole_and_its_work_goes_on("format-3").await;
}

#[tokio::test]
async fn the_fourth_format_opens_whole_and_its_work_goes_on() {
    opens_whole_and_its_work_goes_on("format-4").await;
}

#[tokio::test]
async fn the_fifth_format_opens_whole_and_its_work_goes_on() {
    opens_whole_and_its_work_goes_on("format-5").await;
}

#[tokio::test]
async fn the_sixth_format_opens_whole_and_its_work_goes_on() {
    opens_whole_and_its_work_goes_on("format-6").await;
}

#[tokio::test]
async fn the_seventh_format_opens_whole_and_its_work_goes_on() {
    opens_whole_and_its_work_goes_on("format-7").await;
}

#[tokio::test]
async fn the_sixth_format_s_draft_can_still_be_sent() {
    let (site, mut mock, then) = copy_of("format-6").await;
    let server = site.serve().await;
    let (baton, _resumed) = (server.with_key(then["key"].as_str().unwrap()), mock.model("billing").await);
    let draft = column(&baton.list("/v1/drafts").await, "id").remove(0);
    baton.post(&format!("/v1/drafts/{draft}/send"), json!({})).await.ok();
    assert_eq!(baton.replies("drafted").await, ["Which account?"]);
}

#[tokio::test]
async fn every_format_replays_as_it_is_stored() {
    for format in 1..=7 {
        let (site, _mock, _) = copy_of(&format!("format-{format}")).await;
        let before = std::fs::read(site.path("baton.db")).unwrap();
        // Baton's notice that a call is held has been reworded since the first formats, and that shows.
        let other_differences = async || {
            let report = site.replay(&[]).await;
            let mut changed = report["changed"].as_array().unwrap().clone();
            changed.retain(|it| it["conversation_id"] != "held" || it["kinds"] != json!(["reply"]));
            assert_eq!(report["incomplete"], json!([]), "{format}: {report:#}");
            (column(&changed, "conversation_id"), report)
        };
        let (differing, report) = other_differences().await;
        assert!(differing.is_empty(), "{format}: {report:#}");
        site.replace("baton.toml", "args.amount > 100", "args.amount > 1");
        assert_eq!(other_differences().await.0, ["paid"]);
        assert_eq!(report["assumed"] == 0, format >= 6);
        assert_eq!(std::fs::read(site.path("baton.db")).unwrap(), before);
    }
}

#[tokio::test]
async fn the_first_format_s_keys_hold_through_an_edit_that_comes_with_the_upgrade() {
    let (site, mut mock, then) = copy_of("format-1").await;
    let desk = std::fs::read_to_string(site.path("baton.toml")).unwrap();
    let renamed = desk.replace("tools.refund", "tools.pay_back").replace("\"refund\"", "\"pay_back\"");
    assert!(site.refusal_to_serve(&renamed).await.contains("formerly"));

    site.write("baton.toml", &desk.replace("[tools.refund.bind]", "[tools.refund.bind]\ntenant = '1'"));
    let server = site.serve().await;
    let (baton, _resumed) = (server.with_key(then["key"].as_str().unwrap()), mock.model("billing").await);
    baton.send("again", "refund").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    assert_eq!(baton.event("again", "conversation.escalated").await["reason"], "conflicting_action");
}

/// In this one, `c` has been asked to confirm, and `held` has said yes and waits for an approval.
#[tokio::test]
async fn a_confirmation_that_the_first_format_left_open_is_asked_again() {
    let (site, mut mock, _) = copy_of("format-1-confirming").await;
    let baton = site.serve().await;
    assert!(baton.say("c", "yes").await.ends_with("again.\n\nShall I charge you $10?"));
    assert!(baton.say("c", "yes").await.contains("approval"));

    baton.approve_oldest().await.ok();
    mock.tool("charge").await.ok(json!({}));
    assert_eq!(baton.settled("held").await["status"], "resolved");
    assert_eq!(baton.replies("held").await.last().unwrap(), "Done.");
}

async fn opens_whole_and_its_work_goes_on(format: &str) {
    let (site, mut mock, then) = copy_into(Site::new().await, format).await;
    let server = site.serve().await;
    let baton = server.with_key(then["key"].as_str().unwrap());
    assert_kept(&then["answers"], &all_that_is_stored(&baton).await.into(), "");

    // A cursor of the desk's stream still means the same place.
    let sixth =
        "SELECT conversations.id, number FROM events JOIN conversations ON key = conversation WHERE position = 6";
    let (id, number): (String, i64) =
        sqlx::query_as(sixth).fetch_one(&mut site.connect_to_sqlite().await).await.unwrap();
    let (position, event) =
        within("an event", baton.stream("/v1/events/stream", Some("5")).await.next()).await.unwrap();
    assert_eq!((position.as_str(), &event["conversation_id"]), ("6", &json!(id)));
    assert!(event["id"].as_str().unwrap().ends_with(&format!("_{number}")), "{event}");

    let found = baton.list("/v1/conversations?q=post+room&customer=cus_1").await;
    assert_eq!(column(&found, "id"), ["unknown"]);

    // The statistics are as old as the file, and the sample goes by them.
    server.site.add_to_statistic("routes", 5, 1).await;
    let decisions = baton.get("/v1/decisions/sample").await.ok()["items"].take();
    assert!(column(decisions.as_array().unwrap(), "text").contains(&"is my invoice paid?".to_owned()));

    let resumed = mock.model("billing").await;
    assert!(resumed.last().contains("looked-up"), "{}", resumed.last());
    resumed.finish("complete", "It is paid.");
    assert_eq!(baton.settled("halfway").await["status"], "resolved");

    let repeat = baton.act("paid", "messages", first_message()).await.ok();
    assert_eq!(repeat["replies"][0]["text"], "Refunded.");
    baton.send("again", "refund").await;
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    assert!(mock.model("billing").await.last().contains("R-1"));

    let approval = column(&baton.list("/v1/approvals").await, "id").remove(0);
    baton.post(&format!("/v1/approvals/{approval}/approve"), json!({})).await.ok();
    assert_eq!(mock.tool("refund").await.body, json!({"invoice": "B", "amount": 480, "customer_id": "cus_1"}));
}

#[tokio::test]
#[ignore = "run it once for each new format, as docs/testing.md says"]
async fn write_fixture() {
    let migrations =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("migrations/sqlite")).unwrap().count();
    let file = fixtures().join(format!("format-{migrations}.db"));
    let (site, mut mock) = (Site::on_sqlite(), Mock::start().await);
    let rule = "triage.rules = [{ name = 'money', matches = 'refund|invoice', route = 'billing' }, { name = 'who', matches = 'profile', route = 'account' }]";
    let more = format!("{TIMELESS}\n{rule}\nspecialists.account.mode = 'draft'");
    site.write("baton.toml", &mock.config(&more));
    let key = site.key(&["--role", "admin"]).await;
    let server = site.serve().await;
    let baton = server.with_key(&key);

    baton.act("paid", "messages?wait=0", first_message()).await.ok();
    mock.model("billing").await.call("refund", json!({"invoice": "A", "amount": 5}));
    mock.tool("refund").await.ok(json!({"receipt": "R-1"}));
    mock.model("billing").await.finish("complete", "Refunded.");
    baton.settled("paid").await;

    baton.send("held", "refund the large invoice").await;
    mock.model("billing").await.call("refund", json!({"invoice": "B", "amount": 480}));
    baton.settled("held").await;

    baton.send("unknown", &format!("post my invoice {}", "and a long log ".repeat(300))).await;
    mock.model("billing").await.call("send_letter", json!({"text": "Your invoice."}));
    mock.tool("send_letter").await.answer(500, json!({}));
    baton.settled("unknown").await;
    baton.act("unknown", "messages", json!({"role": "note", "text": "Ask the post room."})).await.ok();
    baton.act("unknown", "messages", json!({"role": "agent", "text": "I am looking into it."})).await.ok();

    baton.send("corrected", "the invoice page is blank").await;
    mock.model("billing").await.finish("needs_input", "Which invoice?");
    baton.settled("corrected").await;
    baton.act("corrected", "corrections", json!({"category": "technical"})).await.ok();
    mock.model("technical").await.finish("complete", "It is mended.");
    baton.settled("corrected").await;
    baton.act("corrected", "close", json!({})).await.ok();

    let decision = baton.get("/v1/decisions/sample").await.ok()["items"][0].take();
    baton.post("/v1/reviews", json!({"decision_id": decision["id"], "category": "billing", "random": true})).await.ok();

    baton.act("drafted", "messages?wait=0", json!({"text": "my profile", "context": {"page": 1}})).await.ok();
    mock.model("account").await.finish("needs_input", "Which account?");
    baton.settled("drafted").await;
    baton.act("drafted", "messages", json!({"role": "note", "text": "Look.", "context": {"page": 2}})).await.ok();

    baton.send("halfway", "is my invoice paid?").await;
    mock.model("billing").await.call("lookup", json!({"invoice": "C"}));
    mock.tool("lookup").await.ok(json!({"state": "looked-up"}));
    let _never_answered = mock.model("billing").await;

    std::fs::create_dir_all(fixtures()).unwrap();
    let ran = site.run(&["backup", file.to_str().unwrap()]).await;
    assert!(ran.ok, "{}", ran.stderr);
    let then = json!({"desk": mock::desk_with(&more), "key": key, "answers": all_that_is_stored(&baton).await});
    std::fs::write(file.with_extension("json"), format!("{then:#}\n")).unwrap();
}
