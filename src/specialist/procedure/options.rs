//! Makes a `choose` step's options from a tool's result.

use std::collections::HashSet;

use serde_json::Value;

use super::{Flow, Replay};
use crate::{
    config::{Choosing, OPTION, Rejection, scalar_text},
    domain::{Map, clip, one_line},
    expression::Expression,
    understanding::{Candidate, Feature},
};

const MOST_OPTIONS: usize = 200;
const MOST_FEATURES: usize = 40;
const LABEL_BYTES: usize = 300;

impl Replay<'_> {
    pub(super) fn options(&self, choosing: &Choosing) -> Flow<Vec<Candidate>> {
        let values = self.list(&choosing.from)?;
        if values.len() > MOST_OPTIONS {
            let limit = format!("`choose` takes {MOST_OPTIONS} options, and `{}` has {}", choosing.from, values.len());
            return Err(self.over_limit(&limit));
        }
        let mut scope = self.option_scope(choosing);
        let mut options: Vec<Candidate> = Vec::new();
        for value in values {
            scope.insert(OPTION.to_owned(), value);
            let mut option = self.option(choosing, &scope).map_err(|error| self.faulty(&error))?;
            // An order can have two of one item.
            while options.iter().any(|earlier| earlier.id == option.id) {
                option.id.push('*');
            }
            options.push(option);
        }
        Ok(options)
    }

    /// What is replaced needs no more than an option's id and features.
    pub(super) fn as_replaced(&self, choosing: &Choosing, value: &Value) -> Flow<Candidate> {
        let mut scope = self.option_scope(choosing);
        scope.insert(OPTION.to_owned(), value.clone());
        let id = id_of(choosing, &scope).unwrap_or_default().unwrap_or_default();
        let features = features_of(choosing, &scope).map_err(|error| self.faulty(&error))?;
        Ok(Candidate { id, features, ..Candidate::default() })
    }

    pub(super) fn why_rejected(&self, Rejection { reason, .. }: &Rejection, value: &Value) -> Flow<String> {
        let reason = reason.get(self.values.language);
        let mut scope = self.scope(reason.names());
        scope.insert(OPTION.to_owned(), value.clone());
        reason.render(&scope).map_err(|error| self.faulty(&error))
    }

    fn option_scope(&self, choosing: &Choosing) -> Map {
        let expressions = choosing.descriptions().chain(choosing.rejection.as_ref().map(|rejection| &rejection.when));
        let label = choosing.label.get(self.values.language);
        let names: HashSet<_> = expressions.flat_map(Expression::names).chain(label.names()).cloned().collect();
        self.scope(&names)
    }

    fn option(&self, choosing: &Choosing, scope: &Map) -> Result<Candidate, String> {
        let label = choosing.label.get(self.values.language).render(scope)?;
        // One line, so that no value can pass for a further option.
        let label = clip(&one_line(&label), LABEL_BYTES);
        let mut names = texts(&value_of(&choosing.named_by, scope)?);
        if scope[OPTION].is_string() && choosing.named_by.is_none() {
            names.push(label.clone());
        }
        let is_rejected = choosing.rejection.as_ref().map_or(Ok(false), |rejection| rejection.when.holds(scope))?;
        Ok(Candidate {
            id: id_of(choosing, scope)?.unwrap_or_else(|| label.clone()),
            names,
            aliases: texts(&value_of(&choosing.also_called, scope)?),
            features: features_of(choosing, scope)?,
            price: value_of(&choosing.price, scope)?.as_f64(),
            is_offered: !is_rejected,
            label,
            value: scope[OPTION].clone(),
        })
    }

    pub(super) fn has_name_list(&self, choosing: &Choosing, option: &Candidate) -> bool {
        let mut scope = self.option_scope(choosing);
        scope.insert(OPTION.to_owned(), option.value.clone());
        value_of(&choosing.named_by, &scope).is_ok_and(|names| names.is_array())
    }
}

fn value_of(expression: &Option<Expression>, scope: &Map) -> Result<Value, String> {
    expression.as_ref().map_or(Ok(Value::Null), |expression| expression.value(scope))
}

fn id_of(choosing: &Choosing, scope: &Map) -> Result<Option<String>, String> {
    let id = if choosing.id.is_some() { value_of(&choosing.id, scope)? } else { scope[OPTION]["id"].clone() };
    Ok((!id.is_null()).then(|| scalar_text(&id).to_string()))
}

/// With no word from the desk on how options are known, any of their fields will do.
fn features_of(choosing: &Choosing, scope: &Map) -> Result<Vec<Feature>, String> {
    let mut features = Vec::new();
    if choosing.described_by.is_none() && choosing.named_by.is_none() && !scope[OPTION].is_string() {
        collect("", &scope[OPTION], &mut features);
    }
    collect("", &value_of(&choosing.described_by, scope)?, &mut features);
    Ok(features)
}

fn texts(value: &Value) -> Vec<String> {
    let mut features = Vec::new();
    collect("", value, &mut features);
    features.into_iter().map(|feature| feature.value).collect()
}

/// Each plain value, under the nearest key above it.
fn collect(key: &str, value: &Value, features: &mut Vec<Feature>) {
    let value = match value {
        Value::Array(items) => return items.iter().for_each(|item| collect(key, item, features)),
        Value::Object(fields) => return fields.iter().for_each(|(key, field)| collect(key, field, features)),
        Value::Null => return,
        Value::Bool(true) => "yes".to_owned(),
        Value::Bool(false) => "no".to_owned(),
        other => clip(&scalar_text(other), LABEL_BYTES),
    };
    if features.len() < MOST_FEATURES && !value.is_empty() {
        features.push(Feature { key: key.to_owned(), value });
    }
}
