//! The texts that triage learns from.

use std::sync::Arc;

use anyhow::Result;

use super::words::hash;
use crate::{
    articles::Article,
    embed::{Embedding, Encoder, strip_noise},
    intake::words::words,
};

/// More would drown a route's own examples, and the search covers every page.
const MOST_TITLES: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    /// Something that a customer might write.
    Example,
    /// A name, a description, or a title or a passage of an article.
    Description,
    /// A customer's own text, which is never quoted. A person has said where it belongs.
    Ruling {
        /// What a decision's reasoning calls it, such as "correction cor_1".
        citation: String,
        label: Option<String>,
        /// It was drawn at random from the texts that the classifier decides, so it can calibrate.
        is_sampled: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Example {
    pub text: String,
    pub embedding: Embedding,
    pub class: usize,
    pub origin: Origin,
}

/// The same for texts that differ only in what the classifier ignores: case, punctuation, links and handles.
pub(super) fn wording(text: &str) -> String {
    words(&strip_noise(text).to_lowercase()).collect::<Vec<_>>().join(" ")
}

impl Example {
    pub fn is_a_ruling(&self) -> bool {
        matches!(self.origin, Origin::Ruling { .. })
    }

    pub fn is_sampled(&self) -> bool {
        matches!(self.origin, Origin::Ruling { is_sampled: true, .. })
    }
}

/// Collects the desk's own texts, then embeds them together.
#[derive(Default)]
pub(super) struct Lessons(Vec<Example>);

impl Lessons {
    pub fn add<T: AsRef<str>>(&mut self, class: usize, origin: Origin, texts: impl IntoIterator<Item = T>) {
        let texts = texts.into_iter().map(|text| text.as_ref().trim().to_owned()).filter(|text| !text.is_empty());
        self.0.extend(texts.map(|text| Example {
            text,
            embedding: Embedding::default(),
            class,
            origin: origin.clone(),
        }));
    }

    pub fn describe(&mut self, class: usize, name: &str, description: &str) {
        self.add(class, Origin::Description, [&name.replace(['_', '-'], " "), description]);
    }

    /// Adds the titles of some of the pages. Their vectors are kept one by one, so that an edit encodes only its own.
    pub async fn add_titles<'a>(
        &mut self,
        class: usize,
        pages: impl Iterator<Item = &'a Article>,
        encoder: Option<&Encoder>,
    ) -> Result<()> {
        let mut pages: Vec<&Article> = pages.collect();
        pages.sort_by_cached_key(|page| hash(page.id.chars()).rotate_left(32));
        let titles: Vec<&str> = pages.into_iter().take(MOST_TITLES).map(|page| page.title.trim()).collect();
        for title in &titles {
            if let Some(encoder) = encoder {
                encoder.prepare([*title]).await?;
            }
        }
        self.add(class, Origin::Description, titles);
        Ok(())
    }

    pub async fn embed(mut self, encoder: Option<&Encoder>) -> Result<Vec<Arc<Example>>> {
        if let Some(encoder) = encoder {
            encoder.prepare(self.0.iter().map(|example| example.text.as_str()).collect::<Vec<_>>()).await?;
            for example in &mut self.0 {
                example.embedding = encoder.embed(&example.text).await?;
            }
        }
        Ok(self.0.into_iter().map(Arc::new).collect())
    }
}
