//! Numbers and stores events and other records.

use super::Change;
use crate::{
    domain::{
        Approval, Artifact, ArtifactId, ArtifactRef, Correction, Event, Happened, Lookup, Receipt, RecordId, Tally,
        UnansweredQuestion, Understood, clip,
    },
    engine::tallies,
    understanding::Reading,
};

const PREVIEW_BYTES: usize = 400;

impl Change<'_> {
    pub fn next_id<Id: RecordId>(&mut self) -> Id {
        self.state.serial += 1;
        Id::at(self.state().key, self.state.serial)
    }

    pub fn emit(&mut self, body: Happened) {
        tallies::add_for_event(&body, &mut self.records.tallies);
        let id = self.next_id();
        self.records.events.push(Event { id, conversation_id: self.state().id.clone(), created_at: self.now(), body });
    }

    pub fn note_understanding(&mut self, specialist: &str, reading: &Reading) {
        self.emit(Happened::MessageUnderstood(Understood {
            specialist: specialist.to_owned(),
            meanings: reading.meanings.clone(),
            reasoning: reading.reasoning.clone(),
        }));
    }

    pub(super) fn add_to_statistic(&mut self, name: &'static str, amount: i64) {
        self.records.tallies.push(Tally { name, label: String::new(), amount });
    }

    pub fn store_artifact(&mut self, name: &str, content: String) -> ArtifactRef {
        let id: ArtifactId = self.next_id();
        let preview = clip(&content, PREVIEW_BYTES.min(self.settings().limits.artifact_bytes / 2));
        let reference = ArtifactRef { id: id.clone(), name: name.to_owned(), bytes: content.len(), preview };
        self.records.artifacts.push(Artifact {
            id,
            conversation_id: self.state().id.clone(),
            name: name.to_owned(),
            content,
            created_at: self.now(),
        });
        reference
    }

    pub fn store_receipt(&mut self, receipt: Receipt) {
        self.records.receipts.push(receipt);
    }

    pub fn store_approval(&mut self, approval: &Approval) {
        self.records.approvals.push(approval.clone());
    }

    /// `specialist` is `None` for a question that triage could not place.
    pub fn store_unanswered(&mut self, specialist: Option<&str>, lookup: &Lookup) {
        let question = UnansweredQuestion {
            id: self.next_id(),
            conversation_id: self.state().id.clone(),
            specialist: specialist.map(str::to_owned),
            text: lookup.question.clone(),
            articles: lookup.articles().cloned().collect(),
            created_at: self.now(),
        };
        self.records.unanswered.push(question);
    }

    pub fn store_correction(&mut self, correction: &Correction) {
        self.records.corrections.push(correction.clone());
    }
}
