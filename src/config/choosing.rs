//! The step `choose`: what there is to choose from, and the words by which each option is known.

use super::{Step, Translated};
use crate::expression::{Expression, Template};

/// The name under which a `choose` step's expressions see each option.
pub const OPTION: &str = "option";

#[derive(Clone, Debug)]
pub struct Choosing {
    pub question: Translated<Template>,
    pub from: Expression,
    /// What later steps call the chosen option, or the list of them.
    pub name: String,
    pub many: bool,
    pub label: Translated<Template>,
    pub id: Option<Expression>,
    /// What it is: "Desk Lamp". Customers may shorten a name.
    pub named_by: Option<Expression>,
    /// Phrases that count only when they are said whole.
    pub also_called: Option<Expression>,
    /// What it is like: `{color: "red"}`.
    pub described_by: Option<Expression>,
    pub price: Option<Expression>,
    /// What the chosen option replaces. Whatever the customer does not mention stays as it is there.
    pub instead_of: Option<Expression>,
    /// A detail that the customer can give instead of choosing.
    pub or_for: Option<String>,
    pub rejection: Option<Rejection>,
    pub if_none: Option<Vec<Step>>,
    pub if_no: Option<Vec<Step>>,
}

impl Choosing {
    /// Those that are evaluated for each option.
    pub fn descriptions(&self) -> impl Iterator<Item = &Expression> {
        [&self.id, &self.named_by, &self.also_called, &self.described_by, &self.price].into_iter().flatten()
    }
}

/// When a value or an option is not accepted, and what the customer is then told.
#[derive(Clone, Debug)]
pub struct Rejection {
    pub when: Expression,
    pub reason: Translated<Template>,
}
