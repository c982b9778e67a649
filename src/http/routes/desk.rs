use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ANY_KEY, STAFF, Shared};
use crate::{
    config::TryIt,
    domain::OwnerKind,
    http::{
        auth::{Audience, Caller},
        endpoint::Api,
        extract::List,
    },
    runtime::{Cursor, Page, Window},
};

pub fn add(api: &mut Api) {
    api.tag = "desk";
    api.add("GET /v1/desk", ANY_KEY, get_desk, "See which desk this is, and what the key may do.")
        .gives::<DeskInfo>(200, "The desk.");
    api.add("GET /v1/specialists", STAFF, list_specialists, "List the specialists, with their tools and handoffs.")
        .lists::<SpecialistInfo>();
}

/// The desk, and the caller's place at it.
#[derive(Serialize, JsonSchema)]
struct DeskInfo {
    name: Option<String>,
    version: &'static str,
    role: Audience,
    /// Null while the service has no keys.
    key_name: Option<String>,
    /// Empty for all but staff.
    chains: Vec<ChainInfo>,
    /// Empty for all but staff.
    try_it: TryIt,
}

/// Specialists that own a conversation one after another.
#[derive(Serialize, JsonSchema)]
struct ChainInfo {
    name: String,
    description: String,
    phases: Vec<String>,
}

/// Someone that a conversation can be handed to.
#[derive(Serialize, JsonSchema)]
struct SpecialistInfo {
    name: String,
    description: String,
    kind: OwnerKind,
    /// Triage never chooses it.
    internal: bool,
    model: Option<String>,
    tools: Vec<String>,
    procedures: Vec<String>,
    hands_off_to: Vec<String>,
    consults: Vec<String>,
}

async fn get_desk(State(app): Shared, caller: Caller) -> Json<DeskInfo> {
    let settings = &app.desk.settings;
    let chains = settings.chains.iter().filter(|_| caller.is_staff()).map(|(name, chain)| ChainInfo {
        name: name.clone(),
        description: chain.description.clone(),
        phases: chain.phases.iter().map(|phase| phase.specialist.clone()).collect(),
    });
    let (chains, name, version) = (chains.collect(), settings.desk.name.clone(), env!("CARGO_PKG_VERSION"));
    let try_it = if caller.is_staff() { settings.desk.try_it.clone() } else { TryIt::default() };
    Json(DeskInfo { name, version, role: caller.audience, key_name: caller.key.map(|key| key.name), chains, try_it })
}

async fn list_specialists(State(app): Shared, window: Window) -> Json<List<SpecialistInfo>> {
    let all = &app.desk.settings.specialists;
    let skipped = usize::try_from(window.after.unwrap_or_default().0).unwrap_or(0).min(all.len());
    let next = (skipped + window.limit < all.len()).then_some(Cursor((skipped + window.limit) as i64, 0));
    List::of(Page { items: all.iter().skip(skipped).take(window.limit).collect(), next }, |(name, specialist)| {
        Some(SpecialistInfo {
            name: name.clone(),
            description: specialist.description.clone(),
            kind: specialist.kind,
            internal: specialist.internal,
            model: specialist.model.clone(),
            tools: specialist.tools.clone(),
            procedures: specialist.procedures.clone(),
            hands_off_to: specialist.hands_off_to.clone(),
            consults: specialist.consults.clone(),
        })
    })
}
