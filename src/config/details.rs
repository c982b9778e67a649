//! The values that a desk wants from its customers' words.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Pattern, faults::Faults};

/// How to find one detail, such as an invoice number, in a customer's text.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Detail {
    #[serde(rename = "type")]
    pub kind: Option<DetailType>,
    /// Its value is a list of all that are mentioned.
    pub many: bool,
    /// Settles a date such as "Friday".
    pub prefer: Option<Prefer>,
    /// 3/4/2026 is in March.
    pub month_first: bool,
    /// An address comes as a table of its parts.
    pub parts: bool,
    /// With a `type`, it says where in the text the value is.
    pub pattern: Option<Pattern>,
    /// Tried as well when the customer has just been asked for this detail.
    pub answer_pattern: Option<Pattern>,
    /// What to make of a match, such as `"INV-$1"`. By default the first group that matched, or the whole.
    pub value: Option<String>,
    pub number: bool,
    /// Fixed values, each with the words that mean it. The one mentioned first wins.
    pub one_of: BTreeMap<String, Pattern>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DetailType {
    Email,
    Phone,
    Name,
    Address,
    Number,
    Money,
    Date,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prefer {
    Past,
    Future,
}

impl Detail {
    /// What a model is told of its values: the fixed ones, or the type's name.
    pub fn forms(&self) -> Vec<&str> {
        self.one_of.keys().map(String::as_str).chain(self.kind.map(<&str>::from)).collect()
    }

    pub(super) fn validate(&self, name: &str, faults: &mut Faults) {
        let path = format!("details.{name}");
        let has_pattern = self.pattern.is_some() || self.answer_pattern.is_some();
        let findable = self.kind.is_some() || has_pattern || !self.one_of.is_empty();
        faults.require(findable, &path, "give `type`, `pattern`, `answer_pattern` or `one_of`");
        if self.kind.is_some() {
            faults.require(
                self.one_of.is_empty() && !self.number,
                &path,
                "`type` does not go with `one_of` or `number`",
            );
        }
        faults.require(!self.parts || self.kind == Some(DetailType::Address), &path, "`parts` is for addresses");
        if self.kind != Some(DetailType::Date) {
            faults.require(
                self.prefer.is_none() && !self.month_first,
                &path,
                "`prefer` and `month_first` are for dates",
            );
        }
    }
}
