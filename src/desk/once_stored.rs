//! At the start, reads the schemes of `once_per` keys, holds the desk to them, and stores them again.

use anyhow::anyhow;
use futures_util::future::try_join_all;
use serde_json::json;

use super::{
    hashing::Hasher,
    once::{self, OnceTool, Scheme, Schemes},
};
use crate::{
    config::Settings,
    domain::{Action, Time},
    store::{Store, Stored},
    tools::Tools,
};

const KEYS_AT_ONCE: usize = 256;

pub(super) async fn load_schemes(
    store: &Store,
    settings: &Settings,
    tools: &Tools,
    hasher: &Hasher,
    now: Time,
) -> anyhow::Result<Schemes> {
    let mut stored: Vec<Scheme> = store.once_schemes().await?;
    let mut some_are_unexplained = false;
    if stored.is_empty() {
        (stored, some_are_unexplained) = schemes_of_unlabelled_keys(store, settings, hasher, now).await?;
    }
    let mut in_use = Vec::new();
    for id in stored.iter().map(|scheme| scheme.id(hasher)) {
        if store.has_once_keys(&id, now).await? {
            in_use.push(id);
        }
    }
    let has_keys = |scheme: &Scheme| scheme.has_unlabelled_keys || in_use.contains(&scheme.id(hasher));
    let is_in_desk = |name: &str| settings.tools.contains_key(name);
    let schemes = once::reconcile(&mut stored, &once_tools(settings, tools, hasher), is_in_desk, has_keys);
    let schemes = schemes.map_err(|problem| anyhow!(problem))?;
    for scheme in &mut stored {
        scheme.has_unlabelled_keys |= some_are_unexplained;
    }
    store.save_once_schemes(stored.iter().map(|scheme| (scheme.id(hasher), scheme))).await?;
    Ok(schemes)
}

fn once_tools<'a>(settings: &'a Settings, tools: &'a Tools, hasher: &Hasher) -> Vec<OnceTool<'a>> {
    let tools = settings.tools.keys().filter_map(|name| tools.get(name));
    let once_tools = tools.filter(|tool| tool.settings.once_per.is_some()).map(|tool| {
        let (name, settings) = (&tool.name, &tool.settings);
        let declared = tool.parameters["properties"].as_object().into_iter().flat_map(|properties| properties.keys());
        let names = declared.chain(settings.bind.keys()).chain(settings.once_per.iter().flatten());
        let endpoint = match &settings.mcp {
            Some(server) => json!([server, settings.mcp_name.as_ref().unwrap_or(name)]),
            None => json!([format!("{:?}", settings.method), settings.url]),
        };
        let endpoint = hasher.fingerprint("endpoint", endpoint);
        OnceTool { name, settings, argument_names: names.map(String::as_str).collect(), endpoint }
    });
    once_tools.collect()
}

/// Also tells whether any key could not be explained, as that of an erased action cannot. Those are taken to have been
/// made by the desk as it is now.
async fn schemes_of_unlabelled_keys(
    store: &Store,
    settings: &Settings,
    hasher: &Hasher,
    now: Time,
) -> Stored<(Vec<Scheme>, bool)> {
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
