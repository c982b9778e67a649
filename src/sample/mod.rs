//! The sample desks: ordinary configuration, and a small back office for their tools to call.

mod books;
pub mod office;
pub mod shop;
#[cfg(test)]
mod tests;

use include_dir::{Dir, include_dir};

use crate::config::Settings;

pub static DESK: Dir<'static> = include_dir!("$CARGO_MANIFEST_DIR/src/sample/desk");

/// A site's page with the chat widget on it, and the script that stands in for the site's backend.
pub const DEMO_PAGE: &str = include_str!("demo/index.html");
pub const DEMO_SCRIPT: &str = include_str!("demo/demo.js");

/// The desks' tool URLs start with this variable's value: where the back office listens.
pub const OFFICE_VARIABLE: &str = "SAMPLE_OFFICE_URL";

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Sample {
    /// A software product's help desk: triage, handoffs, a refund and a chain
    #[default]
    Software,
    /// An online shop's policy: sign-in, returns, exchanges and cancellations
    Shop,
}

impl Sample {
    /// The one whose part of the back office a desk's tools call. The office listens at `office_url`.
    pub fn called_by(settings: &Settings, office_url: &str) -> Sample {
        let shop_url = format!("{office_url}/shop/");
        let mut urls = settings.tools.values().filter_map(|tool| tool.url.as_ref());
        if urls.any(|url| url.starts_with(&shop_url)) { Sample::Shop } else { Sample::Software }
    }

    pub fn desk(self) -> &'static Dir<'static> {
        match self {
            Sample::Software => &DESK,
            Sample::Shop => &shop::DESK,
        }
    }

    pub fn introduction(self) -> &'static str {
        match self {
            Sample::Software => "This is the sample desk: its customers and invoices are made up.",
            Sample::Shop => "This is the sample shop: its customers and orders are made up.",
        }
    }

    /// A first message that shows what it can do.
    pub fn suggestion(self) -> &'static str {
        match self {
            Sample::Software => "I was charged twice for my subscription last month and I want a refund",
            Sample::Shop => "I am one@example.com and I would like my rain coat in red instead",
        }
    }

    /// Whom to write as. The shop's customers sign in within the chat.
    pub fn customer(self) -> Option<&'static str> {
        matches!(self, Sample::Software).then_some("cus_1")
    }
}
