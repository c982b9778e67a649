use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    STAFF, Shared,
    stats::{MOST_DAYS, start_of_period},
};
use crate::{
    config::Placement,
    domain::{PastDecision, Review, ReviewId},
    http::{
        auth::Caller,
        endpoint::Api,
        extract::{Body, Id, List, MOST_IN_A_PAGE, Params, PathId, page_size},
        problem::Problem,
    },
    runtime::Window,
};

pub fn add(api: &mut Api) {
    api.add(
        "GET /v1/decisions/sample",
        STAFF,
        draw_random_decisions,
        "Draw past decisions to review, at random. Abstentions are among them, and each call draws afresh.",
    )
    .query::<Draw>()
    .gives::<PastDecisions>(200, "Decisions that have no random review yet.");
    api.add(
        "GET /v1/decisions/informative",
        STAFF,
        draw_informative_decisions,
        "List the past decisions whose reviews would teach triage most. They are no random sample.",
    )
    .query::<Draw>()
    .gives::<PastDecisions>(200, "The most informative first.");
    api.add(
        "POST /v1/reviews",
        STAFF,
        review_decision,
        "Say where a past decision's text belongs. Triage learns within seconds, and the conversation stays where it \
         is. A second review of a decision replaces the first.",
    )
    .takes::<NewReview>()
    .gives::<Review>(201, "It is stored.")
    .gives_problem(404, "There is no such decision.");
    api.add("GET /v1/reviews", STAFF, list_reviews, "List the reviews.").lists::<Review>();
    api.add("DELETE /v1/reviews/{id}", STAFF, remove_review, "Undo a review. Triage forgets it.")
        .gives_nothing("It is removed.");
}

#[derive(Deserialize, JsonSchema)]
struct Draw {
    /// How far back to look: 30 by default, and never past the latest 50,000 decisions.
    #[schemars(range(min = 1, max = MOST_DAYS))]
    days: Option<u64>,
    /// 50 by default.
    #[schemars(range(min = 1, max = MOST_IN_A_PAGE))]
    limit: Option<usize>,
}

/// Decisions for staff to review.
#[derive(Serialize, JsonSchema)]
struct PastDecisions {
    items: Vec<PastDecision>,
}

/// Where a past decision's text belongs.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"decision_id": "evt_19b0c5e1a2b4f3c7_4", "category": "billing", "random": true}))]
struct NewReview {
    decision_id: Id,
    /// The right route, or null for none. For several requests in one text, the first one's.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(required, extend("type" = ["string", "null"]))]
    category: Option<String>,
    /// One of that route's `labels`.
    label: Option<String>,
    /// True only for a decision from the random sample. Any other would bend the measurements.
    random: bool,
    /// The person, where several share one key.
    by: Option<Id>,
}

async fn draw_random_decisions(State(app): Shared, Params(draw): Params<Draw>) -> Result<Json<PastDecisions>, Problem> {
    let items = app.desk.random_decisions(start_of_period(app.desk.now(), draw.days)?, page_size(draw.limit)?).await?;
    Ok(Json(PastDecisions { items }))
}

async fn draw_informative_decisions(
    State(app): Shared,
    Params(draw): Params<Draw>,
) -> Result<Json<PastDecisions>, Problem> {
    let items =
        app.desk.informative_decisions(start_of_period(app.desk.now(), draw.days)?, page_size(draw.limit)?).await?;
    Ok(Json(PastDecisions { items }))
}

async fn review_decision(
    State(app): Shared,
    caller: Caller,
    body: Body<NewReview>,
) -> Result<(StatusCode, Json<Review>), Problem> {
    let NewReview { decision_id, category, label, random, by } = body.value;
    let (right, actor) = (Placement { route: category, label }, caller.actor(by.as_deref()));
    Ok((StatusCode::CREATED, Json(app.desk.review(&decision_id.typed(), right, random, &actor).await?)))
}

async fn list_reviews(State(app): Shared, window: Window) -> Result<Json<List<Review>>, Problem> {
    Ok(List::of(app.desk.reviews(window).await?, Some))
}

async fn remove_review(State(app): Shared, PathId(id): PathId<ReviewId>) -> Result<StatusCode, Problem> {
    app.desk.remove_review(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}
