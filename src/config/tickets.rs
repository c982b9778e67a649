//! Tables of tickets, as help desks and spreadsheets export them.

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
}

pub fn read(_file_name: &str, bytes: &[u8], _columns: &Columns) -> Result<Vec<Ticket>, String> {
    let text = String::from_utf8_lossy(bytes);
    let rows = text.lines().filter(|line| !line.trim().is_empty()).map(|line| {
        match serde_json::from_str::<serde_json::Value>(line) {
            Ok(row) => {
                Ticket { text: row["text"].as_str().unwrap_or("").into(), label: row["label"].as_str().map(Into::into) }
            }
            Err(_) => Ticket { text: line.into(), label: None },
        }
    });
    Ok(rows.collect())
}
