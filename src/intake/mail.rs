//! Reads an RFC 5322 message.

use mail_parser::{Address, Message, MessageParser, MessagePart, MimeHeaders, PartType};

use super::{charset, html, thread::Kind};
use crate::domain::clip;

const MOST_PARTS: usize = 300;
const MOST_CONTAINERS: usize = 40;
const MOST_BOUNDARIES: usize = 100_000;
const REPLY_PREFIXES: &str = "re aw antw antwort sv vs odp r res rif ynt vá απ отв 回复 答复";
const FORWARD_PREFIXES: &str = "fw fwd wg tr rv enc i doorst pd vb vl ilt пересл 转发";
const AUTOMATIC_SUBJECTS: &str = "automatic reply|auto reply|auto-reply|autoreply|auto response|auto-response|\
    out of office|out of the office|out of office autoreply|out of office reply|undeliverable|mail delivery failed|\
    undelivered mail returned to sender|delivery status notification|automatische antwort|abwesenheitsnotiz|\
    unzustellbar|réponse automatique|non remis|respuesta automática|fuera de la oficina|risposta automatica|\
    fuori sede|resposta automática|automatisch antwoord|odpowiedź automatyczna|automatyczna odpowiedź|autosvar|\
    automatiskt svar|automatisk svar|automaattinen vastaus|automatická odpověď|автоматический ответ";

pub struct Mail {
    /// Without `Re:` and the like.
    pub subject: String,
    pub kind: Kind,
    pub body: String,
    /// Their names.
    pub attachments: Vec<String>,
    /// The main headers, the body and the attachments that are text, all decoded.
    pub whole: String,
    pub automatic: bool,
    pub sender: Option<String>,
}

/// `None` for text that has no mail headers.
pub fn read(raw: &str) -> Result<Option<Mail>, String> {
    let raw = raw.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let Some(head) = MessageParser::default().parse_headers(raw).filter(has_mail_headers) else { return Ok(None) };
    let automatic = is_automatic(&head);
    let message = match parse(raw) {
        Ok(message) => message,
        Err(_) if automatic => head,
        Err(cause) => return Err(cause),
    };
    let (subject, kind) = topic(&message);
    let (body, whole) = render(&message);
    let attachments = message.attachments().take(20).map(name).collect();
    let sender = sender(&message).map(|address| clip(address, 254).to_lowercase());
    Ok(Some(Mail { subject, kind, body, attachments, whole, automatic, sender }))
}

fn has_mail_headers(head: &Message) -> bool {
    let names = ["From", "To", "Subject", "Content-Type", "Message-ID", "Auto-Submitted", "Return-Path"];
    names.into_iter().any(|name| head.header_raw(name).is_some())
}

/// The parser scans the rest of the mail for each boundary and nests messages without limit, so both are bounded first.
fn parse(raw: &str) -> Result<Message<'_>, String> {
    let lower = raw.to_ascii_lowercase();
    let mut containers = 0;
    for (count, (at, _)) in lower.match_indices("content-type").enumerate() {
        let window = &lower[at..lower.floor_char_boundary(at + 4000)];
        let end = window.match_indices('\n').find(|(at, _)| !window[at + 1..].starts_with([' ', '\t']));
        let header = end.map_or(window, |(end, _)| &window[..end]);
        if !header["content-type".len()..].trim_start().starts_with(':') {
            continue;
        }
        containers += usize::from(header.contains("multipart") || header.contains("message/"));
        if count >= MOST_PARTS || containers > MOST_CONTAINERS {
            return Err(format!(
                "the mail has over {MOST_PARTS} MIME parts, or over {MOST_CONTAINERS} that hold others"
            ));
        }
        if header.len() > if header.contains("multipart") { 600 } else { 3900 } {
            return Err("a Content-Type header of the mail is too long".into());
        }
    }
    // A part needs no header, only a boundary, and each costs far more memory than its bytes.
    let boundaries = raw.as_bytes().windows(3).filter(|three| three[0] != b'-' && three[1..] == *b"--");
    if containers > 0 && boundaries.count() > MOST_BOUNDARIES {
        return Err("the mail has too many MIME boundaries".into());
    }
    // The parser asserts on some broken nestings.
    let parsed = std::panic::catch_unwind(|| MessageParser::default().parse(raw));
    parsed.ok().flatten().ok_or_else(|| "the mail's MIME structure is broken".into())
}

fn sender<'a>(message: &'a Message) -> Option<&'a str> {
    message.from()?.first()?.address()
}

