//! Reads conversations and their records.

use std::sync::Arc;

use super::{changing::Start, desk::Desk, error::DeskError, slots::Handle};
use crate::{
    domain::{
        Action, ActionState, Approval, ApprovalState, Artifact, ArtifactId, ConversationId, ConversationKey,
        Correction, Draft, DraftState, Event, Handoff, HandoffId, HandoffState, Happened, Message, MessageId, RecordId,
        ReturnPacket, State, Time, UnansweredQuestion,
    },
    engine::commands::decisions,
    store::{Page, Record, StoreError, Window},
};

const ANSWERS_TO_OFFERS: [&str; 3] = ["handoff.accepted", "handoff.declined", "handoff.expired"];
/// More than a turn can have of messages, replies and endings.
const TURN_EVENTS: usize = 600;

fn after(number: i64, limit: usize) -> Window {
    Window { after: None, limit }.starting_after(number)
}

fn message(event: Event) -> Option<Message> {
    match event.body {
        Happened::MessageCreated(message) => Some(message),
        _ => None,
    }
}

impl Desk {
    pub async fn state(&self, id: &ConversationId) -> Result<State, DeskError> {
        self.store.state(id).await?.ok_or_else(|| DeskError::not_found("conversation"))
    }

    /// The state, and a handle with which to wait for `events_after`.
    pub async fn follow(&self, id: &ConversationId) -> Result<(Handle, Arc<State>), DeskError> {
        let handle = self.slots.handle(id);
        let state = self.load(&handle).await?.ok_or_else(|| DeskError::not_found("conversation"))?;
        Ok((handle, state))
    }

    /// The first state with events after the number `seen`; `None` once the conversation is erased.
    pub async fn events_after(&self, handle: &Handle, key: ConversationKey, seen: i64) -> Option<Arc<State>> {
        let state = handle.wait(|state| state.key != key || state.serial > seen).await?;
        (state.key == key).then_some(state)
    }

    pub async fn events(&self, key: ConversationKey, window: Window) -> Result<Page<Event>, StoreError> {
        self.store.events(key, &[], window).await
    }

    pub async fn messages(&self, key: ConversationKey, window: Window) -> Result<Page<Message>, StoreError> {
        Ok(self.store.events(key, &["message.created"], window).await?.filter_map(message))
    }

    pub(super) async fn message_at(&self, key: ConversationKey, number: i64) -> Result<Message, DeskError> {
        let found = self.messages(key, after(number - 1, 1)).await?.items.pop();
        found.ok_or_else(|| DeskError::not_found("conversation"))
    }

    /// The replies of the turn that answered a message. `number` is that of the message's event.
    pub(super) async fn logged_replies(
        &self,
        key: ConversationKey,
        number: i64,
        id: &MessageId,
    ) -> Result<Vec<Message>, DeskError> {
        let events =
            self.store.events(key, &["message.created", "turn.ended"], after(number, TURN_EVENTS)).await?.items;
        let reply_ids = events.iter().find_map(|event| match &event.body {
            Happened::TurnEnded { message_ids, reply_ids, .. } if message_ids.contains(id) => Some(reply_ids.clone()),
            _ => None,
        });
        let reply_ids = reply_ids.unwrap_or_default();
        Ok(events.into_iter().filter_map(message).filter(|message| reply_ids.contains(&message.id)).collect())
    }

    /// Each with what has since become of its offer.
    pub async fn handoffs(&self, key: ConversationKey, window: Window) -> Result<Page<Handoff>, StoreError> {
        let mut page =
            self.store.events(key, &["handoff.created"], window).await?.filter_map(|event| match event.body {
                Happened::HandoffCreated(handoff) => Some(*handoff),
                _ => None,
            });
        // An offer is answered once and before the next is made; the first answer may be to the page before.
        let answers = self.store.events(key, &ANSWERS_TO_OFFERS, Window { limit: window.limit + 1, ..window }).await?;
        for event in answers.items {
            let (state, answer) = match event.body {
                Happened::HandoffAccepted(answer) => (HandoffState::Accepted, answer),
                Happened::HandoffDeclined(answer) => (HandoffState::Declined, answer),
                Happened::HandoffExpired(answer) => (HandoffState::Expired, answer),
                _ => continue,
            };
            if let Some(handoff) = page.items.iter_mut().find(|handoff| handoff.id == answer.handoff_id) {
                handoff.state = state;
                handoff.accepted_by = answer.by.filter(|_| state == HandoffState::Accepted);
            }
        }
        Ok(page)
    }

