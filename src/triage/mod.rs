//! From a customer's text to a decision: rules, then the local classifier, then a model.

mod articles;
mod ask;
mod calibration;
mod classifier;
mod decide;
mod example;
mod fitting;
mod informative;
mod labels;
mod learning;
mod library;
mod meanings;
mod requests;
mod ridge;
mod router;
mod rules;
mod rulings;
#[cfg(test)]
mod tests;
mod topics;
mod traffic;
mod vocabulary;
mod warnings;
mod words;

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError, RwLock},
};

use anyhow::Result;
use jiff::civil::Date;
use tokio::sync::Mutex;

use self::{
    ask::Asker, example::Example, learning::Learnt, library::Library, meanings::Recogniser, router::Router,
    rulings::Ruling,
};
pub use self::{
    decide::SURE_OF_WANTING_A_PERSON,
    fitting::Part,
    learning::Lessons,
    library::Fitting,
    rulings::MOST_RULINGS,
    traffic::{Calibrated, FEWEST_REVIEWS},
    warnings::{Warning, WarningCode},
};
use crate::{
    config::{Settings, TriageMode},
    domain::{Customer, Excerpt, Map, State, UnansweredQuestion},
    embed::{Embedding, Encoder},
    knowledge::Knowledge,
    model::Models,
    understanding::Guess,
};

pub struct Triage {
    pub knowledge: Knowledge,
    settings: Arc<Settings>,
    encoder: Option<Arc<Encoder>>,
    asker: Option<Asker>,
    libraries: BTreeMap<String, Library>,
    /// `None` where only routing is measured.
    recogniser: Option<Recogniser>,
    /// Fitted to the desk's examples alone.
    configured: Arc<Router>,
    /// The same with people's rulings.
    current: RwLock<Arc<Router>>,
    reviewed_file: Vec<Ruling>,
    /// Held while learning, so that sets of rulings take effect in the order they were given.
    learnt: Mutex<Learnt>,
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
        let reviewed_file = Ruling::in_reviewed_file(&settings);
        if let Some(encoder) = &encoder {
            encoder.prepare(reviewed_file.iter().map(|ruling| ruling.text.as_str()).collect::<Vec<_>>()).await?;
        }
        let triage = Triage {
            knowledge,
            settings,
            encoder,
            asker: None,
            libraries: BTreeMap::new(),
            recogniser: None,
            configured,
            current,
            reviewed_file,
            learnt,
        };
        triage.learn(Vec::new(), Vec::new()).await?;
        Ok(triage)
    }

    /// The likeliest meaning of a text, such as "wait". It shares the text's vector with the other classifiers.
    pub async fn guess(&self, text: &str) -> Option<Guess> {
        self.recogniser.as_ref()?.guess(text, &embedding(self.encoder.as_deref(), text).await)
    }

    /// The text with its typing slips mended, if it seems to have any. For a second try at a text that nothing fits.
    pub fn respelled(&self, text: &str) -> Option<String> {
        self.configured.vocabulary.respelled(text)
    }

    /// What the reviews say of the local stage as it is now. `None` until they are enough.
    pub fn calibrated(&self) -> Option<Calibrated> {
        self.router().calibrated
    }

    /// Whether people's rulings settle an abstention on this text. Once triage is calibrated they settle every one: the
    /// threshold was measured on whole texts, and more tries would route more than it allows.
    pub async fn has_last_word_on(&self, text: &str) -> bool {
        let router = self.router();
        let has_rulings = !Arc::ptr_eq(&router, &self.configured);
        router.calibrated.is_some()
            || (has_rulings && router.classify(text, self.encoder.as_deref()).await.twins().any(Example::is_a_ruling))
    }

    /// How many different texts of the random reviews can calibrate.
    pub fn sample_size(&self) -> usize {
        self.router().classifier.sample_size()
    }

    fn router(&self) -> Arc<Router> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// One at a time, so that no customer's message waits behind them.
    async fn embed_in_turn(&self, texts: Vec<&str>) -> Vec<Embedding> {
        let mut embeddings = Vec::new();
        for text in texts {
            embeddings.push(embedding(self.encoder.as_deref(), text).await);
        }
        embeddings
    }

    /// Groups questions that mean much the same. In each group, the most typical question is first.
    pub async fn group_by_topic(&self, questions: Vec<UnansweredQuestion>) -> Vec<Vec<UnansweredQuestion>> {
        let embeddings = self.embed_in_turn(questions.iter().map(|question| &*question.text).collect()).await;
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
