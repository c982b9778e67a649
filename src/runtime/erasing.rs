//! Erases a conversation, and keeps a late reply from beginning it again.

use std::time::Duration;

use super::{desk::Desk, error::DeskError};
use crate::{
    domain::ConversationId,
    engine::{Actor, Refusal},
    store::StoreError,
};

const REMEMBERED_FOR: Duration = Duration::from_hours(30 * 24);

impl Desk {
    pub async fn erase(&self, id: &ConversationId, actor: &Actor) -> Result<(), DeskError> {
        let handle = self.slots.handle(id);
        loop {
            let (key, revision) = if actor.seen_version.is_some() {
                let state = self.state(id).await?;
                actor.require_current(&state)?;
                (state.key, Some(state.revision))
            } else {
                // Without reading the state, which may be damaged.
                (self.store.key_of(id).await?.ok_or(Refusal::NotFound("conversation"))?, None)
            };
            // First, so that there is no moment in which it is gone and not known to be.
            self.store.note_erasure(&self.id_hash(id), self.now()).await?;
            if self.store.erase(&[(key, revision)]).await? > 0 {
                handle.publish_erasure(key);
                break;
            }
        }
        if let Some(unannounced) = &self.unannounced {
            unannounced.add_conversation(id);
        }
        self.signal_new_rulings();
        Ok(self.store.flush_erasures().await?)
    }

    /// Whether a conversation of this id was erased lately. Its customer may have begun another since.
    pub(super) async fn was_erased(&self, id: &ConversationId) -> Result<bool, StoreError> {
        self.store.was_erased(&self.id_hash(id)).await
    }

    pub(super) async fn forget_old_erasures(&self) -> Result<(), StoreError> {
        self.store.forget_erasures(self.now().minus(REMEMBERED_FOR)).await
    }

    fn id_hash(&self, id: &ConversationId) -> String {
        self.hasher().fingerprint("erased", id.to_string().into())
    }
}
