use std::{collections::BTreeMap, time::Duration};

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{STAFF, Shared};
use crate::{
    domain::{Share, SourceKind, Time},
    http::{endpoint::Api, extract::Params, problem::Problem},
    runtime::{Sum, TriageQuality},
};

pub const MOST_DAYS: u64 = 366;

pub fn add(api: &mut Api) {
    api.add(
        "GET /v1/stats",
        STAFF,
        get_stats,
        "Read the desk's figures. They are running sums, so they stay quick, and outlive erasures.",
    )
    .query::<Reach>()
    .gives::<Stats>(200, "The figures.");
}

#[derive(Deserialize, JsonSchema)]
struct Reach {
    /// How far back to look: 30 by default. Periods are hours for up to 2 days, and else UTC days.
    #[schemars(range(min = 1, max = MOST_DAYS))]
    days: Option<u64>,
}

/// What happened in some stretch of time.
#[derive(Default, Serialize, JsonSchema)]
struct Figures {
    start: Time,
    /// Those that began in this time. Whatever became of a case later counts here too.
    cases: i64,
    /// Cases in which a request was completed, that no person owned, approved or rerouted, and that did not come back.
    resolved_without_person: i64,
    /// Of those, the ones in which a write was made and its check passed.
    verified: i64,
    /// Of the rest, the ones for which the customer gave thanks or a good rating.
    confirmed: i64,
    /// The rest, which nobody contradicted.
    assumed: i64,
    /// Cases that counted as resolved without a person until the customer came back.
    came_back: i64,
    /// By the customer's answer: `solved` or `not_solved`.
    ratings: BTreeMap<String, i64>,
    /// Triage's decisions, by category.
    routes: BTreeMap<String, i64>,
    /// Those that have one of their route's `labels`, by label.
    labels: BTreeMap<String, i64>,
    /// Those whose language could be told, by its code.
    languages: BTreeMap<String, i64>,
    abstentions: i64,
    corrections: i64,
    /// By receiver.
    handoffs: BTreeMap<String, i64>,
    /// Why conversations went to people.
    escalations: BTreeMap<String, i64>,
    turns: i64,
    /// From receipt to Baton's answer, summed over `turns`.
    turn_milliseconds: i64,
    /// How often a person answered a customer who was waiting, decided an approval, or sent a draft.
    person_waits: i64,
    /// How long the customer had waited, summed over `person_waits`.
    person_wait_milliseconds: i64,
    /// By specialist.
    tokens: BTreeMap<String, i64>,
    /// By specialist, where prices are configured.
    cost: BTreeMap<String, f64>,
}

/// The desk's figures.
#[derive(Serialize, JsonSchema)]
struct Stats {
    /// Stored conversations, by their present status.
    statuses: BTreeMap<String, i64>,
    /// Since when the customer who has now waited longest for a person, an approval or an outside bot has done so.
    longest_waiting_since: Option<Time>,
    triage: TriageQuality,
    /// For each specialist, procedure and article whose drafts staff have decided on.
    drafts: Vec<DraftRecord>,
    total: Figures,
    period_hours: i64,
    /// Oldest first. Those in which nothing happened are left out.
    periods: Vec<Figures>,
}

/// What staff made of the drafts from one source. Stale ones do not count.
#[derive(Serialize, JsonSchema)]
struct DraftRecord {
    kind: SourceKind,
    name: String,
    /// The share that went out as it was drafted.
    unedited: Share,
    edited: usize,
    discarded: usize,
}

