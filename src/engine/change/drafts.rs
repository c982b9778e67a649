//! What Baton has drafted, from its first words to what staff make of it.

use super::Change;
use crate::{
    config::Mode,
    domain::{
        BATON, Draft, DraftState, Drafting, Gist, Happened, MessageId, OwnerKind, Speaker, Speech, UnsentNotice,
        add_once, keep_last,
    },
};

const MOST_PARTS: usize = 12;

/// How a draft ends.
#[derive(Clone, Copy)]
pub enum DraftEnd<'a> {
    Sent { as_message: &'a MessageId, is_edited: bool },
    Discarded { comment: Option<&'a str> },
    Stale,
}

impl Change<'_> {
    /// Whether this speaker's words, or else those of whoever was last at work, would wait for staff. Nothing overtakes
    /// words that are already waiting.
    pub fn is_drafting(&self, speaker: Option<&Speaker>) -> bool {
        let (settings, state) = (self.settings(), self.state());
        let speaker = speaker.or(state.case.speaker.as_ref());
        let is_batons_own = speaker.is_none() || state.ownership.is_none();
        !state.drafting.parts.is_empty()
            || state.turn.as_ref().is_some_and(|turn| turn.has_consulted_a_drafter)
            || speaker.is_some_and(|speaker| settings.is_in_draft_mode(speaker))
            || (is_batons_own && settings.desk.mode == Mode::Draft)
    }

    /// Where people have the conversation, or it is closed, there is nobody to draft for.
    pub(super) fn add_to_draft(&mut self, mut speech: Speech) {
        let state = self.state();
        let at_work = state.case.speaker.as_ref().filter(|_| state.owner_kind() == Some(OwnerKind::Worker));
        speech.speaker = speech.speaker.or(at_work.cloned());
        if state.is_with_people() || state.case.closed {
            return self.leave_to_staff(speech);
        }
        if speech.gist == Gist::Courtesy && !state.drafting.parts.is_empty() {
            return;
        }
        self.end_pending_draft(DraftEnd::Stale);
        self.note_person();
        let since = self.state().waiting_since().unwrap_or(self.now());
        let drafting = &mut self.state.drafting;
        drafting.since = Some(since);
        drafting.parts.retain(|part| part.text != speech.text);
        drafting.parts.push(speech);
        keep_last(&mut drafting.parts, MOST_PARTS);
    }

    /// Once the turn has ended, all its parts become one draft.
    pub(super) fn offer_draft(&mut self) {
        let Drafting { parts, pending, .. } = &self.state().drafting;
        if self.state().turn.is_some() || pending.is_some() {
            return;
        }
        let Some(last) = parts.last() else {
            self.state.drafting.since = None;
            return;
        };
        let (mut procedures, mut articles) = (Vec::new(), Vec::new());
        for part in parts {
            part.articles.iter().for_each(|id| add_once(&mut articles, id));
            let procedure = part.speaker.as_ref().and_then(|speaker| speaker.procedure.as_ref());
            procedure.filter(|_| part.articles.is_empty()).inspect(|name| add_once(&mut procedures, name));
        }
        let speaker = parts.iter().rev().find_map(|part| part.speaker.as_ref());
        let specialist = speaker.map_or(BATON, |speaker| &speaker.specialist).to_owned();
        let text = parts.iter().map(|part| part.text.as_str()).collect::<Vec<_>>().join("\n\n");
        let (choices, asks_for_consent) = (last.choices.clone(), parts.iter().any(|part| part.shows_confirmation));
        let draft = Draft {
            id: self.next_id(),
            conversation_id: self.state().id.clone(),
            specialist,
            text,
            choices,
            procedures,
            articles,
            asks_for_consent,
            state: DraftState::Pending,
            decided_by: None,
            comment: None,
            message_id: None,
            created_at: self.now(),
        };
        self.records.drafts.push(draft.clone());
        self.emit(Happened::DraftCreated(Box::new(draft.clone())));
        self.state.drafting.pending = Some(draft);
    }

    /// Ends the pending draft, if there is one, and keeps of the parts what is still worth saying. Gives the draft.
    pub fn end_draft(&mut self, end: DraftEnd<'_>) -> Option<Draft> {
        let draft = self.end_pending_draft(end);
        let drafting = &mut self.state.drafting;
        drafting.parts.retain(|part| match end {
            DraftEnd::Sent { .. } => false,
            DraftEnd::Discarded { .. } => part.gist == Gist::Outcome,
            DraftEnd::Stale => matches!(part.gist, Gist::Answer | Gist::Outcome),
        });
        for part in &mut drafting.parts {
            (part.choices, part.shows_confirmation) = (Vec::new(), false);
        }
        draft
    }

    /// People now answer for themselves, or the case is closed.
    pub fn stop_drafting(&mut self) {
        for part in std::mem::take(&mut self.state.drafting).parts {
            self.leave_to_staff(part);
        }
    }

    fn leave_to_staff(&mut self, Speech { text, gist, speaker, .. }: Speech) {
        if matches!(gist, Gist::Answer | Gist::Outcome) {
            self.keep_unsent(UnsentNotice { text, is_done: gist == Gist::Outcome, speaker });
        }
    }

    fn end_pending_draft(&mut self, end: DraftEnd<'_>) -> Option<Draft> {
        let mut draft = self.state.drafting.pending.take()?;
        match end {
            DraftEnd::Sent { as_message, is_edited } => {
                draft.state = if is_edited { DraftState::Edited } else { DraftState::Sent };
                draft.message_id = Some(as_message.clone());
                let since = self.state.drafting.since.take();
                self.count_wait_for_person(since.unwrap_or(draft.created_at));
            }
            DraftEnd::Discarded { comment } => {
                (draft.state, draft.comment) = (DraftState::Discarded, comment.map(str::to_owned));
            }
            DraftEnd::Stale => draft.state = DraftState::Stale,
        }
        draft.decided_by = self.actor.clone().filter(|_| draft.state != DraftState::Stale);
        self.records.drafts.push(draft.clone());
        self.emit(Happened::DraftDecided(Box::new(draft.clone())));
        Some(draft)
    }
}
