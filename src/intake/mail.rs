//! Reads an RFC 5322 message.

use std::borrow::Cow;

use mail_parser::{Address, Message, MimeHeaders};

use super::{
    automatic::{is_automatic, is_bounce},
    charset,
    html::{self, Page},
    mime::{self, Budget, Part, sender},
    thread::Kind,
};
use crate::domain::clip;

const REPLY_PREFIXES: &str = "re aw antw antwort sv vs odp r res rif ynt vá απ отв 回复 答复";
const FORWARD_PREFIXES: &str = "fw fwd wg tr rv enc i doorst pd vb vl ilt пересл 转发";
pub struct Mail {
    /// Without `Re:` and the like.
    pub subject: String,
    pub kind: Kind,
    pub body: String,
    pub files: Vec<File>,
    /// The main headers, the body and the attachments that are text, all decoded.
    pub whole: String,
    pub automatic: bool,
    pub is_bounce: bool,
    pub sender: Option<String>,
    pub sender_name: String,
}

/// An attachment, as it was sent.
pub struct File {
    pub name: String,
    pub content: Vec<u8>,
}

/// What the parts of a mail hold.
#[derive(Default)]
struct Contents {
    body: Page,
    body_is_html: bool,
    attachments: Vec<Attachment>,
}

struct Attachment {
    file: File,
    content: Attached,
}

enum Attached {
    Mail {
        headers: String,
        mail: Rendered,
    },
    /// `may_be_body` unless it is marked as an attachment: some clients name the body as if it were a file.
    Text {
        text: String,
        may_be_body: bool,
    },
    Other,
}

#[derive(Default)]
struct Rendered {
    /// With any attached mail as a forward under it.
    body: String,
    whole: String,
    files: Vec<File>,
}

/// `None` for text that has no mail headers.
pub fn read(raw: &[u8]) -> Result<Option<Mail>, String> {
    let head = mime::plain_headers(raw);
    if !has_mail_headers(&head) {
        return Ok(None);
    }
    let (automatic, is_bounce) = (is_automatic(&head), is_bounce(&head));
    let mut budget = Budget::for_mail(raw);
    let Rendered { body, whole, files } = match Part::read(raw, &mut budget).and_then(|mail| render(&mail, &mut budget))
    {
        Ok(rendered) => rendered,
        // Refusing a bounce would only bring another.
        Err(_) if automatic => Rendered { whole: headers(&head), ..Rendered::default() },
        Err(cause) => return Err(cause),
    };
    let (subject, kind) = topic(&head);
    let sender = sender(&head).map(|address| clip(address, 254).to_lowercase());
    let sender_name = head.from().and_then(|from| from.first()?.name()).unwrap_or_default().to_owned();
    Ok(Some(Mail { subject, kind, body, files, whole, automatic, is_bounce, sender, sender_name }))
}

fn has_mail_headers(head: &Message) -> bool {
    let names = ["From", "To", "Subject", "Content-Type", "Message-ID", "Auto-Submitted", "Return-Path"];
    names.into_iter().any(|name| head.header_raw(name).is_some())
}

pub fn topic(message: &Message) -> (String, Kind) {
    let subject = message.subject().unwrap_or_default();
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

fn render(mail: &Part<'_>, budget: &mut Budget) -> Result<Rendered, String> {
    let Contents { body: page, attachments, .. } = contents(mail, Place::First, budget)?;
    let mut files = Vec::new();
    let mut whole = format!("{}\n{}{}", headers(&mail.head), page.text.trim_end(), page.links);
    let mut body = page.text;
    for Attachment { file, content } in attachments {
        whole += &format!("\n\n[Attached: {}, {} bytes]\n", file.name, file.content.len());
        files.push(file);
        match content {
            Attached::Mail { headers, mail } => {
                body.extend(["\n----- Forwarded message -----\n", &headers, "\n", &mail.body]);
                whole += &mail.whole;
            }
            Attached::Text { text, may_be_body } => {
                whole += &text;
                if may_be_body && body.trim().is_empty() {
                    body = text;
                }
            }
            Attached::Other => {}
        }
    }
    Ok(Rendered { body, whole, files })
}

/// Where a part stands among its siblings, which says what it is when its headers do not.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    First,
    Later,
    /// After the first of a `multipart/related`: something that the body embeds.
    Embedded,
    /// In a `multipart/digest`, where a part is a mail by default.
    Digest,
}

fn contents(part: &Part<'_>, place: Place, budget: &mut Budget) -> Result<Contents, String> {
    let default_type = if place == Place::Digest { ("message", "rfc822") } else { ("text", "plain") };
    let (main_type, subtype) = part.media_type().unwrap_or(default_type);
    let sections = if main_type == "multipart" { part.sections() } else { Vec::new() };
    if !sections.is_empty() {
        return multipart(subtype, &sections, budget);
    }
    let bytes = part.content();
    let content = match (main_type, subtype) {
        ("message", "rfc822" | "global") => {
            budget.enter_container()?;
            if let Cow::Owned(decoded) = &bytes {
                budget.keep_decoded(decoded.len())?;
            }
            let mail = Part::read(&bytes, budget)?;
            Attached::Mail { headers: headers(&mail.head), mail: render(&mail, budget)? }
        }
        // A multipart whose boundary never comes is a damaged body.
        ("text" | "multipart", _) => {
            let (text, is_html) = (charset::part_text(part, &bytes), subtype == "html");
            let page = if is_html { html::read(&text) } else { Page { text, links: String::new() } };
            let may_be_body = !part.head.content_disposition().is_some_and(|how| how.is_attachment());
            let in_line = place == Place::First || (place != Place::Embedded && part.attribute("name").is_none());
            if may_be_body && in_line && matches!(subtype, "plain" | "html") {
                return Ok(Contents { body: page, body_is_html: is_html, attachments: Vec::new() });
            }
            Attached::Text { text: page.text, may_be_body }
        }
        _ => Attached::Other,
    };
    let name = clip(&super::safe(part.head.attachment_name().unwrap_or("a file with no name")), 200);
    let file = File { name, content: bytes.into_owned() };
    Ok(Contents { attachments: vec![Attachment { file, content }], ..Contents::default() })
}

fn multipart(subtype: &str, sections: &[&[u8]], budget: &mut Budget) -> Result<Contents, String> {
    budget.enter_container()?;
    let mut all = Contents::default();
    for (index, section) in sections.iter().enumerate() {
        let place = match subtype {
            "digest" => Place::Digest,
            _ if index == 0 || subtype == "alternative" => Place::First,
            "related" => Place::Embedded,
            _ => Place::Later,
        };
        let Contents { body, body_is_html, attachments } = contents(&Part::read(section, budget)?, place, budget)?;
        all.attachments.extend(attachments);
        if body.text.trim().is_empty() {
            continue;
        }
        let is_better_alternative = subtype == "alternative" && all.body_is_html && !body_is_html;
        if all.body.text.is_empty() || is_better_alternative {
            all.body = body;
            all.body_is_html = body_is_html;
        } else if subtype != "alternative" {
            all.body.text.extend(["\n", &body.text]);
            all.body.links += &body.links;
        }
    }
    Ok(all)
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
        ("Subject", message.subject().map(str::to_owned)),
        ("Message-ID", message.message_id().map(Into::into)),
    ];
    values.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?.trim()))).collect()
}
