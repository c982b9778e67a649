//! Measures local triage on labelled tickets, and the help articles on questions, through the same code that serves.

mod answers;
mod page;
mod report;
mod tables;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};

use self::report::{LearningPoint, Prediction, Summary};
pub use self::{answers::measure_answers, page::page, report::Report, tables::text};
use crate::{
    config::{Placement, Settings},
    domain::{ConversationId, Correction, Map, Time},
    embed::{Encoder, progress_bar, strip_noise},
    tickets::{OUT_OF_SCOPE, Ticket},
    triage::{FEWEST_REVIEWS, Input, Triage},
};

const AT_ONCE: usize = 16;
const FIRST_ROUND: usize = 125;

pub enum Method {
    /// The desk as it is, and then as it learns from corrections of `replayed`.
    Desk {
        replayed: Option<Vec<Ticket>>,
    },
    CrossValidation {
        folds: usize,
    },
}

pub async fn measure(settings: Settings, mut tickets: Vec<Ticket>, method: Method) -> Result<Report> {
    let rows = tickets.len();
    tickets.retain(|ticket| !ticket.text.is_empty());
    let mut notes = Vec::new();
    if tickets.len() < rows {
        notes.push(format!("Rows left out for having no text: {}.", rows - tickets.len()));
    }
    let encoder = Encoder::open(&settings.encoder).await?;
    if encoder.is_none() {
        notes.push("No encoder was used: these figures are for word features alone.".to_owned());
    }
    notes.extend(overlap_with_reviewed(&settings, &tickets));
    let (settings, mut curve, mut calibrated) = (Arc::new(settings), Vec::new(), None);
    let (method, predictions) = match method {
        Method::CrossValidation { folds } => {
            (format!("{folds}-fold cross-validation"), cross_validate(&settings, &encoder, &tickets, folds).await?)
        }
        Method::Desk { replayed } => {
            let routes = settings.routes();
            notes.extend(note_unknown_labels(&settings, &tickets)?);
            prepare(&encoder, &tickets).await?;
            let triage = Triage::local(settings.clone(), encoder.clone()).await?;
            triage.knowledge.until_encoded().await;
            let predictions = predictions(&settings, &triage, &tickets).await;
            calibrated = triage.calibrated();
            notes.extend(too_few_reviews(&triage));
            if let Some(replayed) = replayed {
                notes.extend(note_unknown_labels(&settings, &replayed)?);
                prepare(&encoder, &replayed).await?;
                curve = learning_curve(&settings, &triage, replayed, &tickets).await?;
            }
            let examples: usize = routes.iter().map(|route| route.examples.len()).sum();
            (format!("{} routes fitted to {examples} examples", routes.len()), predictions)
        }
    };
    Ok(Report::new(method, settings.triage.target_precision, &predictions, calibrated, curve, notes))
}

fn overlap_with_reviewed(settings: &Settings, tickets: &[Ticket]) -> Option<String> {
    let reviewed: HashSet<String> = settings.triage.reviewed.iter().map(|(text, _)| text.to_lowercase()).collect();
    let shared = tickets.iter().filter(|ticket| reviewed.contains(&ticket.text.to_lowercase())).count();
    (shared > 0).then(|| format!("Tickets that are also among the reviewed, and so were learnt: {shared}."))
}

/// Says so if there is a reviewed file, and it is too small to calibrate on.
pub fn too_few_reviews(triage: &Triage) -> Option<String> {
    let size = triage.sample_size();
    (size > 0 && triage.calibrated().is_none()).then(|| {
        format!("The reviewed tickets serve only as examples: calibrating needs {FEWEST_REVIEWS} different texts, and there are {size}.")
    })
}

async fn prepare(encoder: &Option<Arc<Encoder>>, tickets: &[Ticket]) -> Result<()> {
    let Some(encoder) = encoder else { return Ok(()) };
    encoder.prepare(tickets.iter().map(|ticket| ticket.text.as_str()).collect::<Vec<_>>()).await
}

