//! Looks in the ledger for an earlier write that a new one would repeat.

use serde_json::json;

use crate::{
    domain::{Action, ActionId, ActionState, Effect, Map},
    engine::{change::Change, error::Halt, once::OnceKeys},
};

pub enum Earlier {
    /// With the keys of a `once_per` write.
    Never(Option<OnceKeys>),
    Done(Box<Action>),
    /// Another conversation is making it now.
    UnderWay,
    /// A person has to look, for this reason.
    InDoubt(String),
}

/// The same for calls of one tool with the same arguments.
pub fn fingerprint(change: &Change<'_>, tool: &str, arguments: &Map) -> String {
    change.setup().hasher.fingerprint("call", json!([tool, arguments]))
}

/// A tool with `once_per` is looked up by its keys, across conversations. Any other write is known within its turn,
/// and within a request that staff have handed back.
pub fn find_earlier(change: &Change<'_>, action: &Action) -> Result<Earlier, Halt> {
    if action.effect == Effect::Read {
        return Ok(Earlier::Never(None));
    }
    let setup = change.setup();
    let own_fingerprint = fingerprint(change, &action.tool, &action.arguments);
    let keys = setup.once_schemes.keys(&setup.hasher, action, &change.state().bind_scope());
    let earlier_id = match &keys {
        Some(keys) => first_holder(change, keys)?,
        None => {
            let state = change.state();
            let before_handing_back = state.request.iter().flat_map(|request| request.earlier_writes.iter().rev());
            let mut writes = state.turn.iter().flat_map(|turn| &turn.writes).chain(before_handing_back);
            let former_names = change.settings().tools.get(&action.tool).and_then(|tool| tool.formerly.as_ref());
            let as_formerly: Vec<_> =
                former_names.into_iter().flatten().map(|name| fingerprint(change, name, &action.arguments)).collect();
            writes.find(|(other, _)| *other == own_fingerprint || as_formerly.contains(other)).map(|(_, id)| id.clone())
        }
    };
    let Some(id) = earlier_id else { return Ok(Earlier::Never(keys)) };
    let Some(earlier) = change.action(&id)? else {
        return Ok(Earlier::InDoubt("its record has been erased".to_owned()));
    };
    // Under the present name, since the tool may have been renamed.
    let has_same_arguments = fingerprint(change, &action.tool, &earlier.arguments) == own_fingerprint;
    Ok(match earlier.state {
        _ if earlier.may_have_acted => {
            Earlier::InDoubt(format!("{id} reported an error but may have acted first, so check and settle it"))
        }
        // A person has settled it as not done, while it is still remembered.
        ActionState::Failed if keys.is_none() => Earlier::Never(None),
        // It failed after its key was read, and has freed the key since.
        ActionState::Failed | ActionState::Started => Earlier::UnderWay,
        ActionState::Unknown => Earlier::InDoubt(format!("the outcome of {id} is unknown")),
        ActionState::Succeeded if has_same_arguments => Earlier::Done(Box::new(earlier)),
        ActionState::Succeeded => Earlier::InDoubt(format!("{id} had other arguments")),
    })
}

fn first_holder(change: &Change<'_>, keys: &OnceKeys) -> Result<Option<ActionId>, Halt> {
    for key in &keys.to_look_up {
        if let Some(holder) = change.once_holder(key)? {
            return Ok(Some(holder));
        }
    }
    Ok(None)
}
