use std::collections::BTreeSet;

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ADMINS, ANY_KEY, STAFF, Shared};
use crate::{
    config::TryIt,
    domain::{KeyRole, OwnerKind},
    engine::Refusal,
    http::{
        Reloaded,
        auth::{Audience, Caller},
        endpoint::Api,
        extract::List,
        problem::Problem,
    },
    runtime::{Cursor, Page, Window},
    sample::office,
};

pub fn add(api: &mut Api) {
    api.tag = "desk";
    api.add("GET /v1/desk", ANY_KEY, get_desk, "See which desk this is, and what the key may do.")
        .gives::<DeskInfo>(200, "The desk.");
    api.add(
        "POST /v1/desk/reload",
        ADMINS,
        reload_desk,
        "Read the desk's files again, and serve them. No request or stream is dropped. It reloads only the process that \
         answers the call.",
    )
    .gives::<Reloaded>(200, "The new desk is serving.")
    .gives_problem(409, "`invalid_desk`: the new desk has errors, and the old one goes on serving.");
    api.add("GET /v1/specialists", STAFF, list_specialists, "List the specialists, with their tools and handoffs.")
        .lists::<SpecialistInfo>();
    api.add(
        "DELETE /v1/sample-books",
        STAFF,
        reset_sample_books,
        "Reset the sample back office. Its invented records are as they were at first, so each refund can be tried again.",
    )
    .gives_nothing("They are reset.");
}

/// The desk, and the caller's place at it.
#[derive(Serialize, JsonSchema)]
struct DeskInfo {
    name: Option<String>,
    /// Baton's.
    version: &'static str,
    /// A short hash of the desk's files.
    desk_version: String,
    role: Audience,
    /// Null while the service has no keys.
    key_name: Option<String>,
    /// Empty for all but staff.
    chains: Vec<ChainInfo>,
    /// Empty for all but staff.
    try_it: TryIt,
    /// The names of the staff's keys. Empty for all but staff.
    staff: Vec<String>,
    /// Its tools call the sample back office.
    has_sample_books: bool,
}

/// Specialists that own a conversation one after another.
#[derive(Serialize, JsonSchema)]
struct ChainInfo {
    name: String,
    description: String,
    /// Triage never chooses it.
    internal: bool,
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
    labels: Vec<String>,
    model: Option<String>,
    tools: Vec<String>,
    procedures: Vec<String>,
    hands_off_to: Vec<String>,
    consults: Vec<String>,
}

async fn get_desk(State(app): Shared, caller: Caller) -> Result<Json<DeskInfo>, Problem> {
    let settings = &app.desk.settings();
    let chains = settings.chains.iter().filter(|_| caller.is_staff()).map(|(name, chain)| ChainInfo {
        name: name.clone(),
        description: chain.description.clone(),
        internal: chain.internal,
        phases: chain.phases.iter().map(|phase| phase.specialist.clone()).collect(),
    });
    let (chains, name, version) = (chains.collect(), settings.desk.name.clone(), env!("CARGO_PKG_VERSION"));
    let try_it = if caller.is_staff() { settings.desk.try_it.clone() } else { TryIt::default() };
    let keys = if caller.is_staff() { app.desk.keys().all().await? } else { Vec::new() };
    let of_staff =
        keys.into_iter().filter(|key| key.revoked_at.is_none() && matches!(key.role, KeyRole::Admin | KeyRole::Agent));
    let staff: BTreeSet<String> = of_staff.map(|key| key.name).collect();
    Ok(Json(DeskInfo {
        name,
        version,
        desk_version: settings.version.clone(),
        role: caller.audience,
        key_name: caller.key.map(|key| key.name),
        chains,
        try_it,
        staff: staff.into_iter().collect(),
        has_sample_books: settings.calls_sample_office,
    }))
}

async fn reload_desk(State(app): Shared) -> Result<Json<Reloaded>, Problem> {
    let outcome = app.controls.reload().await.ok_or(Refusal::Overloaded("Baton is stopping."))?;
    outcome.map(Json).map_err(|error| Problem::new(StatusCode::CONFLICT, "invalid_desk", format!("{error:#}")))
}

async fn reset_sample_books(State(app): Shared) -> Result<StatusCode, Problem> {
    if !app.desk.settings().calls_sample_office {
        return Err(Problem::not_found("sample back office at this desk"));
    }
    office::reset_books(&app.desk).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn list_specialists(State(app): Shared, window: Window) -> Json<List<SpecialistInfo>> {
    let all = &app.desk.settings().specialists;
    let skipped = usize::try_from(window.after.unwrap_or_default().0).unwrap_or(0).min(all.len());
    let next = (skipped + window.limit < all.len()).then_some(Cursor((skipped + window.limit) as i64, 0));
    List::of(Page { items: all.iter().skip(skipped).take(window.limit).collect(), next }, |(name, specialist)| {
        Some(SpecialistInfo {
            name: name.clone(),
            description: specialist.description.clone(),
            kind: specialist.kind,
            internal: specialist.internal,
            labels: specialist.labels.clone(),
            model: specialist.model.clone(),
            tools: specialist.tools.clone(),
            procedures: specialist.procedures.clone(),
            hands_off_to: specialist.hands_off_to.clone(),
            consults: specialist.consults.clone(),
        })
    })
}