/// RFC 3834, and the marks of the programs that ignore it.
fn is_automatic(head: &Message) -> bool {
    let value = |name| {
        let value = head.header_raw(name)?.split([';', '(']).next()?;
        Some(value.trim().to_ascii_lowercase())
    };
    let is_set = |name| value(name).is_some_and(|value| !["no", "false", ""].contains(&value.as_str()));
    let marks =
        ["Auto-Submitted", "X-Autoreply", "X-Autorespond", "X-Failed-Recipients", "List-Id", "List-Unsubscribe"];
    let mailbox = sender(head).and_then(|address| address.split('@').next()).unwrap_or_default().to_lowercase();
    let subject = head.subject().unwrap_or_default().to_lowercase();
    let opening = subject.split([':', '(']).next().unwrap_or_default().trim();
    marks.into_iter().any(is_set)
        || value("Precedence").is_some_and(|value| ["bulk", "list", "junk", "auto_reply"].contains(&value.as_str()))
        || value("Return-Path").is_some_and(|value| value == "<>")
        || value("Content-Type").is_some_and(|value| value == "multipart/report")
        || ["mailer-daemon", "postmaster"].contains(&mailbox.as_str())
        || AUTOMATIC_SUBJECTS.split('|').any(|known| known == opening)
}

fn topic(message: &Message) -> (String, Kind) {
    let subject = charset::subject(message);
    let (mut rest, mut kind) = (subject.trim(), None);
    while let Some((prefix, after)) = rest.split_once([':', '：']) {
        // Gateways put a tag in front, as in "[External] Re:"; some clients count, as in "Re[2]:".
        let untagged = prefix.trim_start().strip_prefix('[').and_then(|tagged| tagged.split_once(']'));
        let prefix = untagged.map_or(prefix, |(_, prefix)| prefix);
        let prefix = prefix.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        let among = |known: &str| known.split(' ').any(|known| known == prefix);
        match (among(REPLY_PREFIXES), among(FORWARD_PREFIXES)) {
            (true, _) => kind.get_or_insert(Kind::Reply),
            (_, true) => kind.get_or_insert(Kind::Forward),
            _ => break,
        };
        rest = after.trim_start();
    }
    let unmarked = if message.in_reply_to().is_empty() { Kind::Fresh } else { Kind::Reply };
    let rest = if rest.eq_ignore_ascii_case("(no subject)") { "" } else { rest };
    (rest.into(), kind.unwrap_or(unmarked))
}

/// The body, with any attached mail as a forward under it; and the whole message.
fn render(message: &Message) -> (String, String) {
    let mut page = read_parts(message, message.text_bodies());
    if page.text.trim().is_empty() {
        page = read_parts(message, message.html_bodies());
    }
    let mut whole = format!("{}\n{}{}", headers(message), page.text.trim_end(), page.links);
    let mut body = page.text;
    for part in message.attachments() {
        whole += &format!("\n\n[Attached: {}, {} bytes]\n", name(part), part.len());
        if let Some(inner) = part.message() {
            let (inner_body, inner_whole) = render(inner);
            body += &format!("\n----- Forwarded message -----\n{}\n{inner_body}", headers(inner));
            whole += &inner_whole;
        } else if part.is_text() {
            let text = read_parts(message, [part].into_iter()).text;
            // Some clients name the body as if it were a file, and a damaged body is listed as one.
            if body.trim().is_empty() && !part.content_disposition().is_some_and(|how| how.is_attachment()) {
                body.clone_from(&text);
            }
            whole += &text;
        }
    }
    (body, whole)
}

fn read_parts<'a>(message: &Message, parts: impl Iterator<Item = &'a MessagePart<'a>>) -> html::Page {
    let mut all = html::Page::default();
    for part in parts.filter(|part| part.is_text()) {
        let text = charset::part_text(message, part);
        if matches!(part.body, PartType::Html(_)) || part.is_content_type("text", "html") {
            let page = html::read(&text);
            all.text += &page.text;
            all.links += &page.links;
        } else {
            all.text += &text;
        }
        all.text.push('\n');
    }
    all
}

fn name(part: &MessagePart) -> String {
    clip(&super::safe(part.attachment_name().unwrap_or("a file with no name")), 200)
}

fn headers(message: &Message) -> String {
    let people = |address: &Address| {
        let each = address.iter().map(|one| format!("{} <{}>", one.name().unwrap_or(""), one.address().unwrap_or("")));
        each.collect::<Vec<_>>().join(", ")
    };
    let values = [
        ("From", message.from().map(people)),
        ("To", message.to().map(people)),
        ("Cc", message.cc().map(people)),
        ("Date", message.header_raw("Date").map(Into::into)),
        ("Subject", message.subject().map(|_| charset::subject(message))),
        ("Message-ID", message.message_id().map(Into::into)),
    ];
    values.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?.trim()))).collect()
}
