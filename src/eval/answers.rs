//! Measures the help articles on questions whose right articles are known, with no model.

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use super::{
    AT_ONCE,
    tables::{self, percent, table},
};
use crate::{
    config::{Settings, TriageMode},
    domain::{LookupResult, State, clip, one_line, suggestion},
    embed::progress_bar,
    interpreter::Interpreter,
    knowledge::Scope,
    model::Models,
    tickets::{OUT_OF_SCOPE, Ticket},
    triage::Triage,
    understanding::{Situation, Utterance},
};

const MISTAKES_SHOWN: usize = 20;

/// Each share is `None` if there is no question of its kind.
#[derive(Serialize)]
pub struct AnswerReport {
    /// How many questions have an article, and how many have none.
    answerable: usize,
    unanswerable: usize,
    /// Of the answerable ones, by the search alone.
    first: Option<f64>,
    in_first_three: Option<f64>,
    /// Of the answerable ones, as the first message of a conversation.
    answered_rightly: Option<f64>,
    answered_wrongly: Option<f64>,
    offered_rightly: Option<f64>,
    /// Of all the answers given at once, those to unanswerable questions too.
    precision: Option<f64>,
    unanswerable_answered: Option<f64>,
    unanswerable_offered: Option<f64>,
    notes: Vec<String>,
    questions: Vec<Trial>,
}

#[derive(Serialize)]
struct Trial {
    text: String,
    /// The right ones.
    articles: Vec<String>,
    /// The search's first three.
    found: Vec<String>,
    answered: Option<String>,
    offered: Vec<String>,
}

impl Trial {
    fn is_among<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> bool {
        ids.into_iter().any(|id| self.articles.contains(id))
    }

    fn is_answered_wrongly(&self) -> bool {
        self.answered.is_some() && !self.is_among(&self.answered)
    }
}

/// Each ticket's label names its articles. One with none has no answer in the help centre.
pub async fn measure_answers(mut settings: Settings, tickets: Vec<Ticket>) -> Result<AnswerReport> {
    settings.triage.mode = TriageMode::Local;
    let questions = with_articles(&settings, tickets)?;
    let (settings, models) = (Arc::new(settings), Arc::new(Models::new(&Default::default())?));
    let triage = Arc::new(Triage::start(settings.clone(), models.clone()).await?);
    triage.knowledge.until_encoded().await;
    let interpreter = Interpreter::new(settings, triage.clone(), models);
    let bar = progress_bar("Asking".to_owned(), questions.len() as u64, "{pos}/{len}");
    let trial = async |(text, articles): (String, Vec<String>)| {
        let hits = triage.knowledge.search(&text, Scope::default()).await.0;
        let (answered, offered) = match first_reply(&interpreter, &text).await {
            Some(LookupResult::Excerpt(excerpt)) => (Some(excerpt.article), Vec::new()),
            Some(LookupResult::Titles(ids)) => (None, ids),
            Some(LookupResult::Nothing) | None => (None, Vec::new()),
        };
        bar.inc(1);
        Trial {
            text,
            articles,
            found: hits.iter().take(3).map(|hit| hit.article.id.clone()).collect(),
            answered,
            offered,
        }
    };
    let trials = stream::iter(questions.into_iter().map(trial).collect::<Vec<_>>()).buffered(AT_ONCE).collect().await;
    let by_words_alone = !triage.knowledge.has_encoder();
    let note = by_words_alone.then(|| "No encoder was used: these figures are for words alone.".to_owned());
    Ok(AnswerReport::of(trials, note.into_iter().collect()))
}

/// What the articles give a customer who opens with this text: triage, and then its specialist's reading.
async fn first_reply(interpreter: &Interpreter, text: &str) -> Option<LookupResult> {
    let state = State::default();
    let (decision, _) = interpreter.route(&state, "", text).await;
    let specialist = decision.category.filter(|_| !decision.wants_human)?;
    let situation = Situation { request: text.to_owned(), ..Situation::default() };
    let reading = interpreter.read(&state, &specialist, &situation, Utterance::Request(&[text.to_owned()])).await;
    Some(reading.lookup?.result)
}

