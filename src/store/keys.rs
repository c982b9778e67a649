//! API keys. Only a hash of each secret is kept.

use sha2::{Digest, Sha256};

use super::{Store, StoreError, sql::sql};
use crate::domain::{Key, KeyId};

// The secrets are long and random, so a slow hash would add nothing.
fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

impl Store {
    pub async fn add_key(&self, key: &Key, secret: &str) -> Result<(), StoreError> {
        let body = serde_json::to_string(key)?;
        let insert = sql!(
            "INSERT INTO api_keys (id, hash, body) VALUES (?, ?, ?) ON CONFLICT (hash) DO NOTHING",
            &*key.id,
            hash(secret),
            body
        );
        self.write(insert).await.map(drop)
    }

    pub async fn update_key(&self, key: &Key) -> Result<(), StoreError> {
        let body = serde_json::to_string(key)?;
        self.write(sql!("UPDATE api_keys SET body = ? WHERE id = ?", body, &*key.id)).await.map(drop)
    }

    pub async fn key_with_secret(&self, secret: &str) -> Result<Option<Key>, StoreError> {
        self.one(sql!("SELECT body FROM api_keys WHERE hash = ?", hash(secret))).await
    }

    pub async fn key(&self, id: &KeyId) -> Result<Option<Key>, StoreError> {
        self.one(sql!("SELECT body FROM api_keys WHERE id = ?", &**id)).await
    }

    pub async fn keys(&self) -> Result<Vec<Key>, StoreError> {
        self.all(sql!("SELECT body FROM api_keys ORDER BY id")).await
    }

    pub async fn has_keys(&self) -> Result<bool, StoreError> {
        Ok(!self.rows(sql!("SELECT id FROM api_keys LIMIT 1")).await?.is_empty())
    }
}
