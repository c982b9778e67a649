//! The outbox. A lane is one conversation's deliveries to one endpoint; whoever leases it sends them in order.
//! Finding work reads only an index of lanes, so it costs the same whatever the backlog.
//!
//! Whoever adds to a lane, or makes its deliveries due sooner, raises its revision. So a lane cannot be dropped as
//! empty, or put off, by a statement that began before that and has not seen it.

use super::{Store, StoreError, abbreviations, sql::sql};
use crate::domain::{ConversationKey, NodeId, Time};

const WAITING_IN_LANE: &str = "FROM deliveries
    WHERE deliveries.conversation = lanes.conversation AND deliveries.endpoint = lanes.endpoint AND failed_at IS NULL";

/// A lane that is leased has no time. Its holder sees the revision, and leaves it due.
pub(super) const WAKE: &str = "revision = lanes.revision + 1, due_at = CASE WHEN lanes.lease IS NULL THEN 0 END";

#[derive(Clone, Copy)]
pub struct Lane<'a> {
    pub conversation: ConversationKey,
    pub endpoint: &'a str,
    /// The process that leases it.
    pub node: &'a NodeId,
}

pub struct Delivery {
    pub id: i64,
    pub number: i64,
    pub due_at: Time,
    /// How many have failed.
    pub attempts: usize,
    /// It was sent, and may have arrived.
    pub in_doubt: bool,
    pub body: String,
}

/// An attempt that failed.
pub struct Setback {
    pub id: i64,
    pub attempts: usize,
    pub error: String,
    /// With none, it is given up.
    pub again_at: Option<Time>,
    pub in_doubt: bool,
}

impl Store {
    /// Leases up to `more` of the lanes that are due, and gives the conversations of all that `node` now holds.
    pub async fn claim_lanes(
        &self,
        endpoint: &str,
        node: &NodeId,
        now: Time,
        more: usize,
    ) -> Result<Vec<ConversationKey>, StoreError> {
        const DUE: &str = "SELECT conversation FROM lanes WHERE endpoint = ? AND due_at <= ?
            AND NOT EXISTS (SELECT 1 FROM disabled_endpoints WHERE endpoint = ?) ORDER BY due_at LIMIT ?";
        if !self.rows(sql!(DUE, endpoint, now, endpoint, more.min(1))).await?.is_empty() {
            let text = format!(
                "WITH due AS MATERIALIZED ({DUE} {})
                 UPDATE lanes SET lease = ?, due_at = NULL WHERE endpoint = ? AND conversation IN (SELECT * FROM due)",
                self.dialect.locking("FOR UPDATE SKIP LOCKED")
            );
            self.write(sql!(text, endpoint, now, endpoint, more, node, endpoint)).await?;
        }
        let held = self.rows(sql!("SELECT conversation FROM lanes WHERE lease = ? AND endpoint = ?", node, endpoint));
        held.await?.iter().map(|row| Ok(ConversationKey(row.try_get(0)?))).collect()
    }

    pub async fn free_orphaned_lanes(&self, now: Time) -> Result<(), StoreError> {
        const ORPHANED: &str = "lease IS NOT NULL AND lease NOT IN (SELECT id FROM nodes WHERE alive_until >= ?)";
        if !self.rows(sql!(format!("SELECT lease FROM lanes WHERE {ORPHANED} LIMIT 1"), now)).await?.is_empty() {
            let text = format!(
                "UPDATE lanes SET lease = NULL, due_at = 0 WHERE (conversation, endpoint) IN
                 (SELECT conversation, endpoint FROM lanes WHERE {ORPHANED} {})",
                self.dialect.locking("FOR UPDATE SKIP LOCKED")
            );
            self.write(sql!(text, now)).await?;
        }
        Ok(())
    }

