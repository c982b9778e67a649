//! Matching by meaning: the passages' vectors, made in the background and kept on disk for each article.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use faer::Mat;
use tokio::{sync::watch, task::spawn_blocking, time::timeout};
use tokio_util::task::AbortOnDropHandle;

use super::Index;
use crate::{
    articles::{Article, sentences},
    embed::{Embedding, Encoder, Side, transposed_product},
};

/// The encoder blurs a longer text, so a passage is encoded in windows of up to this many words.
const WORDS_A_WINDOW: usize = 110;
/// Up to this many windows take seconds to encode, so a search waits for them, for as long as `PATIENCE`.
const FEW_WINDOWS: usize = 1_500;
const PATIENCE: Duration = Duration::from_secs(10);
const TIME_BETWEEN_REPORTS: Duration = Duration::from_secs(5);

pub(super) struct Encoding {
    encoder: Arc<Encoder>,
    progress: watch::Receiver<Progress>,
    _task: AbortOnDropHandle<()>,
}

enum Progress {
    DoneSoon,
    DoneLater,
    Done(Arc<Vectors>),
}

struct Vectors {
    /// A column for each window.
    windows: Mat<f32>,
    /// For each window, the number of its entry in the index.
    entry_of: Vec<usize>,
    /// For each article, its windows, and the length of their sum.
    articles: Vec<(Range<usize>, f32)>,
}

#[derive(Clone)]
pub(super) struct Query {
    embedding: Embedding,
    vectors: Arc<Vectors>,
}

/// Cosines with a query.
pub(super) struct Likeness {
    /// For each entry, that of its nearest window.
    pub entries: Vec<f32>,
    /// For each article, that of the mean of its windows.
    pub articles: Vec<f32>,
}

impl Encoding {
    pub fn start(encoder: Arc<Encoder>, index: Arc<Index>) -> Encoding {
        let (report, progress) = watch::channel(Progress::DoneSoon);
        let tasks_encoder = encoder.clone();
        let task = tokio::spawn(async move {
            match encode(tasks_encoder, index, &report).await {
                Ok(vectors) => drop(report.send_replace(Progress::Done(Arc::new(vectors)))),
                Err(error) => {
                    tracing::error!("the articles are searched by words alone, as encoding failed: {error:#}")
                }
            }
        });
        Encoding { encoder, progress, _task: AbortOnDropHandle::new(task) }
    }

    pub async fn until_done(&self) {
        let mut progress = self.progress.clone();
        let _or_it_has_failed = progress.wait_for(|progress| matches!(progress, Progress::Done(_))).await;
    }

    /// `None` while the passages' vectors are not all there.
    pub async fn query(&self, text: &str) -> Option<Query> {
        let mut progress = self.progress.clone();
        let settled = progress.wait_for(|progress| !matches!(progress, Progress::DoneSoon));
        let vectors = match &*timeout(PATIENCE, settled).await.ok()?.ok()? {
            Progress::Done(vectors) => vectors.clone(),
            Progress::DoneSoon | Progress::DoneLater => return None,
        };
        let embedding = self.encoder.embed(text).await;
        Some(Query {
            embedding: embedding.inspect_err(|error| tracing::error!("the encoder failed: {error:#}")).ok()?,
            vectors,
        })
    }
}

impl Query {
    pub fn likeness(&self) -> Likeness {
        let Vectors { windows, entry_of, articles } = &*self.vectors;
        let cosines = transposed_product(windows, &self.embedding);
        let mut entries = vec![0.0_f32; entry_of.last().map_or(0, |last| last + 1)];
        for (entry, cosine) in entry_of.iter().zip(&cosines) {
            entries[*entry] = entries[*entry].max(*cosine);
        }
        let of_mean = |(own, length): &(Range<usize>, f32)| cosines[own.clone()].iter().sum::<f32>() / length;
        Likeness { entries, articles: articles.iter().map(of_mean).collect() }
    }
}

