//! What an admin sees of the outbox, and can do to it.

use super::{
    Cursor, Page, Store, StoreError, Window,
    connection::Row,
    outbox::WAKE,
    sql::{Sql, sql},
};
use crate::domain::{DeliveryId, FailedDelivery, QueuedDelivery, Time};

const ID_PREFIX: &str = "dlv_";
const LISTED: &str = "SELECT deliveries.id, endpoint, conversations.id, type, attempts, error";
const WITH_CONVERSATIONS: &str = "FROM deliveries JOIN conversations ON key = conversation";

/// Which failed deliveries are meant.
#[derive(Clone, Copy)]
pub enum Failures<'a> {
    WithId(&'a DeliveryId),
    /// Of one endpoint, or of every one.
    All(Option<&'a str>),
    /// The same, without those that may have arrived.
    Certain(Option<&'a str>),
}

impl Failures<'_> {
    fn after(self, mut statement: Sql) -> Sql {
        statement.push(sql!(" WHERE failed_at IS NOT NULL"));
        statement.push(match self {
            Failures::WithId(id) => {
                let number = id.strip_prefix(ID_PREFIX).and_then(|number| number.parse::<i64>().ok());
                sql!(" AND deliveries.id = ?", number.unwrap_or(0))
            }
            Failures::All(endpoint) => sql!(" AND endpoint = COALESCE(?, endpoint)", endpoint),
            Failures::Certain(endpoint) => sql!(" AND endpoint = COALESCE(?, endpoint) AND in_doubt = 0", endpoint),
        });
        statement
    }
}

/// How many deliveries to one endpoint are not yet made.
pub struct Backlog {
    pub endpoint: String,
    pub queued: i64,
    pub failed: i64,
}

fn id(row: &Row) -> Result<DeliveryId, StoreError> {
    Ok(format!("{ID_PREFIX}{}", row.try_get::<i64>(0)?).into())
}

fn attempts(row: &Row) -> Result<u32, StoreError> {
    Ok(u32::try_from(row.try_get::<i64>(4)?).unwrap_or(u32::MAX))
}

impl Store {
    /// Oldest first. `query` starts with `LISTED`, and ends in a `WHERE` clause.
    async fn deliveries<T>(
        &self,
        mut query: Sql,
        window: Window,
        read: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Page<T>, StoreError> {
        let after = window.after.unwrap_or_default().0;
        query.push(sql!(" AND deliveries.id > ? ORDER BY deliveries.id LIMIT ?", after, window.limit + 1));
        let mut rows = self.rows(query).await?;
        let more = rows.len() > window.limit;
        rows.truncate(window.limit);
        let next = rows.last().filter(|_| more).map(|last| last.try_get(0)).transpose()?.map(|id| Cursor(id, 0));
        Ok(Page { items: rows.iter().map(read).collect::<Result<_, StoreError>>()?, next })
    }

    pub async fn queued_deliveries(
        &self,
        endpoint: Option<&str>,
        window: Window,
    ) -> Result<Page<QueuedDelivery>, StoreError> {
        let disabled = self.disabled_endpoints().await?;
        let text = format!(
            "{LISTED}, deliveries.due_at {WITH_CONVERSATIONS} WHERE failed_at IS NULL AND endpoint = COALESCE(?, endpoint)"
        );
        let read = |row: &Row| {
            let endpoint: String = row.try_get(1)?;
            Ok(QueuedDelivery {
                id: id(row)?,
                endpoint_disabled: disabled.iter().any(|(name, _)| *name == endpoint),
                endpoint,
                conversation_id: row.try_get::<String>(2)?.into(),
                r#type: row.try_get(3)?,
                attempts: attempts(row)?,
                error: row.try_get(5)?,
                due_at: Time(row.try_get(6)?),
            })
        };
        self.deliveries(sql!(text, endpoint), window, read).await
    }

    pub async fn failed_deliveries(
        &self,
        endpoint: Option<&str>,
        window: Window,
    ) -> Result<Page<FailedDelivery>, StoreError> {
        let query = Failures::All(endpoint).after(sql!(format!("{LISTED}, in_doubt, failed_at {WITH_CONVERSATIONS}")));
        let read = |row: &Row| {
            Ok(FailedDelivery {
                id: id(row)?,
                endpoint: row.try_get(1)?,
                conversation_id: row.try_get::<String>(2)?.into(),
                r#type: row.try_get(3)?,
                attempts: attempts(row)?,
                error: row.try_get(5)?,
                outcome_unknown: row.try_get::<i64>(6)? != 0,
                failed_at: Time(row.try_get(7)?),
            })
        };
        self.deliveries(query, window, read).await
    }

    pub async fn delivery_backlogs(&self) -> Result<Vec<Backlog>, StoreError> {
        let text = "SELECT endpoint, COUNT(*) - COUNT(failed_at), COUNT(failed_at) FROM deliveries GROUP BY endpoint";
        let read =
            |row: &Row| Ok(Backlog { endpoint: row.try_get(0)?, queued: row.try_get(1)?, failed: row.try_get(2)? });
        self.rows(sql!(text)).await?.iter().map(read).collect()
    }

    /// Ends the pauses between attempts, enables the endpoints, and tells how many deliveries are queued for them.
    /// One that may have arrived keeps its wait.
    pub async fn send_now(&self, endpoint: Option<&str>, now: Time) -> Result<u64, StoreError> {
        const CHOSEN: &str = "endpoint = COALESCE(?, endpoint)";
        let enable = sql!(format!("DELETE FROM disabled_endpoints WHERE {CHOSEN}"), endpoint);
        let hurry = format!("UPDATE deliveries SET due_at = ? WHERE failed_at IS NULL AND in_doubt = 0 AND {CHOSEN}");
        // It locks the lanes in the order in which commits do.
        let wake = format!(
            "UPDATE lanes SET {WAKE} WHERE (conversation, endpoint) IN
             (SELECT conversation, endpoint FROM lanes WHERE {CHOSEN} ORDER BY 1, 2 {})",
            self.dialect.locking("FOR UPDATE")
        );
        let wake = sql!(wake, endpoint);
        Ok(self.write_each(vec![enable, sql!(hurry, now, endpoint), wake]).await?[1])
    }

    /// Queues them again, with a fresh schedule, enables their endpoints, and tells how many there were.
    pub async fn retry_deliveries(&self, which: Failures<'_>, now: Time) -> Result<u64, StoreError> {
        let mut enable =
            which.after(sql!("DELETE FROM disabled_endpoints WHERE endpoint IN (SELECT endpoint FROM deliveries"));
        enable.push(sql!(")"));
        let revive = sql!("UPDATE deliveries SET failed_at = NULL, attempts = 0, in_doubt = 0, due_at = ?", now);
        let wake = format!(
            "INSERT INTO lanes (conversation, endpoint, due_at) SELECT DISTINCT conversation, endpoint, due_at
             FROM deliveries WHERE failed_at IS NULL AND due_at = ? ORDER BY 1, 2
             ON CONFLICT (conversation, endpoint) DO UPDATE SET {WAKE}"
        );
        Ok(self.transact(vec![enable, which.after(revive), sql!(wake, now)]).await?[1])
    }

    pub async fn discard_delivery(&self, id: &DeliveryId) -> Result<u64, StoreError> {
        self.write(Failures::WithId(id).after(sql!("DELETE FROM deliveries"))).await
    }

    pub async fn disable_endpoint(&self, endpoint: &str, address: &str) -> Result<(), StoreError> {
        let text = "INSERT INTO disabled_endpoints (endpoint, address) VALUES (?, ?) ON CONFLICT DO NOTHING";
        self.write(sql!(text, endpoint, address)).await.map(drop)
    }

    /// Each one's name, and the address at which it was disabled.
    pub async fn disabled_endpoints(&self) -> Result<Vec<(String, String)>, StoreError> {
        let rows = self.rows(sql!("SELECT endpoint, address FROM disabled_endpoints")).await?;
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }
}
