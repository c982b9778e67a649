//! The one place where schemas are adapted to providers' strict modes.
//!
//! The result is the subset that every provider takes: closed objects whose properties are all required, `null` for
//! an optional one, and no references. Bounds and patterns move into descriptions; callers still check them.

use std::sync::Arc;

use serde_json::{Value, json, value::RawValue};

use crate::domain::Map;

const MAX_DEPTH: usize = 10;
const MAX_NODES: usize = 5_000;
const MAX_ENUM_VALUES: usize = 1_000;
const MAX_BYTES: usize = 120_000;
const COMBINATORS: [&str; 5] = ["anyOf", "oneOf", "allOf", "not", "enum"];
const INEXPRESSIBLE: [&str; 8] =
    ["allOf", "not", "if", "patternProperties", "prefixItems", "dependentSchemas", "dependencies", "$dynamicRef"];
const HINTS: [&str; 13] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "pattern",
    "format",
    "minItems",
    "maxItems",
    "uniqueItems",
    "default",
];

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: String,
    pub(super) description: String,
    pub(super) schema: Arc<Adapted>,
}

impl ToolSpec {
    pub fn new(name: &str, description: &str, parameters: Value) -> ToolSpec {
        ToolSpec {
            name: name.to_owned(),
            description: description.to_owned(),
            schema: Adapted::new(&parameters).into(),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.name.len() + self.description.len() + self.schema.pick(true).0.get().len()
    }
}

#[derive(Clone, Debug)]
pub struct OutputSchema {
    pub(super) name: String,
    pub(super) schema: Arc<Adapted>,
    /// What is sent, for reading the answer by.
    pub(super) shape: Value,
    /// For a server that cannot enforce the schema.
    pub(super) instruction: String,
}

impl OutputSchema {
    pub fn new(name: &str, schema: Value) -> OutputSchema {
        let adapted = Adapted::new(&schema);
        let sent = adapted.pick(true).0.get();
        OutputSchema {
            name: name.to_owned(),
            shape: serde_json::from_str(sent).unwrap_or(schema),
            instruction: format!("Answer with one JSON object, and nothing else, that fits this JSON Schema: {sent}"),
            schema: adapted.into(),
        }
    }
}

/// A schema, serialised once in each form.
#[derive(Debug)]
pub(super) struct Adapted {
    loose: Box<RawValue>,
    strict: Option<Box<RawValue>>,
    /// How many of the strict form's values have a choice of types; Anthropic limits that.
    pub unions: usize,
}

impl Adapted {
    fn new(schema: &Value) -> Adapted {
        let raw = |value: &Value| serde_json::value::to_raw_value(value).unwrap_or_default();
        let loose = loose(schema);
        let mut walk = Walk { root: schema, nodes: 0, enum_values: 0 };
        let combined = COMBINATORS.iter().any(|key| schema.get(key).is_some());
        let strict = if combined { None } else { walk.strict(&loose, 0) };
        Adapted {
            loose: raw(&loose),
            unions: strict.as_ref().map_or(0, unions),
            strict: strict.as_ref().map(raw).filter(|strict| strict.get().len() <= MAX_BYTES),
        }
    }

    /// The form to send, and whether it is the strict one.
    pub fn pick(&self, strict: bool) -> (&RawValue, bool) {
        self.strict.as_deref().filter(|_| strict).map_or((&self.loose, false), |strict| (strict, true))
    }
}

/// Even without strict mode, providers want a plain object at the root.
fn loose(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.shift_remove("$schema");
    let rules: Vec<String> =
        COMBINATORS.iter().filter_map(|key| Some(format!("{key}: {}", root.shift_remove(*key)?))).collect();
    describe(&mut root, &rules);
    root.insert("type".into(), "object".into());
    if !root.contains_key("$ref") {
        root.entry("properties").or_insert_with(|| json!({}));
    }
    root.into()
}

fn describe(schema: &mut Map, hints: &[String]) {
    if !hints.is_empty() {
        let said = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let text = format!("{said} ({})", hints.join(", "));
        schema.insert("description".into(), text.trim_start().into());
    }
}

struct Walk<'a> {
    root: &'a Value,
    nodes: usize,
    enum_values: usize,
}

