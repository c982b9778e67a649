//! Text with `{{ values }}` in it.

use std::{collections::HashSet, sync::LazyLock};

use minijinja::{Environment, UndefinedBehavior, value::Serde};
use serde::Deserialize;
use serde_json::Value;

use super::Expression;
use crate::domain::Map;

pub(super) static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_fuel(Some(50_000));
    engine.set_debug(false);
    engine.add_filter("money", |amount: f64| format!("{amount:.2}"));
    engine
});

/// A Jinja template. Values are inserted as text and never read as template syntax.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(String);

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        ENGINE.template_from_str(&source).map_err(|error| format!("bad template: {error}"))?;
        Ok(Template(source))
    }
}

impl Template {
    pub fn render(&self, scope: &Map) -> Result<String, String> {
        let text = ENGINE.render_str(&self.0, Serde(scope));
        text.map(|text| text.trim().to_owned()).map_err(|error| format!("`{}`: {}", self.0, error.kind()))
    }

    /// The names that it reads from its scope.
    pub fn names(&self) -> HashSet<String> {
        let mut names = ENGINE.template_from_str(&self.0).map(|t| t.undeclared_variables(false)).unwrap_or_default();
        names.retain(|name| !ENGINE.globals().any(|(global, _)| global == name));
        names
    }
}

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

    pub fn names(&self) -> HashSet<String> {
        match self {
            Argument::Computed(expression) => expression.names(),
            Argument::Text(template) => template.names(),
            Argument::List(items) => items.iter().flat_map(Argument::names).collect(),
            Argument::Table(fields) => fields.iter().flat_map(|(_, field)| field.names()).collect(),
            Argument::Literal(_) => HashSet::new(),
        }
    }
}
