use crate::store::StoreError;

/// Why a command did nothing.
#[derive(Debug, thiserror::Error)]
pub enum DeskError {
    #[error("There is no such {0}.")]
    NotFound(&'static str),
    #[error("{problem}")]
    Invalid { field: String, problem: String },
    #[error("{problem}")]
    Conflict { code: &'static str, field: Option<&'static str>, problem: String },
    #[error("{0}")]
    Overloaded(&'static str),
    #[error(
        "This case can store {0} bytes, and the message would take it past that. Staff can close it to begin another."
    )]
    CaseFull(usize),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub type Served<T> = Result<T, DeskError>;

impl DeskError {
    pub fn invalid(field: &str, problem: impl Into<String>) -> DeskError {
        DeskError::Invalid { field: field.to_owned(), problem: problem.into() }
    }

    pub(super) fn conflict(code: &'static str, problem: impl Into<String>) -> DeskError {
        DeskError::Conflict { code, field: None, problem: problem.into() }
    }

    pub(super) fn conflict_in(field: &'static str, code: &'static str, problem: impl Into<String>) -> DeskError {
        DeskError::Conflict { code, field: Some(field), problem: problem.into() }
    }
}
