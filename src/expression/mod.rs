//! The one language of conditions, arguments and replies: Jinja's, with the same filters and tests in all three.

mod argument;
mod engine;
mod evaluate;
mod explain;
mod filters;
mod flaws;
mod syntax;
mod template;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, fmt};

use minijinja::machinery::{ast::Expr, parse_expr};
use serde::{Deserialize, Serialize};

pub use self::{argument::Argument, engine::is_built_in, template::Template};
use crate::domain::Map;

/// A condition such as `args.amount > 100`, or a value such as `customer.id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expression {
    source: String,
    names: HashSet<String>,
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        syntax::require_short(&source)?;
        let tree = parse_expr(&source).map_err(|error| format!("bad expression: {error}"))?;
        syntax::require_shallow(vec![&tree])?;
        let names = syntax::names(vec![&tree]);
        Ok(Expression { source, names })
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> String {
        expression.source
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.source.trim())
    }
}

impl Expression {
    pub fn holds(&self, scope: &Map) -> Result<bool, String> {
        self.with_tree(|tree| evaluate::truth(tree, scope))
    }

    /// Why this condition, which holds, does so: "the amount (480) is more than 100". `None` if it is too intricate.
    pub fn explain(&self, scope: &Map) -> Option<String> {
        explain::condition(&parse_expr(&self.source).ok()?, true, scope)
    }

    pub fn value(&self, scope: &Map) -> Result<serde_json::Value, String> {
        self.with_tree(|tree| serde_json::to_value(evaluate::defined(tree, scope)?).map_err(|error| error.to_string()))
    }

    /// The names that it reads from its scope.
    pub fn names(&self) -> &HashSet<String> {
        &self.names
    }

    /// Why it could never give a value, whatever its names held.
    pub fn flaw(&self) -> Option<String> {
        self.with_tree(flaws::in_value).err()
    }

    /// Why it could never give true or false.
    pub fn flaw_as_condition(&self) -> Option<String> {
        self.with_tree(flaws::in_condition).err()
    }

    fn with_tree<T>(&self, with: impl FnOnce(&Expr<'_>) -> Result<T, String>) -> Result<T, String> {
        let tree = parse_expr(&self.source).map_err(|error| error.to_string());
        tree.and_then(|tree| with(&tree)).map_err(|error| format!("`{self}`: {error}"))
    }
}
