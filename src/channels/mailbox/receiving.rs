//! Stores a mail, and has Baton or a person answer it.

use serde_json::json;

use super::{
    Mailbox,
    attachments::{self, Attachment},
    imap::FetchedMail,
    link::{Link, conversation_id},
    placing::{self, Place},
};
use crate::{
    channels::channel::change_with_link,
    config::{MAILBOX, MailboxSettings},
    domain::{Escalation, Map, MessageId, Role, State, TextFormat},
    engine::{
        Actor, Change, Halt, Refusal,
        commands::{
            messages,
            prepared::{Incoming, PreparedMessage},
            staff,
        },
        escalate,
    },
    intake::{self, Cleaned, MailHeaders},
    runtime::{Desk, DeskError, Start},
};

/// What is known of a mail even if its body cannot be taken.
struct Arrival<'a> {
    settings: &'a MailboxSettings,
    id: MessageId,
    headers: MailHeaders,
    place: Place,
    is_automatic: bool,
    is_answered: bool,
}

/// A mail's body, ready to be stored either way.
struct Body {
    as_message: PreparedMessage,
    /// Only staff see a note, so it cannot lead to an action.
    as_note: PreparedMessage,
    attachments: Vec<Attachment>,
}

pub(super) async fn receive(desk: &Desk, settings: &MailboxSettings, mail: FetchedMail) -> Result<(), DeskError> {
    let _place_in_the_queue = desk.admit(Role::Customer)?;
    let headers = MailHeaders::of(&mail.raw);
    let fingerprint = placing::fingerprint(desk, &headers, &mail.raw);
    let place = placing::find(desk, &headers, &mail.raw, &fingerprint).await?;
    if let Some(sent) = place.answers.filter(|_| !headers.is_bounce) {
        desk.confirm_delivery(MAILBOX, sent).await?;
    }
    let id = format!("mail-{fingerprint}").into();
    // The desk's address may itself be a list, such as a Google Group, that passes its mail on.
    let own_list = format!("mailto:{}", settings.address.email).to_lowercase();
    let is_of_another_list = headers.list_post.as_ref().is_some_and(|post| !post.contains(&own_list));
    let is_automatic = headers.is_from_a_program || is_of_another_list;
    let arrival = Arrival { settings, id, headers, place, is_automatic, is_answered: mail.is_answered };
    let cause = match arrival.read(desk, mail).await {
        Ok(body) => match arrival.store(desk, &body.as_note, |change, link| arrival.act(change, link, &body)).await {
            Err(DeskError::Refused(refusal)) => refusal.to_string(),
            stored => return stored,
        },
        Err(cause) => format!("It cannot be read: {cause}."),
    };
    arrival.leave_to_people(desk, &cause).await
}

