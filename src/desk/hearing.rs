//! Brings words into a run: which procedure or article they fit, and whether they are someone else's business.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Desk,
    draft::{Draft, Drafted},
    routing::USUAL_TASK,
    turn::Next,
};
use crate::{
    domain::{
        CallResult, FaultKind, Happened, Heard, Item, Notice, OpenRequest, Priority, Role, State, Waiting, clip_middle,
    },
    intake,
    triage::{self, Fit, Input},
};

/// Fewer words than this are an answer, whatever they look like.
const WORDS_FOR_A_TOPIC: usize = 3;
const WORDS_FOR_A_REQUEST_WHILE_WAITING: usize = 8;
/// A run is cut back to about half of this, in one go, so that prompts keep a stable prefix between cuts.
const MOST_ENTRIES: usize = 80;
const MOST_MESSAGES_KEPT_WHILE_WAITING: usize = 10;

#[derive(Clone, PartialEq)]
pub(super) enum Occasion {
    Opening,
    Consult { to: String, message: String },
    NewTurn,
    Joining,
    AwaitingApproval,
}

pub(super) struct Utterance {
    occasion: Occasion,
    specialist: String,
    /// Wordings to find a fit for, the likeliest first.
    texts: Vec<String>,
    /// How many unread messages it is made of.
    count: usize,
}

#[derive(Default)]
pub(super) struct Weighing {
    procedure: Option<String>,
    article: Option<String>,
    /// Another route that it clearly belongs to, and whether that route has a way to serve it.
    elsewhere: Option<(String, bool)>,
    unplaced: bool,
    other_requests: Vec<OpenRequest>,
    priority: Priority,
}

fn words(text: &str) -> usize {
    text.split_whitespace().count()
}

/// Splits "INV-7. Also, the app crashes" into the answer and the aside.
fn split_aside(text: &str) -> Option<(&str, &str)> {
    static MARKER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)(?:[.!?;,]|\band)\s+(?:also|btw|by the way|another thing|one more thing)\b[,:]?")
            .expect("a valid pattern")
    });
    let marker = MARKER.find(text)?;
    let (answer, aside) = (text[..marker.start()].trim(), text[marker.end()..].trim());
    (words(answer) > 0 && words(aside) >= WORDS_FOR_A_TOPIC).then_some((answer, aside))
}

impl Desk {
    pub(super) fn triage_input<'a>(state: &'a State, text: &'a str) -> Input<'a> {
        Input { text, customer: state.customer.as_ref(), context: &state.context, language: state.language.as_deref() }
    }

    pub(super) async fn weigh(&self, state: &State, utterance: &Utterance) -> Weighing {
        let mut weighing = Weighing::default();
        let mut texts: Vec<&str> = utterance.texts.iter().map(String::as_str).collect();
        if let ([text], true) = (&mut texts[..], utterance.count > 0) {
            self.place(state, &utterance.specialist, text, &mut weighing).await;
        }
        for text in texts {
            match self.triage.fit(&utterance.specialist, text).await {
                Some(Fit::Procedure(name)) => weighing.procedure = Some(name),
                Some(Fit::Article(id)) => weighing.article = Some(id),
                None => continue,
            }
            break;
        }
        weighing
    }

    /// Looks, with no model and no record, at whose a later message is. An aside for someone else is cut off `text`.
    async fn place(&self, state: &State, owner: &str, text: &mut &str, weighing: &mut Weighing) {
        let chain = state.assignment.as_ref().and_then(|assignment| Some(assignment.chain.as_ref()?.chain.as_str()));
        let is_other = |route: &String| route != owner && Some(route.as_str()) != chain;
        if let Some((answer, aside)) = split_aside(text) {
            let decision = self.triage.decide_locally(&Self::triage_input(state, aside)).await;
            if decision.category.as_ref().is_some_and(is_other) {
                let request = OpenRequest {
                    category: decision.category,
                    text: aside.to_owned(),
                    extracted_info: decision.extracted_info,
                };
                weighing.other_requests.push(request);
                *text = answer;
            }
        }
        let decision = self.triage.decide_locally(&Self::triage_input(state, text)).await;
        (weighing.priority, weighing.unplaced) = (decision.priority, decision.category.is_none());
        let a_topic = words(text) >= WORDS_FOR_A_TOPIC && !intake::is_courtesy(text);
        match decision.category.filter(|route| a_topic && is_other(route)) {
            Some(route) => {
                let by_itself = self
                    .settings
                    .specialists
                    .get(&route)
                    .is_none_or(|other| other.model.is_some() || other.kind != crate::domain::OwnerKind::Worker);
                let served = by_itself || self.triage.fit(&route, text).await.is_some();
                weighing.elsewhere = Some((route, served));
            }
            None => weighing.other_requests.extend(
                decision.other_requests.into_iter().filter(|request| request.category.as_ref().is_some_and(is_other)),
            ),
        }
    }
}

