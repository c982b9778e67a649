//! Takes messages in, and waits for their replies.

use std::{sync::Arc, time::Duration};

use super::{
    changing::{Changed, Start},
    desk::Desk,
    effects::Effects,
    error::DeskError,
    slots::{Counted, Handle},
};
use crate::{
    domain::{ConversationId, Customer, Map, Message, Role, State, TextFormat, TriageDecision},
    engine::{
        Actor, Refusal,
        commands::{
            messages::{self, MOST_PENDING_MESSAGES, Posted},
            prepared::{Incoming, PreparedMessage},
        },
    },
    intake::{self, Cleaned},
    triage::Input,
};

pub const MOST_STAFF_TEXT_BYTES: usize = 150_000;
/// Anything longer is cleaned off the async threads.
const QUICK_TO_CLEAN_BYTES: usize = 8 << 10;

/// A message that is on disk.
pub struct Accepted {
    pub message: Message,
    pub state: Arc<State>,
    pub repeated: bool,
    /// The number of its event.
    number: i64,
    handle: Handle,
}

impl Desk {
    pub async fn accept(&self, id: &ConversationId, incoming: Incoming, actor: &Actor) -> Result<Accepted, DeskError> {
        let _place_in_the_queue = self.admit(incoming.role)?;
        let may_begin = match incoming.role {
            _ if actor.seen_version.is_some() => false,
            Role::Customer | Role::Note => true,
            Role::Agent => !self.was_erased(id).await?,
            Role::Assistant => false,
        };
        let start = if may_begin { Start::StoredOrNew } else { Start::Stored };
        let prepared = self.prepare(incoming).await?;
        let mut handle = self.slots.handle(id);
        let (posted, Changed { state, .. }) =
            self.change_through(&mut handle, start, |change| messages::post(change, &prepared, actor)).await?;
        Ok(match posted {
            Posted::New { message, number } => Accepted { message: *message, state, repeated: false, number, handle },
            Posted::Repeat { number } => {
                let message = self.message_at(state.key, number).await?;
                Accepted { message, state, repeated: true, number, handle }
            }
        })
    }

    /// Waits for the message's turn to end, and gives its replies; `None` if it has not ended by then.
    pub async fn replies(
        &self,
        accepted: &mut Accepted,
        patience: Duration,
        stop: impl Future<Output = ()>,
    ) -> Result<Option<Vec<Message>>, DeskError> {
        let id = &accepted.message.id;
        let key = accepted.state.key;
        let had_turn = accepted.repeated || accepted.state.owes_answer_to(id);
        if accepted.state.owes_answer_to(id) && !patience.is_zero() {
            let ended = accepted.handle.wait(|state| state.key != key || !state.owes_answer_to(id));
            let latest = tokio::select! {
                state = ended => state,
                // The turn may have ended in the same moment, as the last one does when the service stops.
                _ = tokio::time::timeout(patience, stop) => accepted.handle.last_seen(),
            };
            accepted.state = latest.filter(|state| state.key == key).ok_or(Refusal::NotFound("conversation"))?;
        }
        match &accepted.state.last_turn {
            _ if accepted.state.owes_answer_to(id) => Ok(None),
            Some(turn) if turn.message_ids.contains(id) => Ok(Some(turn.replies.clone())),
            _ if had_turn => self.logged_replies(key, accepted.number, id).await.map(Some),
            _ => Ok(Some(Vec::new())),
        }
    }

    /// Says whose conversation it is, and starts it if it is new.
    pub async fn identify(
        &self,
        id: &ConversationId,
        customer: &Customer,
        context: &Map,
    ) -> Result<Arc<State>, DeskError> {
        let changed = self.change(id, Start::StoredOrNew, |change| messages::identify(change, Some(customer), context));
        Ok(changed.await?.1)
    }

