//! `once_per` keys, and the schemes by which they were made.

use serde::{Serialize, de::DeserializeOwned};

use super::{Store, StoreError, sql::sql};
use crate::domain::{ActionId, Time};

const HOLDS: &str = "(expires_at IS NULL OR expires_at > ?)";

impl Store {
    /// The id of the action that holds a key.
    pub async fn once_holder(&self, key: &str, now: Time) -> Result<Option<ActionId>, StoreError> {
        let query = sql!(format!("SELECT action_id FROM once_keys WHERE key = ? AND {HOLDS}"), key, now);
        Ok(self.texts(query).await?.pop())
    }

    pub async fn has_once_keys(&self, scheme_id: &str, now: Time) -> Result<bool, StoreError> {
        let query = sql!(format!("SELECT key FROM once_keys WHERE scheme = ? AND {HOLDS} LIMIT 1"), scheme_id, now);
        Ok(!self.rows(query).await?.is_empty())
    }

    /// The next keys of stored format 1, which name no scheme, each with its action's id.
    pub async fn unlabelled_once_keys(
        &self,
        after: &str,
        now: Time,
        limit: usize,
    ) -> Result<Vec<(String, ActionId)>, StoreError> {
        let text = format!(
            "SELECT key, action_id FROM once_keys WHERE key > ? AND scheme IS NULL AND {HOLDS} ORDER BY key LIMIT ?"
        );
        self.rows(sql!(text, after, now, limit))
            .await?
            .iter()
            .map(|row| Ok((row.try_get(0)?, row.try_get::<String>(1)?.into())))
            .collect()
    }

    /// Deletes up to `limit`, and tells how many.
    pub async fn delete_lapsed_once_keys(&self, now: Time, limit: usize) -> Result<u64, StoreError> {
        let text = "DELETE FROM once_keys WHERE key IN (SELECT key FROM once_keys WHERE expires_at <= ? LIMIT ?)";
        self.write(sql!(text, now, limit)).await
    }

    /// Lets the chosen `once_per` actions happen again. Only for actions that touched nothing real.
    pub async fn forget_once_keys(&self, is_chosen: impl Fn(&ActionId) -> bool) -> Result<(), StoreError> {
        let holders: Vec<ActionId> = self.texts(sql!("SELECT action_id FROM once_keys")).await?;
        let chosen = holders.iter().filter(|id| is_chosen(id));
        self.transact(chosen.map(|id| sql!("DELETE FROM once_keys WHERE action_id = ?", &**id)).collect())
            .await
            .map(drop)
    }

    pub async fn once_schemes<T: DeserializeOwned>(&self) -> Result<Vec<T>, StoreError> {
        self.all(sql!("SELECT body FROM once_schemes ORDER BY id")).await
    }

    pub async fn save_once_schemes(
        &self,
        schemes: impl Iterator<Item = (String, impl Serialize)>,
    ) -> Result<(), StoreError> {
        let text =
            "INSERT INTO once_schemes (id, body) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body";
        let statements = schemes.map(|(id, scheme)| Ok(sql!(text, id, serde_json::to_string(&scheme)?)));
        self.transact(statements.collect::<Result<_, StoreError>>()?).await.map(drop)
    }
}
