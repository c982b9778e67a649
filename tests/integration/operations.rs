//! What an operator relies on: metrics, logs, a clean stop, backups, upgrades and a full disk.

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::{
    harness::{Answer, Baton, Client, Site, column, eventually, within},
    mock::{self, Mock},
};

/// Every message goes to people, so a turn needs no mock.
const QUIET_DESK: &str = "encoder.enabled = false
[[triage.rules]]
name = 'all'
matches = '.'
route = 'staff'
[specialists.staff]
description = 'People.'
kind = 'human'";

async fn quiet_desk(site: &Site) -> Baton {
    site.write("baton.toml", QUIET_DESK);
    site.serve().await
}

async fn first_text(baton: &Client, id: usize) -> Value {
    baton.its(&id.to_string(), "messages").await[0]["text"].take()
}

#[tokio::test]
async fn metrics_count_what_happened() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "Is my invoice paid?").await;
    let call = mock.model("billing").await;
    assert_eq!(baton.metric("baton_queue_depth").await, 1.0);
    call.call("lookup", json!({"invoice": "INV-1"}));
    mock.tool("lookup").await.answer(404, json!({}));
    mock.model("billing").await.answer(401, json!({}));
    baton.event("c", "turn.ended").await;

    let expected = [
        ("baton_cases_total", 1.0),
        (r#"baton_routes_total{category="billing"}"#, 1.0),
        ("baton_abstentions_total", 0.0),
        (r#"baton_handoffs_total{to="human"}"#, 1.0),
        (r#"baton_escalations_total{reason="blocked"}"#, 1.0),
        (r#"baton_tokens_total{specialist="billing"}"#, 120.0),
        (r#"baton_tool_errors_total{tool="lookup"}"#, 1.0),
        (r#"baton_model_errors_total{model="main"}"#, 1.0),
        ("baton_turn_seconds_count", 1.0),
        ("baton_queue_depth", 0.0),
        ("baton_queue_age_seconds", 0.0),
    ];
    for (series, value) in expected {
        assert_eq!(baton.metric(series).await, value, "{series}");
    }
}

/// Everything that Baton logs, at its most talkative, of a conversation in which the model and a tool fail by echoing.
async fn log_of_a_conversation(log_text: bool) -> Vec<Value> {
    let (site, mut mock) = (Site::new().await, Mock::start().await);
    let secrets =
        "models.main.api_key = 'secret-of-the-model'\ntools.lookup.headers.Authorization = 'secret-of-the-tool'";
    site.write("baton.toml", &mock.config(&format!("desk.log_text = {log_text}\n{secrets}")));
    let key = site.key(&["--role", "admin"]).await;
    let mut command = site.command(&["serve", "--listen", "127.0.0.1:0", "--config", "baton.toml"]);
    command.env("RUST_LOG", "warn,baton=trace");
    let mut baton = site.serve_with(command).await;

    let request = baton.with_key(&key).request(Method::POST, "/v1/conversations/c/messages");
    let body = json!({"text": "My invoice says rhubarb", "customer": {"id": "cus_1"}});
    let play = async {
        mock.model("billing").await.call("lookup", json!({"invoice": "rhubarb"}));
        mock.tool("lookup").await.answer(403, json!({"error": "secret-of-the-tool may not read rhubarb"}));
        let echo = json!({"error": {"message": "secret-of-the-model may not ask about rhubarb"}});
        mock.model("billing").await.answer(401, echo);
    };
    let (answer, ()) = tokio::join!(Answer::to(request.header("x-request-id", "trace-7").json(&body)), play);
    assert_eq!((answer.status, answer.headers["x-request-id"].to_str().unwrap()), (200, "trace-7"));
    baton
        .with_key(&key)
        .act("c", "messages", json!({"text": "x", "role": "rhubarb"}))
        .await
        .refused(422, "invalid_field");
    baton.signal("TERM").await;
    within("the exit", baton.process.wait()).await.unwrap();

    let log = site.log();
    assert!(!log.contains("secret-of-the") && !log.contains(&key), "{log}");
    log.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

#[tokio::test]
async fn logs_are_json_with_request_ids_and_without_secrets_or_customers_text() {
    let lines = log_of_a_conversation(false).await;
    assert!(lines.iter().any(|line| line["span"]["request_id"] == "trace-7" && line["status"] == 200));
    assert!(lines.iter().any(|line| line["span"]["request_id"].is_string() && line["status"] == 422));
    assert!(lines.iter().any(|line| line["conversation"] == "c" && line["category"] == "billing"));
    assert_eq!(lines.iter().find(|line| line.to_string().contains("rhubarb")), None);
}

#[tokio::test]
async fn a_desk_can_opt_into_logging_text_and_still_logs_no_secret() {
    assert!(json!(log_of_a_conversation(true).await).to_string().contains("My invoice says rhubarb"));
}

#[tokio::test]
async fn sigterm_lets_a_turn_under_way_finish() {
    let (mut baton, mut mock) = mock::start("").await;
    let stop_halfway = async {
        let call = mock.model("billing").await;
        let mut stream = baton.stream("/v1/events/stream", None).await;
        baton.signal("TERM").await;
        // Streams end as soon as the service begins to stop.
        within("the stream to end", async { while stream.next().await.is_some() {} }).await;
        call.call("send_letter", json!({"text": "Your invoice."}));
        mock.tool("send_letter").await.ok(json!({}));
        mock.model("billing").await.finish("complete", "It is in the post.");
    };
    let (reply, ()) = tokio::join!(baton.say("c", "Post me the invoice"), stop_halfway);

    assert_eq!(reply, "It is in the post.");
    assert!(within("the exit", baton.process.wait()).await.unwrap().success());
    let baton = baton.site.serve().await;
    assert_eq!(baton.conversation("c").await["status"], "resolved");
    assert!(!column(&baton.its("c", "events").await, "type").contains(&"turn.resumed".to_owned()));
}

#[tokio::test]
async fn a_second_server_on_one_file_leaves_the_first_ones_work_alone() {
    let (site, mut mock) = (Site::on_sqlite(), Mock::start().await);
    site.write("baton.toml", &mock.config(""));
    let first = site.serve().await;
    first.send("c", "Is my invoice paid?").await;
    let call = mock.model("billing").await;
    let second = site.serve().await;
    second.say("other", "I want a person").await;
    call.finish("complete", "It is.");
    assert_eq!(first.settled("c").await["status"], "resolved");
    assert!(!column(&second.its("c", "events").await, "type").contains(&"turn.resumed".to_owned()));
}

#[tokio::test]
async fn a_backup_taken_under_writes_restores_all_that_came_before_it() {
    let site = Site::on_sqlite();
    let key = site.key(&["--role", "admin"]).await;
    let live = quiet_desk(&site).await;
    let (client, (acknowledged, mut progress)) = (live.with_key(&key), watch::channel(0));
    let writer = tokio::spawn(async move {
        for id in 0..5_000 {
            client.send(&id.to_string(), &format!("Message {id}")).await;
            if acknowledged.send(id + 1).is_err() {
                break;
            }
        }
    });
    let before = *within("some writes", progress.wait_for(|count| *count >= 20)).await.unwrap();
    let ran = site.run(&["backup", "copy.db"]).await;
    assert!(ran.ok, "{}", ran.stderr);
    drop(progress);
    writer.await.unwrap();
    let again = site.run(&["backup", "copy.db"]).await;
    assert!(!again.ok && again.stderr.contains("already exists"), "{}", again.stderr);

    let elsewhere = Site::on_sqlite();
    std::fs::copy(site.path("copy.db"), elsewhere.path("baton.db")).unwrap();
    let server = quiet_desk(&elsewhere).await;
    let restored = server.with_key(&key);
    for id in 0..before {
        assert_eq!(first_text(&restored, id).await, format!("Message {id}"));
    }
    // Turns that the copy caught halfway are finished.
    for id in column(&restored.list("/v1/conversations").await, "id") {
        assert_eq!(restored.settled(&id).await["owner"]["name"], "staff");
    }
    server.get("/v1/conversations").await.refused(401, "unauthorized");
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_refused() {
    let site = Site::new().await;
    site.write("baton.toml", QUIET_DESK);
    site.key(&["--role", "admin"]).await;
    let migrate = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
        SELECT 9999, 'later', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    site.execute(migrate).await;

    for command in [&["serve", "--listen", "127.0.0.1:0", "--config", "baton.toml"][..], &["keys", "list"]] {
        let ran = site.run(command).await;
        assert!(!ran.ok && ran.stderr.contains("newer version of Baton (schema 9999)"), "{}", ran.stderr);
    }
}

/// A limit on the size of the server's files stands in for the disk.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_refuses_messages_and_loses_none_that_were_acknowledged() {
    let site = Site::on_sqlite();
    site.write("baton.toml", QUIET_DESK);
    let serve = site.command(&["serve", "--listen", "127.0.0.1:0", "--config", "baton.toml"]);
    let serve = serve.as_std();
    let mut command = tokio::process::Command::new("sh");
    command.args(["-c", r#"trap '' XFSZ; exec "$0" "$@""#]).arg(serve.get_program()).args(serve.get_args());
    command.env_clear().envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.current_dir(site.path("")).kill_on_drop(true);
    let baton = site.serve_with(command).await;
    let (process, (unlimited, hard)) = (baton.process.id().unwrap(), rlimit::Resource::FSIZE.get().unwrap());
    let limit =
        |bytes| rlimit::prlimit(process.cast_signed(), rlimit::Resource::FSIZE, Some((bytes, hard)), None).unwrap();
    let post = async |id: usize| {
        baton.act(&id.to_string(), "messages?wait=0", json!({"id": "m", "text": format!("Message {id}")})).await
    };

    limit(2 << 20);
    let (mut acknowledged, mut refused) = (Vec::new(), Vec::new());
    for id in 0..500 {
        let answer = post(id).await;
        if answer.status < 300 {
            acknowledged.push(id);
        } else {
            answer.refused(503, "database_unavailable");
            refused.push(id);
        }
        if refused.len() == 3 {
            break;
        }
    }
    assert!(!acknowledged.is_empty() && refused.len() == 3, "{acknowledged:?} {refused:?}");
    limit(1);
    eventually("it to be unready", async || baton.get("/readyz").await.status == 503).await;

    // With room again it needs no restart.
    limit(unlimited);
    eventually("it to be ready", async || baton.get("/readyz").await.status == 200).await;
    for id in &refused {
        post(*id).await.ok();
    }
    let all = [acknowledged, refused].concat();
    for id in &all {
        assert_eq!(baton.settled(&id.to_string()).await["owner"]["name"], "staff");
    }
    let baton = baton.crash_and_restart().await;
    for id in all {
        assert_eq!(first_text(&baton, id).await, format!("Message {id}"));
    }
}
