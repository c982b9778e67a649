//! What a procedure's steps can read.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::Run;
use crate::domain::{Map, Time, USUAL_LANGUAGE, Unparsed};

/// As JSON, for a value that `set` gives a name.
pub(super) const MOST_VALUE_BYTES: usize = 1 << 20;

/// All of it is as it was when the step first ran, so that each replay takes the same path.
#[derive(Clone, Default)]
pub(super) struct Values<'a> {
    pub details: Map,
    /// By the names that steps gave them with `for`, `as` and `set`.
    pub named: BTreeMap<String, Unparsed>,
    /// The customer's when the procedure began.
    pub language: Option<&'a str>,
    /// When the customer's latest message was read.
    pub now: Time,
    /// The writes that have succeeded.
    pub actions: Vec<Value>,
}

impl Values<'_> {
    /// Results may be large, so only those among `names` are parsed.
    pub fn scope(&self, run: &Run<'_>, names: &HashSet<String>) -> Map {
        let mut scope = run.scope(self.details.clone());
        for name in names {
            let value = match (self.named.get(name), name.as_str()) {
                (Some(value), _) => value.parse(),
                (None, "language") => self.language.unwrap_or(USUAL_LANGUAGE).into(),
                (None, "now") => self.now.to_string().into(),
                (None, "actions") => self.actions.clone().into(),
                (None, _) => continue,
            };
            scope.insert(name.clone(), value);
        }
        scope
    }

    pub fn set(&mut self, name: &str, value: &Value) {
        self.named.insert(name.to_owned(), Unparsed::of(value));
    }
}

/// What `for_each` and `choose` go through: a list's items, or a table's values.
pub(super) fn items_of(list: Value) -> Option<Vec<Value>> {
    match list {
        Value::Array(items) => Some(items),
        Value::Object(fields) => Some(fields.into_values().collect()),
        _ => None,
    }
}
