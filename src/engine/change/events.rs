//! Numbers and stores events and other records.

use super::Change;
use crate::{
    domain::{
        Approval, Artifact, ArtifactId, ArtifactRef, Event, Happened, Lookup, Receipt, RecordId, Tally, Time,
        UnansweredQuestion, Understood, clip,
    },
    engine::tallies,
    understanding::Reading,
};

const PREVIEW_BYTES: usize = 400;

impl Change<'_> {
    pub fn next_id<Id: RecordId>(&mut self) -> Id {
        Id::at(self.state().key, self.next_number())
    }

    pub(super) fn next_number(&mut self) -> i64 {
        self.state.serial += 1;
        self.state.serial
    }

    pub fn emit(&mut self, body: Happened) {
        tallies::add_for_event(&body, &mut self.records.tallies);
        let id = self.next_id();
        let by = self.actor.clone().filter(|_| !body.is_public());
        self.records.events.push(Event {
            id,
            conversation_id: self.state().id.clone(),
            created_at: self.now(),
            by,
            body,
        });
    }

    /// The events from here on say who brought them about.
    pub fn attribute_to(&mut self, actor: &str) {
        self.actor = Some(actor.to_owned());
    }

    pub fn note_understanding(&mut self, specialist: &str, reading: &Reading) {
        self.emit(Happened::MessageUnderstood(Understood {
            specialist: specialist.to_owned(),
            meanings: reading.meanings.clone(),
            reasoning: reading.reasoning.clone(),
        }));
    }

    pub(super) fn add_to_statistic(&mut self, name: &'static str, label: &str, amount: i64, at: Time) {
        self.records.tallies.push(Tally { name, label: label.to_owned(), amount, at: Some(at) });
    }

    /// A person has now answered, or decided, what the customer has waited for `since` then.
    pub fn count_wait_for_person(&mut self, since: Time) {
        let now = self.now();
        self.add_to_statistic("person_waits", "", 1, now);
        self.add_to_statistic("person_wait_milliseconds", "", (now.0 - since.0).max(0), now);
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
}
