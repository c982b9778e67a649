//! Statements that both databases accept. Values are always bound, never written into the text.

use std::time::Duration;

use serde::de::DeserializeOwned;
use sqlx::{
    Any, Arguments, AssertSqlSafe, Executor, Row,
    any::{AnyArguments, AnyRow},
};

use super::{Cursor, Page, Store, StoreError, Window};
use crate::domain::{ConversationKey, NodeId, Time};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Dialect {
    Sqlite,
    Postgres,
}

const LONGEST_SILENCE: Duration = Duration::from_secs(10);
pub(super) const SILENT: &str = "it did not answer in time";

impl Dialect {
    /// `None` if PostgreSQL stays silent. When its machine vanishes, TCP can take many minutes to say so, or never.
    pub async fn unless_silent<T>(self, exchange: impl Future<Output = T>) -> Option<T> {
        match self {
            Dialect::Sqlite => Some(exchange.await),
            Dialect::Postgres => tokio::time::timeout(LONGEST_SILENCE, exchange).await.ok(),
        }
    }
}

/// PostgreSQL needs even a null to have a type.
#[derive(Clone, Debug)]
pub(super) enum Cell {
    Number(Option<i64>),
    Text(Option<String>),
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
    &NodeId => |node: &NodeId| Cell::Text(Some(node.to_string())),
    String => |text| Cell::Text(Some(text)),
    &str => |text: &str| Cell::Text(Some(text.to_owned())),
    Option<&str> => |text: Option<&str>| Cell::Text(text.map(str::to_owned)),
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

    /// Puts a table of `rows`, with columns `column1` and so on, where the text says `{rows}`. It is padded to a
    /// power of two with rows of nulls, so that a few prepared statements serve every size of batch.
    pub fn over_rows(text: &str, rows: Vec<Vec<Cell>>) -> Sql {
        let nulls = rows.first().into_iter().flatten().map(|cell| match cell {
            Cell::Number(_) => Cell::Number(None),
            Cell::Text(_) => Cell::Text(None),
        });
        let nulls: Vec<Cell> = nulls.collect();
        let height = rows.len().next_power_of_two();
        let values = format!("({}?),", "?,".repeat(nulls.len().saturating_sub(1))).repeat(height);
        let table =
            format!("SELECT * FROM (VALUES {}) AS given WHERE column1 IS NOT NULL", values.trim_end_matches(','));
        let mut cells = Vec::with_capacity(height * nulls.len());
        let padding = height - rows.len();
        cells.extend(rows.into_iter().flatten());
        (0..padding).for_each(|_| cells.extend_from_slice(&nulls));
        Sql { text: text.replace("{rows}", &table), cells }
    }

    fn query(self, dialect: Dialect) -> Result<sqlx::query::Query<'static, Any, AnyArguments>, StoreError> {
        let mut arguments = AnyArguments::default();
        arguments.reserve(self.cells.len(), 0);
        for cell in self.cells {
            let added = match cell {
                Cell::Number(number) => arguments.add(number),
                Cell::Text(text) => arguments.add(text),
            };
            added.map_err(sqlx::Error::Encode)?;
        }
        let text = match dialect {
            Dialect::Sqlite => self.text,
            Dialect::Postgres => {
                let parts = self.text.split('?').enumerate();
                parts
                    .map(|(index, part)| if index == 0 { part.to_owned() } else { format!("${index}{part}") })
                    .collect()
            }
        };
        Ok(sqlx::query_with(AssertSqlSafe(text), arguments))
    }

    pub async fn execute<'c>(self, dialect: Dialect, on: impl Executor<'c, Database = Any>) -> Result<u64, StoreError> {
        Ok(self.query(dialect)?.execute(on).await?.rows_affected())
    }
}

pub(super) fn json<T: DeserializeOwned>(row: &AnyRow) -> Result<T, StoreError> {
    Ok(serde_json::from_str(row.try_get(0)?)?)
}

impl Store {
    pub(super) async fn rows(&self, sql: Sql) -> Result<Vec<AnyRow>, StoreError> {
        let (query, mut connection) = (sql.query(self.dialect)?, self.readers.acquire().await?);
        let Some(rows) = self.dialect.unless_silent(query.fetch_all(&mut *connection)).await else {
            connection.close_on_drop();
            return Err(StoreError::Database(SILENT.to_owned()));
        };
        Ok(rows?)
    }

    /// The text in the first column of each row.
    pub(super) async fn texts<T: From<String>>(&self, sql: Sql) -> Result<Vec<T>, StoreError> {
        self.rows(sql).await?.iter().map(|row| Ok(row.try_get::<String, _>(0)?.into())).collect()
    }

    /// The JSON in the first column of each row.
    pub(super) async fn all<T: DeserializeOwned>(&self, sql: Sql) -> Result<Vec<T>, StoreError> {
        self.rows(sql).await?.iter().map(json).collect()
    }

    pub(super) async fn one<T: DeserializeOwned>(&self, sql: Sql) -> Result<Option<T>, StoreError> {
        Ok(self.all(sql).await?.pop())
    }

    /// `sql` selects JSON and then the two values of a cursor, in their order.
    pub(super) async fn page<T: DeserializeOwned>(&self, mut sql: Sql, window: Window) -> Result<Page<T>, StoreError> {
        sql.push(sql!(" LIMIT ?", window.limit + 1));
        let mut rows = self.rows(sql).await?;
        let more = rows.len() > window.limit;
        rows.truncate(window.limit);
        let next = match rows.last() {
            Some(last) if more => Some(Cursor(last.try_get(1)?, last.try_get(2)?)),
            _ => None,
        };
        Ok(Page { items: rows.iter().map(json).collect::<Result<_, StoreError>>()?, next })
    }
}
