//! The turn: its messages, its replies, and what it has tried.

use serde_json::json;

use super::{Change, DraftEnd};
use crate::domain::{
    ActionId, BATON, Basis, Choice, EarlierWait, EndedTurn, Gist, Happened, Message, MessageId, Notice, Offer,
    OpenConfirmation, OpenRequest, PendingMessage, Role, Speech, Time, Turn, add_once,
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
        let (number, version) = (self.state().serial, &self.settings().version);
        let deadline = since + self.settings().limits.turn_deadline.0;
        // Noted at once, so that the worker's first step has nothing to store.
        let basis = || Basis { desk_versions: vec![version.clone()], ..Basis::default() };
        self.state.turn.get_or_insert_with(|| Turn {
            number,
            opened_at: since,
            deadline,
            basis: basis(),
            ..Turn::default()
        })
    }

    fn turn(&mut self) -> &mut Turn {
        self.turn_since(self.now())
    }

    /// Messages that nobody has read go on to a turn of their own.
    pub fn end_turn(&mut self) {
        self.give_side_answer();
        self.note_desk();
        let Some(mut turn) = self.state.turn.take() else { return };
        let mut unread = turn.messages.split_off(turn.read);
        let message_ids: Vec<_> = turn.messages.into_iter().map(|message| message.id).collect();
        self.emit(Happened::TurnEnded {
            message_ids: message_ids.clone(),
            reply_ids: turn.replies.iter().map(|reply| reply.id.clone()).collect(),
            milliseconds: u64::try_from(self.now().since(turn.opened_at).as_millis()).unwrap_or(u64::MAX),
            basis: turn.basis,
        });
        self.state.last_turn = Some(EndedTurn { message_ids, replies: turn.replies });
        let Some(since) = unread.first().map(|first| first.received_at) else { return };
        if self.make_draft_stale() {
            unread.iter_mut().for_each(|message| message.predates_draft = true);
        }
        self.turn_since(since).messages = unread;
    }

    /// The customer has written again. Tells whether the latest question, if there is one, was never sent.
    pub fn make_draft_stale(&mut self) -> bool {
        if self.state().turn.is_some() || self.state().drafting.parts.is_empty() {
            return false;
        }
        self.end_draft(DraftEnd::Stale);
        self.state().case.confirmation.as_ref().is_none_or(|open| open.number.is_none())
    }

    /// Notes in the open turn which desk is at work, and which of its models are down.
    pub fn note_desk(&mut self) {
        let (settings, models_up) = (self.settings(), self.models_up());
        let Some(turn) = &mut self.state.turn else { return };
        add_once(&mut turn.basis.desk_versions, &settings.version);
        for name in settings.models.keys().filter(|name| !models_up.contains(&name.as_str())) {
            add_once(&mut turn.basis.models_down, name);
        }
    }

    pub fn note_consult_of_a_drafter(&mut self) {
        self.turn().has_consulted_a_drafter = true;
    }

    pub fn note_use_of_procedure(&mut self, name: &str) {
        add_once(&mut self.turn().basis.procedures, name);
    }

    pub fn note_use_of_article(&mut self, id: &str) {
        if let Some(turn) = &mut self.state.turn {
            add_once(&mut turn.basis.articles, id);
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

    /// Sends Baton's words to the customer, or in draft mode keeps them for staff.
    pub fn say(&mut self, speech: Speech) {
        speech.articles.iter().for_each(|id| self.note_use_of_article(id));
        if self.is_drafting(speech.speaker.as_ref()) {
            self.offer_choices(speech.choices.clone());
            return self.add_to_draft(speech);
        }
        if speech.shows_confirmation {
            self.set_confirmation_shown(Some(self.state().serial + 1));
        }
        let id = self.next_id();
        self.send(id, Role::Assistant, &speech.author, &speech.text, speech.choices);
    }

    /// Sends a message to the customer, whatever the mode.
    pub fn send(&mut self, id: MessageId, role: Role, author: &str, text: &str, choices: Vec<Choice>) {
        self.offer_choices(choices.clone());
        let message = Message {
            id,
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
        let number = (!self.is_drafting(None)).then(|| self.state().serial + 1);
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
        self.say(Speech { choices, ..Speech::new(BATON, text, Gist::Passing) });
    }

    /// It is sent after what the turn has done, or before the turn's next question.
    pub fn keep_side_answer(&mut self, answer: &str, article: Option<String>) {
        self.give_side_answer();
        let turn = self.turn();
        (turn.side_answer, turn.side_article) = (Some(answer.to_owned()), article);
    }

    /// Once a person has the conversation, the question is theirs.
    pub fn give_side_answer(&mut self) {
        let Some(turn) = &mut self.state.turn else { return };
        let (answer, articles) = (turn.side_answer.take(), Vec::from_iter(turn.side_article.take()));
        if let Some(answer) = answer.filter(|_| !self.state().owned_outside()) {
            self.say(Speech { articles, ..Speech::new(BATON, &answer, Gist::Answer) });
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
