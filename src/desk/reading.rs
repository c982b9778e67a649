//! Answers that are read from the event log.

use std::{sync::Arc, time::Duration};

use super::{Accepted, Desk, DeskError, Handle, Served, handle::QUICK_POLL};
use crate::{
    domain::{Event, Handoff, HandoffState, Happened, Message, State, parse_id},
    store::{Cursor, Page, Window},
};

const ANSWERS: [&str; 3] = ["handoff.accepted", "handoff.declined", "handoff.expired"];
/// More than a turn can have of messages, replies and endings.
const TURN_EVENTS: usize = 600;

const STREAM_POLL: Duration = Duration::from_millis(500);

fn after(number: i64, limit: usize) -> Window {
    Window { after: Some(Cursor(number, 0)), limit }
}

fn message(event: Event) -> Option<Message> {
    match event.body {
        Happened::MessageCreated(message) => Some(message),
        _ => None,
    }
}

impl Desk {
    pub async fn state(&self, id: &str) -> Served<State> {
        self.store.state(id).await?.ok_or(DeskError::NotFound("conversation"))
    }

    /// The state, and a handle with which to wait for `events_after`.
    pub async fn follow(&self, id: &str) -> Served<(Handle, Arc<State>)> {
        let handle = self.handle(id);
        let state = handle.load(self).await?.ok_or(DeskError::NotFound("conversation"))?;
        Ok((handle, state))
    }

    /// The first state with events after the number `seen`; `None` once the conversation is erased.
    pub async fn events_after(&self, handle: &Handle, key: i64, seen: i64) -> Option<Arc<State>> {
        handle
            .wait(self, STREAM_POLL, |state| state.key != key || state.serial > seen)
            .await
            .filter(|state| state.key == key)
    }

    pub async fn messages(&self, key: i64, window: Window) -> Served<Page<Message>> {
        let page = self.store.events(key, &["message.created"], window).await?;
        Ok(Page { items: page.items.into_iter().filter_map(message).collect(), next: page.next })
    }

    pub(super) async fn message_at(&self, key: i64, number: i64) -> Served<Message> {
        self.messages(key, after(number - 1, 1)).await?.items.pop().ok_or(DeskError::NotFound("conversation"))
    }

    /// Waits for the message's turn to end, and gives its replies; `None` if it has not ended by then.
    pub async fn replies(
        &self,
        accepted: &mut Accepted,
        patience: Duration,
        stop: impl Future<Output = ()>,
    ) -> Served<Option<Vec<Message>>> {
        let id = &accepted.message.id;
        let had_turn = accepted.repeated || accepted.state.owes_answer_to(id);
        if accepted.state.owes_answer_to(id) && !patience.is_zero() {
            let key = accepted.state.key;
            let ended = accepted.handle.wait(self, QUICK_POLL, |state| state.key != key || !state.owes_answer_to(id));
            let latest = tokio::select! {
                state = ended => state,
                // The turn may have ended in the same moment, as the last one does when the service stops.
                _ = tokio::time::timeout(patience, stop) => accepted.handle.last_seen(),
            };
            accepted.state = latest.filter(|state| state.key == key).ok_or(DeskError::NotFound("conversation"))?;
        }
        match &accepted.state.last_turn {
            _ if accepted.state.owes_answer_to(id) => Ok(None),
            Some(turn) if turn.message_ids.contains(id) => Ok(Some(turn.replies.clone())),
            _ if had_turn => self.logged_replies(accepted.state.key, accepted.number, id).await.map(Some),
            _ => Ok(Some(Vec::new())),
        }
    }

    async fn logged_replies(&self, key: i64, number: i64, message_id: &String) -> Served<Vec<Message>> {
        let events =
            self.store.events(key, &["message.created", "turn.ended"], after(number, TURN_EVENTS)).await?.items;
        let reply_ids = events.iter().find_map(|event| match &event.body {
            Happened::TurnEnded { message_ids, reply_ids, .. } if message_ids.contains(message_id) => {
                Some(reply_ids.clone())
            }
            _ => None,
        });
        let reply_ids = reply_ids.unwrap_or_default();
        Ok(events.into_iter().filter_map(message).filter(|message| reply_ids.contains(&message.id)).collect())
    }

    /// Each with what has since become of its offer.
    pub async fn handoffs(&self, key: i64, window: Window) -> Served<Page<Handoff>> {
        let page = self.store.events(key, &["handoff.created"], window).await?;
        let created = page.items.into_iter().filter_map(|event| match event.body {
            Happened::HandoffCreated(handoff) => Some(*handoff),
            _ => None,
        });
        let mut items: Vec<_> = created.collect();
        // An offer is answered once and before the next is made; the first answer may be to the page before.
        let answers = self.store.events(key, &ANSWERS, Window { limit: window.limit + 1, ..window }).await?;
        for event in answers.items {
            let (state, answer) = match event.body {
                Happened::HandoffAccepted(answer) => (HandoffState::Accepted, answer),
                Happened::HandoffDeclined(answer) => (HandoffState::Declined, answer),
                Happened::HandoffExpired(answer) => (HandoffState::Expired, answer),
                _ => continue,
            };
            if let Some(handoff) = items.iter_mut().find(|handoff| handoff.id == answer.handoff_id) {
                (handoff.state, handoff.accepted_by) = (state, answer.by.filter(|_| state == HandoffState::Accepted));
            }
        }
        Ok(Page { items, next: page.next })
    }

    pub async fn handoff(&self, key: i64, id: &str) -> Served<Option<Handoff>> {
        let number = parse_id(id).map_or(0, |(_, number)| number);
        Ok(self.handoffs(key, after(number, 1)).await?.items.pop().filter(|handoff| handoff.id == id))
    }
}
