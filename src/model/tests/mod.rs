//! The adapters against a strict mock of each API.

mod failures;
mod output;
#[path = "../../../tests/integration/providers.rs"]
mod providers;
mod requests;

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use self::providers::{APIS, Act, Provider};
use super::*;
use crate::domain::ToolCall;

fn settings(name: &str, api: &str, url: &str, more: &str) -> String {
    format!("[{name}]\napi = '{api}'\nbase_url = '{url}'\nname = '{name}-1'\n{more}\n")
}

fn models(toml: &str) -> Models {
    Models::new(&toml::from_str(toml).unwrap()).unwrap()
}

/// The model `main`, on a provider that does `acts`.
async fn scripted(api: &str, more: &str, acts: impl IntoIterator<Item = Act>) -> (Models, Provider) {
    let provider = Provider::scripted(acts).await;
    (models(&settings("main", api, &provider.url, more)), provider)
}

fn lookup() -> ToolSpec {
    let properties = json!({ "invoice": { "type": "string", "pattern": "^INV" }, "copies": { "type": "integer" } });
    ToolSpec::new("lookup", "Looks up.", json!({ "type": "object", "properties": properties, "required": ["invoice"] }))
}

fn user(text: &str) -> Line<'_> {
    Line::User(text.into())
}

fn result<'a>(call: &'a ToolCall, content: &'a str) -> Line<'a> {
    Line::ToolResult { call_id: &call.id, content: content.into(), is_error: false }
}

async fn step(models: &Models, lines: &[Line<'_>]) -> ModelResult<Completion> {
    models.converse("main", "Help.", lines, &[&lookup()]).await
}

async fn hello(models: &Models) -> ModelResult<Completion> {
    step(models, &[user("Hello")]).await
}

#[derive(Debug, PartialEq, Deserialize, schemars::JsonSchema)]
struct Verdict {
    category: Category,
    #[serde(default)]
    notes: Vec<String>,
}

#[derive(Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Category {
    /// Money.
    Billing,
    Technical,
}

async fn triage(models: &Models) -> ModelResult<Verdict> {
    let schema = OutputSchema::new("verdict", schemars::schema_for!(Verdict).into());
    let check = |verdict: &Verdict| if verdict.notes.len() > 2 { Err("too many notes".to_owned()) } else { Ok(()) };
    models.structured("main", "Sort.", "I was charged twice.", &schema, check).await
}

const BILLING: &str = r#"{"category":"billing"}"#;
