//! The sentence encoder, on threads of its own.

mod cache;
mod fetch;
mod network;
mod noise;
mod recipe;

use std::{
    collections::{HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    mem,
    num::NonZero,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc},
    thread,
};

use anyhow::{Context, Result, anyhow};
use faer::{Accum, ColMut, ColRef, Mat, Par, linalg::matmul::matmul};
use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sha2::{Digest, Sha256};
use tokio::{sync::oneshot, task::spawn_blocking};

pub use self::{
    cache::{Memo, write_atomically},
    noise::strip_noise,
    recipe::Side,
};
use self::{
    network::{Network, on_one_thread},
    recipe::Recipe,
};
use crate::config::EncoderSettings;

/// A unit vector. Empty where there is no encoder.
pub type Embedding = Arc<[f32]>;

type Job = (String, oneshot::Sender<Result<Embedding>>);

const MOST_THREADS: usize = 16;
/// A message is embedded for triage and again to choose a procedure; this many may come in between.
const RECENT_TEXTS: usize = 2_048;

pub struct Encoder {
    jobs: mpsc::Sender<Job>,
    threads: usize,
    fingerprint: String,
    recipe: Recipe,
    hasher: RandomState,
    memory: Mutex<Memory>,
}

/// Vectors by the hash of their text.
#[derive(Default)]
struct Memory {
    prepared: HashMap<u64, Embedding>,
    recent: HashMap<u64, Embedding>,
    older: HashMap<u64, Embedding>,
}

impl Encoder {
    /// `None` if it is switched off or cannot be fetched. Files that are there but unusable are an error.
    pub async fn open(settings: &EncoderSettings) -> Result<Option<Arc<Encoder>>> {
        if !settings.enabled {
            return Ok(None);
        }
        let files = match fetch::files(settings).await {
            Ok(files) => files,
            Err(error) if settings.folder.is_some() => return Err(error.context("cannot load the encoder")),
            Err(error) => {
                tracing::warn!("{error:#}. Triage uses word features alone until the next start");
                return Ok(None);
            }
        };
        let centred = !settings.is_default();
        let network = spawn_blocking(move || {
            Memo::forget_unused();
            Network::load(files, centred)
        });
        let network = Arc::new(network.await?.context("cannot load the encoder")?);
        let (jobs, queue) = mpsc::channel();
        let queue = Arc::new(Mutex::new(queue));
        let threads = thread::available_parallelism().map_or(1, NonZero::get).min(MOST_THREADS);
        for _ in 0..threads {
            let (network, queue) = (network.clone(), queue.clone());
            thread::Builder::new().name("encoder".to_owned()).spawn(move || work(&network, &queue))?;
        }
        Ok(Some(Arc::new(Encoder {
            jobs,
            threads,
            fingerprint: network.fingerprint.clone(),
            recipe: network.recipe.clone(),
            hasher: RandomState::new(),
            memory: Mutex::default(),
        })))
    }

    /// A query's vector. Nothing of the text reaches the disk.
    pub async fn embed(&self, text: &str) -> Result<Embedding> {
        let text = &*strip_noise(text);
        let key = self.hasher.hash_one(text);
        if let Some(known) = self.recall(key) {
            return Ok(known);
        }
        let embedding = self.run(Side::Query, text).await?;
        let mut memory = lock(&self.memory);
        if memory.recent.len() >= RECENT_TEXTS {
            memory.older = mem::take(&mut memory.recent);
        }
        memory.recent.insert(key, embedding.clone());
        Ok(embedding)
    }

