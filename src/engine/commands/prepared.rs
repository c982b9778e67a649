//! A message, and all that is worked out from it before the engine sees it.

use jiff::civil::Date;
use serde_json::json;

use crate::{
    domain::{Address, Customer, Map, MessageId, Role, SentAt, TextFormat, TriageDecision},
    engine::facts::Setup,
    intake::{self, Cleaned, Uncut},
    understanding,
};

/// A message as it was sent.
#[derive(Clone, Default)]
pub struct Incoming {
    pub id: Option<MessageId>,
    pub idempotency_key: Option<String>,
    pub role: Role,
    pub text: String,
    pub format: TextFormat,
    pub customer: Option<Customer>,
    pub context: Map,
    pub sent_at: Option<SentAt>,
    /// Where the last thing is stored that its writer had been shown, if their channel can tell.
    pub seen_until: Option<Address>,
}

impl Incoming {
    pub fn sent_on(&self) -> Option<Date> {
        self.sent_at.as_ref().map(|sent_at| sent_at.date)
    }
}

/// It is made once, however often the command that stores the message is run.
pub struct PreparedMessage {
    pub incoming: Incoming,
    pub cleaned: Cleaned,
    pub wants_human: bool,
    /// Triage's local view of a request for a person, for their packet.
    pub decision: Option<TriageDecision>,
    pub(super) details: Map,
    pub(super) language: Option<&'static str>,
    /// One for each name that the sender gave the message.
    pub(super) names: Vec<SendersName>,
}

/// A name by which a repeat of a message is known.
pub struct SendersName {
    /// Where the sender gave it.
    pub field: &'static str,
    pub receipt_key: String,
    /// Tells a repeat from another message under the same name.
    pub fingerprint: String,
}

impl PreparedMessage {
    pub fn new(setup: &Setup, incoming: Incoming, cleaned: Cleaned, today: Date) -> PreparedMessage {
        PreparedMessage {
            wants_human: incoming.role == Role::Customer && understanding::wants_human(&cleaned.text),
            decision: None,
            details: understanding::details(&setup.settings, &cleaned.text, incoming.sent_on().unwrap_or(today)),
            language: intake::language(&cleaned.text).or_else(|| understanding::greeting_language(&cleaned.text)),
            names: senders_names(setup, &incoming, &cleaned),
            incoming,
            cleaned,
        }
    }

    /// How much text would be stored.
    pub fn bytes(&self) -> usize {
        let Cleaned { text, original, cut, .. } = &self.cleaned;
        let uncut_bytes = if let Some(Uncut::NewText(uncut)) = cut { uncut.len() } else { 0 };
        text.len() + original.as_ref().map_or(0, String::len) + uncut_bytes
    }
}

fn senders_names(setup: &Setup, incoming: &Incoming, cleaned: &Cleaned) -> Vec<SendersName> {
    let Incoming { id, idempotency_key, role, format, customer, context, .. } = incoming;
    if id.is_none() && idempotency_key.is_none() {
        return Vec::new();
    }
    let content = json!([id, role, format, cleaned.text, cleaned.original, customer, context]);
    let fingerprint = setup.hasher.fingerprint("message", content);
    let by_id = id.as_ref().map(|id| ("id", format!("id:{id}")));
    let by_key = idempotency_key.as_ref().map(|key| ("Idempotency-Key", format!("key:{key}")));
    let names = by_id.into_iter().chain(by_key);
    names.map(|(field, receipt_key)| SendersName { field, receipt_key, fingerprint: fingerprint.clone() }).collect()
}
