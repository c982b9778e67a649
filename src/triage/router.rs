//! The local stage: a classifier over the desk's routes, and when to believe it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write,
    sync::Arc,
};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::{
    classifier::{Classifier, Verdict},
    example::{Example, Lessons, Origin},
    labels::Labeller,
    traffic::Calibrated,
    vocabulary::Vocabulary,
};
use crate::{
    articles::Article,
    config::{Route, Settings, Specialist},
    domain::{Candidate, clip},
    embed::Encoder,
    intake,
};

const CANDIDATES: usize = 5;
const CITED: usize = 3;
/// Up to this many examples, classifying takes too little time to be worth another thread.
const SMALL: usize = 3_000;
const LANGUAGE_SAMPLE: usize = 200;
/// A text with this much of an example's wording is understood in any language.
pub(super) const SAME_WORDING: f32 = 0.6;

#[derive(Clone)]
pub(super) struct Router {
    pub routes: Arc<[String]>,
    pub classifier: Classifier,
    pub threshold: f64,
    /// `None` until there are enough reviews.
    pub calibrated: Option<Calibrated>,
    pub vocabulary: Arc<Vocabulary>,
    /// For each route that has labels.
    labellers: BTreeMap<String, Labeller>,
    /// `None` for any language.
    languages: Option<BTreeSet<&'static str>>,
}

impl Router {
    pub async fn fit(settings: &Settings, encoder: Option<&Encoder>) -> Result<Router> {
        let routes = settings.routes();
        let mut lessons = Lessons::default();
        for (class, route) in routes.iter().enumerate() {
            lessons.describe(class, &route.name, &route.description);
            lessons.add(class, Origin::Example, &route.examples);
            lessons.add_titles(class, own_pages(settings, &routes, &route.name).into_iter(), encoder).await?;
        }
        lessons.add(routes.len(), Origin::Example, &settings.triage.out_of_scope);
        let examples = lessons.embed(encoder).await?;
        let mut labellers = BTreeMap::new();
        for (name, specialist) in &settings.specialists {
            labellers.extend(Labeller::fit(specialist, encoder).await?.map(|labeller| (name.clone(), labeller)));
        }
        let any_language = encoder.is_some() && settings.encoder.multilingual;
        let precision = settings.triage.target_precision;
        let routes: Arc<[String]> = routes.into_iter().map(|route| route.name).collect();
        let fit = move || {
            let languages = (!any_language).then(|| languages_of(&examples));
            let vocabulary = Arc::new(Vocabulary::of(examples.iter().map(|example| example.text.as_str())));
            let classifier = Classifier::fit(examples, routes.len())?;
            let threshold = classifier.threshold(precision);
            Ok(Router { routes, threshold, calibrated: None, classifier, vocabulary, labellers, languages })
        };
        spawn_blocking(fit).await?
    }

    /// Slow: keep it off the async threads.
    pub fn with_rulings(&self, rulings: Vec<Arc<Example>>, precision: f64) -> Result<Router> {
        let mut router = self.clone();
        for labeller in router.labellers.values_mut() {
            *labeller = labeller.with_rulings(&rulings)?;
        }
        let is_routed_traffic = |ruling: &&Arc<Example>| ruling.is_sampled() && self.route_of(ruling).is_some();
        let traffic: Vec<_> = rulings.iter().filter(is_routed_traffic).cloned().collect();
        router.classifier = self.classifier.with_rulings(rulings)?;
        router.calibrated = router.classifier.calibrated(precision);
        router.threshold = router.calibrated.map_or_else(|| router.classifier.threshold(precision), |it| it.threshold);
        // Confidence that was measured on a language holds for it, however poorly the encoder reads it.
        if let (Some(languages), Some(_)) = (&mut router.languages, router.calibrated) {
            languages.extend(languages_of(&traffic));
        }
        Ok(router)
    }

