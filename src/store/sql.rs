//! Statements that both databases accept. Values are always bound, never written into the text.

use std::{fmt::Write, sync::Arc, time::Duration};

use sqlx::{Arguments, AssertSqlSafe, Postgres, Sqlite, postgres::PgArguments, query::Query, sqlite::SqliteArguments};

use crate::domain::{ConversationKey, NodeId, Time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    /// A clause that locks the rows of a `SELECT`. SQLite needs none, because its writes never overlap.
    pub fn locking(self, clause: &'static str) -> &'static str {
        if self == Dialect::Postgres { clause } else { "" }
    }
}

/// What a `?` stands for. PostgreSQL needs even a null to have a type.
#[derive(Clone, Debug)]
pub(super) enum Cell {
    Number(Option<i64>),
    Text(Option<Arc<str>>),
    /// A `SELECT` of these rows, with columns `column1` and so on. There must be a row, and the first column must
    /// have no null.
    Rows(Vec<Vec<Cell>>),
}

impl Cell {
    fn number(&self) -> Option<i64> {
        if let Cell::Number(number) = self { *number } else { None }
    }

    fn text(&self) -> Option<&str> {
        if let Cell::Text(text) = self { text.as_deref() } else { None }
    }
}

macro_rules! cell_from {
    ($($from:ty => $convert:expr,)*) => {$(
        impl From<$from> for Cell {
            fn from(value: $from) -> Cell {
                ($convert)(value)
            }
        }
    )*};
}

cell_from! {
    i64 => |number| Cell::Number(Some(number)),
    usize => |number| Cell::Number(Some(i64::try_from(number).unwrap_or(i64::MAX))),
    Duration => |span: Duration| Cell::Number(Some(i64::try_from(span.as_millis()).unwrap_or(i64::MAX))),
    Time => |time: Time| Cell::Number(Some(time.0)),
    Option<Time> => |time: Option<Time>| Cell::Number(time.map(|time| time.0)),
    ConversationKey => |key: ConversationKey| Cell::Number(Some(key.0)),
    &NodeId => |node: &NodeId| Cell::Text(Some((**node).into())),
    Arc<str> => |text| Cell::Text(Some(text)),
    String => |text: String| Cell::Text(Some(text.into())),
    &str => |text: &str| Cell::Text(Some(text.into())),
    Option<&str> => |text: Option<&str>| Cell::Text(text.map(Arc::from)),
    Vec<Vec<Cell>> => Cell::Rows,
}

macro_rules! cells {
    ($($value:expr),* $(,)?) => { vec![$($crate::store::sql::Cell::from($value)),*] };
}

/// `sql!("… WHERE a = ? AND b = ?", a, b)`
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Sql { text: String::from($text), cells: $crate::store::sql::cells![$($value),*] }
    };
}
pub(super) use {cells, sql};

#[derive(Clone, Debug)]
pub(super) struct Sql {
    pub text: String,
    pub cells: Vec<Cell>,
}

impl Sql {
    pub fn push(&mut self, more: Sql) {
        self.text.push_str(&more.text);
        self.cells.extend(more.cells);
    }

    pub fn for_sqlite(&self) -> sqlx::Result<Query<'static, Sqlite, SqliteArguments>> {
        let mut arguments = SqliteArguments::default();
        let text = self.filled_in(|text, cell| bind_for_sqlite(text, &mut arguments, cell))?;
        Ok(sqlx::query_with(AssertSqlSafe(text), arguments))
    }

    pub fn for_postgres(&self) -> sqlx::Result<Query<'static, Postgres, PgArguments>> {
        let mut arguments = PgArguments::default();
        let text = self.filled_in(|text, cell| bind_for_postgres(text, &mut arguments, cell))?;
        Ok(sqlx::query_with(AssertSqlSafe(text), arguments))
    }

    /// The text, with whatever `bind` writes in place of each `?`.
    fn filled_in(&self, mut bind: impl FnMut(&mut String, &Cell) -> Result<(), BindError>) -> sqlx::Result<String> {
        let mut text = String::with_capacity(2 * self.text.len());
        let mut cells = self.cells.iter();
        for part in self.text.split('?') {
            text.push_str(part);
            if let Some(cell) = cells.next() {
                bind(&mut text, cell).map_err(sqlx::Error::Encode)?;
            }
        }
        Ok(text)
    }
}

type BindError = sqlx::error::BoxDynError;

/// Rows are padded to a power of two with rows of nulls, so that a few prepared statements serve any number of them.
fn bind_for_sqlite(text: &mut String, arguments: &mut SqliteArguments, cell: &Cell) -> Result<(), BindError> {
    let mut bind = |cell: &Cell| match cell {
        Cell::Text(text) => arguments.add(text.clone()),
        other => arguments.add(other.number()),
    };
    let Cell::Rows(rows) = cell else {
        text.push('?');
        return bind(cell);
    };
    let (height, width) = (rows.len().next_power_of_two(), rows.first().map_or(1, Vec::len));
    let values = format!("({}?),", "?,".repeat(width - 1)).repeat(height);
    write!(text, "SELECT * FROM (VALUES {}) WHERE column1 IS NOT NULL", values.trim_end_matches(','))?;
    let padding = std::iter::repeat_n(&Cell::Number(None), (height - rows.len()) * width);
    rows.iter().flatten().chain(padding).try_for_each(bind)
}

/// Rows go as one array for each column, so that one prepared statement serves any number of them.
fn bind_for_postgres(text: &mut String, arguments: &mut PgArguments, cell: &Cell) -> Result<(), BindError> {
    let Cell::Rows(rows) = cell else {
        match cell {
            Cell::Text(text) => arguments.add(text.as_deref())?,
            other => arguments.add(other.number())?,
        }
        return Ok(write!(text, "${}", arguments.len())?);
    };
    let (mut arrays, mut names) = (Vec::new(), Vec::new());
    for (index, first) in rows.first().into_iter().flatten().enumerate() {
        let column = rows.iter().map(|row| &row[index]);
        match first {
            Cell::Text(_) => arguments.add(column.map(Cell::text).collect::<Vec<_>>())?,
            _ => arguments.add(column.map(Cell::number).collect::<Vec<_>>())?,
        }
        arrays.push(format!("${}", arguments.len()));
        names.push(format!("column{}", index + 1));
    }
    Ok(write!(text, "SELECT * FROM unnest({}) AS given ({})", arrays.join(", "), names.join(", "))?)
}
