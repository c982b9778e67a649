//! What the server does for the console. tests/browser drives the pages themselves.

use std::path::Path;

use serde_json::json;

use crate::harness::{Baton, Site};

fn files_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn every_file_is_served_without_a_key_under_a_strict_policy() {
    let site = Site::new().await;
    site.key(&["--role", "admin", "--name", "root"]).await;
    let baton = site.serve().await;
    baton.get("/v1/desk").await.refused(401, "unauthorized");
    assert_eq!(baton.get("/console/access.json").await.ok(), json!({"needs_key": true}));

    let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/console/assets");
    for file in files_under(&assets) {
        let name = file.strip_prefix(&assets).unwrap().to_str().unwrap();
        let answer = baton.get(&if name == "index.html" { "/".to_owned() } else { format!("/console/{name}") }).await;
        assert_eq!(answer.status, 200, "{name} is not listed in src/console/mod.rs");
        let media_type = match file.extension().unwrap().to_str().unwrap() {
            "js" => "text/javascript",
            "svg" => "image/svg+xml",
            other => &format!("text/{other}"),
        };
        assert!(answer.headers["content-type"].to_str().unwrap().starts_with(media_type), "{name}");
        assert_eq!(answer.headers["x-content-type-options"], "nosniff");
        let policy = answer.headers["content-security-policy"].to_str().unwrap();
        for directive in ["default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for 'script'"] {
            assert!(policy.contains(directive) && !policy.contains("unsafe"), "{policy}");
        }
    }
    baton.get("/console/missing.js").await.refused(404, "no_such_route");
}

#[tokio::test]
async fn only_staff_are_told_what_to_try() {
    let baton = Baton::sample().await;
    assert_eq!(baton.get("/console/access.json").await.ok(), json!({"needs_key": false}));
    let agent = baton.with_key(&baton.site.key(&["--role", "agent", "--name", "staff"]).await);
    let channel = baton.with_key(&baton.site.key(&["--role", "channel", "--name", "widget"]).await);
    assert_eq!(agent.get("/v1/desk").await.ok()["try_it"]["customers"], json!(["cus_1", "cus_2"]));
    assert_eq!(
        channel.get("/v1/desk").await.ok()["try_it"],
        json!({"customers": [], "context": {}, "suggestions": []})
    );
}

#[tokio::test]
async fn each_of_the_samples_suggestions_answers_every_question_that_it_is_asked() {
    let baton = Baton::sample().await;
    let desk = baton.get("/v1/desk").await.ok();
    let suggestions = desk["try_it"]["suggestions"].as_array().unwrap();
    assert!(!suggestions.is_empty());
    for (number, suggestion) in suggestions.iter().enumerate() {
        let (id, messages) = (format!("try-{number}"), suggestion["messages"].as_array().unwrap());
        for (index, message) in messages.iter().enumerate() {
            let reply = baton.say(&id, message.as_str().unwrap()).await;
            let asks = baton.settled(&id).await["status"] == "waiting_for_customer";
            assert_eq!(asks, index + 1 < messages.len(), "{message} got: {reply}");
        }
    }
}
