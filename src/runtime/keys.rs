//! API keys. They are kept in the database, and can be managed with no desk running.

use std::sync::Arc;

use crate::{
    domain::{Key, KeyId, KeyRole, Time},
    store::{Database, Store, StoreError},
};

pub struct Keys(Store);

impl Keys {
    pub(super) fn in_store(store: Store) -> Keys {
        Keys(store)
    }

    /// Opens the database for its keys alone. `close` it afterwards.
    pub async fn open(database: &Database) -> anyhow::Result<Keys> {
        Ok(Keys(Store::open(database, Arc::new(|_| {})).await?))
    }

    pub async fn close(self) {
        self.0.close().await;
    }

    /// Revoked keys count: revoking the last one must not open the service.
    pub async fn any(&self) -> Result<bool, StoreError> {
        self.0.has_keys().await
    }

    pub async fn all(&self) -> Result<Vec<Key>, StoreError> {
        self.0.keys().await
    }

    /// `None` for a key that is unknown or revoked.
    pub async fn with_secret(&self, secret: &str) -> Result<Option<Key>, StoreError> {
        Ok(self.0.key_with_secret(secret).await?.filter(|key| key.revoked_at.is_none()))
    }

    pub async fn is_active(&self, id: &KeyId) -> Result<bool, StoreError> {
        Ok(self.0.key(id).await?.is_some_and(|key| key.revoked_at.is_none()))
    }

    /// Gives the key and its secret, which is not stored and cannot be had again.
    pub async fn create(
        &self,
        name: String,
        role: KeyRole,
        specialist: Option<String>,
        now: Time,
    ) -> Result<(Key, String), StoreError> {
        let id = format!("key_{}", hex::encode(rand::random::<[u8; 6]>())).into();
        let secret = format!("baton_{}", hex::encode(rand::random::<[u8; 32]>()));
        let key = Key { id, name, role, specialist, created_at: now, revoked_at: None };
        self.0.add_key(&key, &secret).await?;
        Ok((key, secret))
    }

    pub async fn revoke(&self, key: &Key, now: Time) -> Result<(), StoreError> {
        self.0.update_key(&Key { revoked_at: key.revoked_at.or(Some(now)), ..key.clone() }).await
    }
}
