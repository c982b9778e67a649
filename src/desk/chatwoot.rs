//! Keeps a conversation and its twin in Chatwoot in step: follows what happens there, and queues calls for what
//! happens here.

use serde_json::json;

use super::{
    Actor, Desk, DeskError, Incoming, Served,
    accept::Prepared,
    draft::{Draft, Drafted},
    handle::Start,
};
use crate::{
    chatwoot::{Inbound, Said, Update, notes},
    config::Chatwoot,
    domain::{
        CHATWOOT, ChatwootCall, ChatwootLink, ChatwootStatus, Customer, Effect, Escalation, Happened, Map, Outgoing,
        OwnerKind, Receipt, Role, State, TRIAGE, parse_id,
    },
};

/// A message from Chatwoot, ready to be stored.
struct Arrived {
    incoming: Incoming,
    prepared: Prepared,
    actor: Actor,
    receipt: String,
}

/// The status that Chatwoot should show.
fn stance(state: &State) -> ChatwootStatus {
    match state.owner_kind() {
        _ if state.case.closed => ChatwootStatus::Resolved,
        Some(OwnerKind::Human) => ChatwootStatus::Open,
        _ => ChatwootStatus::Pending,
    }
}

impl Desk {
    /// Returns once the event's effects are on disk.
    pub async fn hear_from_chatwoot(&self, settings: &Chatwoot, inbound: Inbound) -> Served<()> {
        let mut update = match inbound {
            Inbound::Update(update) => update,
            Inbound::Echo(name) => {
                let Some((key, number)) = parse_id(&name) else { return Ok(()) };
                return Ok(self.store.confirm_delivery(key, CHATWOOT, number).await?);
            }
        };
        let (_load, arrived) = match update.said.take() {
            Some(said) => {
                ((said.role == Role::Customer).then(|| self.admit()).transpose()?, Some(self.ready(said).await?))
            }
            None => (None, None),
        };
        // That people have it is worth knowing even before its first message arrives.
        let start =
            if arrived.is_some() || update.status == ChatwootStatus::Open { Start::StoredOrNew } else { Start::Stored };
        let mut handle = self.handle(&format!("{CHATWOOT}-{}-{}", settings.account_id, update.number));
        match handle.change(self, start, |draft| draft.follow_chatwoot(&update, arrived.as_ref())).await {
            Ok(_) | Err(DeskError::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn ready(&self, said: Said) -> Served<Arrived> {
        let Said { id, role, author, text, automatic, mail_sender, customer_id, context } = said;
        let (id, customer) =
            (format!("{CHATWOOT}-{id}"), customer_id.map(|id| Customer { id, attributes: Map::new() }));
        let receipt = format!("id:{id}");
        let incoming = Incoming { id: Some(id), role, text, customer, context, ..Incoming::default() };
        let mut prepared = self.prepare(&incoming).await?;
        prepared.cleaned.automatic |= automatic;
        prepared.cleaned.sender = mail_sender.map(|contact| format!("{CHATWOOT}-{contact}"));
        Ok(Arrived { incoming, prepared, actor: Actor::named(&author), receipt })
    }

    /// The customer may still be waiting, and only a person can see whether they are.
    pub async fn reply_undelivered(&self, id: &str, error: &str) -> Served<()> {
        let change = |draft: &mut Draft<'_>| match stance(&draft.state) {
            ChatwootStatus::Pending => draft.escalate(Escalation::Undelivered, &format!("Chatwoot: {error}.")),
            _ => Ok(()),
        };
        self.change(id, change).await.map(drop)
    }
}

impl Draft<'_> {
    fn follow_chatwoot(&mut self, update: &Update, arrived: Option<&Arrived>) -> Drafted {
        if let Some(arrived) = arrived
            && self.receipt(&arrived.receipt)?.is_some()
        {
            return Ok(());
        }
        self.from_chatwoot = true;
        self.identify(None, &Map::new())?;
        let next = self.state.serial + 1;
        let link =
            self.state.chatwoot.get_or_insert_with(|| ChatwootLink { number: update.number, ..Default::default() });
        let at = update.at.unwrap_or(link.reported_at);
        let changed = link.observe(update.status, at, update.announced);
        // Word of Baton's own toggle is no order, and must not undo what has happened here since.
        let own = changed && std::mem::take(&mut link.asked_for_pending) && link.status == ChatwootStatus::Pending;
        let changed = changed && !own;
        let (status, overtaken) = (link.status, at < link.changed_at);
        // A message from before a return to the bot is history, unless it was the bot's to answer even then.
        let live = arrived.is_some_and(|arrived| match status {
            ChatwootStatus::Open => true,
            ChatwootStatus::Pending => {
                !overtaken || (arrived.incoming.role == Role::Customer && update.status == status)
            }
            ChatwootStatus::Resolved => false,
        });
        if changed {
            link.statuses_from = next;
        }
        if (changed && status != ChatwootStatus::Pending)
            || (live && arrived.is_some_and(|arrived| arrived.incoming.role == Role::Agent))
        {
            link.replies_from = next;
        }
        match status {
            ChatwootStatus::Open if changed || live => self.leave_to_people("It is open in Chatwoot.")?,
            ChatwootStatus::Pending if changed && stance(&self.state) == ChatwootStatus::Open => self.reset(),
            ChatwootStatus::Resolved if changed => self.close(&Actor::named(CHATWOOT), None),
            _ => {}
        }
        arrived.map_or(Ok(()), |arrived| self.take_from_chatwoot(arrived, live))
    }

    fn leave_to_people(&mut self, detail: &str) -> Drafted {
        match stance(&self.state) {
            ChatwootStatus::Open => return Ok(()),
            ChatwootStatus::Resolved => self.open_case(),
            ChatwootStatus::Pending => {}
        }
        self.escalate(Escalation::Takeover, detail)
    }

    fn take_from_chatwoot(&mut self, arrived: &Arrived, live: bool) -> Drafted {
        let Arrived { incoming, prepared, actor, receipt } = arrived;
        let known_and_given = self.state.customer.as_ref().zip(incoming.customer.as_ref());
        // After a merge of contacts, say. Tools must not act for the one on the word of the other.
        if known_and_given.is_none_or(|(known, given)| known.id == given.id) {
            self.identify(incoming.customer.as_ref(), &incoming.context)?;
        } else if live {
            self.leave_to_people("The contact is now verified as another customer.")?;
        }
        let kept =
            if live { self.receive(incoming, prepared, actor)? } else { self.store_message(incoming, prepared, actor) };
        self.records.receipts.push(Receipt { key: receipt.clone(), fingerprint: String::new(), number: kept.number });
        Ok(())
    }

    /// Queues the calls that tell Chatwoot of this change.
    pub(super) fn mirror_to_chatwoot(&mut self, before: &State) {
        let Some(settings) = &self.settings.chatwoot else { return };
        let Some(mut link) = self.state.chatwoot.clone() else { return };
        let next = self.state.serial + 1;
        let (mut sorting, mut messages, mut handover) = (Vec::new(), Vec::new(), None);
        let (mut prioritised, mut customer_wrote) = (false, false);
        for event in &self.records.events {
            match &event.body {
                Happened::MessageCreated(message) => match message.role {
                    Role::Customer => customer_wrote = true,
                    Role::Assistant => messages.push(ChatwootCall::Reply(message.text.clone())),
                    _ if self.from_chatwoot => {}
                    Role::Agent => {
                        link.replies_from = next;
                        messages.push(ChatwootCall::StaffReply(message.text.clone()));
                    }
                    Role::Note => messages.push(ChatwootCall::Note(format!("{}: {}", message.author, message.text))),
                },
                Happened::HandoffCreated(handoff) => {
                    // Whoever took it over has it already, and needs a packet only if a specialist has been at work.
                    let taken_over = handoff.reason.as_deref() == Some(Escalation::Takeover.into());
                    let team = settings.teams.get(&handoff.to).filter(|_| !taken_over);
                    sorting.extend(team.copied().map(ChatwootCall::Team));
                    let for_people =
                        stance(&self.state) == ChatwootStatus::Open && !(taken_over && handoff.from == TRIAGE);
                    handover = for_people.then(|| ChatwootCall::Note(notes::handover(handoff)));
                }
                Happened::TriageDecided(_) | Happened::PriorityChanged { .. } => prioritised = true,
                Happened::ApprovalRequested(held) => messages.push(ChatwootCall::Note(notes::approval_needed(held))),
                Happened::ApprovalDecided(held) => messages.push(ChatwootCall::Note(notes::approval_decided(held))),
                // The packet that people were given is from before this.
                Happened::ActionFinished(news)
                    if news.action.effect == Effect::Write && stance(before) != ChatwootStatus::Pending =>
                {
                    messages.push(ChatwootCall::Note(notes::action_finished(&news.action)));
                }
                _ => {}
            }
        }
        let priority = self.state.priority;
        // A new case starts at the default, which is nobody's judgement.
        let judged = prioritised && (!self.from_chatwoot || !sorting.is_empty() || handover.is_some());
        if judged && link.priority.replace(priority) != Some(priority) {
            sorting.push(ChatwootCall::Priority(priority));
        }
        let (wanted, moved) = (stance(&self.state), stance(&self.state) != stance(before));
        // A customer who writes while it is still pending there, and people's here, would otherwise reach neither.
        let unseen =
            (wanted, link.status) == (ChatwootStatus::Open, ChatwootStatus::Pending) && (moved || customer_wrote);
        let status = (unseen || (moved && !self.from_chatwoot)).then_some(ChatwootCall::Status(wanted));
        link.asked_for_pending |= status == Some(ChatwootCall::Status(ChatwootStatus::Pending));
        if moved {
            link.statuses_from = next;
        }
        for call in sorting.into_iter().chain(messages).chain(handover).chain(status) {
            self.state.serial += 1;
            let (kind, body) = ((&call).into(), Some(json!(call).to_string()));
            self.records.outgoing.push(Outgoing {
                endpoint: CHATWOOT.to_owned(),
                number: self.state.serial,
                kind,
                body,
            });
        }
        self.state.chatwoot = Some(link);
    }
}