    /// Starts a conversation. The customer's messages at the end of `transcript` are answered; the rest is history.
    pub async fn create(
        &self,
        id: &ConversationId,
        customer: Option<Customer>,
        context: Map,
        transcript: Vec<Incoming>,
    ) -> Result<Arc<State>, DeskError> {
        let _place_in_the_queue = self.admit(Role::Customer)?;
        let mut history = Vec::new();
        for (index, incoming) in transcript.into_iter().enumerate() {
            let in_its_field =
                |refusal: Refusal| Refusal::invalid(&format!("messages[{index}].text"), refusal.to_string());
            let cleaned = self.clean_for_role(&incoming).await.map_err(in_its_field)?;
            history.push(PreparedMessage::new(&self.edition().setup, incoming, cleaned, self.now().date()));
        }
        let last_answer = history.iter().rposition(|line| matches!(line.incoming.role, Role::Assistant | Role::Agent));
        let mut unanswered = history.split_off(last_answer.map_or(0, |at| at + 1));
        if unanswered.len() > MOST_PENDING_MESSAGES {
            let problem = format!("It can end with {MOST_PENDING_MESSAGES} unanswered messages.");
            return Err(Refusal::invalid("messages", problem).into());
        }
        // People have it from the first such request on, so no later one is triaged.
        if let Some(first) = unanswered.iter_mut().find(|line| line.wants_human && !line.cleaned.automatic) {
            self.triage_for_people(first).await;
        }
        let changed = self.change(id, Start::StoredOrNew, |change| {
            messages::import(change, customer.as_ref(), &context, &history, &unanswered)
        });
        Ok(changed.await?.1)
    }

    /// Cleans a customer's text as triage and specialists will see it.
    pub async fn clean(&self, text: String, format: TextFormat) -> Result<Cleaned, Refusal> {
        clean_within(text, format, self.settings().limits.artifact_bytes).await
    }

    /// Decides on a text that is part of no conversation. Nothing is stored.
    pub async fn triage(&self, input: &Input<'_>) -> TriageDecision {
        self.edition().effects.triage.decide(input).await.0
    }

    /// A customer's message makes work, so it needs a place in the queue for workers until it is stored.
    pub fn admit(&self, role: Role) -> Result<Option<Counted>, Refusal> {
        if role != Role::Customer {
            return Ok(None);
        }
        let limits = &self.settings().limits;
        if self.busy.count() >= limits.workers.saturating_add(limits.queued_turns) {
            return Err(Refusal::Overloaded("Too many conversations are waiting for a worker."));
        }
        Ok(Some(self.busy.add_one()))
    }

    pub async fn prepare(&self, incoming: Incoming) -> Result<PreparedMessage, Refusal> {
        let cleaned = self.clean_for_role(&incoming).await?;
        Ok(self.prepare_cleaned(incoming, cleaned).await)
    }

    /// For a channel that has cleaned the message itself.
    pub async fn prepare_cleaned(&self, incoming: Incoming, cleaned: Cleaned) -> PreparedMessage {
        let mut prepared = PreparedMessage::new(&self.edition().setup, incoming, cleaned, self.now().date());
        if prepared.wants_human {
            self.triage_for_people(&mut prepared).await;
        }
        prepared
    }

    async fn triage_for_people(&self, prepared: &mut PreparedMessage) {
        let Incoming { customer, context, .. } = &prepared.incoming;
        let today = prepared.incoming.sent_on().unwrap_or(self.now().date());
        let input = Input { text: &prepared.cleaned.text, customer: customer.as_ref(), context, language: None, today };
        prepared.decision = Some(self.edition().effects.triage_locally(&input).await);
    }

    async fn clean_for_role(&self, Incoming { role, text, format, .. }: &Incoming) -> Result<Cleaned, Refusal> {
        match (role, format) {
            (Role::Customer, _) => self.clean(text.clone(), *format).await,
            (_, TextFormat::Text) if text.len() > MOST_STAFF_TEXT_BYTES => {
                Err(Refusal::invalid("text", format!("A reply or note can have {MOST_STAFF_TEXT_BYTES} bytes.")))
            }
            (_, TextFormat::Text) => Ok(Cleaned { text: intake::mask_cards(text).into_owned(), ..Cleaned::default() }),
            _ => clean_within(text.clone(), *format, MOST_STAFF_TEXT_BYTES).await,
        }
    }
}

async fn clean_within(text: String, format: TextFormat, most_bytes: usize) -> Result<Cleaned, Refusal> {
    let cleaned = if text.len() <= QUICK_TO_CLEAN_BYTES {
        intake::clean(&text, format, most_bytes)
    } else {
        let cleaning = tokio::task::spawn_blocking(move || intake::clean(&text, format, most_bytes));
        cleaning.await.unwrap_or_else(|_| Err("It could not be read.".to_owned()))
    };
    cleaned.map_err(|problem| Refusal::invalid("text", problem))
}
