//! Finds conversations by their customer, by their words, and by what their turns rested on.

mod terms;

use std::{sync::Arc, time::Duration};

use tokio::time::{sleep, timeout};

use super::desk::Desk;
use crate::{
    domain::{SourceKind, State},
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
    pub procedure: Option<String>,
    pub article: Option<String>,
    /// With a procedure or an article, it must have been used under this version.
    pub desk_version: Option<String>,
}

impl Search {
    fn terms_of_use(&self) -> Vec<String> {
        let named = [(SourceKind::Procedure, &self.procedure), (SourceKind::Article, &self.article)];
        let sources = named.into_iter().filter_map(|(kind, name)| Some((kind, name.as_deref()?)));
        let version = self.desk_version.as_deref();
        let of_version = version.map(|_| terms::of_use(None, version));
        sources.map(|source| terms::of_use(Some(source), version)).chain(of_version).collect()
    }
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
        filter.terms.extend(search.terms_of_use());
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
