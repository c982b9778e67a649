use crate::{engine::Refusal, store::StoreError};

/// Why a command did nothing.
#[derive(Debug, thiserror::Error)]
pub enum DeskError {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl DeskError {
    pub(super) fn not_found(what: &'static str) -> DeskError {
        Refusal::NotFound(what).into()
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, DeskError::Refused(Refusal::NotFound(_)))
    }
}
