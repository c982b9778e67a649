//! Tables of tickets, as help desks and spreadsheets export them.

mod columns;
mod decode;
mod delimited;
mod json;
#[cfg(test)]
mod tests;

use std::{cmp::Reverse, collections::HashMap, path::Path};

use unicode_normalization::UnicodeNormalization;

use crate::domain::one_line;

/// One row of a file. A wholly blank row is skipped. A row whose text is blank while another of its cells is not
/// keeps its place with an empty `text`, so that results line up with the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Ticket {
    pub text: String,
    pub label: Option<String>,
}

/// The label of a text that belongs to no route.
pub const OUT_OF_SCOPE: &str = "oos";

/// Which columns to read, where their names don't make it plain.
#[derive(Clone, Debug, Default)]
pub struct Columns {
    pub text: Option<String>,
    pub label: Option<String>,
    /// A row without a label is an error.
    pub labels_required: bool,
    /// A label may be a JSON list, whose items are then joined by semicolons.
    pub label_is_a_list: bool,
}

/// A row that is not blank, as it was written.
#[derive(Default)]
struct Row {
    line: usize,
    subject: String,
    text: String,
    label: String,
}

struct Fault {
    line: Option<usize>,
    cause: String,
}

impl Fault {
    fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    fn of_file(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

/// The tickets in their order, or a message that names the file, the line and the cause.
pub fn read(file_name: &str, bytes: &[u8], columns: &Columns) -> Result<Vec<Ticket>, String> {
    rows(file_name, bytes, columns).and_then(|rows| tickets(rows, columns)).map_err(|fault| match fault.line {
        Some(line) => format!("{file_name}, line {line}: {}", fault.cause),
        None => format!("{file_name}: {}", fault.cause),
    })
}

fn rows(file_name: &str, bytes: &[u8], columns: &Columns) -> Result<Vec<Row>, Fault> {
    let text = decode::text(bytes)?;
    if text.trim().is_empty() {
        return Err(Fault::of_file("the file is empty"));
    }
    let extension = Path::new(file_name).extension().unwrap_or_default().to_string_lossy().to_lowercase();
    if ["json", "jsonl", "ndjson"].contains(&extension.as_str()) || json::is_likely(&text) {
        return json::rows(&text, columns);
    }
    let names_columns = columns.labels_required || columns.text.is_some() || columns.label.is_some();
    // Excel saves "Unicode text" as a .txt with tabs.
    let separators: &[u8] = if extension == "txt" && !names_columns { b"\t" } else { b",;\t|" };
    match delimited::Table::find(&text, separators, columns) {
        Some(table) if extension != "txt" || table.width() > 1 => table.rows(columns),
        _ if names_columns || ["csv", "tsv", "tab"].contains(&extension.as_str()) => {
            Err(delimited::no_header(&text, columns))
        }
        _ => {
            let lines = (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty());
            Ok(lines.map(|(line, text)| Row { line, text: text.into(), ..Row::default() }).collect())
        }
    }
}

fn tickets(rows: Vec<Row>, columns: &Columns) -> Result<Vec<Ticket>, Fault> {
    let mut tickets = Vec::with_capacity(rows.len());
    for row in rows {
        let label = one_line(&tidy(&row.label));
        if label.is_empty() && columns.labels_required {
            return Err(Fault::at(row.line, "the row has no label; give it one, or remove it"));
        }
        let (subject, text) = (tidy(&row.subject), tidy(&row.text));
        let text = if text.starts_with(&subject) { text } else { format!("{subject}\n\n{text}").trim_end().into() };
        tickets.push(Ticket { text, label: (!label.is_empty()).then_some(label) });
    }
    if tickets.is_empty() {
        return Err(Fault::of_file("the file has no tickets"));
    }
    if tickets.iter().all(|ticket| ticket.text.is_empty()) {
        return Err(Fault::of_file("the text is blank in every row"));
    }
    unify_labels(&mut tickets);
    Ok(tickets)
}

fn tidy(cell: &str) -> String {
    let cell: String = cell.nfc().filter(|c| *c != '\0').map(|c| if c == '\u{a0}' { ' ' } else { c }).collect();
    cell.trim().into()
}

/// Labels that differ only in how they were typed all take their commonest spelling.
fn unify_labels(tickets: &mut [Ticket]) {
    let key = |label: &str| label.nfkc().collect::<String>().to_lowercase().trim_end_matches('.').replace('_', " ");
    let mut counts = HashMap::<String, usize>::new();
    for label in tickets.iter().filter_map(|ticket| ticket.label.clone()) {
        *counts.entry(label).or_default() += 1;
    }
    let mut spellings: Vec<_> = counts.into_iter().collect();
    // Among equals the plainest wins: the shortest, then lower case.
    spellings.sort_by_cached_key(|(label, count)| (Reverse(*count), label.len(), Reverse(label.clone())));
    let mut chosen = HashMap::from([(OUT_OF_SCOPE.to_owned(), OUT_OF_SCOPE.to_owned())]);
    for (label, _) in spellings {
        chosen.entry(key(&label)).or_insert(label);
    }
    for label in tickets.iter_mut().filter_map(|ticket| ticket.label.as_mut()) {
        *label = chosen[&key(label)].clone();
    }
}
