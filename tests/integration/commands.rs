//! The commands other than `serve`, as a person at a terminal or a CI job runs them.

use std::{io::ErrorKind, net::TcpListener};

use serde_json::Value;

use crate::harness::{Ran, Site, within};

/// A desk that starts at once. It leads to a port that the test holds, and to a program that leaves a file.
const SHOP: &str = r#"
[encoder]
enabled = false

[specialists.orders]
description = "Orders and parcels."
examples = ["where is my order", "cancel my order", "my parcel is late"]
tools = ["find_order", "cancel_order"]
procedures = ["cancel"]

[[triage.rules]]
name = "orders"
matches = "order"
route = "orders"

[procedures.cancel]
description = "Cancel an order."
default = true
steps = [
  { call = "find_order", as = "order" },
  { confirm = "Shall I cancel {{ order.id }}?", if_no = [{ finish = "complete", reply = "Kept." }] },
  { call = "cancel_order", with = { id = "{{ order.id }}" } },
  { finish = "complete", reply = "Cancelled." },
]

[tools.find_order]
description = "The customer's last order."
method = "GET"
url = "${SHOP_URL}/orders"
bind = { customer_id = "customer.id" }

[tools.cancel_order]
mcp = "shop"
once_per = ["id"]
allow_when = "not results.find_order.shipped"

[mcp.shop]
command = "touch"
args = ["mcp-was-started"]

[webhooks.crm]
url = "${SHOP_URL}/events"
secret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
"#;

const CANCELS: &str = r#"customer.id = "c"
[[turns]]
say = "cancel my order"
calls = [
  { tool = "find_order", fails = 503 },
  { tool = "find_order", with = { customer_id = "c" }, returns = { id = "A-1", shipped = false } },
]
owner = "orders"

[[turns]]
say = "yes, cancel A-1"
calls = [{ tool = "cancel_order", with = { id = "A-1" } }]
status = "resolved"
reply_has = "cancelled"
"#;

