//! What happens because time has passed, a process has died or the desk was edited. None of it needs a free worker.

use super::{
    Desk, Served,
    draft::{Draft, Drafted},
    ownership::Move,
};
use crate::domain::{ApprovalState, Escalation, HandoffState, Happened, Time};

const MOST_INTERRUPTIONS: u32 = 5;

impl Desk {
    pub async fn fire_timers(&self, id: &str) -> Served<()> {
        self.change(id, |draft| draft.fire_timers()).await.map(drop)
    }

    /// Moves a conversation on whose owner an edit of the desk has removed.
    pub async fn replace_removed_owner(&self, id: &str) -> Served<()> {
        self.change(id, |draft| draft.replace_removed_owner()).await.map(drop)
    }

    /// Takes over the work that `holder` left, if it still has the lease.
    pub async fn reclaim(&self, id: &str, holder: &str) -> Served<()> {
        let handle = self.handle(id);
        let running = || holder == self.node && handle.has_worker();
        if running() {
            return Ok(());
        }
        let change = |draft: &mut Draft<'_>| {
            if draft.state.lease.as_deref() != Some(holder) || running() {
                return Ok(());
            }
            draft.take_lease();
            draft.emit(Happened::TurnResumed {});
            draft.state.interruptions += 1;
            if draft.state.interruptions > MOST_INTERRUPTIONS && draft.state.turn.is_some() {
                draft.escalate(Escalation::KeptFailing, "")?;
            }
            Ok(())
        };
        self.change(id, change).await.map(drop)
    }
}

impl Draft<'_> {
    fn idle_at(&self) -> Option<Time> {
        self.state.can_go_idle().then(|| self.state.updated_at + self.settings.limits.idle_time.0)
    }

    fn owner_overdue_at(&self) -> Option<Time> {
        self.state.assignment.as_ref()?.expires_at
    }

    pub(super) fn due_at(&self) -> Option<Time> {
        let approvals = self.state.pending_approvals().map(|approval| approval.expires_at);
        approvals
            .chain(self.state.turn.as_ref().map(|turn| turn.deadline))
            .chain(self.owner_overdue_at())
            .chain(self.idle_at())
            .min()
    }

    fn fire_timers(&mut self) -> Drafted {
        let now = self.now;
        if self.idle_at().is_some_and(|at| at <= now) {
            self.release("It was idle.");
            (self.state.request, self.state.case.hops) = (None, 0);
        }
        if self.state.turn.as_ref().is_some_and(|turn| turn.deadline <= now) {
            self.escalate(Escalation::Deadline, "")?;
        }
        if self.owner_overdue_at().is_some_and(|at| at <= now) {
            self.answer_offer(HandoffState::Expired, None, Some("Nobody accepted it in time."));
            let asked = self.state.assignment.as_ref().map(|assignment| assignment.handoff.message.clone());
            self.fall_back(Move::to_people(Escalation::OfferExpired, &asked.unwrap_or_default()))?;
        }
        while let Some(index) =
            self.state.calls.iter().position(|call| call.approval().is_some_and(|approval| approval.expires_at <= now))
        {
            self.decide(index, ApprovalState::Expired, None, None);
        }
        // The idle time may have been lengthened since this was found due: commit, so that it is filed anew.
        self.refile = true;
        Ok(())
    }
}
