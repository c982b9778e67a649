//! A worker's next step, from its packet and its own journal. Nothing here does I/O: procedures and models
//! only propose steps, so the ledger, approvals and fencing are written once, in the engine.

mod articles;
mod checks;
mod choosing;
mod citing;
mod consent;
mod history;
mod model_consent;
mod model_loop;
mod plan;
mod procedure;
mod prompt;
mod report;
mod sign_in;
mod small_talk;
mod toolbox;
mod values;

use std::borrow::Cow;

use self::values::Values;
pub use self::{
    citing::GivenPassage,
    consent::Consent,
    prompt::lines,
    report::*,
    small_talk::{SmallTalk, small_talk},
    toolbox::*,
};
use crate::{
    config::{Settings, Specialist},
    domain::{
        ActionTaken, Approach, ArtifactId, CallId, CallResult, HandoffPacket, Heard, Item, Map, Meaning, Notice,
        OpenRequest, ReturnStatus, SignInOutcome, SignInProgress, Time,
    },
    understanding::Selection,
};

/// All that a specialist can know.
pub struct Run<'a> {
    pub settings: &'a Settings,
    pub specialist: &'a Specialist,
    pub packet: Cow<'a, HandoffPacket>,
    /// The customer and the whole context, for tools' bound values. Only the customer is for templates too.
    pub bind_scope: Map,
    pub language: Option<&'a str>,
    pub now: Time,
    /// The case's latest calls, whoever made them.
    pub case_actions: &'a [ActionTaken],
    pub sign_in: &'a SignInProgress,
    pub items: Vec<&'a Item>,
    pub standing: Standing,
    pub model_is_up: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Owner,
    /// Staff chose this owner, so it asks the customer rather than sending the conversation straight back.
    ChosenByStaff,
    /// A phase of a chain whose `complete` goes to the next phase and not to the customer.
    EarlyPhase,
    Consulted,
}

#[derive(Debug)]
pub enum Step {
    /// There is nothing to do until someone writes.
    Listen,
    Record(Item),
    Think,
    Call {
        call_id: CallId,
        tool: String,
        arguments: Map,
    },
    Search {
        call_id: CallId,
        query: String,
    },
    ReadArtifact {
        call_id: CallId,
        id: ArtifactId,
        offset: usize,
    },
    Consult {
        call_id: CallId,
        to: String,
        message: String,
    },
    SignIn(SignInOutcome),
    HandOff(Transfer),
    Finish(Box<Ending>),
}

#[derive(Debug, Default)]
pub struct Transfer {
    pub to: String,
    pub message: String,
    pub summary: Option<String>,
    pub reason: Option<String>,
    /// What a procedure had to tell the customer first.
    pub reply: Option<String>,
    /// Further handoffs in the same reply of a model.
    pub others: Vec<OpenRequest>,
    pub changes_topic: bool,
}

impl<'a> Run<'a> {
    pub fn next(&self) -> Step {
        let step = self.next_of_approach();
        let before = if let Step::Call { tool, .. } = &step { self.sign_in_for(tool) } else { None };
        before.unwrap_or(step)
    }

    fn next_of_approach(&self) -> Step {
        if matches!(self.items.last(), None | Some(Item::Said { .. })) {
            return Step::Listen;
        }
        let began = self.items.iter().rposition(|item| matches!(item, Item::Began(_)));
        let Some((Item::Began(approach), since)) = began.and_then(|at| self.items[at..].split_first()) else {
            return self.choose(None);
        };
        let said = since.iter().rev().find_map(|item| match item {
            Item::Said { status, .. } if !item.holds_up_a_call() => Some(*status),
            _ => None,
        });
        match (approach, said) {
            (Approach::Procedure { name, details }, _) if !since.iter().any(|item| ends_request(item)) => {
                procedure::next(self, name, details)
            }
            (Approach::Procedure { name, .. }, _) => self.choose(Some(name)),
            (Approach::Model, None) => model_loop::next(self, since),
            // The model asked, so the model reads the answer.
            (Approach::Model, Some(ReturnStatus::NeedsInput)) if self.model_is_up && !self.heard_a_procedure() => {
                Step::Record(Item::Began(Approach::Model))
            }
            (Approach::Model, Some(_)) => self.choose(None),
        }
    }