impl Walk<'_> {
    /// `None` if strict mode would change what the schema allows. Recursion ends at the depth limit.
    fn strict(&mut self, schema: &Value, depth: usize) -> Option<Value> {
        let schema = self.resolved(schema)?;
        self.nodes += 1;
        if depth >= MAX_DEPTH || self.nodes > MAX_NODES || INEXPRESSIBLE.iter().any(|key| schema.contains_key(*key)) {
            return None;
        }
        let mut out = match schema.get("anyOf").or(schema.get("oneOf")) {
            Some(_) if schema.contains_key("properties") => return None,
            Some(choices) => {
                let choices = choices.as_array()?.iter().map(|choice| self.strict(choice, depth + 1));
                Map::from_iter([("anyOf".to_owned(), choices.collect::<Option<Value>>()?)])
            }
            None => self.typed(&schema, depth)?,
        };
        out.extend(schema.get("description").map(|text| ("description".to_owned(), text.clone())));
        let hints = HINTS.iter().filter_map(|key| Some((key, schema.get(*key)?)));
        let hints = hints.filter(|(key, value)| match **key {
            "format" => has_type(&schema, "string"),
            "default" => !value.is_null() && **value != "" && **value != json!([]),
            _ => true,
        });
        describe(&mut out, &hints.map(|(key, value)| format!("{key}: {value}")).collect::<Vec<_>>());
        Some(out.into())
    }

    /// With references, and an `allOf` that only wraps one schema, written out.
    fn resolved(&self, schema: &Value) -> Option<Map> {
        let mut schema = schema.as_object()?.clone();
        for _ in 0..MAX_DEPTH {
            let inner = match (schema.shift_remove("$ref"), schema.get("allOf").and_then(Value::as_array)) {
                (Some(reference), _) => self.root.pointer(reference.as_str()?.strip_prefix('#')?)?.clone(),
                (None, Some(all)) if all.len() == 1 => schema.shift_remove("allOf")?[0].take(),
                _ => return Some(schema),
            };
            for (key, value) in inner.as_object()? {
                if key == "properties" && schema.contains_key(key) {
                    return None;
                }
                schema.entry(key).or_insert_with(|| value.clone());
            }
        }
        None
    }

    fn typed(&mut self, schema: &Map, depth: usize) -> Option<Map> {
        let values = schema.get("const").map(|value| vec![value.clone()]);
        let values = values.or_else(|| schema.get("enum")?.as_array().cloned());
        let implied = match &values {
            Some(values) => values.iter().all(Value::is_string).then_some("string"),
            None => schema.contains_key("properties").then_some("object"),
        };
        let mut out = Map::from_iter([("type".to_owned(), schema.get("type").cloned().or(implied.map(Value::from))?)]);
        if let Some(values) = values {
            self.enum_values += values.len();
            if self.enum_values > MAX_ENUM_VALUES || values.iter().any(|value| value.is_object() || value.is_array()) {
                return None;
            }
            out.insert("enum".into(), values.into());
        }
        if has_type(&out, "array") {
            out.insert("items".into(), self.strict(schema.get("items")?, depth + 1)?);
        }
        if has_type(&out, "object") {
            let properties = self.properties(schema, depth)?;
            let names = properties.keys().cloned().collect();
            out.insert("properties".into(), properties.into());
            out.insert("required".into(), names);
            out.insert("additionalProperties".into(), false.into());
        }
        Some(out)
    }

    fn properties(&mut self, schema: &Map, depth: usize) -> Option<Map> {
        let declared = schema.get("properties").and_then(Value::as_object).filter(|declared| !declared.is_empty());
        // An inner object that declares nothing is a map, and closing it would allow only `{}`.
        let closed = schema.get("additionalProperties").map_or(declared.is_some() || depth == 0, |more| more == false);
        if !closed {
            return None;
        }
        let required = |name: &str| {
            schema.get("required").and_then(Value::as_array).is_some_and(|all| all.iter().any(|n| n == name))
        };
        let properties = declared.into_iter().flatten().map(|(name, property)| {
            let property = self.strict(property, depth + 1)?;
            Some((name.clone(), if required(name) { property } else { nullable(property) }))
        });
        properties.collect()
    }
}

fn has_type(schema: &Map, name: &str) -> bool {
    match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|one| one == name),
        one => one.is_some_and(|one| one == name),
    }
}

fn nullable(mut schema: Value) -> Value {
    let is_null = |schema: &Value| schema.as_object().is_some_and(|schema| has_type(schema, "null"));
    if let Some(choices) = schema.get_mut("anyOf").and_then(Value::as_array_mut) {
        if !choices.iter().any(is_null) {
            choices.push(json!({ "type": "null" }));
        }
        return schema;
    }
    let listed = schema.get("enum").and_then(Value::as_array);
    if is_null(&schema) && listed.is_none_or(|values| values.contains(&Value::Null)) {
        return schema;
    }
    match schema["type"].as_str() {
        Some(scalar @ ("string" | "number" | "integer" | "boolean")) if listed.is_none() => {
            schema["type"] = json!([scalar, "null"]);
            schema
        }
        _ => json!({ "anyOf": [schema, { "type": "null" }] }),
    }
}

fn unions(schema: &Value) -> usize {
    let properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    let inner = properties.chain(choices).chain(schema.get("items")).map(unions).sum::<usize>();
    inner + usize::from(schema["anyOf"].is_array() || schema["type"].is_array())
}
