//! The OpenAPI document, as it is served and as it is committed.

use serde_json::{Value, json};

use crate::mock;

const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/openapi/openapi.json");

async fn served() -> Value {
    mock::start("").await.0.get("/openapi.json").await.ok()
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().unwrap().iter()
}

#[tokio::test]
async fn the_committed_spec_is_the_served_one() {
    let served = served().await;
    if std::env::var_os("BATON_UPDATE_SPEC").is_some() {
        std::fs::write(COMMITTED, format!("{served:#}\n")).unwrap();
    }
    let committed: Value = serde_json::from_str(&std::fs::read_to_string(COMMITTED).unwrap()).unwrap();
    assert!(committed == served, "the spec has changed; run: BATON_UPDATE_SPEC=1 cargo test --test integration spec::");
}

#[tokio::test]
async fn every_type_is_described_and_its_examples_fit_it() {
    let spec = served().await;
    for (name, schema) in entries(&spec["components"]["schemas"]) {
        assert!(schema["description"].is_string(), "{name} has no description");
        // schemars numbers a second type of the same name.
        assert!(!name.ends_with(|last: char| last.is_ascii_digit()), "{name} needs a name of its own");
        for example in schema["examples"].as_array().into_iter().flatten() {
            let rooted = json!({"$ref": format!("#/components/schemas/{name}"), "components": spec["components"]});
            jsonschema::validate(&rooted, example).unwrap_or_else(|error| panic!("the example of {name}: {error}"));
        }
    }
    assert!(spec["components"]["schemas"]["Conversation"]["examples"].is_array());
}

#[tokio::test]
async fn every_operation_has_its_own_name_and_answers_with_a_named_type() {
    let spec = served().await;
    let mut names = std::collections::HashSet::new();
    for (_, operation) in entries(&spec["paths"]).flat_map(|(_, methods)| entries(methods)) {
        let name = operation["operationId"].as_str().unwrap();
        assert!(names.insert(name), "two operations are named {name}");
        for (status, response) in entries(&operation["responses"]) {
            let schema = &response["content"]["application/json"]["schema"];
            assert!(schema.is_null() || schema["$ref"].is_string(), "{name} gives {status} as {schema}");
        }
    }
}
