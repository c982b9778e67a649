//! Taking messages in.

use std::sync::{Arc, OnceLock, atomic::Ordering};

use serde_json::json;

use super::{
    Actor, Desk, DeskError, Handle, Load, Served,
    draft::{Draft, Drafted},
    handle::Start,
};
use crate::{
    domain::{
        ArtifactRef, Case, Customer, Escalation, Happened, Map, Message, OwnerKind, Receipt, Role, State, TextFormat,
        TriageDecision, Waiting, clip,
    },
    intake::{self, Cleaned, Uncut},
    triage::{self, Input},
};

const MOST_WAITING_MESSAGES: usize = 256;
const MOST_STAFF_TEXT_BYTES: usize = 150_000;
/// Anything longer is cleaned off the async threads.
const QUICK_TO_CLEAN_BYTES: usize = 8 << 10;

#[derive(Clone, Default)]
pub struct Incoming {
    pub id: Option<String>,
    pub idempotency_key: Option<String>,
    pub role: Role,
    pub text: String,
    pub format: TextFormat,
    pub customer: Option<Customer>,
    pub context: Map,
}

/// A message that is on disk.
pub struct Accepted {
    pub message: Message,
    /// The number of its event.
    pub number: i64,
    pub state: Arc<State>,
    pub repeated: bool,
    pub handle: Handle,
}

/// What intake made of a message, worked out once however often the change is drafted.
pub(super) struct Prepared {
    pub cleaned: Cleaned,
    details: Map,
    language: Option<&'static str>,
    /// Found out on first need, so that neither a repeat nor imported history counts against the cap.
    past_senders_cap: OnceLock<bool>,
    wants_human: bool,
    /// Triage's local view of a request for a person, for their packet.
    decision: Option<TriageDecision>,
}

impl Prepared {
    fn bytes(&self) -> usize {
        let Cleaned { text, original, cut, .. } = &self.cleaned;
        let uncut = if let Some(Uncut::NewText(uncut)) = cut { uncut.len() } else { 0 };
        text.len() + original.as_ref().map_or(0, String::len) + uncut
    }
}

/// A message as it was stored.
pub(super) struct Kept {
    pub message: Message,
    /// The number of its event.
    pub number: i64,
    /// For specialists: the whole of the new text, if it was cut.
    uncut: Option<ArtifactRef>,
}

enum Arrival {
    New(Message, i64),
    Repeat(i64),
}

impl Desk {
    /// Cleans a customer's text as triage and specialists will see it.
    pub async fn clean(&self, text: String, format: TextFormat) -> Served<Cleaned> {
        clean_within(text, format, self.settings.limits.artifact_bytes).await
    }

    pub(super) async fn prepare(&self, incoming: &Incoming) -> Served<Prepared> {
        let mut prepared = self.read(incoming).await?;
        self.triage_for_people(incoming, &mut prepared).await;
        Ok(prepared)
    }

    async fn triage_for_people(&self, incoming: &Incoming, prepared: &mut Prepared) {
        if prepared.wants_human {
            let (customer, context) = (incoming.customer.as_ref(), &incoming.context);
            let input = Input { text: &prepared.cleaned.text, customer, context, language: None };
            prepared.decision = Some(self.triage.decide_locally(&input).await);
        }
    }

    async fn read(&self, incoming: &Incoming) -> Served<Prepared> {
        let Incoming { role, text, format, .. } = incoming;
        let cleaned = match (role, format) {
            (Role::Customer, _) => self.clean(text.clone(), *format).await?,
            (_, TextFormat::Text) if text.len() > MOST_STAFF_TEXT_BYTES => {
                return Err(DeskError::invalid(
                    "text",
                    format!("A reply or note can have {MOST_STAFF_TEXT_BYTES} bytes."),
                ));
            }
            (_, TextFormat::Text) => {
                let text = intake::mask_cards(text).into_owned();
                Cleaned { text, original: None, cut: None, automatic: false, sender: None }
            }
            _ => clean_within(text.clone(), *format, MOST_STAFF_TEXT_BYTES).await?,
        };
        let wants_human = *role == Role::Customer && intake::wants_human(&cleaned.text);
        let (details, language) = (triage::details(&self.settings, &cleaned.text), intake::language(&cleaned.text));
        Ok(Prepared { cleaned, details, language, past_senders_cap: OnceLock::new(), wants_human, decision: None })
    }

