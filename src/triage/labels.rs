//! Which of one route's labels fits a text, once the route is settled.

use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::{
    classifier::Classifier,
    example::{Example, Lessons, Origin},
};
use crate::{config::Specialist, embed::Encoder};

/// A label moves nothing, so it need only be more likely right than wrong.
const SURE_OF_A_LABEL: f64 = 0.5;

#[derive(Clone)]
pub(super) struct Labeller {
    labels: Vec<String>,
    classifier: Classifier,
}

impl Labeller {
    /// `None` if the specialist has no labels.
    pub async fn fit(specialist: &Specialist, encoder: Option<&Encoder>) -> Result<Option<Labeller>> {
        let labels = specialist.labels.clone();
        if labels.is_empty() {
            return Ok(None);
        }
        let mut lessons = Lessons::default();
        for (class, label) in labels.iter().enumerate() {
            let examples = specialist.labelled_examples.iter().filter(|(its_label, _)| its_label == label);
            lessons.describe(class, label, "");
            lessons.add(class, Origin::Example, examples.map(|(_, text)| text));
        }
        let (examples, classes) = (lessons.embed(encoder).await?, labels.len());
        let classifier = spawn_blocking(move || Classifier::fit(examples, classes)).await??;
        Ok(Some(Labeller { labels, classifier }))
    }

    /// Learns those of the rulings that have one of its labels. Slow: keep it off the async threads.
    pub fn with_rulings(&self, rulings: &[Arc<Example>]) -> Result<Labeller> {
        let own = rulings.iter().filter_map(|ruling| {
            let Origin::Ruling { label: Some(label), .. } = &ruling.origin else { return None };
            let class = self.labels.iter().position(|own| own == label)?;
            Some(Arc::new(Example { class, ..Example::clone(ruling) }))
        });
        Ok(Labeller { labels: self.labels.clone(), classifier: self.classifier.with_rulings(own.collect())? })
    }

    pub fn label(&self, text: &str, embedding: &[f32]) -> Option<String> {
        let verdict = self.classifier.classify(text, embedding);
        (verdict.confidence() >= SURE_OF_A_LABEL).then(|| self.labels[verdict.best].clone())
    }
}
