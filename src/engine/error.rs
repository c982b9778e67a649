//! Why a command ends without a change.

use crate::domain::{ActionId, ApprovalId, ArtifactId, CorrectionId, DraftId};

/// The command is not carried out, and its caller is told why.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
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
}

impl Refusal {
    pub fn invalid(field: &str, problem: impl Into<String>) -> Refusal {
        Refusal::Invalid { field: field.to_owned(), problem: problem.into() }
    }

    pub fn conflict(code: &'static str, problem: impl Into<String>) -> Refusal {
        Refusal::Conflict { code, field: None, problem: problem.into() }
    }

    pub fn conflict_in(field: &'static str, code: &'static str, problem: impl Into<String>) -> Refusal {
        Refusal::Conflict { code, field: Some(field), problem: problem.into() }
    }
}

/// A fact that the engine has not been given.
#[derive(Debug, PartialEq)]
pub enum Need {
    /// The journal from this entry to its end.
    Journal {
        from: i64,
    },
    /// Each tool's latest result in the run that was under way at this entry of the journal.
    ResultsBefore(i64),
    Transcript,
    Receipt(String),
    /// The action that holds this `once_per` key.
    OnceHolder(String),
    Action(ActionId),
    Approval(ApprovalId),
    Draft(DraftId),
    Artifact(ArtifactId),
    Correction(CorrectionId),
    /// What this text means by itself.
    Meanings(String),
    /// Counts one more mail from this sender, and tells whether that is past the hourly cap.
    MailCap {
        sender: String,
    },
}

#[derive(Debug, PartialEq)]
pub enum Halt {
    Refused(Refusal),
    /// The runtime fetches the fact, and runs the command again from its start.
    Needs(Need),
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Halt {
        Halt::Refused(refusal)
    }
}
