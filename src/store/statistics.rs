//! The hourly sums.
//!
//! On PostgreSQL, commits that added to the same rows would have to take turns. So they only append to `new_tallies`,
//! which is folded into `tallies` later, and a query reads both.

use super::{Dialect, Store, StoreError, connection::Row, sql::sql, tables::HOUR};
use crate::domain::Time;

/// One statistic's sum over one period.
pub struct Sum {
    pub period: Time,
    pub name: String,
    pub label: String,
    pub amount: i64,
}

impl Sum {
    fn in_row(row: &Row) -> Result<Sum, StoreError> {
        Ok(Sum {
            period: Time(row.try_get(0)?),
            name: row.try_get(1)?,
            label: row.try_get(2)?,
            amount: row.try_get(3)?,
        })
    }
}

impl Store {
    fn all_tallies(&self) -> &'static str {
        match self.dialect {
            Dialect::Sqlite => "tallies",
            Dialect::Postgres => "(TABLE tallies UNION ALL TABLE new_tallies) AS all_tallies",
        }
    }

    pub async fn sums(&self, since: Time, hours_in_period: i64) -> Result<Vec<Sum>, StoreError> {
        let text = format!(
            "SELECT hour - hour % ?, name, label, CAST(SUM(amount) AS BIGINT) FROM {} WHERE hour > ?
             GROUP BY 1, 2, 3 ORDER BY 1, 2, 3",
            self.all_tallies()
        );
        self.rows(sql!(text, hours_in_period * HOUR, since.0 - HOUR)).await?.iter().map(Sum::in_row).collect()
    }

    /// Each hour's `routes` in all, its `abstentions`, and its `languages` one by one. The newest hour is first.
    pub async fn decision_counts(&self, since: Time) -> Result<Vec<Sum>, StoreError> {
        let text = format!(
            "SELECT hour, name, CASE WHEN name = 'languages' THEN label ELSE '' END, CAST(SUM(amount) AS BIGINT)
             FROM {} WHERE hour > ? AND name IN ('routes', 'abstentions', 'languages') GROUP BY 1, 2, 3 ORDER BY 1 DESC",
            self.all_tallies()
        );
        self.rows(sql!(text, since.0 - HOUR)).await?.iter().map(Sum::in_row).collect()
    }

    /// Replicas that do this at once each take other rows. A sum stops at the largest number that its column holds.
    pub async fn fold_new_tallies(&self) -> Result<(), StoreError> {
        let text = format!(
            "WITH taken AS (
               DELETE FROM new_tallies WHERE ctid = ANY (ARRAY(SELECT ctid FROM new_tallies FOR UPDATE SKIP LOCKED))
               RETURNING *
             )
             INSERT INTO tallies SELECT hour, name, label, LEAST(SUM(amount), {most}) FROM taken
             GROUP BY 1, 2, 3 ORDER BY 1, 2, 3 ON CONFLICT (hour, name, label)
             DO UPDATE SET amount = LEAST(CAST(tallies.amount AS NUMERIC) + excluded.amount, {most})",
            most = i64::MAX
        );
        self.write(sql!(text)).await.map(drop)
    }
}
