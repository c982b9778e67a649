use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashSet},
};

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    STAFF, Shared,
    stats::{MOST_DAYS, start_of_period},
};
use crate::{
    domain::{Time, UnansweredQuestion},
    http::{
        endpoint::Api,
        extract::{List, Params},
        problem::Problem,
    },
    runtime::Window,
};

const QUESTIONS_READ: usize = 1_000;
const MOST_TOPICS: usize = 100;
const MOST_EXAMPLES: usize = 5;

pub fn add(api: &mut Api) {
    api.add(
        "GET /v1/unanswered-questions",
        STAFF,
        list_unanswered_questions,
        "List the questions that the desk could not answer, newest conversation first.",
    )
    .lists::<UnansweredQuestion>();
    api.add(
        "GET /v1/unanswered-topics",
        STAFF,
        list_unanswered_topics,
        "See what the desk could not answer, grouped by meaning. It reads the latest 1,000 questions.",
    )
    .query::<TopicReach>()
    .gives::<UnansweredTopics>(200, "Up to 100 topics, the most asked first.");
}

#[derive(Deserialize, JsonSchema)]
struct TopicReach {
    /// How far back to look: 30 by default.
    #[schemars(range(min = 1, max = MOST_DAYS))]
    days: Option<u64>,
}

/// What the desk could not answer.
#[derive(Serialize, JsonSchema)]
struct UnansweredTopics {
    items: Vec<UnansweredTopic>,
    /// How many questions were read.
    questions: usize,
}

/// Questions that mean much the same.
#[derive(Serialize, JsonSchema)]
struct UnansweredTopic {
    /// In how many conversations it was asked.
    count: usize,
    last_asked_at: Time,
    /// Up to five, each worded differently. The most typical is first.
    examples: Vec<UnansweredQuestion>,
    /// Those that it reached. Empty if triage found no route for it.
    specialists: BTreeSet<String>,
    /// The ids of the articles that were sent or offered, and did not help.
    articles: BTreeSet<String>,
}

impl UnansweredTopic {
    fn of(questions: &[UnansweredQuestion]) -> UnansweredTopic {
        let conversations: HashSet<_> = questions.iter().map(|question| &question.conversation_id).collect();
        let mut wordings = HashSet::new();
        let examples = questions.iter().filter(|question| wordings.insert(question.text.to_lowercase()));
        UnansweredTopic {
            count: conversations.len(),
            last_asked_at: questions.iter().map(|question| question.created_at).max().unwrap_or_default(),
            examples: examples.take(MOST_EXAMPLES).cloned().collect(),
            specialists: questions.iter().filter_map(|question| question.specialist.clone()).collect(),
            articles: questions.iter().flat_map(|question| question.articles.clone()).collect(),
        }
    }
}

async fn list_unanswered_questions(
    State(app): Shared,
    window: Window,
) -> Result<Json<List<UnansweredQuestion>>, Problem> {
    Ok(List::of(app.desk.unanswered_questions(window).await?, Some))
}

async fn list_unanswered_topics(
    State(app): Shared,
    Params(TopicReach { days }): Params<TopicReach>,
) -> Result<Json<UnansweredTopics>, Problem> {
    let since = start_of_period(app.desk.now(), days)?;
    let groups = app.desk.unanswered_topics(since, QUESTIONS_READ).await?;
    let mut items: Vec<_> = groups.iter().map(|questions| UnansweredTopic::of(questions)).collect();
    items.sort_by_key(|topic| Reverse((topic.count, topic.last_asked_at)));
    items.truncate(MOST_TOPICS);
    Ok(Json(UnansweredTopics { items, questions: groups.iter().map(Vec::len).sum() }))
}
