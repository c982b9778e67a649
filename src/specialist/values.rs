//! What a procedure's steps can read.

use std::collections::{BTreeMap, HashSet};

use super::Run;
use crate::domain::{Map, Unparsed};

#[derive(Default)]
pub(super) struct Values {
    pub details: Map,
    /// By the names that steps gave them with `for` and `as`.
    pub named: BTreeMap<String, Unparsed>,
}

impl Values {
    /// Results may be large, so only those among `names` are parsed.
    pub fn scope(&self, run: &Run<'_>, names: &HashSet<String>) -> Map {
        let mut scope = run.scope(self.details.clone());
        let read = self.named.iter().filter(|(name, _)| names.contains(*name));
        scope.extend(read.map(|(name, value)| (name.clone(), value.parse())));
        scope
    }
}