/// Each text with the ids of its articles.
fn with_articles(settings: &Settings, tickets: Vec<Ticket>) -> Result<Vec<(String, Vec<String>)>> {
    let articles = settings.specialists.values().flat_map(|specialist| &specialist.articles);
    let ids: HashMap<String, &str> = articles.map(|article| (article.id.to_lowercase(), article.id.as_str())).collect();
    let id_of = |name: &str| ids.get(&name.trim().to_lowercase()).map(|id| (*id).to_owned());
    let questions = tickets.into_iter().filter(|ticket| !ticket.text.is_empty()).map(|Ticket { text, label }| {
        let label = label.filter(|label| label != OUT_OF_SCOPE).unwrap_or_default();
        let names = if id_of(&label).is_some() { vec![&*label] } else { label.split([';', ',', '|']).collect() };
        let known = names.into_iter().filter(|name| !name.trim().is_empty()).map(|name| {
            id_of(name).with_context(|| {
                let hint = suggestion(name, ids.values().copied());
                format!(
                    "the question “{}” names `{}`, which is no article that customers can see.{hint}",
                    clip(&text, 60),
                    name.trim()
                )
            })
        });
        let articles = known.collect::<Result<_>>()?;
        Ok((text, articles))
    });
    questions.collect()
}

impl AnswerReport {
    fn of(questions: Vec<Trial>, notes: Vec<String>) -> AnswerReport {
        let (answerable, unanswerable): (Vec<_>, Vec<_>) = questions.iter().partition(|it| !it.articles.is_empty());
        let answered: Vec<_> = questions.iter().filter(|it| it.answered.is_some()).collect();
        let share = |among: &[&Trial], holds: fn(&Trial) -> bool| {
            (!among.is_empty()).then(|| among.iter().filter(|trial| holds(trial)).count() as f64 / among.len() as f64)
        };
        AnswerReport {
            answerable: answerable.len(),
            unanswerable: unanswerable.len(),
            first: share(&answerable, |it| it.is_among(it.found.first())),
            in_first_three: share(&answerable, |it| it.is_among(&it.found)),
            answered_rightly: share(&answerable, |it| it.is_among(&it.answered)),
            answered_wrongly: share(&answerable, Trial::is_answered_wrongly),
            offered_rightly: share(&answerable, |it| it.is_among(&it.offered)),
            precision: share(&answered, |it| it.is_among(&it.answered)),
            unanswerable_answered: share(&unanswerable, |it| it.answered.is_some()),
            unanswerable_offered: share(&unanswerable, |it| !it.offered.is_empty()),
            notes,
            questions,
        }
    }

    pub fn text(&self) -> String {
        let figures = [
            ("The right article is first", self.first),
            ("The right article is in the first three", self.in_first_three),
            ("Answered rightly at once", self.answered_rightly),
            ("Answered wrongly at once", self.answered_wrongly),
            ("Offered titles, the right one among them", self.offered_rightly),
            ("Precision of the answers", self.precision),
            ("Unanswerable, and answered", self.unanswerable_answered),
            ("Unanswerable, and offered titles", self.unanswerable_offered),
        ];
        let wrong = self.questions.iter().filter(|trial| trial.is_answered_wrongly()).take(MISTAKES_SHOWN);
        let wrong = wrong.map(|trial| {
            let text = one_line(&trial.text);
            let right = trial.articles.first().map_or("none", String::as_str);
            [clip(&text, 60), trial.answered.clone().unwrap_or_default(), right.to_owned()]
        });
        let tables = [
            table("Summary", 1, ["Measure", "Result"], figures.map(|(name, share)| [name.to_owned(), percent(share)])),
            table("The first wrong answers", 3, ["Question", "Answered from", "Right"], wrong),
        ];
        let heading = format!("{} questions with an article, and {} with none.", self.answerable, self.unanswerable);
        tables::laid_out(heading, &self.notes, tables.into_iter().filter(|table| table.rows.len() > 1))
    }
}
