//! A broken log, a damaged record, a slip in a query: each is said plainly, and the service goes on.

use std::process::Stdio;

use serde_json::json;

use crate::{
    harness::{Site, eventually},
    mock::{self, Mock},
};

#[tokio::test]
async fn a_log_that_is_closed_full_or_never_read_does_not_hurt_serving() {
    let (closed, _) = std::io::pipe().map(|(reader, writer)| (writer, drop(reader))).unwrap();
    let (_never_read, unread) = std::io::pipe().unwrap();
    let full = cfg!(target_os = "linux").then(|| std::fs::File::create("/dev/full").unwrap().into());
    for log in [Stdio::from(closed), unread.into()].into_iter().chain(full) {
        let (site, mock) = (Site::new().await, Mock::start().await);
        site.write("baton.toml", &mock.config("desk.log_text = true"));
        let baton =
            site.serve_logging_to(site.command(&["--listen", "127.0.0.1:0", "--config", "baton.toml"]), log).await;
        // Together these fill a pipe several times.
        for id in 0..40 {
            let reply = baton.say(&id.to_string(), &format!("I want a person. {}", "Please. ".repeat(250))).await;
            assert!(reply.contains("a person"), "{reply}");
        }
        baton.get("/readyz").await.ok();
    }
}

#[tokio::test]
async fn an_unreadable_record_is_no_reason_to_send_again_and_can_be_erased() {
    let (baton, mut mock) = mock::start("").await;
    baton.send("c", "my invoice").await;
    mock.model("billing").await.finish("needs_input", "Which?");
    baton.settled("c").await;
    baton.site.execute("UPDATE journal SET body = 'damaged'").await;
    assert!(baton.say("c", "this one").await.contains("a person"));

    baton.site.execute("UPDATE conversations SET state = 'damaged'").await;
    let answer = baton.get("/v1/conversations/c").await;
    assert!(!answer.headers.contains_key("retry-after"));
    answer.refused(500, "unreadable_record");
    baton.delete("/v1/conversations/c").await.ok();
    assert!(baton.list("/v1/conversations").await.is_empty());
}

#[tokio::test]
async fn corrections_that_could_not_be_learned_hold_no_start_up_and_are_tried_again() {
    let (baton, mut mock) = mock::start("specialists.account.examples = ['change my password']").await;
    let text = "the purple widget hums at night";
    baton.say("c", text).await;
    baton.site.execute("INSERT INTO corrections (conversation, number, body) VALUES (1, 1, 'damaged')").await;
    baton.act("c", "corrections", json!({"category": "account"})).await.ok();
    mock.model("account").await.finish("complete", "Done.");
    baton.settled("c").await;
    eventually("the failure", async || baton.site.log().contains("could not be learned")).await;
    let baton = baton.crash_and_restart().await;
    // The count and the sum by which a change is noticed stay as they were.
    let mended = r#"{"id": "cor_1_1", "conversation_id": "x", "text": "", "category": "account", "created_at": "2026-01-01T00:00:00Z"}"#;
    baton.site.execute(&format!("UPDATE corrections SET body = '{mended}' WHERE conversation = 1")).await;
    let category = async || baton.post("/v1/triage", json!({"text": text})).await.ok()["category"].take();
    eventually("the lesson", async || category().await == "account").await;
}

#[tokio::test]
async fn a_misspelt_query_parameter_is_named_in_a_header_and_the_log() {
    let (baton, _mock) = mock::start("").await;
    let answer = baton.get("/v1/conversations?ownr=human&limit=5&a%0D%0Ab=VALUE").await;
    assert_eq!((answer.status, answer.headers["baton-ignored-parameters"].to_str().unwrap()), (200, "ownr, a%0D%0Ab"));
    eventually("the warning", async || baton.site.log().contains("ownr")).await;
    assert!(!baton.site.log().contains("VALUE"));
    let sound = baton.get("/v1/conversations?owner=human&limit=5").await;
    assert!(!sound.headers.contains_key("baton-ignored-parameters"));
}

#[tokio::test]
async fn lapsed_once_keys_are_deleted() {
    let (baton, mock) = mock::start("").await;
    let keys =
        "INSERT INTO once_keys (key, action_id, expires_at) VALUES ('a', 'a', 1), ('b', 'b', NULL), ('c', 'c', 9e15)";
    baton.site.execute(keys).await;
    let baton = baton.edit(&mock.config("")).await;
    eventually("the deletion", async || baton.site.number("SELECT COUNT(*) FROM once_keys").await == 2).await;
    assert_eq!(baton.site.number("SELECT COUNT(*) FROM once_keys WHERE key = 'a'").await, 0);
}
