//! Files of tickets named on the command line.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};

use crate::{
    config::Settings,
    domain::TextFormat,
    eval, intake,
    tickets::{self, Columns, OUT_OF_SCOPE, Ticket},
};

#[derive(clap::Args)]
pub struct ColumnArgs {
    /// The column with the text, if its name does not make that plain
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// The column with the route or the articles, if its name does not make that plain
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
}

pub struct TicketFile<'a> {
    path: &'a Path,
    bytes: Vec<u8>,
}

impl<'a> TicketFile<'a> {
    /// `-` is standard input.
    pub fn read(path: &'a Path) -> Result<TicketFile<'a>> {
        let mut bytes = Vec::new();
        if path == Path::new("-") {
            io::copy(&mut io::stdin(), &mut bytes).context("cannot read standard input")?;
        } else {
            bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(TicketFile { path, bytes })
    }

    /// Each text is cleaned as the service would clean it; one with nothing to read is left empty.
    fn rows(&self, columns: &Columns, settings: &Settings) -> Result<Vec<Ticket>> {
        let mut tickets =
            tickets::read(&self.path.to_string_lossy(), &self.bytes, columns).map_err(anyhow::Error::msg)?;
        for ticket in &mut tickets {
            let cleaned = intake::clean(&ticket.text, TextFormat::Text, settings.limits.artifact_bytes);
            ticket.text = cleaned.map(|cleaned| cleaned.text).unwrap_or_default();
        }
        Ok(tickets)
    }
}

impl ColumnArgs {
    pub fn read(&self, path: &Path, labelled: bool, settings: &Settings) -> Result<Vec<Ticket>> {
        self.tickets_in(&TicketFile::read(path)?, labelled, settings)
    }

    pub fn tickets_in(&self, file: &TicketFile<'_>, labelled: bool, settings: &Settings) -> Result<Vec<Ticket>> {
        let label = self.label_column.clone().filter(|_| labelled);
        let columns =
            Columns { text: self.text_column.clone(), label, labels_required: labelled, ..Columns::default() };
        file.rows(&columns, settings)
    }

    pub fn names_a_label_column(&self) -> bool {
        self.label_column.is_some()
    }

    /// Questions, each labelled with its articles.
    pub fn questions_in(&self, file: &TicketFile<'_>, settings: &Settings) -> Result<Vec<Ticket>> {
        let under = |name: &str| {
            let (text, label) = (self.text_column.clone(), Some(name.to_owned()));
            file.rows(&Columns { text, label, labels_required: false, label_is_a_list: true }, settings)
        };
        match &self.label_column {
            Some(name) => under(name),
            None => under("articles").or_else(|error| under("article").map_err(|_| error)),
        }
    }

    /// Gives the desk this file as its sample of real traffic, in place of its own.
    pub fn add_reviewed(&self, path: &Path, settings: &mut Settings) -> Result<()> {
        let tickets = self.read(path, true, settings)?;
        if let Some(listed) = eval::unknown_labels(settings, &tickets).with_context(|| path.display().to_string())? {
            tracing::warn!("{}: these labels are no route, and count as `{OUT_OF_SCOPE}`: {listed}", path.display());
        }
        let placed = tickets.into_iter().filter(|ticket| !ticket.text.is_empty()).map(|ticket| {
            let placement = ticket.label.and_then(|written| settings.placement(&written));
            (ticket.text, placement.unwrap_or_default())
        });
        settings.triage.reviewed = placed.collect();
        Ok(())
    }

    /// The desk with the routes and examples of this file in place of its own.
    pub fn desk_from(&self, examples: &Path, settings: &Settings) -> Result<Settings> {
        let desk = settings.with_routes_from(&self.read(examples, true, settings)?);
        desk.map_err(|error| anyhow::anyhow!("{}: {error}", examples.display()))
    }
}