impl Arrival<'_> {
    async fn read(&self, desk: &Desk, mail: FetchedMail) -> Result<Body, String> {
        let (most_bytes, automatic) = (desk.settings().limits.artifact_bytes, self.is_automatic);
        let reading = tokio::task::spawn_blocking(move || {
            let (cleaned, files) = intake::clean_fetched_mail(&mail.raw, most_bytes)?;
            let attachments = if automatic { Vec::new() } else { attachments::encode(files, mail.is_cut) };
            Ok((cleaned, attachments))
        });
        let (cleaned, attachments) = reading.await.unwrap_or_else(|_| Err("reading it failed".to_owned()))?;
        // A web form sends every customer's mail from one address, with theirs in `Reply-To`.
        let cleaned = Cleaned { sender: self.headers.correspondent.clone(), automatic, ..cleaned };
        Ok(Body {
            as_note: self.prepare(desk, Role::Note, cleaned.clone()).await,
            as_message: self.prepare(desk, Role::Customer, cleaned).await,
            attachments,
        })
    }

    async fn prepare(&self, desk: &Desk, role: Role, cleaned: Cleaned) -> PreparedMessage {
        let (id, sent_at) = (Some(self.id.clone()), self.headers.sent_at.clone());
        let incoming = Incoming {
            id,
            role,
            format: TextFormat::Email,
            sent_at,
            seen_until: self.place.answers,
            ..Incoming::default()
        };
        desk.prepare_cleaned(incoming, cleaned).await
    }

    /// Runs `command`, unless `message` is stored already.
    async fn store(
        &self,
        desk: &Desk,
        message: &PreparedMessage,
        command: impl Fn(&mut Change<'_>, &Link) -> Result<(), Halt> + Sync,
    ) -> Result<(), DeskError> {
        let store_once = |change: &mut Change<'_>, link: Option<Link>| {
            if messages::is_stored(change, message)? {
                return Ok(());
            }
            let link = self.followed(link);
            let context = Map::from_iter([(MAILBOX.to_owned(), json!({"replies_to": link.address}))]);
            messages::identify(change, None, &context)?;
            change.reported_by(MAILBOX, json!(link));
            command(change, &link)
        };
        change_with_link::<Mailbox>(desk, &conversation_id(&self.place.thread), Start::StoredOrNew, store_once).await
    }

    /// The link, with this mail as the one that the next reply answers.
    fn followed(&self, link: Option<Link>) -> Link {
        let Arrival { settings, headers, place, .. } = self;
        let mut link = link.unwrap_or_else(|| {
            Link::new(&place.thread, placing::address_to_answer(settings, headers), &headers.subject)
        });
        if !self.is_automatic {
            link.references = headers.references.iter().chain(&headers.message_id).cloned().collect();
            link.is_prompted = true;
        }
        link
    }

    fn act(&self, change: &mut Change<'_>, link: &Link, body: &Body) -> Result<(), Halt> {
        let author = Actor::named(MAILBOX);
        if self.headers.is_bounce {
            store_note(change, &body.as_note, &author)?;
            return staff::escalate_quietly(change, Escalation::Undelivered, "A mail bounced.");
        }
        if !placing::is_from_the_customer(self.settings, link, &self.headers, &self.place) {
            store_note(change, &body.as_note, &Actor::named("unverified sender"))?;
            attachments::store(change, &self.id, &body.attachments);
            let detail =
                "It has their address, but is no reply to a mail of ours, or failed DMARC. It is kept as a note.";
            return self.tell_people(change, link, Escalation::UnverifiedSender, detail);
        }
        messages::receive(change, &body.as_message, &author)?;
        attachments::store(change, &self.id, &body.attachments);
        if link.address.is_none() {
            self.tell_people(change, link, Escalation::Undelivered, "The mail has no address that can be answered.")?;
        } else if self.is_answered {
            staff::take_over(change, "Someone has answered it from a mail program.")?;
        } else if !self.is_automatic && is_left_unanswered(change.state()) {
            staff::escalate_quietly(
                change,
                Escalation::Limit,
                "Its sender is past `limits.mails_per_sender_per_hour`.",
            )?;
        }
        Ok(())
    }

    /// For a mail that cannot be stored. It stays in the folder, where staff can read it.
    async fn leave_to_people(&self, desk: &Desk, cause: &str) -> Result<(), DeskError> {
        let text = format!("A mail with the subject “{}” is only in the mailbox. {cause}", self.headers.subject);
        let note = self.prepare(desk, Role::Note, Cleaned { text, ..Cleaned::default() }).await;
        let report = |change: &mut Change<'_>, link: &Link| {
            messages::receive_as_history(change, &note, &Actor::named(MAILBOX));
            if self.headers.is_bounce {
                return staff::escalate_quietly(change, Escalation::Undelivered, "A mail bounced.");
            }
            self.tell_people(change, link, Escalation::Limit, &note.cleaned.text)
        };
        self.store(desk, &note, report).await
    }

    /// The customer is told too, if there is one to tell. Nobody is troubled with automatic mail.
    fn tell_people(&self, change: &mut Change<'_>, link: &Link, reason: Escalation, detail: &str) -> Result<(), Halt> {
        match &link.address {
            _ if self.is_automatic => Ok(()),
            Some(address) if !change.is_past_mail_cap(address)? => escalate(change, reason, detail),
            _ => staff::escalate_quietly(change, reason, detail),
        }
    }
}

/// After a customer's message, nobody owes them an answer in an open case.
fn is_left_unanswered(state: &State) -> bool {
    state.turn.is_none() && !state.owned_outside() && !state.case.closed
}

/// The engine takes notes for staff's, and so sets them no limit.
fn store_note(change: &mut Change<'_>, note: &PreparedMessage, author: &Actor) -> Result<(), Halt> {
    let most_bytes = change.settings().limits.case_bytes();
    if change.state().case.stored_bytes + note.bytes() > most_bytes {
        return Err(Refusal::CaseFull(most_bytes).into());
    }
    messages::receive_as_history(change, note, author);
    Ok(())
}
