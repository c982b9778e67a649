//! The commands of staff, outside bots and timers. Each finds its conversation, and runs the engine's rule on it.

use std::sync::Arc;

use super::{changing::Start, desk::Desk, error::DeskError};
use crate::{
    domain::{
        Action, ActionId, Approval, ApprovalId, ConversationId, Correction, CorrectionId, Handoff, HandoffId, NodeId,
        Report, ReturnPacket, State,
    },
    engine::{
        Actor, Change, Halt, Refusal,
        commands::{
            decisions::{self, ApprovalChoice},
            owners::{self, HandoffRequest},
            staff, timers,
        },
    },
    intake,
};

impl Desk {
    async fn command<T: Send>(
        &self,
        id: &ConversationId,
        command: impl Fn(&mut Change<'_>) -> Result<T, Halt> + Sync,
    ) -> Result<T, DeskError> {
        Ok(self.change(id, Start::Stored, command).await?.0)
    }

    pub async fn hand_off(
        &self,
        id: &ConversationId,
        mut request: HandoffRequest,
        actor: &Actor,
    ) -> Result<Handoff, DeskError> {
        owners::require_destination(&self.settings, Some(actor), "to", &request.to)?;
        mask_cards([&mut request.message].into_iter().chain(&mut request.summary).chain(&mut request.reason));
        self.command(id, |change| owners::hand_off(change, &request, actor)).await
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
        self.command(&offer.conversation_id, |change| owners::answer_offer(change, id, accept, actor, reason)).await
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
        self.command(id, |change| owners::report(change, handoff_id, &report, actor)).await
    }

    pub async fn decide(
        &self,
        id: &ApprovalId,
        choice: ApprovalChoice,
        actor: &Actor,
        comment: Option<&str>,
    ) -> Result<Approval, DeskError> {
        let stored: Approval = self.store.record(id).await?.ok_or(Refusal::NotFound("approval"))?;
        let decided =
            self.command(&stored.conversation_id, |change| decisions::decide(change, id, choice, actor, comment));
        Ok(decided.await??)
    }

    pub async fn settle(
        &self,
        id: &ActionId,
        done: bool,
        actor: &Actor,
        comment: Option<&str>,
    ) -> Result<Action, DeskError> {
        let stored: Action = self.store.record(id).await?.ok_or(Refusal::NotFound("action"))?;
        self.command(&stored.conversation_id, |change| decisions::settle(change, id, done, actor, comment)).await
    }

    pub async fn reset(&self, id: &ConversationId) -> Result<Arc<State>, DeskError> {
        let changed = self.change(id, Start::Stored, |change| {
            staff::reset(change);
            Ok(())
        });
        Ok(changed.await?.1)
    }

    pub async fn close(
        &self,
        id: &ConversationId,
        actor: &Actor,
        comment: Option<&str>,
    ) -> Result<Arc<State>, DeskError> {
        let changed = self.change(id, Start::Stored, |change| {
            staff::close(change, actor, comment);
            Ok(())
        });
        Ok(changed.await?.1)
    }

    pub async fn correct(&self, id: &ConversationId, category: &str) -> Result<Correction, DeskError> {
        owners::require_destination(&self.settings, None, "category", category)?;
        let correction = self.command(id, |change| staff::correct(change, category)).await?;
        self.corrections_changed.notify_one();
        Ok(correction)
    }

    pub async fn remove_correction(&self, id: &CorrectionId) -> Result<(), DeskError> {
        if !self.store.remove_correction(id).await? {
            return Err(DeskError::not_found("correction"));
        }
        self.corrections_changed.notify_one();
        Ok(())
    }

    pub async fn erase(&self, id: &ConversationId) -> Result<(), DeskError> {
        let handle = self.slots.handle(id);
        let key = self.store.key_of(id).await?.ok_or(Refusal::NotFound("conversation"))?;
        self.store.erase(key, None).await?;
        handle.publish_erasure();
        self.corrections_changed.notify_one();
        Ok(self.store.flush_erasures().await?)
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
