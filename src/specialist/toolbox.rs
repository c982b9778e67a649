//! The parts of a specialist's requests that never change, built once so that provider caches hit.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::prompt;
use crate::{
    config::{Settings, Specialist},
    domain::{Effect, Report},
    model::ToolSpec,
    tools::ToolDefinitions,
};

pub const FINISH: &str = "finish";
pub const READ_ARTIFACT: &str = "read_artifact";
pub const SEARCH_ARTICLES: &str = "search_articles";
pub const HAND_OFF: &str = "handoff_to_";
pub const CONSULT: &str = "consult_";

#[derive(PartialEq)]
enum Offered {
    Always,
    UnlessReadOnly,
    ToOwners,
}

pub struct Toolbox {
    pub system_prompt: String,
    specs: Vec<(Offered, ToolSpec)>,
}

fn object(properties: Value, required: &str) -> Value {
    json!({"type": "object", "properties": properties, "required": [required]})
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn finish_parameters() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<Report>();
    schema.remove("title");
    schema.remove("description");
    let mut schema = schema.to_value();
    schema["properties"]["reply"] = text("All that the customer sees.");
    schema["required"] = json!(["status", "reply"]);
    schema
}

impl Toolbox {
    pub fn new(settings: &Settings, specialist: &Specialist, tools: &ToolDefinitions) -> Toolbox {
        let about = |name: &str| settings.description_of(name).unwrap_or_default();
        let mut specs = Vec::new();
        for tool in specialist.tools.iter().filter_map(|name| tools.get(name)) {
            let offered =
                if tool.settings.effect() == Effect::Write { Offered::UnlessReadOnly } else { Offered::Always };
            specs.push((offered, ToolSpec::new(&tool.name, &tool.description, tool.parameters.clone())));
        }
        for to in &specialist.hands_off_to {
            let properties = json!({
                "message": text("What they should do."),
                "summary": text("What is known so far."),
                "reason": text("Why it is theirs."),
            });
            let description = format!("Hand the conversation to {to}, which ends your work. {}", about(to));
            specs.push((
                Offered::ToOwners,
                ToolSpec::new(&format!("{HAND_OFF}{to}"), &description, object(properties, "message")),
            ));
        }
        for to in &specialist.consults {
            let parameters =
                object(json!({"message": text("The question, with all that they need to know.")}), "message");
            let description = format!("Ask {to} about a subtask, and keep the conversation. {}", about(to));
            specs.push((Offered::ToOwners, ToolSpec::new(&format!("{CONSULT}{to}"), &description, parameters)));
        }
        let mut always =
            |name, description, parameters| specs.push((Offered::Always, ToolSpec::new(name, description, parameters)));
        if !specialist.articles.is_empty() {
            let description = "Search the help articles for passages. Put the id of each that you use in `evidence`.";
            always(SEARCH_ARTICLES, description, object(json!({"query": {"type": "string"}}), "query"));
        }
        let part = json!({"id": {"type": "string"}, "offset": {"type": "integer"}});
        always(READ_ARTIFACT, "Read part of a large text that you were given by its id.", object(part, "id"));
        always(FINISH, "End your turn and report.", finish_parameters());
        Toolbox { system_prompt: prompt::system(settings, specialist), specs }
    }

    pub fn offered(&self, read_only: bool, consulted: bool) -> Vec<&ToolSpec> {
        let withheld = |offered: &Offered| match offered {
            Offered::Always => false,
            Offered::UnlessReadOnly => read_only,
            Offered::ToOwners => consulted,
        };
        self.specs.iter().filter(|(offered, _)| !withheld(offered)).map(|(_, spec)| spec).collect()
    }
}
