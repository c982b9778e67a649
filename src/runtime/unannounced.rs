//! What this process has changed, and has yet to tell the other replicas.

use std::{
    collections::HashSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use tokio::sync::Notify;

use crate::{
    domain::{ConversationId, NodeId},
    store::Announcement,
};

#[derive(Default)]
pub(super) struct Unannounced {
    changes: Mutex<Changes>,
    added: Notify,
}

#[derive(Default)]
struct Changes {
    conversations: HashSet<ConversationId>,
    rulings: bool,
}

impl Unannounced {
    pub fn add_conversation(&self, id: &ConversationId) {
        self.changes().conversations.insert(id.clone());
        self.added.notify_one();
    }

    pub fn add_rulings(&self) {
        self.changes().rulings = true;
        self.added.notify_one();
    }

    pub async fn until_added(&self) {
        self.added.notified().await;
    }

    /// `None` if there is nothing to tell.
    pub fn take(&self, from: &NodeId) -> Option<Announcement> {
        let Changes { conversations, rulings } = std::mem::take(&mut *self.changes());
        let is_news = rulings || !conversations.is_empty();
        is_news.then(|| Announcement { from: from.clone(), conversations: Vec::from_iter(conversations), rulings })
    }

    fn changes(&self) -> MutexGuard<'_, Changes> {
        self.changes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