    pub(super) fn admit(&self) -> Served<Load> {
        let limits = &self.settings.limits;
        if self.load.load(Ordering::Relaxed) >= limits.workers.saturating_add(limits.queued_turns) {
            return Err(DeskError::Overloaded("Too many conversations are waiting for a worker."));
        }
        Ok(Load::add(&self.load))
    }

    pub async fn accept(&self, id: &str, incoming: Incoming, actor: &Actor) -> Served<Accepted> {
        let _load = (incoming.role == Role::Customer).then(|| self.admit()).transpose()?;
        let prepared = self.prepare(&incoming).await?;
        let names = [("id", &incoming.id), ("key", &incoming.idempotency_key)];
        let names: Vec<_> =
            names.iter().filter_map(|(kind, name)| Some(format!("{kind}:{}", name.as_ref()?))).collect();
        let fingerprint = (!names.is_empty()).then(|| {
            let Incoming { id, role, format, customer, context, .. } = &incoming;
            self.hasher.fingerprint(
                "message",
                json!([id, role, format, prepared.cleaned.text, prepared.cleaned.original, customer, context]),
            )
        });
        let mut handle = self.handle(id);
        let start = if incoming.role == Role::Assistant { Start::Stored } else { Start::StoredOrNew };
        let change = |draft: &mut Draft<'_>| {
            for name in &names {
                match draft.receipt(name)? {
                    Some(receipt) if Some(&receipt.fingerprint) == fingerprint.as_ref() => {
                        return Ok(Arrival::Repeat(receipt.number));
                    }
                    Some(_) => {
                        let field = if name.starts_with("id:") { "id" } else { "Idempotency-Key" };
                        return Err(DeskError::conflict_in(
                            field,
                            "id_reused",
                            "It was first used for another message.",
                        )
                        .into());
                    }
                    None => {}
                }
            }
            draft.identify(incoming.customer.as_ref(), &incoming.context)?;
            let Kept { message, number, .. } = draft.receive(&incoming, &prepared, actor)?;
            let receipts = names.iter().zip(fingerprint.iter().cycle());
            draft.records.receipts.extend(receipts.map(|(key, print)| Receipt {
                key: key.clone(),
                fingerprint: print.clone(),
                number,
            }));
            Ok(Arrival::New(message, number))
        };
        let (arrival, state) = handle.change(self, start, change).await?;
        let (message, number, repeated) = match arrival {
            Arrival::New(message, number) => (message, number, false),
            Arrival::Repeat(number) => (self.message_at(state.key, number).await?, number, true),
        };
        Ok(Accepted { message, number, state, repeated, handle })
    }

    /// Says whose conversation it is, and starts it if it is new.
    pub async fn identify(&self, id: &str, customer: &Customer, context: &Map) -> Served<Arc<State>> {
        Ok(self.handle(id).change(self, Start::StoredOrNew, |draft| draft.identify(Some(customer), context)).await?.1)
    }

    /// Starts a conversation. The customer's messages at the end of `transcript` are answered; the rest is history.
    pub async fn create(
        &self,
        id: &str,
        customer: Option<Customer>,
        context: Map,
        transcript: Vec<Incoming>,
    ) -> Served<Arc<State>> {
        let _load = self.admit()?;
        let mut lines = Vec::new();
        for (index, incoming) in transcript.iter().enumerate() {
            let prepared = self
                .read(incoming)
                .await
                .map_err(|error| DeskError::invalid(&format!("messages[{index}].text"), error.to_string()))?;
            lines.push((incoming, prepared));
        }
        let answered = lines
            .iter()
            .rposition(|(line, _)| matches!(line.role, Role::Assistant | Role::Agent))
            .map_or(0, |at| at + 1);
        if lines.len() - answered > MOST_WAITING_MESSAGES {
            let problem = format!("It can end with {MOST_WAITING_MESSAGES} unanswered messages.");
            return Err(DeskError::invalid("messages", problem));
        }
        // People have it from the first such request on, so no later one is triaged.
        let mut unanswered = lines[answered..].iter_mut();
        if let Some((incoming, first)) = unanswered.find(|(_, line)| line.wants_human && !line.cleaned.automatic) {
            self.triage_for_people(incoming, first).await;
        }
        let change = |draft: &mut Draft<'_>| {
            if !draft.is_new() {
                return Err(
                    DeskError::conflict_in("id", "conversation_exists", "This conversation already exists.").into()
                );
            }
            draft.identify(customer.as_ref(), &context)?;
            let actor = Actor::named("imported");
            for (incoming, prepared) in &lines[..answered] {
                let kept = draft.store_message(incoming, prepared, &actor);
                if incoming.role == Role::Customer {
                    draft.add_to_request(&waiting(&kept, prepared));
                }
            }
            lines[answered..]
                .iter()
                .try_for_each(|(incoming, prepared)| draft.receive(incoming, prepared, &actor).map(drop))
        };
        Ok(self.handle(id).change(self, Start::StoredOrNew, change).await?.1)
    }
}

