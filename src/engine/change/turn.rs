//! The turn: its messages, its replies, and what it has tried.

use serde_json::json;

use super::Change;
use crate::domain::{
    ActionId, BATON, Choice, EarlierWait, EndedTurn, Happened, Message, Notice, Offer, OpenConfirmation, OpenRequest,
    PendingMessage, Role, Time, Turn,
};

impl Change<'_> {
    /// Does nothing if a turn is open.
    pub fn open_turn(&mut self) {
        self.turn_since(self.now());
    }

    /// Opens a turn in which Baton takes the owner's place. If the customer was waiting for them, that wait goes on.
    pub fn open_turn_in_owners_place(&mut self) {
        let for_people = self.state().is_with_people();
        let wait = self.state().awaited_since().map(|since| EarlierWait { since, for_people });
        let turn = self.turn();
        turn.earlier_wait = wait.or(turn.earlier_wait);
    }

    /// The open turn, or a new one whose deadline counts from `since`.
    fn turn_since(&mut self, since: Time) -> &mut Turn {
        let number = self.state().serial;
        let deadline = since + self.settings().limits.turn_deadline.0;
        self.state.turn.get_or_insert_with(|| Turn { number, opened_at: since, deadline, ..Turn::default() })
    }

    fn turn(&mut self) -> &mut Turn {
        self.turn_since(self.now())
    }

    /// Messages that nobody has read go on to a turn of their own.
    pub fn end_turn(&mut self) {
        self.give_side_answer();
        let Some(mut turn) = self.state.turn.take() else { return };
        let unread = turn.messages.split_off(turn.read);
        let message_ids: Vec<_> = turn.messages.into_iter().map(|message| message.id).collect();
        self.emit(Happened::TurnEnded {
            message_ids: message_ids.clone(),
            reply_ids: turn.replies.iter().map(|reply| reply.id.clone()).collect(),
            milliseconds: u64::try_from(self.now().since(turn.opened_at).as_millis()).unwrap_or(u64::MAX),
        });
        self.state.last_turn = Some(EndedTurn { message_ids, replies: turn.replies });
        if let Some(first) = unread.first() {
            let next_turn = self.turn_since(first.received_at);
            next_turn.messages = unread;
        }
    }

    /// Drops a turn in which Baton owed nothing, with no record of it.
    pub fn discard_turn(&mut self) {
        self.state.turn = None;
    }

    pub fn add_unread(&mut self, message: PendingMessage) {
        self.turn().messages.push(message);
    }

    /// Marks up to `count` messages as read, and gives them.
    pub fn take_unread(&mut self, count: usize) -> Vec<PendingMessage> {
        let Some(turn) = &mut self.state.turn else { return Vec::new() };
        let taken: Vec<_> = turn.unread().iter().take(count).cloned().collect();
        turn.read += taken.len();
        for message in &taken {
            self.note_volunteered_credentials(message);
        }
        taken
    }

    /// Sends a message to the customer.
    pub fn say(&mut self, role: Role, author: &str, text: &str) {
        self.say_with_choices(role, author, text, Vec::new());
    }

    pub fn say_with_choices(&mut self, role: Role, author: &str, text: &str, choices: Vec<Choice>) {
        self.offer_choices(choices.clone());
        let message = Message {
            id: self.next_id(),
            role,
            author: author.to_owned(),
            text: text.to_owned(),
            original: None,
            choices,
            sent_at: None,
            created_at: self.now(),
        };
        if let Some(turn) = &mut self.state.turn {
            turn.replies.push(message.clone());
        }
        self.emit(Happened::MessageCreated(message));
    }

    /// Notes which confirmation, if any, the reply that is about to be said leaves open.
    pub fn leave_open(&mut self, offer: Option<&Offer>) {
        let fingerprint = offer.map(|offer| self.setup().hasher.fingerprint("offer", json!(offer))[..16].to_owned());
        if fingerprint.as_ref() == self.state().case.confirmation.as_ref().map(|open| &open.fingerprint) {
            return;
        }
        let number = Some(self.state().serial + 1);
        self.set_confirmation(fingerprint.map(|fingerprint| OpenConfirmation { fingerprint, number }));
        if let Some(turn) = self.state.turn.as_mut().filter(|_| offer.is_some()) {
            turn.messages.iter_mut().skip(turn.read).for_each(|unread| unread.predates_question = true);
        }
    }

    pub fn notify(&mut self, notice: Notice) {
        let text = self.settings().notices.text(notice, self.state().language.as_deref());
        self.say_as_baton(text, Vec::new());
    }

    /// Gives the text that was sent.
    pub fn notify_about(&mut self, notice: Notice, subject: &str) -> String {
        let text = self.settings().notices.about(subject, notice, self.state().language.as_deref());
        self.say_as_baton(&text, Vec::new());
        text
    }

    pub fn say_as_baton(&mut self, text: &str, choices: Vec<Choice>) {
        self.say_with_choices(Role::Assistant, BATON, text, choices);
    }

    /// It is sent after what the turn has done, or before the turn's next question.
    pub fn keep_side_answer(&mut self, answer: &str) {
        self.give_side_answer();
        self.turn().side_answer = Some(answer.to_owned());
    }

    /// Once a person has the conversation, the question is theirs.
    pub fn give_side_answer(&mut self) {
        let answer = self.state.turn.as_mut().and_then(|turn| turn.side_answer.take());
        if let Some(answer) = answer.filter(|_| !self.state().owned_outside()) {
            self.say_as_baton(&answer, Vec::new());
        }
    }

    /// A worker that is handed the conversation gets the whole budget of steps.
    pub fn begin_workers_turn(&mut self) {
        let turn = self.turn();
        turn.steps = 0;
        turn.interrupted = None;
    }

    pub fn note_visit(&mut self, specialist: &str) {
        self.turn().visited.push(specialist.to_owned());
    }

    pub fn forget_visits(&mut self) {
        if let Some(turn) = &mut self.state.turn {
            turn.visited.clear();
        }
    }

    pub fn count_join(&mut self) {
        self.turn().joins += 1;
    }

    pub(super) fn count_turn_step(&mut self) {
        if let Some(turn) = &mut self.state.turn {
            turn.steps += 1;
        }
    }

    /// Remembers the request as it stands, in case the unread messages turn out to be about something else.
    pub fn set_interrupted_request(&mut self, request: Option<OpenRequest>) {
        if let Some(turn) = &mut self.state.turn {
            turn.interrupted = request.map(|request| (request, turn.read));
        }
    }

    /// Leaves the interrupted request for a later turn. Gives it, and the messages that interrupted it.
    pub(super) fn set_interrupted_request_aside(&mut self) -> Option<(OpenRequest, Vec<PendingMessage>)> {
        let turn = self.state.turn.as_mut()?;
        let (request, first_message) = turn.interrupted.take()?;
        turn.set_aside.push(request.text.clone());
        Some((request, turn.messages[first_message..turn.read].to_vec()))
    }

    pub fn note_write(&mut self, fingerprint: String, action_id: &ActionId) {
        if let Some(turn) = &mut self.state.turn {
            turn.writes.retain(|(other, _)| *other != fingerprint);
            turn.writes.push((fingerprint, action_id.clone()));
        }
    }
}
