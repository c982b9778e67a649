//! The request that is being worked, and the open ones that wait behind it.

use super::Change;
use crate::domain::{ActionId, Map, OpenRequest, PendingMessage, Request, TriageDecision, clip_middle};

const MOST_OPEN_REQUESTS: usize = 20;

impl Change<'_> {
    /// The present request. An empty one is begun if there is none.
    pub fn request(&mut self) -> &Request {
        self.request_mut()
    }

    fn request_mut(&mut self) -> &mut Request {
        let request = self.state.request.take().unwrap_or_else(|| Request::new(self.next_id()));
        self.state.request.insert(request)
    }

    pub fn drop_request(&mut self) {
        self.state.request = None;
    }

    /// After a completed request, the next message starts a new one.
    pub fn add_to_request(&mut self, message: &PendingMessage) {
        if self.state().case.settled {
            self.set_settled(false);
            self.drop_request();
        }
        self.request_mut().add(message);
    }

    /// Adds up to `count` unread messages to the request.
    pub fn read_into_request(&mut self, count: usize) {
        for message in self.take_unread(count) {
            self.add_to_request(&message);
        }
    }

    pub fn read_all_into_request(&mut self) {
        self.read_into_request(usize::MAX);
    }

    pub fn set_request_texts(&mut self, texts: Vec<String>) {
        self.request_mut().texts = texts;
    }

    /// The ledger answers for the `earlier_writes`, if the new work on the request makes them again.
    pub fn begin_request_afresh(&mut self, texts: Vec<String>, earlier_writes: Vec<(String, ActionId)>) {
        self.state.request = Some(Request { texts, earlier_writes, ..Request::new(self.next_id()) });
    }

    pub fn add_details(&mut self, details: Map) {
        self.request_mut().details.extend(details);
    }

    /// So that the request can be taken up where it was left.
    pub fn note_procedure(&mut self, name: &str, details: &Map) {
        self.add_details(details.clone());
        self.request_mut().procedure = Some(name.to_owned());
    }

    pub fn add_findings_of_triage(&mut self, decision: &TriageDecision) {
        self.add_details(decision.extracted_info.clone());
        self.request_mut().summary.clone_from(&decision.context_summary);
        self.request_mut().label.clone_from(&decision.label);
    }

    /// Keeps a request for later.
    pub fn keep_open(&mut self, mut request: OpenRequest) {
        let settings = self.settings();
        let most_bytes = settings.limits.open_request_bytes();
        request.text = clip_middle(&request.text, most_bytes);
        request.category = request.category.filter(|name| settings.description_of(name).is_some());
        let open = &mut self.state.open_requests;
        if request.text.trim().is_empty() || open.contains(&request) {
            return;
        }
        let is_full = open.len() >= MOST_OPEN_REQUESTS;
        match open.last_mut() {
            // Past the limit, requests share the last entry. The transcript has them whole.
            Some(last) if is_full => {
                last.text = clip_middle(&format!("{}\n\n{}", last.text, request.text), most_bytes);
            }
            _ => open.push(request),
        }
    }

    /// Moves an open request to the front of the present one, and gives its route. Where they name the same detail,
    /// the present request wins, then the open one, and then `details_in_text`.
    pub fn merge_open_request(&mut self, index: usize, details_in_text: Map) -> Option<String> {
        let OpenRequest { category, text, extracted_info, procedure } = self.state.open_requests.remove(index);
        let request = self.request_mut();
        request.texts.insert(0, text);
        request.procedure = procedure;
        let mut details = details_in_text;
        details.extend(extracted_info);
        details.append(&mut request.details);
        request.details = details;
        category
    }

    pub fn drop_open_requests(&mut self) {
        self.state.open_requests.clear();
    }

    /// Drops the requests that wait only for the customer to go on with them.
    pub fn drop_open_procedures(&mut self) {
        self.state.open_requests.retain(|request| request.procedure.is_none());
    }

    /// This turn's messages are about something else: they become the request, and the earlier one is kept open.
    pub fn change_topic(&mut self) {
        let Some((interrupted, messages)) = self.set_interrupted_request_aside() else { return };
        self.keep_open(interrupted);
        self.drop_request();
        for message in &messages {
            self.request_mut().add(message);
        }
    }
}
