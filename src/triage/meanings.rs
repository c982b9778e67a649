//! A classifier over the examples of meanings such as "wait" and "that didn't help".

use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::{
    classifier::Classifier,
    example::{Example, Lessons, Origin},
    router::SAME_WORDING,
};
use crate::{
    config::Settings,
    domain::Meaning,
    embed::Encoder,
    intake,
    understanding::{self, Guess},
};

const MOST_DESK_EXAMPLES: usize = 400;
/// One of the desk's examples that is this surely small talk is not taught as a near miss.
const SURELY_A_MEANING: f64 = 0.8;
/// `Meaning::TAUGHT` ends with `Unclear`, which is the classifier's "none of these".
const NONE: usize = Meaning::TAUGHT.len() - 1;

pub(super) struct Recogniser {
    classifier: Classifier,
    knows_any_language: bool,
}

impl Recogniser {
    /// What the desk's routes are for is taught as no meaning, so that "cancel my booking" is not "cancel that".
    pub async fn fit(settings: &Settings, encoder: Option<&Encoder>) -> Result<Recogniser> {
        let (mut lessons, mut requests) = (Lessons::default(), Lessons::default());
        for (meaning, texts) in understanding::examples(&settings.meanings) {
            let class = Meaning::TAUGHT.iter().position(|taught| *taught == meaning).unwrap_or(NONE);
            lessons.add(class, Origin::Example, texts);
        }
        let texts: Vec<String> = settings.routes().into_iter().flat_map(|route| route.examples).collect();
        requests.add(NONE, Origin::Example, texts.iter().step_by(texts.len().div_ceil(MOST_DESK_EXAMPLES).max(1)));
        let (examples, requests) = (lessons.embed(encoder).await?, requests.embed(encoder).await?);
        let classifier = spawn_blocking(move || fit_with_requests(examples, requests)).await??;
        Ok(Recogniser { classifier, knows_any_language: encoder.is_some() && settings.encoder.multilingual })
    }

    /// `None` for a language that neither the encoder nor the examples know.
    pub fn guess(&self, text: &str, embedding: &[f32]) -> Option<Guess> {
        let verdict = self.classifier.classify(text, embedding);
        let is_foreign = !self.knows_any_language && intake::language(text).is_some_and(|language| language != "en");
        (!is_foreign || verdict.shared_words >= SAME_WORDING)
            .then(|| Guess { meaning: Meaning::TAUGHT[verdict.best].clone(), confidence: verdict.confidence() })
    }
}

fn fit_with_requests(mut examples: Vec<Arc<Example>>, mut requests: Vec<Arc<Example>>) -> Result<Classifier> {
    let first = Classifier::fit(examples.clone(), NONE)?;
    if requests.is_empty() {
        return Ok(first);
    }
    requests.retain(|request| first.classify(&request.text, &request.embedding).confidence() < SURELY_A_MEANING);
    examples.extend(requests);
    Classifier::fit(examples, NONE)
}
