//! What only a replay needs of a conversation. It is kept out of the events, which webhooks and outside bots can read.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Map;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReplayNote {
    /// Its place among the conversation's events.
    pub number: i64,
    pub noted: Noted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Noted {
    Context(Overwritten),
    CustomerFields(Overwritten),
    /// The `answer` of the model call whose event has the same number.
    ModelAnswer(Value),
}

/// What a merge of fields has overwritten.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overwritten {
    /// The keys that were not there.
    added: Vec<String>,
    pub previous: Map,
}

impl Overwritten {
    /// Merges `given` into `fields`. `None` if that changes nothing.
    pub fn merge(fields: &mut Map, given: &Map) -> Option<Overwritten> {
        let mut overwritten = Overwritten::default();
        for (key, value) in given {
            match fields.insert(key.clone(), value.clone()) {
                None => overwritten.added.push(key.clone()),
                Some(previous) if previous != *value => drop(overwritten.previous.insert(key.clone(), previous)),
                Some(_) => {}
            }
        }
        Some(overwritten).filter(|overwritten| *overwritten != Overwritten::default())
    }

    pub fn undo(&self, fields: &mut Map) {
        fields.retain(|key, _| !self.added.contains(key));
        fields.extend(self.previous.clone());
    }
}
