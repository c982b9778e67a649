//! Measures local triage on labelled tickets, and the help articles on questions, through the same code that serves.

mod answers;
mod page;
mod report;
mod tables;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};

use self::report::{LearningPoint, Prediction, Summary};
pub use self::{answers::measure_answers, page::page, report::Report, tables::text};
use crate::{
    config::Settings,
    domain::{ConversationId, Correction, Map, Time},
    embed::{Encoder, progress_bar, strip_noise},
    tickets::{OUT_OF_SCOPE, Ticket},
    triage::{Input, Triage},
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
    let (settings, mut curve) = (Arc::new(settings), Vec::new());
    let (method, predictions) = match method {
        Method::CrossValidation { folds } => {
            (format!("{folds}-fold cross-validation"), cross_validate(&settings, &encoder, &tickets, folds).await?)
        }
        Method::Desk { replayed } => {
            let routes = settings.routes();
            let names: Vec<&str> = routes.iter().map(|route| route.name.as_str()).collect();
            notes.extend(match_labels(&mut tickets, &names)?);
            prepare(&encoder, &tickets).await?;
            let triage = Triage::local(settings.clone(), encoder.clone()).await?;
            triage.knowledge.until_encoded().await;
            let predictions = predictions(&triage, &tickets).await;
            if let Some(mut replayed) = replayed {
                notes.extend(match_labels(&mut replayed, &names)?);
                prepare(&encoder, &replayed).await?;
                curve = learning_curve(&triage, replayed, &tickets).await?;
            }
            let examples: usize = routes.iter().map(|route| route.examples.len()).sum();
            (format!("{} routes fitted to {examples} examples", routes.len()), predictions)
        }
    };
    Ok(Report::new(method, settings.triage.target_precision, &predictions, curve, notes))
}

async fn prepare(encoder: &Option<Arc<Encoder>>, tickets: &[Ticket]) -> Result<()> {
    let Some(encoder) = encoder else { return Ok(()) };
    encoder.prepare(tickets.iter().map(|ticket| ticket.text.as_str()).collect::<Vec<_>>()).await
}

async fn predictions(triage: &Triage, tickets: &[Ticket]) -> Vec<Prediction> {
    let bar = progress_bar("Routing".to_owned(), tickets.len() as u64, "{pos}/{len}");
    let today = Time(jiff::Timestamp::now().as_millisecond()).date();
    let prediction = async |ticket: &Ticket| {
        let input = Input { text: &ticket.text, customer: None, context: &Map::new(), language: None, today };
        let (decision, _) = triage.decide(&input).await;
        bar.inc(1);
        Prediction {
            label: ticket.label.clone().filter(|label| label != OUT_OF_SCOPE),
            routed: decision.category.is_some(),
            confidence: decision.confidence,
            best: decision.candidates.into_iter().next().map(|best| best.category).unwrap_or_default(),
        }
    };
    stream::iter(tickets.iter().map(prediction).collect::<Vec<_>>()).buffered(AT_ONCE).collect().await
}

/// Spells each label as the desk spells its route, and says which are no route's.
fn match_labels(tickets: &mut [Ticket], routes: &[&str]) -> Result<Option<String>> {
    let key = |label: &str| label.to_lowercase().replace(['_', '-'], " ");
    let spellings: HashMap<String, &str> = routes.iter().map(|route| (key(route), *route)).collect();
    let (mut unknown, mut known) = (BTreeSet::new(), false);
    for label in tickets.iter_mut().filter_map(|ticket| ticket.label.as_mut()).filter(|label| *label != OUT_OF_SCOPE) {
        match routes.iter().find(|route| *route == label).or_else(|| spellings.get(&key(label))) {
            Some(route) => (*label, known) = ((*route).to_owned(), true),
            None => drop(unknown.insert(label.clone())),
        }
    }
    let listed = unknown.iter().take(10).map(String::as_str).collect::<Vec<_>>().join(", ");
    ensure!(
        known || unknown.is_empty(),
        "no label is a route: the labels include {listed}, and the routes {}",
        routes[..routes.len().min(10)].join(", ")
    );
    Ok((!unknown.is_empty()).then(|| format!("Labels that are no route, and so count as misses: {listed}.")))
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
        let triage = Triage::local(Arc::new(desk), encoder.clone()).await?;
        all.extend(predictions(&triage, &part(true).cloned().collect::<Vec<_>>()).await);
    }
    Ok(all)
}

/// Tickets arrive in rounds of doubling size. After each, those that were not routed rightly are corrected.
async fn learning_curve(triage: &Triage, mut replayed: Vec<Ticket>, tickets: &[Ticket]) -> Result<Vec<LearningPoint>> {
    replayed.retain(|ticket| !ticket.text.is_empty());
    replayed.sort_by_cached_key(shuffle_key);
    let (mut curve, mut corrections, mut seen) = (Vec::new(), Vec::new(), 0);
    loop {
        let summary = Summary::of(&predictions(triage, tickets).await);
        curve.push(LearningPoint { tickets: seen, corrections: corrections.len(), summary });
        let round = &replayed[seen..(2 * seen).max(FIRST_ROUND).min(replayed.len())];
        if round.is_empty() {
            return Ok(curve);
        }
        for (ticket, prediction) in round.iter().zip(predictions(triage, round).await) {
            let missed = !(prediction.routed && prediction.is_right());
            corrections.extend(prediction.label.filter(|_| missed).map(|category| Correction {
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
        triage.learn(corrections.clone()).await?;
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