    /// The first deliveries of a lane; none if its lease has been lost.
    pub async fn next_deliveries(&self, lane: Lane<'_>, limit: usize) -> Result<Vec<Delivery>, StoreError> {
        let Lane { conversation, endpoint, node } = lane;
        let query = sql!(
            "SELECT id, number, due_at, attempts, in_doubt, COALESCE(body, (SELECT body FROM events
                 WHERE events.conversation = deliveries.conversation AND events.number = deliveries.number))
             FROM deliveries WHERE conversation = ? AND endpoint = ? AND failed_at IS NULL
             AND EXISTS (SELECT 1 FROM lanes WHERE lanes.conversation = ? AND lanes.endpoint = ? AND lease = ?)
             ORDER BY number LIMIT ?",
            conversation,
            endpoint,
            conversation,
            endpoint,
            node,
            limit
        );
        let rows = self.rows(query).await?;
        let deliveries = rows.iter().map(|row| {
            Ok(Delivery {
                id: row.try_get(0)?,
                number: row.try_get(1)?,
                due_at: Time(row.try_get(2)?),
                attempts: usize::try_from(row.try_get::<i64>(3)?).unwrap_or_default(),
                in_doubt: row.try_get::<i64>(4)? != 0,
                body: abbreviations::expand(row.try_get(5)?),
            })
        });
        deliveries.collect()
    }

    /// Records that a delivery is about to be sent, to be looked at again at `until` if nothing is heard of it.
    /// Tells whether the caller may send it; only one caller can be told so.
    pub async fn doubt(&self, lane: Lane<'_>, id: i64, until: Time) -> Result<bool, StoreError> {
        let text = "UPDATE deliveries SET in_doubt = 1, due_at = ? WHERE id = ? AND in_doubt = 0
                    AND EXISTS (SELECT 1 FROM lanes WHERE lanes.conversation = ? AND lanes.endpoint = ? AND lease = ?)";
        Ok(self.write(sql!(text, until, id, lane.conversation, lane.endpoint, lane.node)).await? > 0)
    }

    /// The endpoint has shown that it got this one, so its lane need wait for it no longer.
    pub async fn confirm_delivery(
        &self,
        conversation: ConversationKey,
        endpoint: &str,
        number: i64,
    ) -> Result<(), StoreError> {
        let forget = "DELETE FROM deliveries WHERE conversation = ? AND endpoint = ? AND number = ?";
        let wake = format!("UPDATE lanes SET {WAKE} WHERE conversation = ? AND endpoint = ?");
        self.write_each(vec![sql!(forget, conversation, endpoint, number), sql!(wake, conversation, endpoint)])
            .await
            .map(drop)
    }

    /// Records what became of the attempts, and gives the lane up until its first delivery is due.
    pub async fn release_lane(
        &self,
        lane: Lane<'_>,
        done: &[i64],
        setback: Option<Setback>,
        now: Time,
    ) -> Result<(), StoreError> {
        let mut statements = Vec::new();
        if !done.is_empty() {
            let rows: Vec<_> = done.iter().map(|id| vec![(*id).into()]).collect();
            statements.push(sql!("DELETE FROM deliveries WHERE id IN (?)", rows));
        }
        statements.extend(setback.map(|Setback { id, attempts, error, again_at, in_doubt }| {
            sql!(
                "UPDATE deliveries SET attempts = ?, error = ?, due_at = ?, failed_at = ?, in_doubt = ?
                 WHERE id = ?",
                attempts,
                error,
                again_at.unwrap_or(now),
                again_at.is_none().then_some(now),
                i64::from(in_doubt),
                id
            )
        }));
        let ours = "conversation = ? AND endpoint = ? AND lease = ?";
        // The inner query sees the lane as of the statement's start, and the outer one as it is once it is locked.
        let is_unchanged = "lanes.revision = (SELECT seen.revision FROM lanes AS seen
            WHERE seen.conversation = lanes.conversation AND seen.endpoint = lanes.endpoint)";
        let first_due = format!("(SELECT due_at {WAITING_IN_LANE} ORDER BY number LIMIT 1)");
        let endings = [
            format!("DELETE FROM lanes WHERE {ours} AND {is_unchanged} AND NOT EXISTS (SELECT 1 {WAITING_IN_LANE})"),
            format!(
                "UPDATE lanes SET lease = NULL, due_at = COALESCE(CASE WHEN {is_unchanged} THEN {first_due} END, 0)
                 WHERE {ours}"
            ),
        ];
        statements.extend(endings.map(|text| sql!(text, lane.conversation, lane.endpoint, lane.node)));
        self.write_each(statements).await.map(drop)
    }
}
