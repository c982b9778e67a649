//! The commands of staff, outside bots and timers. Each finds its conversation, and runs the engine's rule on it.

use std::sync::Arc;

use super::{changing::Start, desk::Desk, error::DeskError};
use crate::{
    domain::{
        Action, ActionId, Approval, ApprovalId, ConversationId, Correction, CorrectionId, Draft, DraftId, Handoff,
        HandoffId, NodeId, Report, ReturnPacket, State,
    },
    engine::{
        Actor, Change, Halt, Refusal,
        commands::{
            assignees, closing, corrections,
            decisions::{self, ApprovalChoice},
            drafts,
            owners::{self, HandoffRequest},
            staff, timers,
        },
    },
    intake,
};

impl Desk {
    async fn command(
        &self,
        id: &ConversationId,
        command: impl Fn(&mut Change<'_>) -> Result<(), Halt> + Sync,
    ) -> Result<(), DeskError> {
        self.change(id, Start::Stored, command).await.map(drop)
    }

    /// Gives what the command gave, and the state after it.
    async fn run_as<T: Send>(
        &self,
        actor: &Actor,
        id: &ConversationId,
        command: impl Fn(&mut Change<'_>) -> Result<T, Halt> + Sync,
    ) -> Result<(T, Arc<State>), DeskError> {
        self.change(id, Start::Stored, |change| actor.run(change, &command)).await
    }

    pub async fn hand_off(
        &self,
        id: &ConversationId,
        mut request: HandoffRequest,
        actor: &Actor,
    ) -> Result<Handoff, DeskError> {
        owners::require_destination(&self.settings(), Some(actor), "to", &request.to)?;
        mask_cards([&mut request.message].into_iter().chain(&mut request.summary).chain(&mut request.reason));
        Ok(self.run_as(actor, id, |change| owners::hand_off(change, &request, actor)).await?.0)
    }

    /// Accepts or declines an offer.
    pub async fn answer_offer(
        &self,
        id: &HandoffId,
        accept: bool,
        actor: &Actor,
        reason: Option<&str>,
    ) -> Result<Handoff, DeskError> {
        let is_to_actor = |offer: &Handoff| actor.specialist.as_ref().is_none_or(|name| *name == offer.to);
        let offer = self.handoff(id).await?.filter(is_to_actor).ok_or(Refusal::NotFound("handoff"))?;
        let answer = |change: &mut Change<'_>| owners::answer_offer(change, id, accept, actor, reason);
        Ok(self.run_as(actor, &offer.conversation_id, answer).await?.0)
    }

    pub async fn post_return(
        &self,
        id: &ConversationId,
        handoff_id: Option<&HandoffId>,
        mut report: Report,
        actor: &Actor,
    ) -> Result<ReturnPacket, DeskError> {
        owners::require_short_summary(&report)?;
        let Report { reply, summary, findings, next_actions, open_questions, remaining_work, .. } = &mut report;
        let lists = [summary, next_actions, open_questions, remaining_work].into_iter().flatten();
        mask_cards(lists.chain(reply).chain(findings.iter_mut().map(|finding| &mut finding.text)));
        Ok(self.run_as(actor, id, |change| owners::report(change, handoff_id, &report, actor)).await?.0)
    }

    pub async fn decide(
        &self,
        id: &ApprovalId,
        choice: ApprovalChoice,
        actor: &Actor,
        comment: Option<&str>,
    ) -> Result<Approval, DeskError> {
        let stored: Approval = self.store.record(id).await?.ok_or(Refusal::NotFound("approval"))?;
        let decide = |change: &mut Change<'_>| decisions::decide(change, id, choice, actor, comment);
        Ok(self.run_as(actor, &stored.conversation_id, decide).await?.0?)
    }

    /// `text` takes the place of the draft's.
    pub async fn send_draft(&self, id: &DraftId, text: Option<&str>, actor: &Actor) -> Result<Draft, DeskError> {
        let stored: Draft = self.store.record(id).await?.ok_or(Refusal::NotFound("draft"))?;
        let text = text.map(intake::mask_cards);
        let send = |change: &mut Change<'_>| drafts::send(change, id, text.as_deref(), actor);
        Ok(self.run_as(actor, &stored.conversation_id, send).await?.0)
    }

    pub async fn discard_draft(&self, id: &DraftId, comment: Option<&str>, actor: &Actor) -> Result<Draft, DeskError> {
        let stored: Draft = self.store.record(id).await?.ok_or(Refusal::NotFound("draft"))?;
        let discard = |change: &mut Change<'_>| drafts::discard(change, id, comment, actor);
        Ok(self.run_as(actor, &stored.conversation_id, discard).await?.0)
    }

    pub async fn settle(
        &self,
        id: &ActionId,
        done: bool,
        actor: &Actor,
        comment: Option<&str>,
    ) -> Result<Action, DeskError> {
        let stored: Action = self.store.record(id).await?.ok_or(Refusal::NotFound("action"))?;
        let settle = |change: &mut Change<'_>| decisions::settle(change, id, done, actor, comment);
        Ok(self.run_as(actor, &stored.conversation_id, settle).await?.0)
    }

    pub async fn assign(
        &self,
        id: &ConversationId,
        person: &str,
        replaces: Option<&str>,
        actor: &Actor,
    ) -> Result<Arc<State>, DeskError> {
        Ok(self.run_as(actor, id, |change| assignees::assign(change, person, replaces, actor)).await?.1)
    }

    pub async fn return_to_queue(&self, id: &ConversationId, actor: &Actor) -> Result<Arc<State>, DeskError> {
        Ok(self.run_as(actor, id, assignees::return_to_queue).await?.1)
    }

    pub async fn reset(&self, id: &ConversationId, actor: &Actor) -> Result<Arc<State>, DeskError> {
        Ok(self.run_as(actor, id, staff::reset).await?.1)
    }

    pub async fn close(
        &self,
        id: &ConversationId,
        actor: &Actor,
        comment: Option<&str>,
    ) -> Result<Arc<State>, DeskError> {
        let changed = self.run_as(actor, id, |change| {
            closing::close(change, actor, comment);
            Ok(())
        });
        Ok(changed.await?.1)
    }

    pub async fn correct(&self, id: &ConversationId, category: &str, actor: &Actor) -> Result<Correction, DeskError> {
        owners::require_destination(&self.settings(), None, "category", category)?;
        let (correction, _) = self.run_as(actor, id, |change| corrections::correct(change, category, actor)).await?;
        self.signal_new_rulings();
        Ok(correction)
    }

    pub async fn remove_correction(&self, id: &CorrectionId, actor: &Actor) -> Result<(), DeskError> {
        let stored: Correction = self.store.record(id).await?.ok_or(Refusal::NotFound("correction"))?;
        self.run_as(actor, &stored.conversation_id, |change| corrections::undo(change, id)).await?;
        self.signal_new_rulings();
        Ok(())
    }

    pub async fn fire_timers(&self, id: &ConversationId) -> Result<(), DeskError> {
        self.command(id, timers::fire).await
    }

    pub(super) async fn replace_removed_owner(&self, id: &ConversationId) -> Result<(), DeskError> {
        self.command(id, timers::replace_removed_owner).await
    }

    /// Takes over the work that `holder` left, unless that is this process and a worker is still on it.
    pub async fn reclaim(&self, id: &ConversationId, holder: &NodeId) -> Result<(), DeskError> {
        let handle = self.slots.handle(id);
        let is_running_here = || *holder == self.node && handle.workers().count() > 0;
        if is_running_here() {
            return Ok(());
        }
        // A worker may start while this waits for its turn to change the conversation.
        self.command(id, |change| if is_running_here() { Ok(()) } else { timers::reclaim(change, holder) }).await
    }
}

fn mask_cards<'a>(texts: impl Iterator<Item = &'a mut String>) {
    for text in texts {
        *text = intake::mask_cards(text).into_owned();
    }
}
