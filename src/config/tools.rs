use std::collections::BTreeMap;

use secrecy::SecretString;
use serde::Deserialize;
use serde_json::Value;

use super::{Span, Translated, UrlTemplate, WebUrl};
use crate::{
    domain::{Effect, Map, suggestion},
    expression::{Argument, Expression, Template},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    Get,
    #[default]
    Post,
    Put,
    Patch,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BodyFormat {
    Json,
    Form,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolSettings {
    /// An MCP tool that has none takes its server's.
    pub description: Option<String>,
    /// A JSON Schema. An MCP tool that has none takes its server's.
    pub parameters: Option<Value>,

    /// `{name}` in the path or the query stands for an argument.
    pub url: Option<String>,
    #[serde(default)]
    pub method: Method,
    #[serde(default)]
    pub headers: BTreeMap<String, SecretString>,
    /// By default JSON, unless a `Content-Type` header names a form.
    pub body: Option<BodyFormat>,
    /// The `[oauth.NAME]` client whose token it sends.
    pub oauth: Option<String>,

    /// The `[mcp.NAME]` server that has this tool.
    pub mcp: Option<String>,
    /// Its name on that server, if it differs.
    pub mcp_name: Option<String>,

    #[serde(default = "default_timeout")]
    pub timeout: Span,
    #[serde(default = "default_max_response_bytes")]
    pub max_response_bytes: usize,
    /// What is kept of its `result`. Nothing else is stored or shown.
    pub keep: Option<Argument>,

    /// As written. `effect()` applies the default.
    pub effect: Option<Effect>,
    #[serde(default)]
    pub idempotent: bool,
    /// An MCP write that reports an error has certainly done nothing.
    #[serde(default)]
    pub errors_have_no_effect: bool,
    /// Its earlier names. An empty list says that it is none of the tools that are gone.
    pub formerly: Option<Vec<String>>,
    /// The new name of each `once_per` argument that was renamed. The keys of any other that is gone are let go.
    pub former_arguments: Option<BTreeMap<String, String>>,
    pub once_per: Option<Vec<String>>,
    pub once_within: Option<Span>,
    pub allow_when: Option<Expression>,
    pub approve_when: Option<Expression>,
    /// Tells whoever approves why the desk has that rule.
    pub approval_reason: Option<String>,
    #[serde(default)]
    pub bind: BTreeMap<String, Expression>,
    /// The question to which the customer must say yes before each call.
    pub confirm: Option<Translated<Template>>,
    /// What the customer is told when a call has succeeded.
    pub report: Option<Translated<Template>>,
}

impl ToolSettings {
    pub fn effect(&self) -> Effect {
        self.effect.unwrap_or(if self.method == Method::Get { Effect::Read } else { Effect::Write })
    }

    pub fn was_named(&self, name: &str) -> bool {
        self.formerly.iter().flatten().any(|former| former == name)
    }

    /// Those that the conversation has a value for.
    pub fn bound_values(&self, bind_scope: &Map) -> Map {
        let values = self.bind.iter().filter_map(|(name, source)| Some((name.clone(), source.value(bind_scope).ok()?)));
        values.filter(|(_, value)| !value.is_null()).collect()
    }

    /// Whether one of its rules or texts reads this name.
    pub fn reads(&self, name: &str) -> bool {
        let mut texts = self.confirm.iter().chain(&self.report).flat_map(Translated::all);
        self.allow_when.iter().chain(&self.approve_when).any(|rule| rule.names().contains(name))
            || texts.any(|text| text.names().contains(name))
    }

    /// Whether it binds an argument to the customer, or is allowed only for some customers.
    pub fn needs_customer(&self) -> bool {
        self.bind.values().chain(&self.allow_when).any(|source| source.names().contains("customer"))
    }

    /// Declared and bound arguments; `None` when only the tool's MCP server knows them.
    pub fn argument_names(&self) -> Option<Vec<&str>> {
        let declared = self.parameters.as_ref().and_then(|schema| schema.get("properties")?.as_object());
        let names = declared.into_iter().flat_map(|properties| properties.keys()).chain(self.bind.keys());
        (self.parameters.is_some() || self.mcp.is_none()).then(|| names.map(String::as_str).collect())
    }

    /// What is wrong with its URL and its schema, by key.
    pub fn faults(&self) -> Vec<(&'static str, String)> {
        let mut faults = Vec::new();
        let mut require = |sound: bool, key, message: &str| faults.extend((!sound).then(|| (key, message.to_owned())));
        require(!self.timeout.0.is_zero(), "timeout", "must be more than zero");
        require(self.max_response_bytes > 0, "max_response_bytes", "must be more than zero");
        require(self.mcp.is_some() || self.mcp_name.is_none(), "mcp_name", "this needs `mcp`");
        require(self.mcp.is_some() || !self.errors_have_no_effect, "errors_have_no_effect", "this needs `mcp`");
        require(self.mcp.is_none() || self.headers.is_empty(), "headers", "an MCP tool's headers go on its server");
        require(self.mcp.is_none() || self.oauth.is_none(), "oauth", "this needs `url`");
        let has_body = self.mcp.is_none() && self.method != Method::Get;
        require(has_body || self.body.is_none(), "body", "this needs `url`, and a method other than GET");
        let is_authorized = self.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        require(!is_authorized || self.oauth.is_none(), "oauth", "give this or an Authorization header, not both");
        faults.extend(self.parameters.iter().filter_map(|schema| Some(("parameters", validator(schema).err()?))));
        faults.extend(self.url.iter().filter_map(|url| Some(("url", self.url_fault(url)?))));
        faults
    }

    fn url_fault(&self, url: &str) -> Option<String> {
        let url = match UrlTemplate::parse(url) {
            Ok(url) => url,
            Err(fault) => return Some(fault),
        };
        let known = self.argument_names()?;
        if let Some(name) = url.arguments().find(|name| !known.contains(name)) {
            return Some(format!("there is no argument named `{name}`.{}", suggestion(name, known)));
        }
        let required = self.parameters.as_ref().and_then(|schema| schema["required"].as_array());
        let certain =
            |name: &str| self.bind.contains_key(name) || required.is_some_and(|all| all.contains(&name.into()));
        let optional = url.path_arguments().find(|name| !certain(name))?;
        Some(format!("`{optional}` is in the path, so it must be required or bound"))
    }
}

/// Compiles a tool's `parameters`. A reference to anything outside the schema is an error, and is never fetched.
pub fn validator(schema: &Value) -> Result<jsonschema::Validator, String> {
    if !schema.is_object() || schema.get("type").is_some_and(|kind| kind != "object") {
        return Err("this must be a JSON Schema with type = \"object\"".to_owned());
    }
    let compiled = jsonschema::options()
        .offline()
        .should_validate_formats(true)
        .build(schema)
        .map_err(|error| format!("this is not a valid JSON Schema: {error} (at `{}`)", error.instance_path()))?;
    let declared =
        schema["properties"].as_object().map_or_else(Vec::new, |all| all.keys().map(String::as_str).collect());
    // Undeclared arguments are refused, so a required one could never be given.
    let plain = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"]
        .iter()
        .all(|key| schema.get(key).is_none_or(|value| value == false));
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|name| plain && !declared.contains(name)) {
        Some(name) => {
            Err(format!("`{name}` is required, but is not among the properties.{}", suggestion(name, declared)))
        }
        None => Ok(compiled),
    }
}

/// A program to start (`command`), or a streamable HTTP endpoint (`url`).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct McpSettings {
    pub command: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, SecretString>,
    pub url: Option<WebUrl>,
    #[serde(default)]
    pub headers: BTreeMap<String, SecretString>,
}

fn default_timeout() -> Span {
    Span::seconds(15)
}

fn default_max_response_bytes() -> usize {
    1 << 20
}
