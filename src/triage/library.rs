//! One specialist's procedures and its articles with written questions, and which of them a text asks for.

use std::{collections::HashSet, sync::Arc};

use anyhow::Result;
use tokio::task::spawn_blocking;

use super::{
    Fit,
    classifier::{Classifier, Verdict},
    example::{Example, Lessons, Origin},
};
use crate::{
    articles::Article,
    config::{Procedure, Settings, Specialist},
    domain::Excerpt,
    embed::Encoder,
    understanding,
};

/// A procedure asks and confirms as it goes, so a wrong one does less harm than a wrong article.
const SURE_OF_PROCEDURE: f64 = 0.45;
pub(super) const SURE_OF_ARTICLE: f64 = 0.8;
/// Enough to interrupt another procedure. It is given where the examples point the same way.
const SURE_WITH_A_KEYWORD: f64 = 0.75;
const SURE_OF_ONE_OF_TWO: f64 = 0.6;
/// The share of the best score at which the second best is as good.
const CLOSE_SCORE: f32 = 0.8;
const MOST_PASSAGES: usize = 8;
/// More classes than this take too long to fit, and are left to the search.
const MOST_ARTICLES: usize = 500;
const MOST_FOREIGN_EXAMPLES: usize = 300;

/// How well a specialist's procedures and articles fit a text.
#[derive(Default)]
pub struct Fitting {
    /// The one that fits well enough to be used.
    pub clear: Option<Fit>,
    pub confidence: f64,
    /// Two procedures that fit about as well as each other, or none.
    pub rivals: Vec<String>,
    /// The ids of a few articles that may answer, where nothing is clear.
    pub titles: Vec<String>,
    pub reasoning: String,
}

pub(super) struct Library {
    entries: Vec<Fit>,
    classifier: Classifier,
}

impl Library {
    /// `None` if there is nothing to choose.
    pub async fn fit(settings: &Settings, name: &str, encoder: Option<&Encoder>) -> Result<Option<Library>> {
        let Some(specialist) = settings.specialists.get(name).filter(|each| has_choices(settings, each)) else {
            return Ok(None);
        };
        let (defaults, chosen): (Vec<_>, Vec<_>) = procedures(settings, specialist).partition(|(_, each)| each.default);
        let (mut entries, mut lessons, mut refused) = (Vec::new(), Lessons::default(), Lessons::default());
        for (name, procedure) in chosen {
            lessons.describe(entries.len(), name, &procedure.description);
            lessons.add(entries.len(), Origin::Example, &procedure.examples);
            refused.add(entries.len(), Origin::Example, &procedure.not_for);
            entries.push(Fit::Procedure(name.clone()));
        }
        for article in with_questions(specialist) {
            let passages = article.passages[0].text.split("\n\n").take(MOST_PASSAGES);
            lessons.add(entries.len(), Origin::Description, passages.chain([article.title.as_str()]));
            lessons.add(entries.len(), Origin::Example, &article.questions);
            entries.push(Fit::Article(Excerpt { article: article.id.clone(), passages: vec![0] }));
        }
        let none = entries.len();
        lessons.add(none, Origin::Example, defaults.iter().flat_map(|(_, procedure)| &procedure.examples));
        lessons.add(none, Origin::Example, foreign_examples(settings, name, specialist));
        lessons.add_titles(none, specialist.pages().filter(|page| page.questions.is_empty()), encoder).await?;

        let (examples, refused) = (lessons.embed(encoder).await?, refused.embed(encoder).await?);
        let classifier = spawn_blocking(move || fit_with_refusals(examples, &refused, none)).await??;
        Ok(Some(Library { entries, classifier }))
    }

    pub fn consider(&self, text: &str, embedding: &[f32]) -> Verdict {
        self.classifier.classify(text, embedding)
    }

    pub fn fitting(&self, verdict: &Verdict) -> Fitting {
        let (entry, confidence) = (&self.entries[verdict.best], verdict.confidence());
        let (what, name, needed) = match entry {
            Fit::Procedure(name) => ("procedure", name, SURE_OF_PROCEDURE),
            Fit::Article(excerpt) => ("article", &excerpt.article, SURE_OF_ARTICLE),
        };
        let rivals = self.rivals(verdict);
        let clear = (confidence >= needed).then(|| entry.clone());
        let figures = format!("with confidence {confidence:.2}; {needed:.2} is needed");
        let reasoning = match (&rivals[..], &clear) {
            ([one, other], _) => format!("The procedures {one} and {other} fit about as well."),
            (_, Some(_)) => format!("The {what} {name} fits, {figures}."),
            (_, None) => format!("No procedure or article fits. The nearest is the {what} {name}, {figures}."),
        };
        Fitting { clear, confidence, rivals, reasoning, titles: Vec::new() }
    }

