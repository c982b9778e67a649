//! Reads an agent-bot event. Releases differ and most fields can be null, so only what is needed is looked for.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    identity,
    link::{ECHO_KEY, Inbox, Status},
};
use crate::{
    config::ChatwootSettings,
    domain::{Address, CustomerId, Map, OutgoingId, RecordId, Role, TextFormat, Time, clip, one_line},
};

/// Chatwoot allows as many characters as Baton allows bytes.
const MOST_STAFF_TEXT_BYTES: usize = 149_000;
const MOST_NAME_BYTES: usize = 256;
const MOST_ERROR_BYTES: usize = 300;

pub enum Inbound {
    Update(Update),
    /// A message of Baton's own has arrived. This is its place in the outbox.
    Echo(Address),
    Undelivered(Failure),
}

/// Chatwoot took a message of Baton's, and could not pass it on to the customer.
pub struct Failure {
    pub conversation: u64,
    pub sent_as: Address,
    pub error: String,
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
    /// The same for each repeat of the event.
    pub id: String,
    pub role: Role,
    pub author: String,
    pub text: String,
    pub format: TextFormat,
    /// For a pressed button: its question's place in the outbox.
    pub answers: Option<Address>,
    pub inbox: Inbox,
    /// The contact's id, in an email inbox.
    pub mail_sender: Option<u64>,
    /// Only for a contact whose identity is verified.
    pub customer_id: Option<CustomerId>,
    pub context: Map,
}

/// What differs between a message and a pressed button.
struct Content {
    id: String,
    role: Role,
    text: String,
    format: TextFormat,
    answers: Option<Address>,
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.chars().all(|c| c.is_whitespace() || c.is_control()))
}

fn is_name(name: &&str) -> bool {
    !name.trim().is_empty() && name.len() <= MOST_NAME_BYTES && !name.contains(char::is_control)
}

fn name(value: &Value) -> Option<&str> {
    value.as_str().filter(is_name)
}

/// `None` for whatever is no business of this bot's.
pub fn read(event: &Value, settings: &ChatwootSettings, now: Time) -> Option<Inbound> {
    if event["account"]["id"].as_u64().is_some_and(|id| id != settings.account_id) {
        return None;
    }
    let is_from_a_bot = event["sender"]["type"] == "agent_bot";
    let attributes = &event["content_attributes"];
    let sent_as = name(&attributes[ECHO_KEY]).and_then(|id| OutgoingId::from(id).address());
    let (conversation, announced, content) = match event["event"].as_str()? {
        "message_created" if is_from_a_bot => return sent_as.map(Inbound::Echo),
        "message_created" => (&event["conversation"], false, Some(written(event)?)),
        "message_updated" if is_from_a_bot && let Some(error) = text(&attributes["external_error"]) => {
            return Some(Inbound::Undelivered(Failure {
                conversation: event["conversation"]["id"].as_u64()?,
                sent_as: sent_as?,
                error: clip(&one_line(error), MOST_ERROR_BYTES),
            }));
        }
        "message_updated" if is_from_a_bot => (&event["conversation"], false, Some(pressed(event, sent_as?)?)),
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
        message: content.map(|content| message(event, content, settings, now)),
    }))
}

fn written(event: &Value) -> Option<Content> {
    let attributes = &event["content_attributes"];
    // Staff who reply from WhatsApp's, Instagram's or Messenger's own app have no sender.
    let is_from_staff = event["sender"]["type"] == "user" || attributes["external_echo"] == true;
    let role = match event["message_type"].as_str()? {
        _ if event["private"] == true => return None,
        "incoming" => Role::Customer,
        "outgoing" if is_from_staff => Role::Agent,
        _ => return None,
    };
    // Their URLs are left out: whoever has one can fetch the file.
    let attachments = event["attachments"].as_array().into_iter().flatten();
    let attachments = attachments.map(|file| format!("[Attachment: {}]", text(&file["file_type"]).unwrap_or("file")));
    let lines: Vec<_> = text(&event["content"]).map(str::to_owned).into_iter().chain(attachments).collect();
    let (body, mail) = (lines.join("\n"), &attributes["email"]);
    let is_mail = role == Role::Customer && mail.is_object();
    let (text, format) = match role {
        _ if body.is_empty() && !(is_mail && text(&mail["subject"]).is_some()) => return None,
        _ if is_mail => (as_raw_mail(mail, &body), TextFormat::Email),
        Role::Agent => (clip(&body, MOST_STAFF_TEXT_BYTES), TextFormat::Text),
        _ => (body, TextFormat::Text),
    };
    Some(Content { id: event["id"].as_u64()?.to_string(), role, text, format, answers: None })
}

/// Puts together what Chatwoot kept of a mail, so that its subject and the signs of automatic mail are read as any
/// mail's are.
fn as_raw_mail(mail: &Value, body: &str) -> String {
    let is_report = text(&mail["content_type"]).is_some_and(|kind| kind.starts_with("multipart/report"));
    let headers = [
        ("From", text(&mail["from"][0])),
        ("Subject", text(&mail["subject"])),
        ("In-Reply-To", text(&mail["in_reply_to"])),
        ("Auto-Submitted", (mail["auto_reply"] == true).then_some("auto-replied")),
        ("Content-Type", text(&mail["content_type"]).filter(|_| is_report).or(Some("text/plain"))),
    ];
    let line = |(name, value): (&str, Option<&str>)| Some(format!("{name}: {}\n", clip(&one_line(value?), 1_000)));
    format!("{}\n{body}", headers.into_iter().filter_map(line).collect::<String>())
}

/// Chatwoot's own widget makes no message of a pressed button. It notes the choice on the question.
fn pressed(event: &Value, question: Address) -> Option<Content> {
    let choice = &event["content_attributes"]["submitted_values"][0];
    Some(Content {
        id: format!("{}-answer", event["id"].as_u64()?),
        role: Role::Customer,
        text: text(&choice["value"]).or(text(&choice["title"]))?.to_owned(),
        format: TextFormat::Text,
        answers: Some(question),
    })
}

fn message(event: &Value, content: Content, settings: &ChatwootSettings, now: Time) -> InboundMessage {
    let Content { id, role, text, format, answers } = content;
    let conversation = &event["conversation"];
    let channel = name(&conversation["channel"]);
    let inbox = match channel {
        Some("Channel::WebWidget") => Inbox::Website,
        Some("Channel::Email") => Inbox::Email,
        _ => Inbox::Other,
    };
    let origin = json!({"inbox_id": conversation["inbox_id"].as_u64(), "channel": channel});
    InboundMessage {
        id,
        role,
        author: name(&event["sender"]["name"]).unwrap_or("staff").to_owned(),
        text,
        format,
        answers,
        inbox,
        mail_sender: event["sender"]["id"].as_u64().filter(|_| inbox == Inbox::Email),
        customer_id: identity::customer_id(conversation, settings, now).filter(is_name).map(CustomerId::from),
        context: Map::from_iter([("chatwoot".to_owned(), origin)]),
    }
}
