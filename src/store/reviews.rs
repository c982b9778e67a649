//! Triage's past decisions, and staff's reviews of them.

use super::{Store, StoreError, sql::sql};
use crate::domain::{Address, Event, Review};

impl Store {
    /// Up to `limit` of the `latest` decisions, at random. One that has a review is drawn only if that was not random:
    /// reviews that were picked for being hard would otherwise leave an easier sample.
    pub async fn draw_decisions(&self, latest: usize, limit: usize) -> Result<Vec<Event>, StoreError> {
        let text = "SELECT body FROM events WHERE position IN (
                      SELECT position FROM (
                        SELECT position, conversation, number FROM events WHERE type = 'triage.decided'
                        ORDER BY position DESC LIMIT ?
                      ) AS pool
                      WHERE NOT EXISTS (
                        SELECT 1 FROM reviews
                        WHERE reviews.conversation = pool.conversation AND reviews.number = pool.number AND is_random = 1
                      )
                      ORDER BY random() LIMIT ?
                    ) ORDER BY random()";
        self.all(sql!(text, latest, limit)).await
    }

    pub async fn event_at(&self, Address { key, number }: Address) -> Result<Option<Event>, StoreError> {
        self.one(sql!("SELECT body FROM events WHERE conversation = ? AND number = ?", key, number)).await
    }

    /// Replaces the decision's earlier review. Tells whether the decision is still there.
    pub async fn put_review(&self, Address { key, number }: Address, review: &Review) -> Result<bool, StoreError> {
        // With the lock, an erasure cannot come between the look at the event and the insert.
        let text = format!(
            "INSERT INTO reviews (conversation, number, is_random, decided_at, reviewed_at, body)
             SELECT conversation, number, ?, ?, ?, ? FROM events WHERE conversation = ? AND number = ? {}
             ON CONFLICT (conversation, number) DO UPDATE
             SET is_random = excluded.is_random, reviewed_at = excluded.reviewed_at, body = excluded.body",
            self.dialect.locking("FOR KEY SHARE")
        );
        let (is_random, body) = (i64::from(review.random), serde_json::to_string(review)?);
        let statement = sql!(text, is_random, review.decision.created_at, review.created_at, body, key, number);
        Ok(self.write(statement).await? > 0)
    }

    /// Tells whether there was one.
    pub async fn remove_review(&self, Address { key, number }: Address) -> Result<bool, StoreError> {
        Ok(self.write(sql!("DELETE FROM reviews WHERE conversation = ? AND number = ?", key, number)).await? > 0)
    }

    pub async fn latest_reviews(&self, limit: usize) -> Result<Vec<Review>, StoreError> {
        let text = "SELECT body FROM reviews ORDER BY reviewed_at DESC, conversation DESC, number DESC LIMIT ?";
        self.all(sql!(text, limit)).await
    }

    /// The random reviews of the latest decisions that have one.
    pub async fn latest_sample(&self, limit: usize) -> Result<Vec<Review>, StoreError> {
        self.all(sql!("SELECT body FROM reviews WHERE is_random = 1 ORDER BY decided_at DESC LIMIT ?", limit)).await
    }

    /// Changes whenever the corrections or the reviews do, and is cheap enough to poll.
    pub async fn rulings_checksum(&self) -> Result<(i64, i64), StoreError> {
        let text = "SELECT COUNT(*), CAST(COALESCE(SUM(part), 0) AS BIGINT) FROM (
                      SELECT conversation % 1000000007 + number AS part FROM corrections
                      UNION ALL SELECT conversation % 1000000007 + reviewed_at % 1000000007 FROM reviews
                    ) AS parts";
        let rows = self.rows(sql!(text)).await?;
        rows.first().map_or(Ok((0, 0)), |row| Ok((row.try_get(0)?, row.try_get(1)?)))
    }
}