    /// The likeliest of the procedures whose keywords are in the text. Keywords give way to an article, or to a
    /// procedure without any, of which the examples are sure.
    pub fn fitting_by_keywords(&self, settings: &Settings, verdict: &Verdict, text: &str) -> Option<Fitting> {
        let procedure = |class: usize| settings.procedures.get_key_value(&self.entries[class].clone().procedure()?);
        let has_keywords = procedure(verdict.best).is_some_and(|(_, best)| best.keywords.is_some());
        if !has_keywords && verdict.confidence() >= SURE_OF_ARTICLE {
            return None;
        }
        let is_named = |class: &usize| procedure(*class).is_some_and(|(_, it)| understanding::has_keyword(text, it));
        let class = verdict.ranking().into_iter().find(is_named)?;
        let (name, _) = procedure(class)?;
        Some(Fitting {
            clear: Some(Fit::Procedure(name.clone())),
            confidence: if class == verdict.best {
                verdict.confidence().max(SURE_WITH_A_KEYWORD)
            } else {
                SURE_OF_PROCEDURE
            },
            reasoning: format!("The text has a keyword of the procedure {name}."),
            ..Fitting::default()
        })
    }

    /// The two best entries, if both are procedures, they are close, and one of them is very likely right.
    fn rivals(&self, verdict: &Verdict) -> Vec<String> {
        let [first, second, ..] = verdict.ranking()[..] else { return Vec::new() };
        let is_close = verdict.scores[second] >= CLOSE_SCORE * verdict.scores[first];
        let is_likely = verdict.chances[first] + verdict.chances[second] >= SURE_OF_ONE_OF_TWO;
        match (&self.entries[first], &self.entries[second]) {
            (Fit::Procedure(one), Fit::Procedure(other)) if is_close && is_likely => vec![one.clone(), other.clone()],
            _ => Vec::new(),
        }
    }
}

pub(super) fn has_choices(settings: &Settings, specialist: &Specialist) -> bool {
    !with_questions(specialist).is_empty() || procedures(settings, specialist).any(|(_, procedure)| !procedure.default)
}

fn with_questions(specialist: &Specialist) -> Vec<&Arc<Article>> {
    let articles: Vec<_> = specialist.articles.iter().filter(|article| !article.questions.is_empty()).collect();
    if articles.len() <= MOST_ARTICLES { articles } else { Vec::new() }
}

fn procedures<'a>(settings: &'a Settings, of: &'a Specialist) -> impl Iterator<Item = (&'a String, &'a Procedure)> {
    of.procedures.iter().filter_map(|name| settings.procedures.get_key_value(name))
}

/// A sample of what the rest of the desk is asked, to show what none of this specialist's entries is for.
fn foreign_examples(settings: &Settings, name: &str, specialist: &Specialist) -> Vec<String> {
    let questions = specialist.articles.iter().flat_map(|article| &article.questions);
    let own: HashSet<&String> =
        procedures(settings, specialist).flat_map(|(_, each)| &each.examples).chain(questions).collect();
    // A specialist behind a chain or a handoff gets texts that were first routed to another.
    let others = settings.routes().into_iter().filter(|route| {
        let passes_on = !settings.specialists.contains_key(&route.name) || specialist.internal;
        route.name != name && !passes_on
    });
    let texts = others.flat_map(|route| route.examples).chain(settings.triage.out_of_scope.iter().cloned());
    let texts: Vec<String> = texts.filter(|text| !own.contains(text)).collect();
    let step = texts.len().div_ceil(MOST_FOREIGN_EXAMPLES).max(1);
    texts.into_iter().step_by(step).collect()
}

/// What a procedure is `not_for` may well be for another entry, so it is taught as that entry's if it clearly is.
fn fit_with_refusals(mut examples: Vec<Arc<Example>>, refused: &[Arc<Example>], none: usize) -> Result<Classifier> {
    let first = Classifier::fit(examples.clone(), none)?;
    if refused.is_empty() {
        return Ok(first);
    }
    examples.extend(refused.iter().map(|example| {
        let verdict = first.classify(&example.text, &example.embedding);
        let refuses_too = refused.iter().any(|other| other.class == verdict.best && other.text == example.text);
        let class = if !refuses_too && verdict.confidence() >= SURE_OF_ARTICLE { verdict.best } else { none };
        Arc::new(Example { class, ..Example::clone(example) })
    }));
    Classifier::fit(examples, none)
}
