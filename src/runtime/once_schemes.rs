//! Reads the schemes of `once_per` keys, and holds a desk to them.

use anyhow::anyhow;
use futures_util::future::try_join_all;

use crate::{
    config::Settings,
    domain::{Action, Time},
    engine::{
        Hasher, Setup,
        once::{self, OnceTool, Scheme, Schemes},
    },
    store::{Store, StoreError},
};

const KEYS_AT_ONCE: usize = 256;

/// Also gives the schemes as they are to be stored.
pub(super) async fn reconcile(store: &Store, setup: &Setup, now: Time) -> anyhow::Result<(Schemes, Vec<Scheme>)> {
    let Setup { settings, tools, hasher, .. } = setup;
    let saved: Vec<Scheme> = store.once_schemes().await?;
    let (mut stored, some_are_unexplained) =
        if saved.is_empty() { schemes_of_unlabelled_keys(store, settings, hasher, now).await? } else { (saved, false) };
    let mut in_use = Vec::new();
    for id in stored.iter().map(|scheme| scheme.id(hasher)) {
        if store.has_once_keys(&id, now).await? {
            in_use.push(id);
        }
    }
    let has_keys = |scheme: &Scheme| scheme.has_unlabelled_keys || in_use.contains(&scheme.id(hasher));
    let is_in_desk = |name: &str| settings.tools.contains_key(name);
    let schemes = once::reconcile(&mut stored, &OnceTool::all(tools, hasher), is_in_desk, has_keys);
    let schemes = schemes.map_err(|problem| anyhow!(problem))?;
    for scheme in &mut stored {
        scheme.has_unlabelled_keys |= some_are_unexplained;
    }
    Ok((schemes, stored))
}

/// Also tells whether any key could not be explained, as that of an erased action cannot. Those are taken to have been
/// made by the desk as it is now.
async fn schemes_of_unlabelled_keys(
    store: &Store,
    settings: &Settings,
    hasher: &Hasher,
    now: Time,
) -> Result<(Vec<Scheme>, bool), StoreError> {
    let (mut schemes, mut some_are_unexplained, mut after) = (Vec::<Scheme>::new(), false, String::new());
    loop {
        let keys = store.unlabelled_once_keys(&after, now, KEYS_AT_ONCE).await?;
        let Some((last, _)) = keys.last() else { return Ok((schemes, some_are_unexplained)) };
        after.clone_from(last);
        let actions = try_join_all(keys.iter().map(|(_, action_id)| store.record::<Action>(action_id))).await?;
        for ((key, _), action) in keys.iter().zip(actions) {
            if action.as_ref().is_some_and(|action| schemes.iter().any(|scheme| scheme.gives(hasher, action, key))) {
                continue;
            }
            let found =
                action.and_then(|action| Scheme::behind(hasher, &action, key, settings.tools.get(&action.tool)));
            some_are_unexplained |= found.is_none();
            schemes.extend(found);
        }
    }
}
