//! The report as one HTML page, which needs no other file and runs no script.

use minijinja::{Environment, context, value::Serde};

use super::report::Report;

/// A browser is slow with more. The gravest are first.
const MOST_CONVERSATIONS: usize = 1_000;

impl Report {
    pub fn page(&self) -> Result<String, minijinja::Error> {
        let style = include_str!("page.css");
        let values = context! { report => Serde(self), summary => self.summary(), most => MOST_CONVERSATIONS, style };
        // The name's ending turns escaping on.
        Environment::new().render_named_str("page.html", include_str!("page.html.jinja"), values)
    }
}
