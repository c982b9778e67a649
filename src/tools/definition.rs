//! What is known of a tool without calling it.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::{self, Arguments};
use crate::{
    config::{Settings, ToolSettings},
    domain::Map,
};

pub type ToolDefinitions = BTreeMap<String, Arc<ToolDefinition>>;

pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    /// Without the bound arguments.
    pub parameters: Value,
    pub settings: ToolSettings,
    arguments: Arguments,
}

impl ToolDefinition {
    /// The desk's own description and schema win over those that an MCP server has `listed`.
    pub fn new(name: &str, settings: &ToolSettings, listed: Listed) -> Result<ToolDefinition, String> {
        if let (None, Some(schema)) = (&settings.parameters, &listed.schema) {
            arguments::check_names(settings, schema)?;
        }
        let schema = settings.parameters.clone().or(listed.schema);
        let schema = schema.unwrap_or_else(|| json!({ "type": "object", "properties": {} }));
        let parameters = arguments::without_bound(schema, settings);
        Ok(ToolDefinition {
            name: name.to_owned(),
            description: settings.description.clone().or(listed.description).unwrap_or_else(|| name.to_owned()),
            arguments: Arguments::new(&parameters)?,
            parameters,
            settings: settings.clone(),
        })
    }

    /// A caller's arguments, less bound names and the nulls that stand for absence. The error is for a model to read.
    pub fn validate(&self, mut arguments: Map) -> Result<Map, String> {
        arguments.retain(|name, _| !self.settings.bind.contains_key(name));
        self.arguments.validate(arguments)
    }
}

/// What an MCP server says of a tool.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Listed {
    pub description: Option<String>,
    pub schema: Option<Value>,
}

/// By the server's name and its own name for the tool.
#[derive(Default, Serialize, Deserialize)]
pub struct Listings(BTreeMap<String, Listed>);

impl Listings {
    fn key(name: &str, tool: &ToolSettings) -> Option<String> {
        Some(format!("{} {}", tool.mcp.as_ref()?, tool.mcp_name.as_deref().unwrap_or(name)))
    }

    pub(super) fn add(&mut self, definition: &ToolDefinition, listed: &Listed) {
        let key = Listings::key(&definition.name, &definition.settings).filter(|_| listed.schema.is_some());
        self.0.extend(key.map(|key| (key, listed.clone())));
    }

    /// With no connection to any server. An MCP tool that is not listed takes any arguments.
    pub fn definitions(&self, settings: &Settings) -> Result<ToolDefinitions, String> {
        let definition = |(name, tool): (&String, &ToolSettings)| {
            let unlisted =
                || Listed { description: None, schema: Some(json!({"type": "object", "additionalProperties": true})) };
            let listed = Listings::key(name, tool).map(|key| self.0.get(&key).cloned().unwrap_or_else(unlisted));
            let definition = ToolDefinition::new(name, tool, listed.unwrap_or_default());
            Ok((name.clone(), Arc::new(definition.map_err(|fault| format!("tools.{name}: {fault}"))?)))
        };
        settings.tools.iter().map(definition).collect()
    }
}
