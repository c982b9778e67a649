//! Finds conversations by their customer and by their words.

mod terms;

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::desk::Desk;
use crate::{
    domain::State,
    store::{ConversationFilter, Page, StoreError, Window},
};

const INDEX_EVERY: Duration = Duration::from_secs(1);
/// A search waits this long for the index to catch up. Only after an upgrade is it that far behind.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Search {
    /// Words that must all be in the conversation.
    pub text: Option<String>,
    /// The customer's id or email address.
    pub customer: Option<String>,
}

impl Desk {
    pub async fn conversations(
        &self,
        mut filter: ConversationFilter,
        search: &Search,
        window: Window,
    ) -> Result<Page<State>, StoreError> {
        if let Some(text) = &search.text {
            filter.terms = terms::of_text(text);
            if filter.terms.is_empty() {
                return Ok(Page { items: Vec::new(), next: None });
            }
        }
        filter.terms.extend(search.customer.as_deref().map(terms::of_customer));
        // A database that can only be read is still worth searching.
        if !filter.terms.is_empty()
            && let Ok(Err(error)) = timeout(PATIENCE, self.catch_up_index()).await
        {
            tracing::warn!(%error, "a search may miss the latest messages");
        }
        self.store.conversations(&filter, window).await
    }

    async fn catch_up_index(&self) -> Result<(), StoreError> {
        loop {
            let _one_batch_at_a_time = self.indexing.lock().await;
            let (mut batch, has_more) = self.store.unindexed().await?;
            if batch.is_empty() {
                return Ok(());
            }
            let indexing = tokio::task::spawn_blocking(move || {
                batch.iter_mut().for_each(terms::find_new);
                batch
            });
            let batch = indexing.await.map_err(|error| StoreError::Database(error.to_string()))?;
            self.store.save_search_terms(batch).await?;
            if !has_more {
                return Ok(());
            }
        }
    }
}

pub(super) async fn keep_indexing(desk: Arc<Desk>) {
    loop {
        if let Err(error) = desk.catch_up_index().await {
            tracing::warn!(%error, "the search index could not be brought up to date");
        }
        sleep(INDEX_EVERY).await;
    }
}