    pub async fn label(&self, route: &str, text: &str, encoder: Option<&Encoder>) -> Option<String> {
        self.labellers.get(route)?.label(text, &super::embedding(encoder, text).await)
    }

    pub async fn classify(&self, text: &str, encoder: Option<&Encoder>) -> Verdict {
        let embedding = super::embedding(encoder, text).await;
        if self.classifier.size() > SMALL {
            let (classifier, text, embedding) = (self.classifier.clone(), text.to_owned(), embedding.clone());
            if let Ok(verdict) = spawn_blocking(move || classifier.classify(&text, &embedding)).await {
                return verdict;
            }
        }
        self.classifier.classify(text, &embedding)
    }

    pub fn understands(&self, text: &str, language: Option<&str>, verdict: &Verdict) -> bool {
        let known = language.zip(self.languages.as_ref()).is_none_or(|(language, known)| known.contains(language));
        known || verdict.shared_words >= SAME_WORDING || self.vocabulary.knows_most_of(text)
    }

    pub fn candidates(&self, verdict: &Verdict) -> Vec<Candidate> {
        let candidate =
            |class: usize| Candidate { category: self.routes[class].clone(), score: rounded(verdict.chances[class]) };
        verdict.ranking().into_iter().take(CANDIDATES).map(candidate).collect()
    }

    /// `None` for an example that belongs to no route.
    pub fn route_of(&self, example: &Example) -> Option<&str> {
        self.routes.get(example.class).map(String::as_str)
    }

    pub fn explain(&self, verdict: &Verdict) -> String {
        let (route, confidence, threshold) = (&self.routes[verdict.best], verdict.confidence(), self.threshold);
        let mut reasoning = if confidence >= threshold {
            format!("Most like {route}, with confidence {confidence:.2}; {threshold:.2} is needed.")
        } else {
            format!("Unsure: {route} is likeliest, with confidence {confidence:.2}, and {threshold:.2} is needed.")
        };
        let cited = verdict.neighbours.iter().take(CITED).map(|neighbour| {
            let source = match &neighbour.example.origin {
                Origin::Ruling { citation, .. } => citation.clone(),
                _ => format!("“{}”", clip(&neighbour.example.text, 120)),
            };
            format!("{source} ({}, {:.2})", self.route_of(&neighbour.example).unwrap_or("no route"), neighbour.likeness)
        });
        let _ = match cited.collect::<Vec<_>>().join("; ") {
            none if none.is_empty() => write!(reasoning, " No example is like it."),
            cited => write!(reasoning, " Nearest examples: {cited}."),
        };
        reasoning
    }
}

/// A page that another route has too says nothing of where a question belongs.
fn own_pages<'a>(settings: &'a Settings, routes: &[Route], name: &str) -> Vec<&'a Article> {
    let pages_of = |name: &str| settings.specialists.get(name).into_iter().flat_map(Specialist::pages);
    let others = routes.iter().filter(|route| route.name != name).flat_map(|route| pages_of(&route.name));
    let others_titles: BTreeSet<&str> = others.map(|page| page.title.as_str()).collect();
    pages_of(name).filter(|page| !others_titles.contains(page.title.as_str())).collect()
}

pub(super) fn rounded(chance: f64) -> f64 {
    (chance * 10_000.0).round() / 10_000.0
}

/// English, and any language that a twentieth of the examples are in.
fn languages_of(examples: &[Arc<Example>]) -> BTreeSet<&'static str> {
    let sample = examples.iter().step_by(examples.len().div_ceil(LANGUAGE_SAMPLE).max(1));
    let mut counts = BTreeMap::new();
    sample.filter_map(|example| intake::language(&example.text)).for_each(|each| *counts.entry(each).or_insert(0) += 1);
    let told: usize = counts.values().sum();
    counts.into_iter().filter(|(_, count)| 20 * count >= told).map(|(language, _)| language).chain(["en"]).collect()
}
