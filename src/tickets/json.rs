//! JSON Lines, a JSON array, or an object around one array.

use std::collections::HashSet;

use serde_json::{Deserializer, Value, value::RawValue};

use super::{
    Columns, Fault, Row,
    columns::{self, Layout},
};

/// Whether a file with another extension, or none, starts as JSON does.
pub fn is_likely(text: &str) -> bool {
    let mut marks = text.chars().filter(|c| !c.is_whitespace());
    matches!((marks.next(), marks.next()), (Some('{'), Some('"')) | (Some('['), Some('{' | '"')))
}

pub fn rows(text: &str, columns: &Columns) -> Result<Vec<Row>, Fault> {
    let records = records(text, columns)?;
    let objects = || records.iter().filter_map(|(line, record)| Some((*line, record.as_object()?)));
    let mut seen = HashSet::new();
    let names = objects().flat_map(|(_, object)| object.keys()).filter(|name| seen.insert(columns::key(name)));
    let names: Vec<String> = names.cloned().collect();
    let first = objects().find(|(_, object)| !object.is_empty());
    let layout =
        first.map(|(line, _)| Layout::new(&names, columns).map_err(|cause| Fault::at(line, cause))).transpose()?;

    let mut rows = Vec::with_capacity(records.len());
    for (line, record) in &records {
        let line = *line;
        match (record, &layout) {
            (Value::Object(object), _) if object.values().all(is_blank) => {}
            (Value::Object(object), Some(layout)) => {
                let field = |at: Option<usize>| {
                    let name = &names[at?];
                    let alike = || object.iter().find(|(other, _)| columns::key(other) == columns::key(name));
                    Some((name, object.get(name).or_else(|| Some(alike()?.1))?))
                };
                let (subject, text) = (field(layout.subject), field(Some(layout.text)));
                if subject.is_none() && text.is_none() {
                    return Err(Fault::at(line, format!("the record has no `{}`", names[layout.text])));
                }
                let cell = |field: Option<(&String, &Value)>| match field {
                    None => Ok(String::new()),
                    Some((name, value)) => {
                        scalar(value).ok_or_else(|| Fault::at(line, format!("`{name}` must be one text or number")))
                    }
                };
                let needs_label = columns.labels_required || columns.label.is_some();
                let label = match field(layout.label) {
                    Some((name, Value::Array(items))) if columns.label_is_a_list => {
                        items.iter().map(|item| cell(Some((name, item)))).collect::<Result<Vec<_>, _>>()?.join("; ")
                    }
                    label => cell(label).or_else(|fault| if needs_label { Err(fault) } else { Ok(String::new()) })?,
                };
                rows.push(Row { line, subject: cell(subject)?, text: cell(text)?, label });
            }
            (blank, _) if is_blank(blank) => {}
            (Value::String(text), _) => rows.push(Row { line, text: text.clone(), ..Row::default() }),
            _ => return Err(Fault::at(line, "a ticket must be an object such as {\"text\": \"…\"}, or a string")),
        }
    }
    Ok(rows)
}

/// Each ticket's value, with the line where it starts.
fn records(text: &str, columns: &Columns) -> Result<Vec<(usize, Value)>, Fault> {
    let mut stream = Deserializer::from_str(text).into_iter::<&RawValue>();
    let mut values = Vec::new();
    while let Some(value) = stream.next() {
        values.push(value.map_err(|error| {
            // A record that was cut short is noticed only in the next one.
            let start = text.len() - text[text.floor_char_boundary(stream.byte_offset())..].trim_start().len();
            let line = if values.is_empty() && text[start..].starts_with('[') {
                error.line()
            } else {
                1 + text[..start].matches('\n').count()
            };
            Fault::at(line, format!("this is not valid JSON: {error}"))
        })?);
    }
    if let [only] = values[..] {
        values = items(only, columns).unwrap_or(values);
    }
    let (mut line, mut counted) = (1, 0);
    let numbered = values.into_iter().map(|value| {
        // Every raw value is a slice of `text`.
        let start = value.get().as_ptr().addr() - text.as_ptr().addr();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let value = serde_json::from_str(value.get());
        value.map(|value| (line, value)).map_err(|error| Fault::at(line, format!("this is not valid JSON: {error}")))
    });
    numbered.collect()
}

/// The items of `[…]`, or of an API's `{"tickets": […], "next_page": null}`.
fn items<'a>(whole: &'a RawValue, columns: &Columns) -> Option<Vec<&'a RawValue>> {
    let array = |value: &'a RawValue| serde_json::from_str::<Vec<&RawValue>>(value.get()).ok();
    array(whole).or_else(|| {
        let fields: std::collections::BTreeMap<String, &RawValue> = serde_json::from_str(whole.get()).ok()?;
        let is_ticket = columns::likeness(&fields.keys().cloned().collect::<Vec<_>>(), columns) > 0;
        let mut arrays = fields.into_values().filter_map(array);
        arrays.next().filter(|_| !is_ticket && arrays.next().is_none())
    })
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        Value::Array(items) if items.len() <= 1 => scalar(items.first().unwrap_or(&Value::Null)),
        Value::Array(_) | Value::Object(_) => None,
    }
}

fn is_blank(value: &Value) -> bool {
    scalar(value).is_some_and(|text| text.trim().is_empty())
}