async fn clean_within(text: String, format: TextFormat, most_bytes: usize) -> Served<Cleaned> {
    let cleaned = if text.len() <= QUICK_TO_CLEAN_BYTES {
        intake::clean(&text, format, most_bytes)
    } else {
        let cleaning = tokio::task::spawn_blocking(move || intake::clean(&text, format, most_bytes));
        cleaning.await.unwrap_or_else(|_| Err("It could not be read.".to_owned()))
    };
    cleaned.map_err(|problem| DeskError::invalid("text", problem))
}

fn waiting(Kept { message, uncut, .. }: &Kept, prepared: &Prepared) -> Waiting {
    Waiting {
        id: message.id.clone(),
        text: message.text.clone(),
        details: prepared.details.clone(),
        artifact: uncut.clone(),
        received_at: message.created_at,
    }
}

impl Draft<'_> {
    pub(super) fn identify(&mut self, customer: Option<&Customer>, context: &Map) -> Drafted {
        if self.state.serial == 0 {
            self.open_case();
        }
        match (&mut self.state.customer, customer) {
            (Some(known), Some(given)) if known.id != given.id => {
                let problem = "This conversation belongs to another customer.";
                return Err(DeskError::conflict_in("customer.id", "customer_mismatch", problem).into());
            }
            (Some(known), Some(given)) => known.attributes.extend(given.attributes.clone()),
            (unknown @ None, given) => *unknown = given.cloned(),
            (Some(_), None) => {}
        }
        self.merge_context(context)?;
        self.within_context_limit("customer", customer.and(self.state.customer.as_ref()).map(|known| &known.attributes))
    }

    pub(super) fn merge_context(&mut self, context: &Map) -> Drafted {
        self.state.context.extend(context.clone());
        self.within_context_limit("context", (!context.is_empty()).then_some(&self.state.context))
    }

    fn within_context_limit(&self, field: &str, merged: Option<&Map>) -> Drafted {
        let most = self.settings.limits.context_bytes;
        if merged.is_some_and(|merged| serde_json::to_vec(merged).is_ok_and(|json| json.len() > most)) {
            return Err(
                DeskError::invalid(field, format!("A conversation's {field} can have {most} bytes of JSON.")).into()
            );
        }
        Ok(())
    }

    pub(super) fn open_case(&mut self) {
        self.state.case = Case { since: self.state.serial + 1, ..Case::default() };
        self.state.priority = Default::default();
        self.emit(Happened::CaseOpened {});
    }

    pub(super) fn store_message(&mut self, incoming: &Incoming, prepared: &Prepared, actor: &Actor) -> Kept {
        let author = match incoming.role {
            Role::Customer => self.state.customer.as_ref().map_or("customer", |customer| &customer.id),
            Role::Assistant => self.state.owner_name().unwrap_or(&actor.name),
            Role::Agent | Role::Note => &actor.name,
        };
        let (author, text) = (author.to_owned(), prepared.cleaned.text.clone());
        let id = incoming.id.clone().unwrap_or_else(|| self.state.next_id("msg"));
        let original = prepared.cleaned.original.clone().map(|whole| self.keep_artifact("message", whole));
        if self.state.case.subject.is_empty() && incoming.role == Role::Customer {
            self.state.case.subject = clip(&text, 120);
        }
        let message = Message { id, role: incoming.role, author, text, original, created_at: self.now };
        self.emit(Happened::MessageCreated(message.clone()));
        let number = self.state.serial;
        if let Some(original) = message.original.clone().filter(|_| prepared.cleaned.cut.is_some()) {
            self.emit(Happened::MessageTrimmed { message_id: message.id.clone(), original });
        }
        let uncut = match &prepared.cleaned.cut {
            Some(Uncut::Original) => message.original.clone(),
            Some(Uncut::NewText(text)) => Some(self.keep_artifact("message", text.clone())),
            None => None,
        };
        Kept { message, number, uncut }
    }

    pub(super) fn receive(&mut self, incoming: &Incoming, prepared: &Prepared, actor: &Actor) -> Drafted<Kept> {
        let with_people = self.state.owner_kind() == Some(OwnerKind::Human);
        let capped = || prepared.cleaned.sender.iter().any(|sender| self.desk.mail_cap.check_key(sender).is_err());
        let ignored = match incoming.role {
            _ if prepared.cleaned.automatic => Some("automatic mail"),
            Role::Customer if !with_people && *prepared.past_senders_cap.get_or_init(capped) => {
                Some("past its sender's cap")
            }
            _ => None,
        };
        if self.state.case.closed && ignored.is_none() && matches!(incoming.role, Role::Customer | Role::Agent) {
            self.open_case();
        }
        if incoming.role == Role::Assistant {
            self.require_owner(actor, &[OwnerKind::External])?;
        }
        if incoming.role == Role::Customer {
            self.require_room(prepared.bytes())?;
        }
        let kept = self.store_message(incoming, prepared, actor);
        match (ignored, incoming.role) {
            (Some(reason), _) => {
                self.emit(Happened::MessageIgnored { message_id: kept.message.id.clone(), reason: reason.to_owned() })
            }
            (None, Role::Customer) => self.await_answer(waiting(&kept, prepared), prepared)?,
            (None, Role::Agent) => {
                if !with_people {
                    self.escalate(Escalation::Takeover, &format!("{} replied.", actor.name))?;
                }
                self.owner_answered(actor);
            }
            (None, Role::Assistant) => {
                self.owner_answered(actor);
                // It still owes a return packet.
                self.start_owners_deadline();
            }
            (None, Role::Note) => {}
        }
        Ok(kept)
    }

    fn await_answer(&mut self, message: Waiting, prepared: &Prepared) -> Drafted {
        self.state.language = prepared.language.map(str::to_owned).or(self.state.language.take());
        self.show_to_approvers(&message.text);
        let turn = self.open_turn(self.now);
        if turn.messages.len() >= MOST_WAITING_MESSAGES {
            return Err(
                DeskError::Overloaded("Too many messages in this conversation are waiting for an answer.").into()
            );
        }
        turn.messages.push(message);
        self.replace_removed_owner()?;
        if prepared.wants_human && self.state.owner_kind() != Some(OwnerKind::Human) {
            if let Some(decision) = prepared.decision.as_ref().filter(|_| self.state.owner.is_none()) {
                self.read_into_request(usize::MAX);
                self.record_decision(decision);
            }
            return self.escalate(Escalation::CustomerAsked, "");
        }
        if self.state.owned_outside() {
            // Baton owes nothing here, so this was no turn.
            self.read_into_request(usize::MAX);
            self.state.turn = None;
            if let Some(assignment) = &mut self.state.assignment {
                assignment.unanswered += 1;
            }
            self.await_owner();
        }
        Ok(())
    }
}
