//! Values that are written in TOML, with expressions in their strings.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::{Expression, Template};
use crate::domain::Map;

/// A tool's argument in a procedure or a check. A lone `"{{ value }}"` keeps the value's type.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub enum Argument {
    Computed(Expression),
    Text(Template),
    List(Vec<Argument>),
    Table(Vec<(String, Argument)>),
    Literal(Value),
}

impl TryFrom<Value> for Argument {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => match text.strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}")) {
                Some(inner) if !inner.contains("{{") => inner.trim().to_owned().try_into().map(Argument::Computed),
                _ => text.try_into().map(Argument::Text),
            },
            Value::Array(items) => items.into_iter().map(Self::try_from).collect::<Result<_, _>>().map(Argument::List),
            Value::Object(fields) => {
                let fields = fields.into_iter().map(|(name, value)| Ok((name, value.try_into()?)));
                fields.collect::<Result<_, String>>().map(Argument::Table)
            }
            literal => Ok(Argument::Literal(literal)),
        }
    }
}

impl Argument {
    pub fn value(&self, scope: &Map) -> Result<Value, String> {
        match self {
            Argument::Computed(expression) => expression.value(scope),
            Argument::Text(template) => template.render(scope).map(Value::from),
            Argument::List(items) => items.iter().map(|item| item.value(scope)).collect(),
            Argument::Table(fields) => fields.iter().map(|(name, field)| Ok((name, field.value(scope)?))).collect(),
            Argument::Literal(value) => Ok(value.clone()),
        }
    }

    /// Every name that it uses.
    pub fn names(&self) -> HashSet<String> {
        let names = self.parts().into_iter().flat_map(|part| match part {
            Argument::Computed(expression) => expression.names().clone(),
            Argument::Text(template) => template.names().clone(),
            _ => HashSet::new(),
        });
        names.collect()
    }

    /// All that it is made of, without the lists and tables around them.
    pub fn parts(&self) -> Vec<&Argument> {
        match self {
            Argument::List(items) => items.iter().flat_map(Argument::parts).collect(),
            Argument::Table(fields) => fields.iter().flat_map(|(_, field)| field.parts()).collect(),
            part => vec![part],
        }
    }

    /// As the desk's file has it.
    pub fn written(&self) -> Value {
        match self {
            Argument::Computed(expression) => format!("{{{{ {expression} }}}}").into(),
            Argument::Text(template) => template.source().into(),
            Argument::List(items) => items.iter().map(Argument::written).collect(),
            Argument::Table(fields) => fields.iter().map(|(name, field)| (name, field.written())).collect(),
            Argument::Literal(value) => value.clone(),
        }
    }
}
