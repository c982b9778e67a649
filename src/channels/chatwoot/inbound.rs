//! Reads an agent-bot event. Releases differ and most fields can be null, so only what is needed is looked for.

use serde::Deserialize;
use serde_json::{Value, json};

use super::link::{ECHO_KEY, Status};
use crate::domain::{CustomerId, Map, OutgoingId, Role, clip};

/// Chatwoot allows as many characters as Baton allows bytes.
const MOST_STAFF_TEXT_BYTES: usize = 149_000;
const MOST_NAME_BYTES: usize = 256;

pub enum Inbound {
    Update(Update),
    /// A message of Baton's own has arrived. This is the id that it was sent under.
    Echo(OutgoingId),
}

/// A conversation's status at some time, and perhaps a message.
pub struct Update {
    pub number: u64,
    pub status: Status,
    /// In microseconds of Chatwoot's clock.
    pub at: Option<i64>,
    /// The event is about this very change of status.
    pub announced: bool,
    pub message: Option<InboundMessage>,
}

pub struct InboundMessage {
    pub id: u64,
    pub role: Role,
    pub author: String,
    pub text: String,
    pub automatic: bool,
    /// The contact's id, in an email inbox.
    pub mail_sender: Option<u64>,
    /// Only for a contact whose identity Chatwoot has verified.
    pub customer_id: Option<CustomerId>,
    pub context: Map,
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.chars().all(|c| c.is_whitespace() || c.is_control()))
}

fn name(value: &Value) -> Option<String> {
    text(value).filter(|name| name.len() <= MOST_NAME_BYTES && !name.contains(char::is_control)).map(str::to_owned)
}

/// `None` for whatever is no business of this bot's.
pub fn read(event: &Value, account_id: u64) -> Option<Inbound> {
    if event["account"]["id"].as_u64().is_some_and(|id| id != account_id) {
        return None;
    }
    let (conversation, announced, message) = match event["event"].as_str()? {
        "message_created" if event["sender"]["type"] == "agent_bot" => {
            return Some(Inbound::Echo(name(&event["content_attributes"][ECHO_KEY])?.into()));
        }
        "message_created" => (&event["conversation"], false, Some(message(event)?)),
        "conversation_opened" | "conversation_resolved" => (event, true, None),
        "conversation_status_changed" | "conversation_updated" => {
            let mut changes = event["changed_attributes"].as_array().into_iter().flatten();
            (event, changes.any(|change| change["status"].is_object()), None)
        }
        _ => return None,
    };
    Some(Inbound::Update(Update {
        number: conversation["id"].as_u64()?,
        status: Status::deserialize(&conversation["status"]).ok()?,
        at: conversation["updated_at"].as_f64().map(|seconds| (seconds * 1e6).round() as i64),
        announced,
        message,
    }))
}

fn message(event: &Value) -> Option<InboundMessage> {
    let role = match event["message_type"].as_str()? {
        _ if event["private"] == true => return None,
        "incoming" => Role::Customer,
        "outgoing" if event["sender"]["type"] == "user" => Role::Agent,
        _ => return None,
    };
    // Their URLs are left out: whoever has one can fetch the file.
    let attachments = event["attachments"].as_array().into_iter().flatten();
    let attachments = attachments.map(|file| format!("[Attachment: {}]", text(&file["file_type"]).unwrap_or("file")));
    let lines: Vec<_> = text(&event["content"]).map(str::to_owned).into_iter().chain(attachments).collect();
    let whole = (!lines.is_empty()).then(|| lines.join("\n"))?;
    let conversation = &event["conversation"];
    let (meta, inbox_id) = (&conversation["meta"], conversation["inbox_id"].as_u64());
    let origin = json!({"inbox_id": inbox_id, "channel": name(&conversation["channel"])});
    Some(InboundMessage {
        id: event["id"].as_u64()?,
        role,
        author: name(&event["sender"]["name"]).unwrap_or_else(|| "staff".to_owned()),
        text: if role == Role::Agent { clip(&whole, MOST_STAFF_TEXT_BYTES) } else { whole },
        automatic: event["content_attributes"]["email"]["auto_reply"] == true,
        mail_sender: event["sender"]["id"].as_u64().filter(|_| conversation["channel"] == "Channel::Email"),
        customer_id: name(&meta["sender"]["identifier"])
            .filter(|_| meta["hmac_verified"] == true)
            .map(CustomerId::from),
        context: Map::from_iter([("chatwoot".to_owned(), origin)]),
    })
}
