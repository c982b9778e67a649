//! Runs queries, and reads their rows.

use futures_util::{FutureExt, TryFutureExt};
use serde::de::DeserializeOwned;

use super::{
    Cursor, Page, Store, StoreError, Window, abbreviations,
    connection::Row,
    sql::{Sql, sql},
};

/// The record in the row's first column.
pub(super) fn json<T: DeserializeOwned>(row: &Row) -> Result<T, StoreError> {
    Ok(serde_json::from_str(&abbreviations::expand(row.try_get(0)?))?)
}

impl Store {
    pub(super) async fn rows(&self, sql: Sql) -> Result<Vec<Row>, StoreError> {
        self.pool.run(sql, |connection, sql| connection.fetch(sql).err_into().boxed()).await
    }

    /// The first column of the first row; 0 if that is missing or null.
    pub(super) async fn number(&self, sql: Sql) -> Result<i64, StoreError> {
        let number = self.rows(sql).await?.first().map(|row| row.try_get::<Option<i64>>(0)).transpose()?;
        Ok(number.flatten().unwrap_or(0))
    }

    /// The text in the first column of each row.
    pub(super) async fn texts<T: From<String>>(&self, sql: Sql) -> Result<Vec<T>, StoreError> {
        self.rows(sql).await?.iter().map(|row| Ok(row.try_get::<String>(0)?.into())).collect()
    }

    /// The record in the first column of each row.
    pub(super) async fn all<T: DeserializeOwned>(&self, sql: Sql) -> Result<Vec<T>, StoreError> {
        self.rows(sql).await?.iter().map(json).collect()
    }

    pub(super) async fn one<T: DeserializeOwned>(&self, sql: Sql) -> Result<Option<T>, StoreError> {
        Ok(self.all(sql).await?.pop())
    }

    /// `sql` selects a record and then the two values of a cursor, in their order.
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
