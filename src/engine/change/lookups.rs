//! Reads what is stored outside the state, as this change would leave it. What has not been fetched is a `Need`.

use super::Change;
use crate::{
    domain::{
        Action, ActionId, Approval, ApprovalId, Artifact, ArtifactId, Correction, CorrectionId, Draft, DraftId, Entry,
        Meaning, Receipt, TranscriptLine,
    },
    engine::error::{Halt, Need},
};

impl<'a> Change<'a> {
    pub fn receipt(&self, name: &str) -> Result<Option<&'a Receipt>, Halt> {
        if self.is_new() {
            return Ok(None);
        }
        let fetched = self.facts.fetched.receipts.get(name);
        fetched.map(Option::as_ref).ok_or_else(|| Halt::Needs(Need::Receipt(name.to_owned())))
    }

    /// The action that holds a `once_per` key.
    pub fn once_holder(&self, key: &str) -> Result<Option<ActionId>, Halt> {
        if let Some(claim) = self.records.claims.iter().find(|claim| claim.key == key) {
            return Ok(Some(claim.action_id.clone()));
        }
        let fetched = self.facts.fetched.once_holders.get(key);
        let holder = fetched.ok_or_else(|| Halt::Needs(Need::OnceHolder(key.to_owned())))?;
        Ok(holder.clone().filter(|id| !self.records.releases.contains(id)))
    }

    pub fn action(&self, id: &ActionId) -> Result<Option<Action>, Halt> {
        match self.records.actions.iter().rfind(|action| action.id == *id) {
            Some(action) => Ok(Some(action.clone())),
            None => self.facts.fetched.actions.get(id).cloned().ok_or_else(|| Halt::Needs(Need::Action(id.clone()))),
        }
    }

    pub fn approval(&self, id: &ApprovalId) -> Result<Option<&'a Approval>, Halt> {
        let fetched = self.facts.fetched.approvals.get(id);
        fetched.map(Option::as_ref).ok_or_else(|| Halt::Needs(Need::Approval(id.clone())))
    }

    pub fn draft(&self, id: &DraftId) -> Result<Option<&'a Draft>, Halt> {
        let fetched = self.facts.fetched.drafts.get(id);
        fetched.map(Option::as_ref).ok_or_else(|| Halt::Needs(Need::Draft(id.clone())))
    }

    pub fn correction(&self, id: &CorrectionId) -> Result<Option<&'a Correction>, Halt> {
        let fetched = self.facts.fetched.corrections.get(id);
        fetched.map(Option::as_ref).ok_or_else(|| Halt::Needs(Need::Correction(id.clone())))
    }

    pub fn artifact(&self, id: &ArtifactId) -> Result<Option<&Artifact>, Halt> {
        if let Some(artifact) = self.records.artifacts.iter().find(|artifact| artifact.id == *id) {
            return Ok(Some(artifact));
        }
        let fetched = self.facts.fetched.artifacts.get(id);
        fetched.map(Option::as_ref).ok_or_else(|| Halt::Needs(Need::Artifact(id.clone())))
    }

    /// The case's latest public messages.
    pub fn transcript(&self) -> Result<Vec<TranscriptLine>, Halt> {
        let case_began_in_this_change = self.is_new() || self.state().case.since > self.before.serial;
        let mut lines = if case_began_in_this_change {
            Vec::new()
        } else {
            self.facts.fetched.transcript.clone().ok_or(Halt::Needs(Need::Transcript))?
        };
        lines.extend(self.records.events.iter().filter_map(|event| event.body.transcript_line()));
        Ok(lines)
    }

    /// The entries of the owner's run, and of the specialists that it consults.
    pub fn journal(&self) -> Result<Vec<&Entry>, Halt> {
        let until = self.stored_journal_length();
        let from = self.state().assignment().map_or(until, |assignment| assignment.journal_from);
        let mut entries: Vec<_> = self.facts.journal.iter().filter(|entry| entry.number >= from).collect();
        if entries.len() as i64 != (until - from).max(0) {
            return Err(Halt::Needs(Need::Journal { from }));
        }
        entries.extend(self.records.journal.iter().filter(|entry| entry.number >= from));
        Ok(entries)
    }

    pub fn stored_journal_length(&self) -> i64 {
        self.before.journal_length
    }

    /// Each call's latest result in the run that the entry `number` belongs to, from that run's very start.
    pub fn results_before(&self, number: i64) -> Result<&'a [Entry], Halt> {
        let fetched = self.facts.fetched.results_before.get(&number);
        fetched.map(Vec::as_slice).ok_or(Halt::Needs(Need::ResultsBefore(number)))
    }

    /// What a text means by itself.
    pub fn meanings(&self, text: &str) -> Result<&'a [Meaning], Halt> {
        let fetched = self.facts.fetched.meanings.get(text);
        fetched.map(Vec::as_slice).ok_or_else(|| Halt::Needs(Need::Meanings(text.to_owned())))
    }

    /// Asking counts the mail against its sender's cap, so ask only of one that would be answered.
    pub fn is_past_mail_cap(&mut self, sender: &str) -> Result<bool, Halt> {
        let answer = self.facts.fetched.past_mail_cap.get(self.mails_checked);
        self.mails_checked += 1;
        answer.copied().ok_or_else(|| Halt::Needs(Need::MailCap { sender: sender.to_owned() }))
    }
}