fn shop() -> (Site, TcpListener) {
    let (site, listener) = (Site::on_sqlite(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    site.write("baton.toml", &SHOP.replace("${SHOP_URL}", &format!("http://{}", listener.local_addr().unwrap())));
    (site, listener)
}

#[track_caller]
fn expect(ran: &Ran, ok: bool, phrases: &[&str]) {
    let output = format!("{}{}", ran.stdout, ran.stderr);
    assert_eq!(ran.ok, ok, "{output}");
    for phrase in phrases {
        assert!(output.contains(phrase), "no {phrase:?} in:\n{output}");
    }
}

async fn chat(site: &Site, arguments: &[&str], key: &str, input: &str) -> Ran {
    site.write("input", input);
    let mut command = site.command(&[&["chat"], arguments].concat());
    command.env("BATON_KEY", key).stdin(std::fs::File::open(site.path("input")).unwrap());
    let output = within("the chat", command.output()).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { ok: output.status.success(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

#[tokio::test]
async fn init_writes_a_valid_desk_whose_scenarios_pass() {
    let site = Site::on_sqlite();
    expect(&site.run(&["test"]).await, false, &["baton init"]);
    expect(&site.run(&["init"]).await, true, &["baton test"]);
    expect(&site.run(&["check"]).await, true, &["baton.toml is valid"]);
    expect(&site.run(&["test"]).await, true, &["ok    scenarios/refund.toml", " 0 failed"]);
    assert!(!site.path("baton.db").exists());

    site.write("baton.toml", "# mine");
    expect(&site.run(&["init"]).await, false, &["already exists"]);
    assert_eq!(std::fs::read_to_string(site.path("baton.toml")).unwrap(), "# mine");
}

#[tokio::test]
async fn check_names_the_file_the_line_and_the_likely_fix() {
    let site = Site::on_sqlite();
    let desk = SHOP.replace("${SHOP_URL}", "http://127.0.0.1");
    let line = |text: &str| format!("baton.toml:{}: ", desk[..desk.find(text).unwrap()].matches('\n').count() + 1);
    for (right, wrong, at, message) in [
        ("examples =", "exampels =", "examples =", "Did you mean `examples`?"),
        (r#"["cancel"]"#, r#"["cancel", "cancle"]"#, "procedures = [", "Did you mean `cancel`?"),
        (r#"call = "find_order""#, r#"call = "find_ordr""#, "{ call = \"find", "Did you mean `find_order`?"),
        (r#"finish = "complete", reply = "Cancelled.""#, r#"reply = "Cancelled.""#, "steps = [", "dead end"),
        ("http://127.0.0.1", "${SHOP_URL}", "url = ", "the variable SHOP_URL is not set"),
    ] {
        site.write("baton.toml", &desk.replace(right, wrong));
        expect(&site.run(&["check"]).await, false, &[&line(at), message]);
    }
}

#[tokio::test]
async fn triage_gives_a_decision_for_each_row_in_order() {
    let (site, _listener) = shop();
    site.write("tickets.csv", "text\nwhere is my order\nI want a person\n");
    let ran = site.run(&["triage", "--config", "baton.toml", "tickets.csv"]).await;
    let rows: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(ran.ok && rows.len() == 2, "{}", ran.stderr);
    assert_eq!((rows[0]["category"].as_str(), rows[1]["wants_human"].as_bool()), (Some("orders"), Some(true)));
    expect(&site.run(&["triage", "--config", "baton.toml", "absent.csv"]).await, false, &["absent.csv"]);
}

#[tokio::test]
async fn eval_cross_validates_and_writes_a_page_but_not_over_data() {
    let site = Site::on_sqlite();
    let rows = (0..10).map(|n| format!("refund invoice {n};billing\nthe app crashes {n} times;technical\n"));
    let tickets = format!("Text;Label\n{}", rows.collect::<String>());
    site.write("tickets.csv", &tickets);

    let ran = site.run(&["eval", "tickets.csv", "--json", "--html", "report.html"]).await;
    assert!(ran.ok, "{}", ran.stderr);
    assert_eq!(serde_json::from_str::<Value>(&ran.stdout).unwrap()["accuracy"], 1.0, "{}", ran.stdout);
    assert!(std::fs::read_to_string(site.path("report.html")).unwrap().contains("<svg"));

    let ran = site.run(&["eval", "tickets.csv", "--html", "tickets.csv"]).await;
    assert!(!ran.ok && ran.stderr.contains("would overwrite"), "{}", ran.stderr);
    assert_eq!(std::fs::read_to_string(site.path("tickets.csv")).unwrap(), tickets);
}

#[tokio::test]
async fn scenarios_reach_no_real_tool_or_webhook_and_share_no_ledger() {
    let (site, listener) = shop();
    site.write("scenarios/first.toml", CANCELS);
    site.write("scenarios/more/again.toml", CANCELS);
    let shipped = r#"customer.id = "c"
        reads.find_order = { id = "A-1", shipped = true }
        turns = [{ say = "cancel my order" }, { say = "yes", refused = "cancel_order", owner = "human" }]"#;
    site.write("scenarios/shipped.toml", shipped);
    expect(&site.run(&["test"]).await, true, &["3 passed, 0 failed"]);
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    assert!(!site.path("mcp-was-started").exists());
}

#[tokio::test]
async fn a_scenario_fails_on_each_kind_of_difference() {
    let (site, _listener) = shop();
    let (call, status) = (r#"calls = [{ tool = "cancel_order", with = { id = "A-1" } }]"#, r#"status = "resolved""#);
    let cases = [
        (call, "", "10: a call is not scripted"),
        (r#"with = { id = "A-1" }"#, r#"with = { id = "B-2" }"#, "12: another call was made"),
        ("yes, cancel A-1", "no", "12: a call was not made"),
        (r#"owner = "orders""#, r#"owner = "human""#, "8: owner\n    expected  \"human\"\n    got       \"orders\""),
        (status, r#"status = "closed""#, "13: status"),
        (status, r#"priority = "critical""#, "13: priority"),
        (status, r#"handoffs = ["human"]"#, "13: handoffs"),
        (status, r#"open_requests = ["orders"]"#, "13: open_requests"),
        (status, r#"procedure = "cancel""#, "13: procedure"),
        (status, r#"refused = "cancel_order""#, "13: refused"),
        (status, r#"held.tool = "cancel_order""#, "13: held"),
        (status, r#"reply_lacks = "cancelled""#, "13: reply_lacks"),
        (r#""cancelled""#, r#"["cancelled", "refunded"]"#, "14: reply_has"),
        (r#"say = "yes, cancel A-1""#, r#"staff = "approves""#, "11: staff"),
    ];
    for (number, (right, wrong, _)) in cases.iter().enumerate() {
        site.write(&format!("cases/{number}.toml"), &CANCELS.replace(right, wrong));
    }
    let ran = site.run(&["test", "cases"]).await;
    expect(&ran, false, &["0 passed, 14 failed", "c> cancel my order", r#"got       cancel_order(id = "A-1")"#]);
    for (number, (.., difference)) in cases.iter().enumerate() {
        expect(&ran, false, &[&format!("cases/{number}.toml:{difference}")]);
    }
}

#[tokio::test]
async fn a_faulty_or_missing_scenario_is_an_error() {
    let (site, _listener) = shop();
    expect(&site.run(&["test"]).await, false, &["cannot read scenarios"]);
    site.write("scenarios/notes.txt", "");
    expect(&site.run(&["test"]).await, false, &["there are no scenarios"]);
    for (right, wrong, messages) in [
        ("reply_has", "reply_hass", ["a.toml:14: ", "Did you mean `reply_has`?"]),
        ("\"resolved\"", "\"resolve\"", ["a.toml:13: ", "Did you mean `resolved`?"]),
        ("\"orders\"", "\"order\"", ["a.toml:8: ", "Did you mean `orders`?"]),
        ("\"cancel_order\"", "\"cancel_ordr\"", ["a.toml:12: ", "Did you mean `cancel_order`?"]),
        ("customer_id", "customer", ["a.toml:6: ", "Did you mean `customer_id`?"]),
        ("503", "200", ["a.toml:5: ", "400 to 599"]),
        ("say = \"cancel my order\"", "", ["a.toml:2: ", "either `say` or `staff`"]),
        ("customer.id = \"c\"", "reads.cancel_order = {}", ["a.toml:1: ", "this tool writes"]),
    ] {
        site.write("scenarios/a.toml", &CANCELS.replace(right, wrong));
        expect(&site.run(&["test"]).await, false, &messages);
    }
}

#[tokio::test]
async fn chat_shows_the_work_and_lets_staff_decide() {
    let site = Site::on_sqlite();
    let input = "INV-1003 was charged twice\nyes\n/reject not today\n/new\nINV-1003 was charged twice\nyes\n/approve\n\
                 /new cus_2\nI want a person";
    let ran = chat(&site, &[], "", input).await;
    expect(&ran, true, &[]);
    let mut rest = ran.stdout.as_str();
    for phrase in [
        "cus_1> INV-1003 was charged twice",
        "triage: billing",
        "handoff: triage → billing",
        r#"calls lookup_invoice(invoice_id = "INV-1003"): succeeded"#,
        "approval needed: process_refund",
        "process_refund is rejected",
        "process_refund is approved",
        "billing> I've refunded $480.00",
        "cus_2> I want a person",
        "It waits for human",
    ] {
        rest = rest.split_once(phrase).unwrap_or_else(|| panic!("no {phrase:?} in its place:\n{}", ran.stdout)).1;
    }
    assert_eq!(ran.stdout.matches("I've refunded").count(), 1);
    assert!(!ran.stderr.contains("INV-1003") && !site.path("baton.db").exists(), "{}", ran.stderr);
}

#[tokio::test]
async fn chat_talks_to_a_running_server_with_its_key() {
    let site = Site::new().await;
    site.write("baton.toml", "encoder.enabled = false\nspecialists.orders.description = \"Orders.\"");
    let key = site.key(&["--role", "agent"]).await;
    let baton = site.serve().await;
    let arguments = ["--url", &baton.url, "--customer", "c"];
    expect(&chat(&site, &arguments, "", "hello").await, false, &["BATON_KEY"]);
    expect(&chat(&site, &arguments, &key, "/aprove\nhello").await, false, &["there is no command /aprove"]);
    expect(&chat(&site, &arguments, &key, "/approve").await, false, &["awaits approval"]);
    expect(&chat(&site, &arguments, &key, "agent please\n/quit\nmore").await, true, &["It waits for human"]);
    let [conversation] = &baton.with_key(&key).list("/v1/conversations").await[..] else { panic!("one conversation") };
    assert_eq!(conversation["customer"]["id"], "c");
}

#[tokio::test]
async fn the_guide_builds_a_desk_that_passes_its_scenario() {
    let blocks = include_str!("../../docs/your-own-desk.md").split("```");
    let mut files: Vec<_> = blocks.filter_map(|block| block.strip_prefix("toml\n")).collect();
    let site = Site::on_sqlite();
    site.write("scenarios/track.toml", files.pop().unwrap());
    site.write("baton.toml", &files.concat());
    expect(&site.run(&["test"]).await, true, &["1 passed"]);
}
