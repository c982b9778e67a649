//! All that the engine is told, besides a conversation's state and the command.

use std::{collections::HashMap, sync::Arc};

use crate::{
    config::Settings,
    domain::{
        Action, ActionId, Approval, ApprovalId, Artifact, ArtifactId, Correction, CorrectionId, Draft, DraftId, Entry,
        Meaning, NodeId, Receipt, Time, TranscriptLine,
    },
    engine::{hashing::Hasher, once::Schemes},
    tools::ToolDefinitions,
};

/// What stays the same until the desk is reloaded.
pub struct Setup {
    pub settings: Arc<Settings>,
    pub tools: ToolDefinitions,
    pub hasher: Hasher,
    pub once_schemes: Schemes,
}

/// What holds at the moment of one change.
pub struct Facts<'a> {
    pub setup: &'a Setup,
    pub now: Time,
    /// The process that takes the lease if the change leaves work to do.
    pub node: &'a NodeId,
    /// The names of the models that are worth asking.
    pub models_up: &'a [&'a str],
    /// The stored journal entries that are at hand, in order.
    pub journal: &'a [Entry],
    pub fetched: &'a Fetched,
}

/// The answers to the needs that the command has stated so far. An inner `None` means that there is no such record.
#[derive(Default)]
pub struct Fetched {
    pub transcript: Option<Vec<TranscriptLine>>,
    pub results_before: HashMap<i64, Vec<Entry>>,
    pub receipts: HashMap<String, Option<Receipt>>,
    pub once_holders: HashMap<String, Option<ActionId>>,
    pub actions: HashMap<ActionId, Option<Action>>,
    pub approvals: HashMap<ApprovalId, Option<Approval>>,
    pub drafts: HashMap<DraftId, Option<Draft>>,
    pub corrections: HashMap<CorrectionId, Option<Correction>>,
    pub artifacts: HashMap<ArtifactId, Option<Artifact>>,
    pub meanings: HashMap<String, Vec<Meaning>>,
    /// For each of the command's mails in turn, whether it is past its sender's cap.
    pub past_mail_cap: Vec<bool>,
}
