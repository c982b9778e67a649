//! Checks a caller's arguments against a tool's schema.

use jsonschema::Validator;
use serde_json::Value;

use crate::{
    config::{ToolSettings, validator},
    domain::{Map, clip, suggestion},
};

const MAX_FAULTS: usize = 5;

pub struct Arguments {
    schema: Value,
    validator: Validator,
}

impl Arguments {
    pub fn new(schema: &Value) -> Result<Arguments, String> {
        Ok(Arguments { schema: schema.clone(), validator: validator(schema)? })
    }

    pub fn validate(&self, arguments: Map) -> Result<Map, String> {
        let mut arguments = Value::Object(arguments);
        let mut faults = Vec::new();
        self.tidy(&mut arguments, vec![&self.schema], true, &mut faults);
        if !self.validator.is_valid(&arguments) {
            faults.extend(self.validator.iter_errors(&arguments).take(MAX_FAULTS).map(|error| {
                let (path, fault) = (error.instance_path().to_string(), clip(&error.to_string(), 300));
                path.strip_prefix('/').map_or_else(|| fault.clone(), |path| format!("`{}`: {fault}", clip(path, 100)))
            }));
        }
        faults.truncate(MAX_FAULTS);
        match arguments {
            Value::Object(arguments) if faults.is_empty() => Ok(arguments),
            _ => Err(format!("The arguments are not valid, so nothing ran: {}", faults.join("; "))),
        }
    }

    /// Drops the nulls that stand for absent values, and notes undeclared names, at every depth.
    fn tidy<'a>(&'a self, value: &mut Value, schemas: Vec<&'a Value>, top: bool, faults: &mut Vec<String>) {
        if !value.is_object() && !value.is_array() {
            return;
        }
        let schemas = self.with_branches(schemas);
        let under = |key: &'static str| schemas.iter().filter_map(move |schema| schema.get(key));
        for item in value.as_array_mut().into_iter().flatten() {
            self.tidy(item, under("items").collect(), false, faults);
        }
        let Some(fields) = value.as_object_mut() else { return };
        let names = || under("properties").filter_map(Value::as_object).flat_map(Map::keys).map(String::as_str);
        // An inner object that declares no properties is a map.
        let open = under("additionalProperties").chain(under("patternProperties")).any(|more| more != false)
            || (!top && names().next().is_none());
        fields.retain(|name, field| {
            let declared: Vec<_> = under("properties").filter_map(|all| all.get(name)).collect();
            if declared.is_empty() {
                if !open {
                    faults.push(format!("there is no argument `{}`.{}", clip(name, 100), suggestion(name, names())));
                }
                self.tidy(field, under("additionalProperties").collect(), false, faults);
                return open;
            }
            self.tidy(field, declared, false, faults);
            !field.is_null() || under("required").filter_map(Value::as_array).flatten().any(|required| required == name)
        });
    }

    /// These schemas, and all that they refer to or are made of.
    fn with_branches<'a>(&'a self, mut schemas: Vec<&'a Value>) -> Vec<&'a Value> {
        let mut next = 0;
        while let Some(&schema) = schemas.get(next) {
            let referred = schema["$ref"].as_str().and_then(|to| self.schema.pointer(to.strip_prefix('#')?));
            let listed = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten();
            for branch in listed.chain(referred).chain(schema.get("then")).chain(schema.get("else")) {
                if !schemas.iter().any(|seen| std::ptr::eq(*seen, branch)) {
                    schemas.push(branch);
                }
            }
            next += 1;
        }
        schemas
    }
}

pub fn without_bound(mut schema: Value, tool: &ToolSettings) -> Value {
    if let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        properties.retain(|name, _| !tool.bind.contains_key(name));
    }
    if let Some(required) = schema.get_mut("required").and_then(Value::as_array_mut) {
        required.retain(|name| name.as_str().is_none_or(|name| !tool.bind.contains_key(name)));
    }
    schema
}

/// For a schema that came from a server. A misspelt `bind` would leave the real argument for a model to set.
pub fn check_names(tool: &ToolSettings, schema: &Value) -> Result<(), String> {
    let known: Vec<&str> =
        schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect();
    match tool.bind.keys().chain(tool.once_per.iter().flatten()).find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(format!("the server's tool has no argument named `{name}`.{}", suggestion(name, known))),
        None => Ok(()),
    }
}
