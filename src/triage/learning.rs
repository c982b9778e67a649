//! Fits triage again as people's rulings change.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, PoisonError},
};

use anyhow::Result;
use jiff::civil::Date;
use tokio::task::spawn_blocking;

use super::{
    Input, Triage,
    example::{Example, Origin, wording},
    router::Router,
    rulings::{self, Ruling},
};
use crate::{
    domain::{Correction, Map, Review},
    embed::Embedding,
    understanding::says_nothing,
};

/// Fewer than this are quick to fit.
const FEW_RULINGS: usize = 50;

/// Rulings, newest first.
#[derive(Default)]
pub(super) struct Learnt {
    all: Vec<Arc<Example>>,
    /// The last router that was fitted to a whole set at once, and that set.
    pub last_whole_fit: Option<(Arc<Router>, Vec<Arc<Example>>)>,
}

/// What triage had learned at some moment.
#[derive(Clone)]
pub struct Lessons(Arc<Router>, Vec<Arc<Example>>);

impl Learnt {
    /// A router that lacks only a few of the rulings, and those few. Fitting thousands again takes seconds, but a
    /// sample that has grown needs it.
    fn starting_point(&self, rulings: &[Arc<Example>]) -> Option<(Arc<Router>, Vec<Arc<Example>>)> {
        let (router, fitted) = self.last_whole_fit.as_ref().filter(|(_, fitted)| fitted.len() >= FEW_RULINGS)?;
        let newer = rulings.strip_suffix(fitted.as_slice())?;
        let is_slight = newer.len() < FEW_RULINGS && !newer.iter().any(|ruling| ruling.is_sampled());
        is_slight.then(|| (router.clone(), newer.to_vec()))
    }
}

impl Triage {
    /// Takes the complete current sets. Decisions go on with the previous ones until it returns.
    pub async fn learn(&self, corrections: Vec<Correction>, reviews: Vec<Review>) -> Result<()> {
        let mut learnt = self.learnt.lock().await;
        // A second correction of the same text replaces the first.
        let mut seen = HashSet::new();
        let latest =
            corrections.into_iter().rev().filter(|one| seen.insert((one.conversation_id.clone(), one.text.clone())));
        let corrections = latest.collect::<Vec<_>>().into_iter().rev().map(Ruling::of_correction);
        let reviews = reviews.into_iter().filter_map(Ruling::of_review);
        let all = self.reviewed_file.iter().cloned().chain(corrections).chain(reviews).collect();
        let standing = rulings::standing(all, &self.settings, &self.configured.routes);
        let examples = self.examples_of(standing, &learnt.all).await?;
        if examples == learnt.all {
            return Ok(());
        }
        let (base, lessons) = learnt.starting_point(&examples).unwrap_or((self.configured.clone(), examples.clone()));
        let (is_whole, precision) = (lessons.len() == examples.len(), self.settings.triage.target_precision);
        let router = Arc::new(spawn_blocking(move || base.with_rulings(lessons, precision)).await??);
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = router.clone();
        if is_whole {
            learnt.last_whole_fit = Some((router, examples.clone()));
        }
        learnt.all = examples;
        Ok(())
    }

    pub async fn lessons(&self) -> Lessons {
        Lessons(self.router(), self.learnt.lock().await.all.clone())
    }

    /// Goes back to them, with no fitting.
    pub async fn recall(&self, Lessons(router, rulings): Lessons) {
        self.learnt.lock().await.all = rulings;
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = router;
    }

    pub(super) async fn wordings_ruled_on(&self) -> HashSet<String> {
        self.learnt.lock().await.all.iter().map(|ruling| wording(&ruling.text)).collect()
    }

    /// Only texts that are not among the `known` are encoded.
    async fn examples_of(&self, rulings: Vec<(Ruling, usize)>, known: &[Arc<Example>]) -> Result<Vec<Arc<Example>>> {
        let known: HashMap<&str, &Embedding> = known.iter().map(|each| (&*each.text, &each.embedding)).collect();
        let mut examples = Vec::new();
        for (Ruling { text, placement, citation, is_random, .. }, class) in rulings {
            let embedding = match (known.get(text.as_str()), &self.encoder) {
                (Some(&known), _) => known.clone(),
                (None, Some(encoder)) => encoder.embed(&text).await?,
                (None, None) => Embedding::default(),
            };
            let is_sampled = is_random && self.reaches_the_classifier(&text);
            let origin = Origin::Ruling { citation, label: placement.label, is_sampled };
            examples.push(Arc::new(Example { text, embedding, class, origin }));
        }
        Ok(examples)
    }

    /// The threshold has no say over a bare greeting, or over what a rule routes.
    fn reaches_the_classifier(&self, text: &str) -> bool {
        let input = Input { text, customer: None, context: &Map::new(), language: None, today: Date::default() };
        !says_nothing(text) && !self.is_routed_by_a_rule(&input)
    }
}
