//! Requests: what the customer wants now, what waits, and where triage sends each.

use super::{
    draft::{Draft, Drafted},
    ownership::Move,
};
use crate::{
    domain::{Escalation, Happened, Notice, OpenRequest, Request, TRIAGE, TriageDecision, Waiting, clip_middle},
    intake,
};

const MOST_OPEN_REQUESTS: usize = 20;
/// The message of a handoff that nobody wrote one for.
pub(super) const USUAL_TASK: &str = "Help the customer with this request.";

impl Draft<'_> {
    pub(super) fn request(&mut self) -> &mut Request {
        let id = if self.state.request.is_none() { self.state.next_id("req") } else { String::new() };
        self.state.request.get_or_insert_with(|| Request { id, ..Request::default() })
    }

    /// After a completed request, the next message starts a new one.
    pub(super) fn add_to_request(&mut self, message: &Waiting) {
        if std::mem::take(&mut self.state.case.settled) {
            self.state.request = None;
        }
        self.request().add(message);
    }

    /// Marks up to `count` of the turn's messages as read, and gives them.
    pub(super) fn take_unread(&mut self, count: usize) -> Vec<Waiting> {
        let Some(turn) = &mut self.state.turn else { return Vec::new() };
        let taken: Vec<_> = turn.unread().iter().take(count).cloned().collect();
        turn.read += taken.len();
        taken
    }

    pub(super) fn read_into_request(&mut self, count: usize) {
        self.take_unread(count).iter().for_each(|message| self.add_to_request(message));
    }

    pub(super) fn keep_open(&mut self, mut request: OpenRequest) {
        let (open, most_bytes) = (&mut self.state.open_requests, self.settings.limits.open_request_bytes());
        request.text = clip_middle(&request.text, most_bytes);
        request.category = request.category.filter(|name| self.settings.description_of(name).is_some());
        if request.text.trim().is_empty() || open.contains(&request) {
            return;
        }
        let full = open.len() >= MOST_OPEN_REQUESTS;
        match open.last_mut() {
            // Past the limit, requests share the last entry. The transcript has them whole.
            Some(last) if full => last.text = clip_middle(&format!("{}\n\n{}", last.text, request.text), most_bytes),
            _ => open.push(request),
        }
    }

    /// This turn's messages are about something else: they become the request, and what was open is kept.
    pub(super) fn change_topic(&mut self) {
        let Some(turn) = &mut self.state.turn else { return };
        let Some((interrupted, from)) = turn.interrupted.take() else { return };
        turn.set_aside.push(interrupted.text.clone());
        let messages = turn.messages[from..turn.read].to_vec();
        self.keep_open(interrupted);
        self.state.request = None;
        messages.iter().for_each(|message| self.request().add(message));
    }

    /// Takes up the next open request, if there is one. One that the customer has only just left waits a turn.
    pub(super) fn take_up_next_request(&mut self) -> Drafted<bool> {
        let turn = self.state.turn.as_ref();
        let ready = |request: &OpenRequest| {
            turn.is_none_or(|turn| turn.unread().is_empty() && !turn.set_aside.contains(&request.text))
        };
        let Some(index) = self.state.open_requests.iter().position(ready) else { return Ok(false) };
        (self.state.request, self.state.case.settled) = (None, false);
        self.open_turn(self.now).visited.clear();
        self.resume(index)?;
        Ok(true)
    }

    /// Puts an open request in front of the present one, and gives both to its route.
    fn resume(&mut self, index: usize) -> Drafted {
        let category = self.merge_open_request(index);
        match category.filter(|name| self.settings.description_of(name).is_some()) {
            Some(to) => drop(self.hand_over(Move { to, message: USUAL_TASK.to_owned(), ..Move::default() })?),
            None => self.release("The next request needs triage."),
        }
        Ok(())
    }

    fn merge_open_request(&mut self, index: usize) -> Option<String> {
        let OpenRequest { category, text, extracted_info } = self.state.open_requests.remove(index);
        let found = crate::triage::details(self.settings, &text);
        let request = self.request();
        request.texts.insert(0, text);
        request.details = found.into_iter().chain(extracted_info).chain(std::mem::take(&mut request.details)).collect();
        category
    }

    pub(super) fn record_decision(&mut self, decision: &TriageDecision) {
        let first = self.state.case.triaged.is_none();
        self.state.priority = if first { decision.priority } else { self.state.priority.max(decision.priority) };
        self.state.language = self.state.language.take().or_else(|| decision.language.clone());
        let request = self.request();
        request.details.extend(decision.extracted_info.clone());
        request.summary.clone_from(&decision.context_summary);
        self.state.case.triaged = Some((request.text(), decision.category.clone()));
        self.emit(Happened::TriageDecided(Box::new(decision.clone())));
        decision.other_requests.iter().for_each(|request| self.keep_open(request.clone()));
    }

    /// Acts on triage's decision about the request and the first `count` unread messages.
    pub(super) fn route(&mut self, decision: &TriageDecision, count: usize) -> Drafted {
        let visited = self.state.turn.as_ref().map_or(&[][..], |turn| &turn.visited);
        let mut open = self.state.open_requests.iter().map(|request| request.category.as_ref());
        // What triage cannot place may be the answer to a question that an open request left hanging.
        let continued = match &decision.category {
            Some(category) => open.position(|route| route == Some(category)),
            None => open.position(|route| route.is_some_and(|route| !visited.contains(route))),
        };
        self.read_into_request(count);
        self.record_decision(decision);
        // Plain words for it were honoured when they arrived, and must not undo a person's handing back.
        if decision.wants_human && count > 0 && !intake::wants_human(&self.request().text()) {
            return self.escalate(Escalation::CustomerAsked, "");
        }
        let Some(to) = decision.category.clone() else { return self.unrouted(continued) };
        self.state.case.clarified = false;
        if let Some(index) = continued {
            self.merge_open_request(index);
        }
        if self.state.turn.as_ref().is_some_and(|turn| turn.visited.contains(&to)) {
            return self
                .escalate(Escalation::HandoffLoop, &format!("{TRIAGE} chose {to}, which had just passed it on."));
        }
        self.hand_over(Move { to, message: USUAL_TASK.to_owned(), by_triage: true, ..Move::default() }).map(drop)
    }

    fn unrouted(&mut self, open_request: Option<usize>) -> Drafted {
        let only_courtesy = self.request().texts.iter().all(|text| intake::is_courtesy(text));
        let turn = self.open_turn(self.now);
        match open_request {
            _ if !turn.unread().is_empty() && turn.joins < super::turn::MOST_JOINS => {
                turn.joins += 1;
                return Ok(());
            }
            Some(index) => return self.resume(index),
            _ if only_courtesy => {
                self.notify(Notice::YouAreWelcome);
                self.state.case.settled = true;
            }
            _ if self.state.case.clarified => return self.escalate(Escalation::TriageUnsure, ""),
            _ => {
                self.notify(Notice::Clarify);
                self.state.case.clarified = true;
            }
        }
        self.end_turn();
        Ok(())
    }
}