async fn predictions(settings: &Settings, triage: &Triage, tickets: &[Ticket]) -> Vec<Prediction> {
    let bar = progress_bar("Routing".to_owned(), tickets.len() as u64, "{pos}/{len}");
    let today = Time(jiff::Timestamp::now().as_millisecond()).date();
    let prediction = async |ticket: &Ticket| {
        let input = Input { text: &ticket.text, customer: None, context: &Map::new(), language: None, today };
        let (decision, _) = triage.decide(&input).await;
        bar.inc(1);
        // A label that the desk does not know stands for a route that it lacks.
        let written = ticket.label.clone().unwrap_or_default();
        let right = settings.placement(&written).unwrap_or(Placement { route: ticket.label.clone(), label: None });
        let is_routed_rightly = decision.category == right.route;
        Prediction {
            has_right_label: right.label.filter(|_| is_routed_rightly).map(|label| decision.label == Some(label)),
            route: right.route,
            routed: decision.category.is_some(),
            confidence: decision.confidence,
            best: decision.candidates.into_iter().next().map(|best| best.category).unwrap_or_default(),
        }
    };
    stream::iter(tickets.iter().map(prediction).collect::<Vec<_>>()).buffered(AT_ONCE).collect().await
}

fn note_unknown_labels(settings: &Settings, tickets: &[Ticket]) -> Result<Option<String>> {
    let unknown = unknown_labels(settings, tickets)?;
    Ok(unknown.map(|listed| format!("Labels that are no route, and so count as misses: {listed}.")))
}

/// Lists some of the labels that mean nothing at the desk. Fails if no label names a route.
pub fn unknown_labels(settings: &Settings, tickets: &[Ticket]) -> Result<Option<String>> {
    let written = tickets.iter().filter_map(|ticket| ticket.label.as_deref()).filter(|label| *label != OUT_OF_SCOPE);
    let (known, unknown): (BTreeSet<_>, BTreeSet<_>) = written.partition(|label| settings.placement(label).is_some());
    let listed = unknown.iter().take(10).copied().collect::<Vec<_>>().join(", ");
    ensure!(
        !known.is_empty() || unknown.is_empty(),
        "no label is a route: the labels include {listed}, and the routes {}",
        settings.routes().into_iter().take(10).map(|route| route.name).collect::<Vec<_>>().join(", ")
    );
    Ok((!unknown.is_empty()).then_some(listed))
}

/// An order that looks random, and does not depend on the file's.
fn shuffle_key(ticket: &Ticket) -> [u8; 32] {
    Sha256::digest(strip_noise(&ticket.text).to_lowercase()).into()
}

/// Each label is spread evenly over the folds. Copies of a text share one, or they would predict each other.
fn folds_of(tickets: &[Ticket], folds: usize) -> Vec<usize> {
    let mut order: Vec<_> = tickets.iter().map(|ticket| (&ticket.label, shuffle_key(ticket))).collect();
    order.sort();
    let mut fold_of = HashMap::new();
    for (_, text) in order {
        let next = fold_of.len() % folds;
        fold_of.entry(text).or_insert(next);
    }
    tickets.iter().map(|ticket| fold_of[&shuffle_key(ticket)]).collect()
}

async fn cross_validate(
    settings: &Settings,
    encoder: &Option<Arc<Encoder>>,
    tickets: &[Ticket],
    folds: usize,
) -> Result<Vec<Prediction>> {
    prepare(encoder, tickets).await?;
    let fold_of = folds_of(tickets, folds);
    let mut all = Vec::new();
    for fold in fold_of.iter().collect::<BTreeSet<_>>() {
        let part =
            |held: bool| tickets.iter().zip(&fold_of).filter(move |(_, of)| (*of == fold) == held).map(|(t, _)| t);
        let desk = settings.with_routes_from(part(false));
        let desk =
            desk.map_err(|_| anyhow::anyhow!("there are too few different labelled tickets to cross-validate"))?;
        let desk = Arc::new(desk);
        let triage = Triage::local(desk.clone(), encoder.clone()).await?;
        all.extend(predictions(&desk, &triage, &part(true).cloned().collect::<Vec<_>>()).await);
    }
    Ok(all)
}

