//! Who gives a command, and whether they own the conversation.

use crate::{
    domain::{HandoffId, OwnerKind, State},
    engine::error::Refusal,
};

/// Who gives a command.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: String,
    /// Set for an outside bot, which can act only on what it owns.
    pub specialist: Option<String>,
}

impl Actor {
    pub fn named(name: &str) -> Actor {
        Actor { name: name.to_owned(), specialist: None }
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
