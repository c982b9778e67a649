//! JSON that comes from outside: how deep it may be, how it is compared, and how it is kept small.

use std::{io, sync::Arc};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

pub type Map = serde_json::Map<String, Value>;

pub const MOST_NESTING: usize = 32;

/// JSON from outside is stored inside other JSON, which has to stay readable.
pub fn too_deep(value: &Value) -> bool {
    fn deeper_than(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels == 0 || items.iter().any(|item| deeper_than(item, levels - 1)),
            Value::Object(fields) => levels == 0 || fields.values().any(|field| deeper_than(field, levels - 1)),
            _ => false,
        }
    }
    deeper_than(value, MOST_NESTING)
}

/// Whether a tool would take them alike: `49` is `49.0`, and a null is as good as absent.
pub fn same_arguments(one: &Map, other: &Map) -> bool {
    fn same(one: &Value, other: &Value) -> bool {
        match (one, other) {
            (Value::Object(one), Value::Object(other)) => same_arguments(one, other),
            (Value::Array(one), Value::Array(other)) => {
                one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same(one, other))
            }
            (Value::Number(one), Value::Number(other)) if one.is_f64() || other.is_f64() => {
                one.as_f64() == other.as_f64()
            }
            _ => one == other,
        }
    }
    let null = Value::Null;
    one.keys().chain(other.keys()).all(|name| same(one.get(name).unwrap_or(&null), other.get(name).unwrap_or(&null)))
}

/// A string without its quotes, and any other value as JSON.
pub fn plain_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// How long it is when written as JSON.
pub fn json_bytes(value: &impl Serialize) -> usize {
    struct Counter(usize);
    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut counter = Counter(0);
    let _counting_cannot_fail = serde_json::to_writer(&mut counter, value);
    counter.0
}

/// A value that is kept as text until it is read. Parsed, a tool's result can take thirty times the memory.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Unparsed(Arc<RawValue>);

impl Unparsed {
    pub fn of(value: &Value) -> Unparsed {
        Unparsed(serde_json::value::to_raw_value(value).unwrap_or_default().into())
    }

    pub fn parse(&self) -> Value {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }

    /// A string without its quotes, and anything else as JSON.
    pub fn text(&self) -> String {
        serde_json::from_str(self.0.get()).unwrap_or_else(|_| self.0.get().to_owned())
    }
}

impl PartialEq for Unparsed {
    fn eq(&self, other: &Unparsed) -> bool {
        self.0.get() == other.0.get()
    }
}
