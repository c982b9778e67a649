use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{ANY_KEY, Shared};
use crate::{
    domain::suggestion,
    http::{
        auth::Caller,
        endpoint::Api,
        extract::{Body, Text},
        problem::Problem,
    },
    knowledge::{Found, Hit, Scope},
};

pub fn add(api: &mut Api) {
    api.tag = "articles";
    api.add("POST /v1/articles/search", ANY_KEY, search_articles, "Search the help articles. Nothing is stored.")
        .takes::<ArticleQuery>()
        .gives::<ArticleHits>(200, "Up to ten articles, best first.");
}

/// What to search for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"text": "How long does a refund take?"}))]
struct ArticleQuery {
    /// Its first 2,000 bytes are read.
    text: Text,
    /// Search only this specialist's articles.
    specialist: Option<String>,
    /// Only for staff.
    include_staff_only: Option<bool>,
}

/// The articles that fit a text.
#[derive(Serialize, JsonSchema)]
struct ArticleHits {
    items: Vec<ArticleHit>,
}

/// An article, with its passage that fits best.
#[derive(Serialize, JsonSchema)]
struct ArticleHit {
    /// Its path in its folder, without the ending.
    id: String,
    title: String,
    url: Option<String>,
    /// What a customer would be sent: the part that fits best, with any that fit nearly as well.
    passage: String,
    /// The estimated chance that this is the article that answers, from 0 to 1.
    score: f64,
    staff_only: bool,
}

impl From<Hit> for ArticleHit {
    fn from(Hit { article, passages, chance }: Hit) -> ArticleHit {
        ArticleHit {
            id: article.id.clone(),
            title: article.title.clone(),
            url: article.url.clone(),
            passage: article.text_of(&passages),
            score: chance,
            staff_only: article.is_staff_only,
        }
    }
}

async fn search_articles(
    State(app): Shared,
    caller: Caller,
    body: Body<ArticleQuery>,
) -> Result<Json<ArticleHits>, Problem> {
    let ArticleQuery { text, specialist, include_staff_only } = body.value;
    let specialists = &app.desk.settings().specialists;
    if let Some(name) = specialist.as_ref().filter(|name| !specialists.contains_key(*name)) {
        let hint = suggestion(name, specialists.keys().map(String::as_str));
        return Err(Problem::invalid("specialist", format!("There is no such specialist.{hint}")));
    }
    let includes_staff_only = include_staff_only.unwrap_or(false);
    if includes_staff_only && !caller.is_staff() {
        return Err(Problem::forbidden("Only staff may search the staff-only articles."));
    }
    let scope = Scope { specialist: specialist.as_deref(), includes_staff_only };
    let Found(hits) = app.desk.search_articles(&text, scope).await;
    Ok(Json(ArticleHits { items: hits.into_iter().map(Into::into).collect() }))
}
