mod approvals;
mod articles;
mod assignees;
mod chatwoot;
mod conversations;
mod deliveries;
mod desk;
mod drafts;
mod events;
mod handoffs;
mod messages;
mod reviews;
mod service;
mod stats;
mod triage;
mod unanswered;
mod widget;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    App,
    auth::{Audience, Caller},
    endpoint::{Access, Api},
    extract::{Id, Text},
    problem::Problem,
};
use crate::{
    domain::{ConversationId, Customer, Map, State},
    engine::Actor,
    intake,
};

type Shared = axum::extract::State<Arc<App>>;

const ADMINS: Access = Access::Keys(&[]);
const STAFF: Access = Access::Keys(&[Audience::Agent]);
const BACKENDS: Access = Access::Keys(&[Audience::Agent, Audience::Channel]);
const ANY_KEY: Access = Access::Keys(&[Audience::Agent, Audience::Channel, Audience::Specialist]);
const OWNERS: Access = Access::Keys(&[Audience::Agent, Audience::Specialist]);
const PARTIES: Access = Access::Keys(&[Audience::Agent, Audience::Channel, Audience::Specialist, Audience::Customer]);

pub fn api() -> Api {
    let mut api = Api::default();
    messages::add(&mut api);
    conversations::add(&mut api);
    assignees::add(&mut api);
    handoffs::add(&mut api);
    approvals::add(&mut api);
    drafts::add(&mut api);
    events::add(&mut api);
    deliveries::add(&mut api);
    widget::add(&mut api);
    chatwoot::add(&mut api);
    triage::add(&mut api);
    reviews::add(&mut api);
    articles::add(&mut api);
    unanswered::add(&mut api);
    desk::add(&mut api);
    stats::add(&mut api);
    service::add(&mut api);
    api
}

/// The conversation, if the caller may see it, and the number after which its log is theirs to read.
async fn visible(app: &App, caller: &Caller, id: &ConversationId) -> Result<(State, i64), Problem> {
    let state = app.desk.state(id).await?;
    let from = caller.sees_from(&state)?;
    Ok((state, from))
}

/// Who the customer is, on the caller's word. Further fields are kept, for rules and templates.
#[derive(Deserialize, JsonSchema)]
#[serde(expecting = "an object with an `id`")]
struct CustomerIdentity {
    /// Set once for a conversation; another one gets 409.
    id: Id,
    #[serde(flatten)]
    attributes: Map,
}

impl From<CustomerIdentity> for Customer {
    fn from(given: CustomerIdentity) -> Customer {
        Customer { id: given.id.typed(), attributes: masked(Some(given.attributes)) }
    }
}

/// Who decided, and why. All are optional.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"comment": "Checked against the bank statement."}))]
struct Remark {
    /// The person, where several share one key.
    by: Option<Id>,
    #[serde(alias = "reason")]
    comment: Option<String>,
    /// 409 unless the conversation is still at this `version`.
    expected_version: Option<u64>,
}

impl Remark {
    fn actor(&self, caller: &Caller) -> Actor {
        caller.actor(self.by.as_deref()).having_seen(self.expected_version)
    }
}

/// The query of a `DELETE`, which has no body to say this in.
#[derive(Deserialize, JsonSchema)]
struct Acting {
    /// The person, where several share one key.
    by: Option<Id>,
    /// 409 unless the conversation is still at this `version`.
    expected_version: Option<u64>,
}

impl Acting {
    fn actor(&self, caller: &Caller) -> Actor {
        caller.actor(self.by.as_deref()).having_seen(self.expected_version)
    }
}

fn comment(given: Option<String>) -> Result<Option<String>, Problem> {
    let text = given.filter(|text| !text.trim().is_empty()).map(Text::<4_000>::try_from).transpose();
    let text = text.map_err(|problem| super::Problem::invalid("comment", problem))?;
    Ok(text.map(|text| intake::mask_cards(&text).into_owned()))
}

fn masked(fields: Option<Map>) -> Map {
    let mut fields = fields.unwrap_or_default();
    intake::mask_cards_in_context(&mut fields);
    fields
}
