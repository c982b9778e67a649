//! From a customer's text to a decision: rules, then the local classifier, then a model.

mod articles;
mod ask;
mod calibration;
mod classifier;
mod decide;
mod example;
mod fitting;
mod library;
mod meanings;
mod requests;
mod ridge;
mod router;
mod rules;
#[cfg(test)]
mod tests;
mod topics;
mod vocabulary;
mod words;

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, PoisonError, RwLock},
};

use anyhow::Result;
use jiff::civil::Date;
use tokio::{sync::Mutex, task::spawn_blocking};

use self::{
    ask::Asker,
    example::{Example, Origin},
    library::Library,
    meanings::Recogniser,
    router::Router,
};
pub use self::{decide::SURE_OF_WANTING_A_PERSON, fitting::Part, library::Fitting};
use crate::{
    config::{Settings, TriageMode},
    domain::{Correction, Customer, Excerpt, HUMAN, Map, State, UnansweredQuestion},
    embed::{Embedding, Encoder},
    knowledge::Knowledge,
    model::Models,
    understanding::Guess,
};

/// Only the newest are learnt from, so that learning stays a matter of seconds.
const MOST_CORRECTIONS: usize = 4_000;
/// Fewer than this are quick to fit.
const FEW_CORRECTIONS: usize = 50;

pub struct Triage {
    pub knowledge: Knowledge,
    settings: Arc<Settings>,
    encoder: Option<Arc<Encoder>>,
    asker: Option<Asker>,
    libraries: BTreeMap<String, Library>,
    /// `None` where only routing is measured.
    recogniser: Option<Recogniser>,
    /// Fitted to the desk's files alone.
    configured: Arc<Router>,
    /// The same with the corrections.
    current: RwLock<Arc<Router>>,
    /// Held while learning, so that sets of corrections take effect in the order they were given.
    learnt: Mutex<Learnt>,
}

/// Corrections, newest first.
#[derive(Default)]
struct Learnt {
    all: Vec<Arc<Example>>,
    /// The last router that was fitted to a whole set at once, and that set.
    last_whole_fit: Option<(Arc<Router>, Vec<Arc<Example>>)>,
}

impl Learnt {
    /// A router that lacks only a few of the corrections, and those few. Fitting thousands again takes seconds.
    fn starting_point(&self, corrections: &[Arc<Example>]) -> Option<(Arc<Router>, Vec<Arc<Example>>)> {
        let (router, fitted) = self.last_whole_fit.as_ref().filter(|(_, fitted)| fitted.len() >= FEW_CORRECTIONS)?;
        let newer = corrections.strip_suffix(fitted.as_slice()).filter(|newer| newer.len() < FEW_CORRECTIONS)?;
        Some((router.clone(), newer.to_vec()))
    }
}

pub struct Input<'a> {
    /// Cleaned. Several messages are joined by blank lines.
    pub text: &'a str,
    pub customer: Option<&'a Customer>,
    pub context: &'a Map,
    /// The conversation's, for a text that is too short to tell.
    pub language: Option<&'a str>,
    /// The day on which it was written.
    pub today: Date,
}

impl<'a> Input<'a> {
    pub fn in_conversation(state: &'a State, text: &'a str) -> Input<'a> {
        Input {
            text,
            customer: state.customer.as_ref(),
            context: &state.context,
            language: state.language.as_deref(),
            today: state.today(),
        }
    }
}

/// A procedure's name, or a passage of an article.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    Procedure(String),
    Article(Excerpt),
}

impl Fit {
    pub fn procedure(self) -> Option<String> {
        if let Fit::Procedure(name) = self { Some(name) } else { None }
    }

    pub fn excerpt(self) -> Option<Excerpt> {
        if let Fit::Article(excerpt) = self { Some(excerpt) } else { None }
    }
}

impl Triage {
    pub async fn start(settings: Arc<Settings>, models: Arc<Models>) -> Result<Triage> {
        let chooses = settings
            .specialists
            .values()
            .any(|specialist| !specialist.articles.is_empty() || library::has_choices(&settings, specialist));
        let used = chooses || settings.triage.mode != TriageMode::Model;
        let encoder = if used { Encoder::open(&settings.encoder).await? } else { None };
        let mut triage = Triage::local(settings.clone(), encoder).await?;
        for name in settings.specialists.keys() {
            let library = Library::fit(&settings, name, triage.encoder.as_deref()).await?;
            triage.libraries.extend(library.map(|library| (name.clone(), library)));
        }
        let model = settings.triage.model_in_use();
        triage.recogniser = Some(Recogniser::fit(&settings, triage.encoder.as_deref()).await?);
        triage.asker = model.map(|model| Asker::new(&settings, models, model, triage.configured.routes.clone()));
        Ok(triage)
    }