fn draft_records(sums: &[Sum]) -> Vec<DraftRecord> {
    const OUTCOMES: [&str; 3] = ["drafts_sent", "drafts_edited", "drafts_discarded"];
    let mut counts = BTreeMap::<(SourceKind, &str), [usize; 3]>::new();
    for Sum { name, label, amount, .. } in sums {
        if let Some(outcome) = OUTCOMES.iter().position(|outcome| outcome == name)
            && let Some((kind, source)) = label.split_once(' ')
            && let Ok(kind) = kind.parse()
        {
            counts.entry((kind, source)).or_default()[outcome] += usize::try_from(*amount).unwrap_or(0);
        }
    }
    let record = |((kind, name), [sent, edited, discarded]): ((SourceKind, &str), [usize; 3])| {
        let unedited = Share::new(sent, sent + edited + discarded)?;
        Some(DraftRecord { kind, name: name.to_owned(), unedited, edited, discarded })
    };
    counts.into_iter().filter_map(record).collect()
}

impl Figures {
    fn add(&mut self, Sum { name, label, amount, .. }: &Sum) {
        let figure = match name.as_str() {
            "cases" => &mut self.cases,
            "resolved_alone" => &mut self.resolved_without_person,
            "resolved_with_proof" if label == "verified" => &mut self.verified,
            "resolved_with_proof" => &mut self.confirmed,
            "came_back" => &mut self.came_back,
            "ratings" => self.ratings.entry(label.clone()).or_default(),
            "person_waits" => &mut self.person_waits,
            "person_wait_milliseconds" => &mut self.person_wait_milliseconds,
            "abstentions" => &mut self.abstentions,
            "corrections" => &mut self.corrections,
            "turns" => &mut self.turns,
            "turn_milliseconds" => &mut self.turn_milliseconds,
            "routes" => self.routes.entry(label.clone()).or_default(),
            "labels" => self.labels.entry(label.clone()).or_default(),
            "languages" => self.languages.entry(label.clone()).or_default(),
            "handoffs" => self.handoffs.entry(label.clone()).or_default(),
            "escalations" => self.escalations.entry(label.clone()).or_default(),
            "tokens" => self.tokens.entry(label.clone()).or_default(),
            "cost_millionths" => return *self.cost.entry(label.clone()).or_default() += *amount as f64 / 1e6,
            _ => return,
        };
        *figure += amount;
    }

    /// Formats 1 to 3 counted a resolution, and took it back, in whichever hour that happened.
    fn finished(self) -> Figures {
        let resolved = self.resolved_without_person.min(self.cases).max(0);
        let verified = self.verified.min(resolved).max(0);
        let confirmed = self.confirmed.min(resolved - verified).max(0);
        let assumed = resolved - verified - confirmed;
        Figures { resolved_without_person: resolved, verified, confirmed, assumed, ..self }
    }
}

/// 30 days back, unless the query says.
pub fn start_of_period(now: Time, days: Option<u64>) -> Result<Time, Problem> {
    let days = Some(days.unwrap_or(30)).filter(|days| (1..=MOST_DAYS).contains(days));
    let days = days.ok_or_else(|| Problem::invalid("days", format!("It must be from 1 to {MOST_DAYS}.")))?;
    Ok(now.minus(Duration::from_hours(24 * days)))
}

async fn get_stats(State(app): Shared, Params(Reach { days }): Params<Reach>) -> Result<Json<Stats>, Problem> {
    let start = start_of_period(app.desk.now(), days)?;
    let period_hours = if days.is_some_and(|days| days <= 2) { 1 } else { 24 };
    let (mut total, mut periods) = (Figures { start, ..Figures::default() }, BTreeMap::new());
    let sums = app.desk.sums(start, period_hours).await?;
    for sum in &sums {
        total.add(sum);
        periods.entry(sum.period).or_insert_with(|| Figures { start: sum.period, ..Figures::default() }).add(sum);
    }
    let statuses = app.desk.count_by_status().await?.into_iter().collect();
    Ok(Json(Stats {
        statuses,
        longest_waiting_since: app.desk.longest_wait().await?,
        triage: app.desk.triage_quality().await?,
        drafts: draft_records(&sums),
        total: total.finished(),
        period_hours,
        periods: periods.into_values().map(Figures::finished).collect(),
    }))
}
