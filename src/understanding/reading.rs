//! Words that are to be understood, what came before them, and what was made of them.

use jiff::civil::Date;

use super::{follow_up::is_a_passing_remark, replies, selection::Selection, values};
use crate::{
    config::Settings,
    domain::{Choice, Excerpt, Heard, Lookup, Map, Meaning, ModelCall, Offer, OpenRequest, Pick, Priority, Question},
};

#[derive(Clone, Copy)]
pub enum Utterance<'a> {
    /// What a specialist is asked to do, in one or more wordings, the likeliest first.
    Request(&'a [String]),
    /// What the customer wrote to a specialist that already has the conversation.
    FollowUp(&'a str),
}

/// What a message is read with.
#[derive(Clone, Default)]
pub struct Situation {
    /// The day on which it was written.
    pub today: Date,
    /// The procedure that is under way, or else the one that ended last. For a request, the one chosen for it.
    pub procedure: Option<String>,
    /// What that procedure waits to be told.
    pub question: Option<Question>,
    /// The procedure has had a yes, and has not ended.
    pub has_agreed: bool,
    pub awaits_approval: bool,
    /// What the specialist last said.
    pub said: String,
    pub lookups: Lookups,
    pub choices: Vec<Choice>,
    /// The procedure's `choose` steps that a message can still settle or change, in order.
    pub selections: Vec<Selection>,
    /// The latest request, and its details.
    pub request: String,
    pub known: Map,
}

/// What the customer has had from the specialist's articles.
#[derive(Clone, Default)]
pub struct Lookups {
    /// The one that the specialist's last words told of.
    pub last: Option<Lookup>,
    pub sent: Vec<Excerpt>,
    /// Those of which the customer said that they did not help.
    pub unhelpful: Vec<Lookup>,
}

impl Lookups {
    pub fn last_excerpt(&self) -> Option<&Excerpt> {
        self.last.as_ref()?.excerpt()
    }

    pub fn last_titles(&self) -> &[String] {
        self.last.as_ref().map_or(&[], Lookup::titles)
    }

    /// The numbers of the article's passages that have been sent.
    pub fn sent_from(&self, article: &str) -> Vec<usize> {
        let sent = self.sent.iter().chain(self.unhelpful.iter().filter_map(Lookup::excerpt));
        sent.filter(|excerpt| excerpt.article == article).flat_map(|excerpt| excerpt.passages.clone()).collect()
    }

    /// Without the passages that did not help. `None` if its best is one of them.
    pub fn without_unhelpful(&self, mut excerpt: Excerpt) -> Option<Excerpt> {
        for unhelpful in self.unhelpful.iter().filter_map(Lookup::excerpt) {
            if unhelpful.covers(&excerpt) {
                return None;
            }
            if unhelpful.article == excerpt.article {
                excerpt.passages.retain(|number| !unhelpful.passages.contains(number));
            }
        }
        Some(excerpt)
    }
}

impl Situation {
    pub fn offer(&self) -> Option<&Offer> {
        self.question.as_ref()?.offer()
    }

    pub fn asked_detail(&self) -> Option<&str> {
        if let Some(Question::Detail(name)) = &self.question { Some(name) } else { None }
    }

    /// The details that the procedure asks for or is about.
    pub fn subjects<'a>(&self, settings: &'a Settings) -> Vec<&'a String> {
        let procedure = self.procedure.as_ref().and_then(|name| settings.procedures.get(name));
        match procedure {
            Some(procedure) => procedure.subjects(),
            // A model's held call may be about any detail that the customer has given.
            None if self.awaits_approval => {
                settings.details.keys().filter(|name| self.known.contains_key(*name)).collect()
            }
            None => Vec::new(),
        }
    }
}

/// A classifier's view of a text.
pub struct Guess {
    pub meaning: Meaning,
    /// From 0 to 1.
    pub confidence: f64,
}

#[derive(Clone, Default)]
pub struct Reading {
    pub meanings: Vec<Meaning>,
    pub details: Map,
    pub picks: Vec<Pick>,
    /// What the customer typed when asked to sign in. It is kept apart from the details, which a model may read.
    pub credentials: Map,
    /// The part of the message that is for this request, where it holds others too.
    pub own_words: Option<String>,
    /// The specialist's procedure that clearly fits, or two that fit about as well.
    pub procedure: Option<String>,
    pub candidates: Vec<String>,
    /// What its articles have for the message, where no procedure fits.
    pub lookup: Option<Lookup>,
    /// Why that one fits, or why none does.
    pub reasoning: String,
    /// The answer to a question on the side.
    pub side_answer: Option<String>,
    /// The id of the article that it is from.
    pub side_article: Option<String>,
    /// Another route that it clearly belongs to.
    pub other_route: Option<OtherRoute>,
    /// Local triage could not tell whose it is.
    pub unplaced: bool,
    /// Further requests that it holds.
    pub other_requests: Vec<OpenRequest>,
    /// They were asked for in one breath with this one, so the customer is told that they come in turn.
    pub is_one_of_several: bool,
    pub priority: Priority,
    pub model_calls: Vec<ModelCall>,
}

#[derive(Clone)]
pub struct OtherRoute {
    pub name: String,
    /// That route has a person, a bot, a model, a procedure or an article for it.
    pub can_serve: bool,
}

impl Reading {
    /// By fixed phrases and the desk's details alone, for a specialist whose model reads the words itself.
    pub fn plain(settings: &Settings, text: &str, today: Date) -> Reading {
        let details = values::details(settings, text, today);
        Reading { meanings: replies::opening_meanings(text), details, ..Reading::default() }
    }

    pub fn excerpt(&self) -> Option<&Excerpt> {
        self.lookup.as_ref()?.excerpt()
    }

    pub fn titles(&self) -> &[String] {
        self.lookup.as_ref().map_or(&[], Lookup::titles)
    }

    pub fn route_that_serves_it(&self) -> Option<&String> {
        self.other_route.as_ref().filter(|route| route.can_serve).map(|route| &route.name)
    }

    /// Whether a follow-up is another route's business. Taken alone, an answer can look so: "I don't have the number".
    pub fn leaves_the_owner(&self, text: &str, request_is_unfinished: bool) -> bool {
        let Some(route) = &self.other_route else { return false };
        let is_an_answer = request_is_unfinished && replies::is_unsure(text);
        !is_an_answer && (route.can_serve || !(replies::refers_back(text) || is_a_passing_remark(text)))
    }
}

/// Formats that noted no meanings read an answer's words at each replay. This reads them as those formats did.
pub fn with_meanings(settings: &Settings, heard: &Heard, question: Option<&Question>) -> Heard {
    let mut heard = Heard { meanings: replies::opening_meanings(&heard.text), ..heard.clone() };
    if let Some(Question::Detail(name)) = question
        && !heard.elsewhere
        && !heard.refuses()
        && let Some(value) = values::answer(settings, name, &heard.text, Date::default())
    {
        heard.details.entry(name).or_insert(value);
    }
    heard
}