    /// Routing alone, with no model, for measuring it.
    pub async fn local(settings: Arc<Settings>, encoder: Option<Arc<Encoder>>) -> Result<Triage> {
        let configured = Arc::new(Router::fit(&settings, encoder.as_deref()).await?);
        let knowledge = Knowledge::open(&settings, encoder.clone()).await?;
        let (current, learnt) = (RwLock::new(configured.clone()), Mutex::default());
        Ok(Triage {
            knowledge,
            settings,
            encoder,
            asker: None,
            libraries: BTreeMap::new(),
            recogniser: None,
            configured,
            current,
            learnt,
        })
    }

    /// The likeliest meaning of a text, such as "wait". It shares the text's vector with the other classifiers.
    pub async fn guess(&self, text: &str) -> Option<Guess> {
        self.recogniser.as_ref()?.guess(text, &embedding(self.encoder.as_deref(), text).await)
    }

    /// The text with its typing slips mended, if it seems to have any. For a second try at a text that nothing fits.
    pub fn respelled(&self, text: &str) -> Option<String> {
        self.configured.vocabulary.respelled(text)
    }

    /// Takes the complete current set. Decisions go on with the previous one until it returns.
    pub async fn learn(&self, mut corrections: Vec<Correction>) -> Result<()> {
        let mut learnt = self.learnt.lock().await;
        let known: HashMap<&str, &Embedding> =
            learnt.all.iter().map(|each| (each.text.as_str(), &each.embedding)).collect();
        // Of two corrections of one text, the later stands.
        corrections.sort_by_key(|correction| correction.created_at);
        let (mut seen, mut examples) = (HashSet::new(), Vec::new());
        for Correction { id, text, category, .. } in corrections.into_iter().rev() {
            let routes = &self.configured.routes;
            // Unless `human` is a route, what belongs to people is learnt as belonging to none, and triage abstains.
            let route = routes.iter().position(|route| *route == category);
            let Some(class) = route.or((category == HUMAN).then_some(routes.len())) else { continue };
            let text = text.trim().to_owned();
            if examples.len() == MOST_CORRECTIONS || text.is_empty() || !seen.insert(text.to_lowercase()) {
                continue;
            }
            let embedding = match (known.get(text.as_str()), &self.encoder) {
                (Some(&known), _) => known.clone(),
                (None, Some(encoder)) => encoder.embed(&text).await?,
                (None, None) => Embedding::default(),
            };
            examples.push(Arc::new(Example { text, embedding, class, origin: Origin::Correction(id) }));
        }
        if examples == learnt.all {
            return Ok(());
        }
        let (base, lessons) = learnt.starting_point(&examples).unwrap_or((self.configured.clone(), examples.clone()));
        let (is_whole, precision) = (lessons.len() == examples.len(), self.settings.triage.target_precision);
        let router = Arc::new(spawn_blocking(move || base.corrected(lessons, precision)).await??);
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = router.clone();
        if is_whole {
            learnt.last_whole_fit = Some((router, examples.clone()));
        }
        learnt.all = examples;
        Ok(())
    }

    fn router(&self) -> Arc<Router> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Triage {
    /// Groups questions that mean much the same. In each group, the most typical question is first.
    pub async fn group_by_topic(&self, questions: Vec<UnansweredQuestion>) -> Vec<Vec<UnansweredQuestion>> {
        let mut embeddings = Vec::new();
        // One at a time, so that no customer's message waits behind them.
        for question in &questions {
            embeddings.push(embedding(self.encoder.as_deref(), &question.text).await);
        }
        let grouping = tokio::task::spawn_blocking(move || {
            let texts: Vec<&str> = questions.iter().map(|question| question.text.as_str()).collect();
            let groups = topics::group(&texts, &embeddings).into_iter();
            groups.map(|group| group.into_iter().map(|index| questions[index].clone()).collect()).collect()
        });
        grouping.await.unwrap_or_default()
    }
}

/// Empty if the encoder fails, which makes the text like no example.
async fn embedding(encoder: Option<&Encoder>, text: &str) -> Embedding {
    let Some(encoder) = encoder else { return Embedding::default() };
    encoder.embed(text).await.inspect_err(|error| tracing::error!("the encoder failed: {error:#}")).unwrap_or_default()
}