/// Tickets arrive in rounds of doubling size. After each, those that were not routed rightly are corrected.
async fn learning_curve(
    settings: &Settings,
    triage: &Triage,
    mut replayed: Vec<Ticket>,
    tickets: &[Ticket],
) -> Result<Vec<LearningPoint>> {
    replayed.retain(|ticket| !ticket.text.is_empty());
    replayed.sort_by_cached_key(shuffle_key);
    let (mut curve, mut corrections, mut seen) = (Vec::new(), Vec::new(), 0);
    loop {
        let summary = Summary::of(&predictions(settings, triage, tickets).await);
        curve.push(LearningPoint { tickets: seen, corrections: corrections.len(), summary });
        let round = &replayed[seen..(2 * seen).max(FIRST_ROUND).min(replayed.len())];
        if round.is_empty() {
            return Ok(curve);
        }
        for (ticket, prediction) in round.iter().zip(predictions(settings, triage, round).await) {
            let missed = !(prediction.routed && prediction.is_right());
            corrections.extend(prediction.route.filter(|_| missed).map(|category| Correction {
                id: corrections.len().to_string().into(),
                conversation_id: ConversationId::default(),
                text: ticket.text.clone(),
                category,
                previous_category: None,
                by: None,
                created_at: Time::default(),
            }));
        }
        seen += round.len();
        triage.learn(corrections.clone(), Vec::new()).await?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tickets(rows: &[(&str, &str)]) -> Vec<Ticket> {
        rows.iter().map(|(text, label)| Ticket { text: (*text).into(), label: Some((*label).into()) }).collect()
    }

    fn offline() -> Settings {
        toml::from_str("encoder.enabled = false").unwrap()
    }

    #[test]
    fn folds_are_even_and_keep_copies_together() {
        let rows = tickets(&[("a", "x"), ("b", "x"), ("c", "y"), ("d", "y"), ("A", "y")]);
        let folds = folds_of(&rows, 2);
        assert!(folds[0] == folds[4] && folds[0] != folds[1] && folds[2] != folds[3], "{folds:?}");
    }

    #[tokio::test]
    async fn cross_validation_does_not_see_the_ticket_it_routes() {
        let rows = tickets(&[
            ("refund my invoice", "<b>money"),
            ("refund this invoice", "<b>money"),
            ("reset my password", "access"),
            ("password reset link", "access"),
            ("zebra crossing", "lonely"),
            ("", "access"),
        ]);
        let report = measure(offline(), rows, Method::CrossValidation { folds: 5 }).await.unwrap();
        assert_eq!((report.summary.tickets, report.summary.accuracy), (5, Some(0.8)));
        assert!(text(&report).contains("80.0%"));
        let page = page(&report).unwrap();
        assert!(page.contains("&lt;b&gt;money") && !page.contains("<b>money"));
    }

    #[tokio::test]
    async fn corrections_raise_the_curve() {
        let desk = offline().with_routes_from(&tickets(&[("refund", "money"), ("password", "access")])).unwrap();
        let replayed = Some(tickets(&[("the widget fee is too high", "Money")]));
        let measured = tickets(&[("that widget fee is high", "MONEY")]);
        let curve = measure(desk, measured, Method::Desk { replayed }).await.unwrap().learning_curve;
        let points: Vec<_> = curve.iter().map(|point| (point.corrections, point.summary.routed_rightly)).collect();
        assert_eq!(points, [(0, Some(0.0)), (1, Some(1.0))]);
    }
}
