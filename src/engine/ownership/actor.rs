//! Who gives a command, and whether they own the conversation.

use crate::{
    domain::{HandoffId, OwnerKind, State},
    engine::{
        change::{Change, OfferEnd},
        error::{Halt, Refusal},
    },
};

/// Who gives a command.
#[derive(Clone, Debug)]
pub struct Actor {
    /// As the records name them: "Dana", or "Dana via frontend" where staff share a key.
    pub name: String,
    /// As an assignee: "Dana".
    pub person: String,
    /// Set for an outside bot, which can act only on what it owns.
    pub specialist: Option<String>,
    /// The conversation's version as they last saw it, if they said.
    pub seen_version: Option<u64>,
}

impl Actor {
    pub fn named(name: &str) -> Actor {
        Actor { name: name.to_owned(), person: name.to_owned(), specialist: None, seen_version: None }
    }

    pub fn having_seen(self, seen_version: Option<u64>) -> Actor {
        Actor { seen_version, ..self }
    }

    /// Runs a command in the actor's name, unless the conversation has changed since they saw it. A refusal of the
    /// command's own comes first, as it says more.
    pub fn run<T>(
        &self,
        change: &mut Change<'_>,
        command: impl FnOnce(&mut Change<'_>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let is_current = self.require_current(change.state());
        change.attribute_to(&self.name);
        let value = command(change)?;
        is_current?;
        Ok(value)
    }

    pub fn require_current(&self, state: &State) -> Result<(), Refusal> {
        if self.seen_version.is_none_or(|seen| seen == state.version) {
            return Ok(());
        }
        let holder = state.assignee().filter(|_| self.specialist.is_none());
        let holder = holder.map(|person| format!(" It is assigned to {person}.")).unwrap_or_default();
        let problem = format!("The conversation is now at version {}.{holder}", state.version);
        Err(Refusal::conflict_in("expected_version", "stale_version", problem))
    }

    /// Accepts the offer, if one is open. A conversation that no colleague has becomes the actor's.
    pub(in crate::engine) fn take_up(&self, change: &mut Change<'_>, reason: Option<&str>) {
        change.end_offer(OfferEnd::Accepted { by: &self.name, reason });
        if change.state().assignee().is_none() {
            change.set_assignee(&self.person);
        }
    }

    /// Refuses unless the owner is of one of these kinds, and the actor may speak for it.
    pub(in crate::engine) fn require_ownership(
        &self,
        state: &State,
        kinds: &[OwnerKind],
    ) -> Result<CurrentOwner, Refusal> {
        CurrentOwner::of(state)
            .filter(|owner| kinds.contains(&owner.kind))
            .filter(|owner| self.specialist.as_ref().is_none_or(|name| *name == owner.name))
            .ok_or_else(|| Refusal::conflict("not_owner", "Only the conversation's present owner can do this."))
    }
}

/// The owner, copied out of the state. A rule that needs an owner takes this, so it cannot be called without one.
#[derive(Clone, Debug)]
pub struct CurrentOwner {
    pub name: String,
    pub kind: OwnerKind,
    pub handoff_id: HandoffId,
}

impl CurrentOwner {
    pub fn of(state: &State) -> Option<CurrentOwner> {
        state.ownership.as_ref().map(|ownership| CurrentOwner {
            name: ownership.owner.name.clone(),
            kind: ownership.owner.kind,
            handoff_id: ownership.assignment.handoff.id.clone(),
        })
    }
}