    /// Makes `embed` immediate for these texts from now on, and keeps their vectors on disk for the next start.
    pub async fn prepare(&self, texts: impl IntoIterator<Item = &str>) -> Result<()> {
        let stripped: Vec<_> = texts.into_iter().map(strip_noise).collect();
        let mut texts: Vec<&str> = stripped.iter().map(|text| &**text).collect();
        let mut seen: HashSet<u64> = lock(&self.memory).prepared.keys().copied().collect();
        texts.retain(|text| seen.insert(self.hasher.hash_one(text)));
        let bar = progress_bar("Reading examples".to_owned(), texts.len() as u64, "{pos}/{len}");
        // A file ends where its text says so, not at a count, so that an edit makes only one file stale.
        for group in texts.chunk_by(|text, _| Sha256::digest(text)[0] != 0) {
            let embeddings = match self.kept(Side::Query, group) {
                Some(embeddings) => embeddings,
                None => self.embed_and_keep(Side::Query, group).await?,
            };
            lock(&self.memory).prepared.extend(group.iter().map(|text| self.hasher.hash_one(text)).zip(embeddings));
            bar.inc(group.len() as u64);
        }
        Ok(())
    }

    /// What `embed_and_keep` has left on disk for exactly these texts.
    pub fn kept(&self, side: Side, texts: &[impl AsRef<str>]) -> Option<Vec<Embedding>> {
        let numbers = self.memo(side, texts).read()?;
        Some(numbers.chunks(numbers.len().div_ceil(texts.len().max(1)).max(1)).map(Into::into).collect())
    }

    /// Only a few texts are queued at a time, so that a customer's message does not wait behind them all.
    pub async fn embed_and_keep(&self, side: Side, texts: &[impl AsRef<str>]) -> Result<Vec<Embedding>> {
        let stripped: Vec<_> = texts.iter().map(|text| strip_noise(text.as_ref())).collect();
        let runs: Vec<_> = stripped.iter().map(|text| self.run(side, text)).collect();
        let embeddings: Vec<_> = stream::iter(runs).buffered(2 * self.threads).try_collect().await?;
        self.memo(side, texts).write(&embeddings.concat());
        Ok(embeddings)
    }

    fn memo(&self, side: Side, texts: &[impl AsRef<str>]) -> Memo {
        let texts = texts.iter().map(|text| self.recipe.prefixed(side, text.as_ref()));
        Memo::of([self.fingerprint.clone()].into_iter().chain(texts))
    }

    fn recall(&self, key: u64) -> Option<Embedding> {
        let memory = lock(&self.memory);
        [&memory.prepared, &memory.recent, &memory.older].into_iter().find_map(|known| known.get(&key)).cloned()
    }

    async fn run(&self, side: Side, text: &str) -> Result<Embedding> {
        let (answer, answered) = oneshot::channel();
        self.jobs.send((self.recipe.prefixed(side, text), answer)).map_err(|_| anyhow!("the encoder has stopped"))?;
        answered.await?
    }
}

/// Works through the queue until the `Encoder` is dropped.
fn work(network: &Network, queue: &Mutex<mpsc::Receiver<Job>>) {
    on_one_thread(|pool| {
        let next = || lock(queue).recv().ok();
        for (text, answer) in std::iter::from_fn(next).filter(|(_, answer)| !answer.is_closed()) {
            let embedding = catch_unwind(AssertUnwindSafe(|| network.embed(&text, pool)));
            let _ = answer.send(embedding.unwrap_or_else(|_| Err(anyhow!("the encoder panicked"))));
        }
    });
}

/// The product of a vector with each column. Zeros if the vector is missing.
pub fn transposed_product(matrix: &Mat<f32>, vector: &[f32]) -> Vec<f32> {
    let mut product = vec![0.0; matrix.ncols()];
    if vector.len() == matrix.nrows() {
        let into = ColMut::from_slice_mut(&mut product);
        matmul(into, Accum::Replace, matrix.transpose(), ColRef::from_slice(vector), 1.0, Par::Seq);
    }
    product
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Drawn on standard error if that is a terminal, and cleared when dropped.
pub fn progress_bar(message: String, length: u64, counter: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{bar:30}} {counter}"));
    ProgressBar::new(length)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(message)
        .with_finish(ProgressFinish::AndClear)
}
