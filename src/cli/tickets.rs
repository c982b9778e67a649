//! Files of tickets named on the command line.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};

use crate::{
    config::Settings,
    domain::TextFormat,
    intake,
    tickets::{self, Columns, Ticket},
};

#[derive(clap::Args)]
pub struct ColumnArgs {
    /// The column with the text, if its name does not make that plain
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// The column with the route, if its name does not make that plain
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
}

impl ColumnArgs {
    /// Each text is cleaned as the service would clean it; one with nothing to read is left empty.
    pub fn read(&self, path: &Path, labelled: bool, settings: &Settings) -> Result<Vec<Ticket>> {
        let mut bytes = Vec::new();
        if path == Path::new("-") {
            io::copy(&mut io::stdin(), &mut bytes).context("cannot read standard input")?;
        } else {
            bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        let label = self.label_column.clone().filter(|_| labelled);
        let columns = Columns { text: self.text_column.clone(), label, labels_required: labelled };
        let mut tickets = tickets::read(&path.to_string_lossy(), &bytes, &columns).map_err(anyhow::Error::msg)?;
        for ticket in &mut tickets {
            let cleaned = intake::clean(&ticket.text, TextFormat::Text, settings.limits.artifact_bytes);
            ticket.text = cleaned.map(|cleaned| cleaned.text).unwrap_or_default();
        }
        Ok(tickets)
    }

    /// The desk with the routes and examples of this file in place of its own.
    pub fn desk_from(&self, examples: &Path, settings: &Settings) -> Result<Settings> {
        let desk = settings.with_routes_from(&self.read(examples, true, settings)?);
        desk.map_err(|error| anyhow::anyhow!("{}: {error}", examples.display()))
    }
}
