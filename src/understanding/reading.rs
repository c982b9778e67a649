//! Words that are to be understood, and what was made of them.

use super::replies::{is_unsure, refers_back};
use crate::domain::{OpenRequest, Priority};

#[derive(Clone, Copy)]
pub enum Utterance<'a> {
    /// What a specialist is asked to do, in one or more wordings, the likeliest first.
    Request(&'a [String]),
    /// What the customer wrote to a specialist that already has the conversation.
    FollowUp(&'a str),
}

#[derive(Default)]
pub struct Reading {
    /// The specialist's procedure or article that clearly fits.
    pub procedure: Option<String>,
    pub article: Option<String>,
    /// Another route that it clearly belongs to.
    pub other_route: Option<OtherRoute>,
    /// Local triage could not tell whose it is.
    pub unplaced: bool,
    /// Requests for other routes that it also holds.
    pub other_requests: Vec<OpenRequest>,
    pub priority: Priority,
}

pub struct OtherRoute {
    pub name: String,
    /// That route has a person, a bot, a model, a procedure or an article for it.
    pub can_serve: bool,
}

impl Reading {
    pub fn route_that_serves_it(&self) -> Option<&String> {
        self.other_route.as_ref().filter(|route| route.can_serve).map(|route| &route.name)
    }

    /// Whether a follow-up is another route's business. Taken alone, an answer can look so: "I don't have the number".
    pub fn leaves_the_owner(&self, text: &str, request_is_unfinished: bool) -> bool {
        let Some(route) = &self.other_route else { return false };
        let is_an_answer = request_is_unfinished && is_unsure(text);
        !is_an_answer && (route.can_serve || !refers_back(text))
    }
}