    pub(super) async fn handoff(&self, id: &HandoffId) -> Result<Option<Handoff>, StoreError> {
        let Some(address) = id.address() else { return Ok(None) };
        let first_after = self.handoffs(address.key, after(address.number, 1)).await?.items.pop();
        Ok(first_after.filter(|handoff| handoff.id == *id))
    }

    pub async fn return_packets(&self, key: ConversationKey, window: Window) -> Result<Page<ReturnPacket>, StoreError> {
        Ok(self.store.events(key, &["return_packet.created"], window).await?.filter_map(|event| match event.body {
            Happened::Returned(packet) => Some(*packet),
            _ => None,
        }))
    }

    pub async fn artifact(&self, id: &ArtifactId) -> Result<Artifact, DeskError> {
        self.store.record(id).await?.ok_or_else(|| DeskError::not_found("artifact"))
    }

    pub async fn approvals(
        &self,
        conversation: Option<&ConversationId>,
        state: ApprovalState,
        window: Window,
    ) -> Result<Page<Approval>, StoreError> {
        let mut page: Page<Approval> = self.records(conversation, Some(state.into()), window).await?;
        if state != ApprovalState::Pending {
            return Ok(page);
        }
        for Approval { id, conversation_id, repeat_warning, .. } in &mut page.items {
            // A conversation that is damaged, or has just been erased, must not hide the others' approvals.
            let found = self.change(conversation_id, Start::Stored, |change| decisions::repeat_warning(change, id));
            *repeat_warning = found.await.ok().and_then(|(warning, _)| warning);
        }
        Ok(page)
    }

    pub async fn drafts(
        &self,
        conversation: Option<&ConversationId>,
        state: DraftState,
        window: Window,
    ) -> Result<Page<Draft>, StoreError> {
        self.records(conversation, Some(state.into()), window).await
    }

    pub async fn actions(
        &self,
        conversation: Option<&ConversationId>,
        state: Option<ActionState>,
        window: Window,
    ) -> Result<Page<Action>, StoreError> {
        self.records(conversation, state.map(Into::into), window).await
    }

    pub async fn corrections(&self, window: Window) -> Result<Page<Correction>, StoreError> {
        self.records(None, None, window).await
    }

    pub async fn unanswered_questions(&self, window: Window) -> Result<Page<UnansweredQuestion>, StoreError> {
        self.store.unanswered_questions(window).await
    }

    /// The latest of them since a time, in groups that mean much the same.
    pub async fn unanswered_topics(
        &self,
        since: Time,
        most: usize,
    ) -> Result<Vec<Vec<UnansweredQuestion>>, StoreError> {
        let mut questions = self.unanswered_questions(Window { after: None, limit: most }).await?.items;
        questions.retain(|question| question.created_at >= since);
        Ok(self.edition().effects.triage.group_by_topic(questions).await)
    }

    /// Those of one conversation, or of all. An unknown conversation has none.
    async fn records<T: Record>(
        &self,
        conversation: Option<&ConversationId>,
        state: Option<&str>,
        window: Window,
    ) -> Result<Page<T>, StoreError> {
        let Some(id) = conversation else { return self.store.records(None, state, window).await };
        match self.store.state(id).await? {
            Some(conversation) => self.store.records(Some(conversation.key), state, window).await,
            None => Ok(Page { items: Vec::new(), next: None }),
        }
    }
}