impl Draft<'_> {
    pub(super) fn hear(&mut self, occasion: Occasion) -> Drafted<Option<Next>> {
        let Some(handoff) = self.state.assignment.as_ref().map(|assignment| &assignment.handoff) else {
            return Ok(None);
        };
        let unread = self.state.turn.as_ref().map_or(&[][..], |turn| turn.unread());
        let (specialist, texts, count) = match &occasion {
            Occasion::Consult { to, message } => (to, vec![message.clone()], 0),
            Occasion::Opening => {
                let task = Some(&handoff.message).filter(|message| *message != USUAL_TASK);
                let latest = self.state.request.as_ref().and_then(|request| request.texts.get(1..)?.last());
                let texts = task.into_iter().chain([&handoff.packet.customer_query]).chain(latest);
                (&handoff.to, texts.filter(|text| !text.is_empty()).cloned().collect(), 0)
            }
            _ => (&handoff.to, vec![joined(unread)], unread.len()),
        };
        let only_a_model = self.settings.specialists.get(specialist).is_some_and(|specialist| {
            specialist.model.is_some() && specialist.procedures.is_empty() && specialist.articles.is_empty()
        });
        let needs_no_weighing = only_a_model && occasion != Occasion::AwaitingApproval;
        let utterance = Utterance { specialist: specialist.clone(), occasion, texts, count };
        if needs_no_weighing {
            return self.heard(&utterance, &Weighing::default()).map(|()| None);
        }
        Ok(Some(Next::Weigh(utterance)))
    }

    pub(super) fn heard(&mut self, utterance: &Utterance, weighing: &Weighing) -> Drafted {
        let fitted =
            Heard { procedure: weighing.procedure.clone(), article: weighing.article.clone(), ..Heard::default() };
        match &utterance.occasion {
            Occasion::Opening => {
                let packet = self.state.assignment.as_ref().map(|assignment| &assignment.handoff.packet);
                let details = packet.map(|packet| packet.extracted_info.clone()).unwrap_or_default();
                self.write_down(None, Item::Heard(Heard { opening: true, details, ..fitted }));
            }
            Occasion::Consult { to, message } => {
                let from = self.state.owner_name().unwrap_or_default().to_owned();
                self.emit(Happened::ConsultStarted { from, to: to.clone(), message: message.clone() });
                let details = triage::details(self.settings, message);
                self.write_down(Some(to), Item::Heard(Heard { text: message.clone(), details, ..fitted }));
            }
            occasion => {
                if weighing.priority > Priority::Medium {
                    self.state.priority = self.state.priority.max(weighing.priority);
                }
                match occasion {
                    Occasion::NewTurn => self.begin_turn(utterance, weighing, fitted)?,
                    Occasion::Joining => self.join_turn(utterance, weighing, fitted)?,
                    _ => self.while_awaiting_approval(utterance, weighing),
                }
            }
        }
        Ok(())
    }

    fn write_messages(&mut self, messages: &[Waiting], weighing: &Weighing, heard: Heard) {
        messages.iter().for_each(|message| self.add_to_request(message));
        weighing.other_requests.iter().for_each(|request| self.keep_open(request.clone()));
        let details = messages.iter().flat_map(|message| message.details.clone()).collect();
        let artifacts = messages.iter().filter_map(|message| message.artifact.clone()).collect();
        self.write_down(None, Item::Heard(Heard { text: joined(messages), details, artifacts, ..heard }));
    }

    fn begin_turn(&mut self, utterance: &Utterance, weighing: &Weighing, fitted: Heard) -> Drafted {
        self.forget_old_entries()?;
        let chain = self.state.assignment.as_ref().and_then(|assignment| assignment.chain.as_ref());
        let category = Some(chain.map_or(&utterance.specialist, |position| &position.chain).clone());
        let unfinished = self.state.request.as_ref().filter(|_| !self.state.case.settled);
        let interrupted = unfinished.map(|request| OpenRequest {
            category,
            text: clip_middle(&request.text(), self.settings.limits.open_request_bytes()),
            extracted_info: request.details.clone(),
        });
        // Taken alone, an answer can look like another route's business: "I don't have the number".
        let text = utterance.texts.concat();
        let leaves = |(_, served): &(String, bool)| {
            !(interrupted.is_some() && intake::is_unsure(&text)) && (*served || !intake::refers_back(&text))
        };
        let elsewhere = weighing.elsewhere.as_ref().is_some_and(leaves);
        let unplaced = weighing.unplaced || weighing.elsewhere.is_some();
        let turn = self.open_turn(self.now);
        (turn.interrupted, turn.visited) =
            (interrupted.map(|request| (request, turn.read)), vec![utterance.specialist.clone()]);
        let messages = self.take_unread(utterance.count);
        self.write_messages(&messages, weighing, Heard { elsewhere, unplaced, ..fitted });
        Ok(())
    }

    fn join_turn(&mut self, utterance: &Utterance, weighing: &Weighing, fitted: Heard) -> Drafted {
        let (under_way, unanswered) =
            self.run(None, |run| (run.procedure().map(str::to_owned), run.unanswered_calls()))?;
        self.open_turn(self.now).joins += 1;
        let messages = self.take_unread(utterance.count);
        let adds_nothing = messages.iter().all(|message| message.details.is_empty());
        let another_task = under_way.is_some()
            && adds_nothing
            && (fitted.article.is_some() || (fitted.procedure.is_some() && fitted.procedure != under_way));
        let separate = weighing
            .elsewhere
            .as_ref()
            .filter(|(_, served)| *served)
            .map(|(route, _)| route)
            .or(another_task.then_some(&utterance.specialist));
        // "No, stop" must reach the run whatever else it looks like.
        if let Some(route) = separate.filter(|_| intake::yes_or_no(&joined(&messages)) != Some(false)) {
            self.keep_open(OpenRequest {
                category: Some(route.clone()),
                text: joined(&messages),
                ..OpenRequest::default()
            });
            return Ok(());
        }
        for (call_id, tool) in unanswered {
            let fault = FaultKind::Overtaken
                .because("Not carried out: the customer wrote more first. Read it and decide again.");
            self.write_down(None, Item::Result(CallResult::new(&call_id, &tool, Err(fault))));
        }
        self.write_messages(&messages, weighing, fitted);
        Ok(())
    }

    /// The run is suspended. A new task leaves it to finish on the approver's authority; anything else is told to wait.
    fn while_awaiting_approval(&mut self, utterance: &Utterance, weighing: &Weighing) {
        let text = utterance.texts.concat();
        let known = self.request().details.clone();
        // Another id or amount makes another task. Other words may only be second thoughts about this one.
        let other_details = triage::details(self.settings, &text)
            .iter()
            .filter(|(_, value)| value.to_string().contains(|c: char| c.is_ascii_digit() || c == '@'))
            .any(|(name, value)| known.get(name).is_some_and(|old| old != value));
        if weighing.elsewhere.as_ref().is_some_and(|(_, served)| *served)
            || (weighing.procedure.is_some() && other_details)
        {
            self.release("The customer has another request while an approval is pending.");
            self.state.request = None;
            return;
        }
        self.take_unread(utterance.count);
        if let Some((route, _)) =
            weighing.elsewhere.as_ref().filter(|_| words(&text) >= WORDS_FOR_A_REQUEST_WHILE_WAITING)
        {
            self.keep_open(OpenRequest { category: Some(route.clone()), text: text.clone(), ..OpenRequest::default() });
        }
        let handoff_id = self.state.handoff_id().unwrap_or_default().to_owned();
        for call in self.state.calls.iter_mut().filter(|call| call.caller.handoff_id == handoff_id) {
            call.meanwhile.push(clip_middle(&text, self.settings.limits.artifact_bytes));
            call.meanwhile.drain(..call.meanwhile.len().saturating_sub(MOST_MESSAGES_KEPT_WHILE_WAITING));
        }
        let articles = self
            .settings
            .specialists
            .get(&utterance.specialist)
            .into_iter()
            .flat_map(|specialist| &specialist.articles);
        for article in articles.filter(|article| Some(&article.id) == weighing.article.as_ref()) {
            self.say(Role::Assistant, &utterance.specialist, &article.body);
        }
        self.notify(Notice::WaitingForApproval);
        self.end_turn();
    }

    /// Keeps a long conversation's turns as cheap as its first. The cut is where a fresh approach began.
    fn forget_old_entries(&mut self) -> Drafted {
        let journal = self.journal()?;
        if journal.len() <= MOST_ENTRIES {
            return Ok(());
        }
        let starts = journal.windows(3).filter(|run| {
            run[1].consulted.is_none()
                && matches!(
                    (&run[0].item, &run[1].item, &run[2].item),
                    (Item::Said { .. }, Item::Heard(_), Item::Began(_))
                )
        });
        let keep_from = self.state.journal_length - (MOST_ENTRIES / 2) as i64;
        let cut = starts.map(|run| run[1].number).min_by_key(|number| (number - keep_from).abs());
        if let (Some(assignment), Some(cut)) = (&mut self.state.assignment, cut) {
            assignment.journal_from = cut;
        }
        Ok(())
    }
}

fn joined(messages: &[Waiting]) -> String {
    messages.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n\n")
}