/// What is encoded of one article.
struct Windows {
    texts: Vec<String>,
    /// For each text, the number of its entry within the article.
    entries: Vec<usize>,
}

impl Windows {
    fn of(article: &Article) -> Windows {
        let mut windows = Windows { texts: Vec::new(), entries: Vec::new() };
        for (entry, passage) in article.passages.iter().enumerate() {
            let context = [&article.title, &passage.headings].into_iter().filter(|text| !text.is_empty());
            let context: String = context.map(|text| format!("{text}. ")).collect();
            let mut words = usize::MAX;
            for sentence in sentences(passage.body()) {
                let added = sentence.split_whitespace().count();
                words = words.saturating_add(added);
                match windows.texts.last_mut().filter(|_| words <= WORDS_A_WINDOW) {
                    Some(window) => window.extend([" ", sentence]),
                    None => {
                        windows.texts.push(format!("{context}{sentence}"));
                        windows.entries.push(entry);
                        words = added;
                    }
                }
            }
        }
        windows.texts.extend(article.questions.iter().cloned());
        windows.entries.resize(windows.texts.len(), article.passages.len());
        windows
    }
}

async fn encode(encoder: Arc<Encoder>, index: Arc<Index>, report: &watch::Sender<Progress>) -> Result<Vectors> {
    let (readers_encoder, readers_index) = (encoder.clone(), index.clone());
    let read_what_is_kept = move || {
        let windows = readers_index.articles.iter().map(|article| Windows::of(article));
        windows.map(|windows| (readers_encoder.kept(Side::Passage, &windows.texts), windows)).collect::<Vec<_>>()
    };
    let articles = spawn_blocking(read_what_is_kept).await?;
    let missing = || articles.iter().filter(|(kept, _)| kept.is_none());
    let total = missing().count();
    if missing().map(|(_, windows)| windows.texts.len()).sum::<usize>() > FEW_WINDOWS {
        report.send_replace(Progress::DoneLater);
        tracing::info!("until the articles are encoded, they are searched by words alone");
    }
    let (mut encoded, mut done, mut reported_at) = (Vec::new(), 0, None::<Instant>);
    for (kept, Windows { texts, entries }) in articles {
        if let Some(embeddings) = kept {
            encoded.push((embeddings, entries));
            continue;
        }
        if reported_at.is_none_or(|at| at.elapsed() >= TIME_BETWEEN_REPORTS) {
            tracing::info!("encoding articles: {done} of {total}");
            reported_at = Some(Instant::now());
        }
        encoded.push((encoder.embed_and_keep(Side::Passage, &texts).await?, entries));
        done += 1;
    }
    let vectors = spawn_blocking(move || Vectors::of(&encoded, &index)).await?;
    if total > 0 {
        tracing::info!("encoding articles: {done} of {total}");
    }
    Ok(vectors)
}

impl Vectors {
    /// From each article's vectors, and the entry within the article that each is of.
    fn of(encoded: &[(Vec<Embedding>, Vec<usize>)], index: &Index) -> Vectors {
        let all = || encoded.iter().flat_map(|(embeddings, _)| embeddings);
        let width = all().next().map_or(0, |first| first.len());
        let mut vectors =
            Vectors { windows: Mat::zeros(width, all().count()), entry_of: Vec::new(), articles: Vec::new() };
        for ((embeddings, entries), in_index) in encoded.iter().zip(&index.entries) {
            let (first, mut sum) = (vectors.entry_of.len(), vec![0.0; width]);
            for (embedding, entry) in embeddings.iter().zip(entries) {
                vectors.windows.col_as_slice_mut(vectors.entry_of.len()).copy_from_slice(embedding);
                vectors.entry_of.push(in_index.start + entry);
                sum.iter_mut().zip(embedding.iter()).for_each(|(sum, value)| *sum += value);
            }
            let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt();
            vectors.articles.push((first..vectors.entry_of.len(), length.max(f32::EPSILON)));
        }
        vectors
    }
}
