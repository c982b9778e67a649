//! Which conversation a mail belongs to, and whether it is shown to be that customer's.
//!
//! A mail joins a thread only if an answer to it would go to the thread's own address. A stranger who quotes the
//! thread's ids gets a conversation of their own, and one who also forges the address reads nothing, since replies go
//! to its owner. To be acted on, a later mail must also carry what only a recipient of Baton's mails has.

use std::sync::LazyLock;

use lettre::Address as MailAddress;
use regex::Regex;
use serde_json::json;

use super::link::{Link, SentId, THREAD_DIGITS, conversation_id};
use crate::{
    channels::channel::stored_link,
    config::{MAILBOX, MailboxSettings},
    domain::Address,
    intake::MailHeaders,
    runtime::{Desk, DeskError, StoreError},
};

/// Each costs a query.
const MOST_IDS_TRIED: usize = 20;
/// A mail that was cut is still known by its start.
const FINGERPRINTED_BYTES: usize = 16 << 10;

static NO_REPLY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|[-_.])(no|do[-_.]?not)[-_.]?reply").expect("a valid pattern"));

pub struct Place {
    pub thread: String,
    /// The mail of Baton's that it answers, or reports on.
    pub answers: Option<Address>,
}

/// The same for each copy of a mail, whatever servers have added to its headers.
pub fn fingerprint(desk: &Desk, headers: &MailHeaders, raw: &[u8]) -> String {
    let body = raw[headers.length..].iter().copied().filter(|byte| *byte != b'\r').take(FINGERPRINTED_BYTES);
    let body = hex::encode(body.collect::<Vec<u8>>().trim_ascii_end());
    let MailHeaders { message_id, correspondent, sent_at, subject, .. } = headers;
    desk.hasher().fingerprint("mail", json!([message_id, correspondent, sent_at, subject, body]))
}

pub async fn find(desk: &Desk, headers: &MailHeaders, raw: &[u8], fingerprint: &str) -> Result<Place, DeskError> {
    let cited: Vec<SentId> = if headers.is_bounce {
        // A bounce names the mail in its body, where that mail's own id stands among those of earlier ones.
        let mut ids: Vec<_> = SentId::all_in(raw).take(2 * MOST_IDS_TRIED).collect();
        ids.sort_by_key(|id| std::cmp::Reverse(id.number));
        ids
    } else {
        headers.references.iter().rev().flat_map(|id| SentId::all_in(id.as_bytes())).collect()
    };
    for id in cited.into_iter().take(MOST_IDS_TRIED) {
        let state = match desk.state(&conversation_id(&id.thread)).await {
            Err(error) if error.is_not_found() => continue,
            state => state?,
        };
        let link: Option<Link> = stored_link(&state, MAILBOX).map_err(StoreError::from)?;
        if link.is_some_and(|link| link.has_sent(&id) && (headers.is_bounce || link.address == headers.correspondent)) {
            return Ok(Place { thread: id.thread, answers: Some(Address { key: state.key, number: id.number }) });
        }
    }
    let first_mail = headers.references.first().or(headers.message_id.as_ref()).map_or(fingerprint, String::as_str);
    let mut thread = desk.hasher().fingerprint("mail thread", json!([headers.correspondent, first_mail]));
    thread.truncate(THREAD_DIGITS);
    Ok(Place { thread, answers: None })
}

/// Until Baton has written, there is nothing that the customer has and a stranger has not.
pub fn is_from_the_customer(settings: &MailboxSettings, link: &Link, headers: &MailHeaders, place: &Place) -> bool {
    let key = format!("+{}@", link.reply_key());
    let has_key = !settings.plus_addressing || headers.recipients.iter().any(|address| address.contains(&key));
    !link.has_replied || (place.answers.is_some() && has_key && !headers.failed_dmarc)
}

/// `None` if a reply would reach nobody, or come back to Baton.
pub fn address_to_answer(settings: &MailboxSettings, headers: &MailHeaders) -> Option<String> {
    let (theirs, own) = (headers.correspondent.as_ref()?.parse::<MailAddress>().ok()?, &settings.address.email);
    let untagged = |address: &MailAddress| address.user().split('+').next().unwrap_or_default().to_lowercase();
    let is_own = untagged(&theirs) == untagged(own) && theirs.domain().eq_ignore_ascii_case(own.domain());
    headers.correspondent.clone().filter(|_| !is_own && !NO_REPLY.is_match(&untagged(&theirs)))
}
