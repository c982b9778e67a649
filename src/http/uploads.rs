//! Shares out the memory that request bodies take while they arrive.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, PoisonError},
};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::engine::Refusal;

/// This much of each body is not counted, so that large uploads cannot starve ordinary requests.
const UNCOUNTED_BYTES: usize = 64 << 10;
const BYTES_FOR_KEYS: usize = 128 << 20;
/// Browsers have a budget of their own, so that no customer can hold up the desk's mail.
const BYTES_FOR_TOKENS: usize = 64 << 20;

type Conversations = Arc<Mutex<HashSet<String>>>;

pub struct Uploads {
    for_keys: Arc<Semaphore>,
    for_tokens: Arc<Semaphore>,
    /// Those whose tokens have a large upload in progress. Each may have one.
    uploading: Conversations,
}

/// One body's share. It is given back when this is dropped.
pub struct Upload {
    budget: Arc<Semaphore>,
    held: Option<OwnedSemaphorePermit>,
    /// The conversation of the token that sends it, if a token does.
    conversation: Option<String>,
    uploading: Conversations,
}

impl Uploads {
    /// Either budget has room for at least one of the largest bodies.
    pub fn new(largest_body: usize) -> Uploads {
        let budget = |bytes: usize| Arc::new(Semaphore::new(bytes.max(largest_body).min(Semaphore::MAX_PERMITS)));
        Uploads { for_keys: budget(BYTES_FOR_KEYS), for_tokens: budget(BYTES_FOR_TOKENS), uploading: Arc::default() }
    }

    pub fn begin(&self, token_conversation: Option<String>) -> Upload {
        let budget = if token_conversation.is_some() { &self.for_tokens } else { &self.for_keys };
        Upload {
            budget: budget.clone(),
            held: None,
            conversation: token_conversation,
            uploading: self.uploading.clone(),
        }
    }
}

impl Upload {
    /// Makes room for a body that has reached this length.
    pub fn grow_to(&mut self, length: usize) -> Result<(), Refusal> {
        let held = self.held.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let more = length.saturating_sub(UNCOUNTED_BYTES + held);
        if more == 0 {
            return Ok(());
        }
        let permit = u32::try_from(more).ok().and_then(|more| self.budget.clone().try_acquire_many_owned(more).ok());
        let permit = permit.ok_or(Refusal::Overloaded("Too many large requests are in progress."))?;
        if let Some(held) = &mut self.held {
            held.merge(permit);
            return Ok(());
        }
        if let Some(conversation) = &self.conversation
            && !self.uploading.lock().unwrap_or_else(PoisonError::into_inner).insert(conversation.clone())
        {
            return Err(Refusal::Overloaded("This conversation already has a large request in progress."));
        }
        self.held = Some(permit);
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(conversation) = self.conversation.as_ref().filter(|_| self.held.is_some()) {
            self.uploading.lock().unwrap_or_else(PoisonError::into_inner).remove(conversation);
        }
    }
}
