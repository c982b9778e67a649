//! CSV and its kin.
//!
//! The `csv` crate never fails on a stray quotation mark: it takes the rows after it for one cell. Hence this reader.

use std::cmp::Reverse;

use super::{
    Columns, Fault, Row,
    columns::{self, Layout},
};

/// How far down the header is looked for.
const MOST_TITLE_ROWS: usize = 30;

pub struct Table<'a> {
    header: Record,
    body: Records<'a>,
}

impl<'a> Table<'a> {
    /// The separator and the row that make the likeliest header.
    pub fn find(text: &'a str, separators: &[u8], columns: &Columns) -> Option<Self> {
        let mut candidates = Vec::new();
        for mut records in readings(text, separators) {
            let (mut widest_above, mut set_apart) = (0, true);
            for _ in 0..MOST_TITLE_ROWS {
                let Some(Ok(header)) = records.next() else { break };
                let (likeness, width) = (columns::likeness(&header.cells, columns), header.filled());
                let is_note = header.cells[0].starts_with("# ") && likeness < 2;
                // Under rows as full as itself, "question" is a cell of data and not a column's name.
                if likeness == 2 || (likeness == 1 && !is_note && (widest_above < width || (width == 1 && set_apart))) {
                    let rank = (likeness, width, Reverse(header.line));
                    candidates.push((rank, Table { header, body: records.clone() }));
                }
                if likeness == 2 {
                    break;
                }
                if !is_note {
                    (widest_above, set_apart) =
                        (widest_above.max(width), width == 0 && widest_above <= 1 && candidates.is_empty());
                }
            }
        }
        let (_, mut table) = candidates.into_iter().rev().max_by_key(|(rank, _)| *rank)?;
        if table.header.cells.len() == 1 {
            // With one column, a comma is part of the text.
            table.body.separator = b'\n';
        }
        Some(table)
    }

    pub fn width(&self) -> usize {
        self.header.filled()
    }

    pub fn rows(self, columns: &Columns) -> Result<Vec<Row>, Fault> {
        let names = &self.header.cells;
        let layout = Layout::new(names, columns).map_err(|cause| Fault::at(self.header.line, cause))?;
        let named = names.iter().rposition(|name| !name.trim().is_empty()).map_or(0, |last| last + 1);
        let mut rows = Vec::new();
        for record in self.body {
            let record = record?;
            // Exports that were joined repeat their header.
            if record.filled() == 0 || (named > 1 && record.cells == *names) {
                continue;
            }
            let Record { line, cells } = record;
            let spills = cells.len() > names.len() && cells[named..].iter().any(|cell| !cell.trim().is_empty());
            if spills || cells.len() < named {
                let cause = format!(
                    "the header has {named} columns but this row has {}. \
                     A text with a separator or a line break in it needs double quotes around it",
                    cells.len()
                );
                return Err(Fault::at(line, cause));
            }
            let cell = |at: Option<usize>| at.and_then(|at| cells.get(at)).cloned().unwrap_or_default();
            rows.push(Row {
                line,
                subject: cell(layout.subject),
                text: cell(Some(layout.text)),
                label: cell(layout.label),
            });
        }
        Ok(rows)
    }
}

/// Shows the row that was most likely meant as the header.
pub fn no_header(text: &str, columns: &Columns) -> Fault {
    let tops = readings(text, b",;\t|").into_iter().flat_map(|records| records.take(5).map_while(Result::ok));
    match tops.min_by_key(|record| (Reverse(record.filled()), record.line)) {
        Some(Record { line, cells }) => Fault::at(line, columns::missing(&cells, columns.text.as_deref(), "text")),
        None => Fault::at(1, "the header is missing, or a quotation mark in it is never closed"),
    }
}

/// The text under each separator that it may have. Excel's `sep=;` line leaves only one.
fn readings<'a>(text: &'a str, separators: &[u8]) -> Vec<Records<'a>> {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    match first.trim_matches('"').to_ascii_lowercase().as_bytes() {
        [b's', b'e', b'p', b'=', separator, ..] if separator.is_ascii() => {
            vec![Records { rest, separator: *separator, line: 2 }]
        }
        _ => separators.iter().map(|&separator| Records { rest: text, separator, line: 1 }).collect(),
    }
}

struct Record {
    line: usize,
    /// At least one.
    cells: Vec<String>,
}

impl Record {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

#[derive(Clone)]
struct Records<'a> {
    rest: &'a str,
    separator: u8,
    line: usize,
}

impl Iterator for Records<'_> {
    type Item = Result<Record, Fault>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.rest.is_empty()).then(|| self.record())
    }
}

impl Records<'_> {
    fn record(&mut self) -> Result<Record, Fault> {
        let mut record = Record { line: self.line, cells: Vec::new() };
        loop {
            record.cells.push(self.cell()?);
            let end = self.rest.bytes().next();
            self.rest = self.rest.get(1..).unwrap_or_default();
            if end.is_none_or(|end| end == b'\n') {
                self.line += 1;
                return Ok(record);
            }
        }
    }

    /// Leaves `rest` at the separator or line end after the cell.
    fn cell(&mut self) -> Result<String, Fault> {
        let ends = [char::from(self.separator), '\n'];
        let is_padding = |c: char| c == ' ' && !ends.contains(&c);
        if let Some(inside) = self.rest.trim_start_matches(is_padding).strip_prefix('"') {
            let unclosed = || Fault::at(self.line, "a quotation mark opens a cell here and is not closed at its end");
            let (quoted, after) = inside.split_at(closing_quote(inside).ok_or_else(unclosed)?);
            let after = after[1..].trim_start_matches(is_padding);
            if after.is_empty() || after.starts_with(ends) {
                self.line += quoted.matches('\n').count();
                self.rest = after;
                return Ok(quoted.replace("\"\"", "\""));
            }
            if quoted.contains(ends) {
                return Err(unclosed());
            }
            // As in `"Export" does nothing`: the marks are part of the text.
        }
        let (cell, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        Ok(cell.into())
    }
}

fn closing_quote(inside: &str) -> Option<usize> {
    let mut at = 0;
    loop {
        at += inside[at..].find('"')?;
        if !inside[at + 1..].starts_with('"') {
            return Some(at);
        }
        at += 2;
    }
}