    /// The `choose` steps that the procedure under way has reached, if the next message can bear on them.
    pub fn selections(&self) -> Vec<Selection> {
        let began = self.items.iter().rfind(|item| ends_request(item) || matches!(item, Item::Began(_)));
        let Some(Item::Began(Approach::Procedure { name, details })) = began else { return Vec::new() };
        let has_choices = self.settings.procedures.get(name).is_some_and(|procedure| !procedure.choices().is_empty());
        let has_ended = matches!(self.items.last(), Some(Item::Said { asked: None, .. }));
        if has_choices && !has_ended { procedure::selections(self, name, details) } else { Vec::new() }
    }

    /// What has happened since the customer was last answered.
    pub fn this_turn(&self) -> &[&'a Item] {
        self.items.rsplit(|item| matches!(item, Item::Said { .. })).next().unwrap_or_default()
    }

    /// As `this_turn`, but a question that holds up a call does not count as an answer.
    fn since_own_answer(&self) -> &[&'a Item] {
        self.items
            .rsplit(|item| matches!(item, Item::Said { .. }) && !item.holds_up_a_call())
            .next()
            .unwrap_or_default()
    }

    fn heard(&self) -> impl DoubleEndedIterator<Item = &'a Heard> {
        self.this_turn().iter().filter_map(|item| match item {
            Item::Heard(heard) => Some(heard),
            _ => None,
        })
    }

    fn means(&self, meaning: &Meaning) -> bool {
        self.heard().any(|heard| heard.means(meaning))
    }

    fn heard_a_procedure(&self) -> bool {
        self.heard().any(|heard| heard.procedure.is_some())
    }

    pub fn results(&self) -> impl DoubleEndedIterator<Item = &'a CallResult> {
        results(&self.items)
    }

    /// The id and the tool of each of the model's calls that has no result yet.
    pub fn unanswered_calls(&self) -> Vec<(CallId, String)> {
        let calls = model_loop::unanswered(self.since_own_answer()).into_iter();
        calls.map(|call| (call.id.clone(), call.name.clone())).collect()
    }

    /// Whether the packet, a message or a result refers to this artifact.
    pub fn was_given_artifact(&self, id: &ArtifactId) -> bool {
        let in_run = self.items.iter().flat_map(|item| match item {
            Item::Heard(heard) => heard.artifacts.as_slice(),
            Item::Result(result) => result.artifact.as_slice(),
            _ => &[],
        });
        self.packet.artifacts.iter().chain(in_run).any(|artifact| artifact.id == *id)
    }

    /// The procedure that is under way.
    pub fn procedure(&self) -> Option<&'a str> {
        let latest = self.items.iter().rev().find(|item| ends_request(item) || matches!(item, Item::Began(_)));
        match latest {
            Some(Item::Began(Approach::Procedure { name, .. })) => Some(name),
            _ => None,
        }
    }

    /// The owner has done nothing with this turn's messages, so they are about something else.
    fn changes_topic(&self) -> bool {
        results(self.this_turn()).all(|result| result.action.is_none())
    }

    fn answers_customer(&self) -> bool {
        matches!(self.standing, Standing::Owner | Standing::ChosenByStaff)
    }

    fn notice(&self, notice: Notice) -> &'a str {
        self.settings.notices.text(notice, self.language)
    }

    fn still_needed(&self, details: &[String]) -> String {
        self.settings.notices.about(&details.join(", ").replace('_', " "), Notice::StillNeeded, self.language)
    }

    fn bound_values(&self, tool: &str) -> Map {
        self.settings.tools.get(tool).map(|tool| tool.bound_values(&self.bind_scope)).unwrap_or_default()
    }

    /// The names that every template and check can read.
    fn scope(&self, details: Map) -> Map {
        let customer = self.bind_scope.get("customer").cloned();
        let named = [
            ("context", self.packet.context.clone()),
            ("previous", self.packet.previous.clone()),
            ("details", details),
        ];
        let named = named.into_iter().map(|(name, value)| (name.to_owned(), value.into()));
        named.chain(customer.map(|customer| ("customer".to_owned(), customer))).collect()
    }
}

fn ends_request(item: &Item) -> bool {
    matches!(item, Item::Said { status, .. } if *status != ReturnStatus::NeedsInput)
}

fn results<'a>(items: &[&'a Item]) -> impl DoubleEndedIterator<Item = &'a CallResult> {
    items.iter().filter_map(|item| match item {
        Item::Result(result) if !item.is_of_sign_in() => Some(result),
        _ => None,
    })
}
