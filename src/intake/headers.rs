//! The headers that place a mail in its thread. Anyone can forge all of them.

use mail_parser::{Address, HeaderValue};

use super::{
    automatic::{is_bounce, is_from_a_list, is_from_a_program},
    mail, mime, safe,
};
use crate::domain::{SentAt, clip, one_line};

const MOST_SUBJECT_BYTES: usize = 200;
const MOST_ADDRESS_BYTES: usize = 254;
const MOST_ID_BYTES: usize = 250;
/// Of a longer thread, the first id is kept, and the latest.
const MOST_REFERENCES: usize = 20;

pub struct MailHeaders {
    /// Where an answer goes: the address in `Reply-To`, or else in `From`, in lower case.
    pub correspondent: Option<String>,
    /// The addresses in `To` and `Cc`, in lower case.
    pub recipients: Vec<String>,
    /// On one line, without `Re:` and the like.
    pub subject: String,
    /// Ids are without their angle brackets.
    pub message_id: Option<String>,
    /// The thread's earlier mails, oldest first. The last is the one that it answers.
    pub references: Vec<String>,
    pub sent_at: Option<SentAt>,
    /// A server on its way found that it is not from the domain in `From`.
    pub failed_dmarc: bool,
    pub is_from_a_program: bool,
    /// For a list's mail: its `List-Post` in lower case, which may be empty.
    pub list_post: Option<String>,
    pub is_bounce: bool,
    /// Where the body begins.
    pub length: usize,
}

impl MailHeaders {
    /// This is cheap, and works on any bytes.
    pub fn of(raw: &[u8]) -> MailHeaders {
        let head = mime::plain_headers(raw);
        let mut references = ids(head.references());
        if let Some(parent) = ids(head.in_reply_to()).into_iter().next() {
            references.retain(|id| *id != parent);
            references.push(parent);
        }
        if references.len() > MOST_REFERENCES {
            references.drain(1..=references.len() - MOST_REFERENCES);
        }
        let mut verdicts = head.headers_raw().filter(|(name, _)| name.eq_ignore_ascii_case("Authentication-Results"));
        MailHeaders {
            correspondent: addresses(head.reply_to()).chain(addresses(head.from())).next(),
            recipients: addresses(head.to()).chain(addresses(head.cc())).collect(),
            subject: clip(&one_line(&safe(&mail::topic(&head).0)), MOST_SUBJECT_BYTES),
            message_id: head.message_id().filter(is_id).map(str::to_owned),
            references,
            sent_at: head.date().and_then(|date| date.to_rfc3339().try_into().ok()),
            failed_dmarc: verdicts.any(|(_, verdict)| verdict.to_ascii_lowercase().contains("dmarc=fail")),
            is_from_a_program: is_from_a_program(&head),
            list_post: is_from_a_list(&head).then(|| head.header_raw("List-Post").unwrap_or_default().to_lowercase()),
            is_bounce: is_bounce(&head),
            length: mime::head_length(raw),
        }
    }
}

fn addresses<'a>(header: Option<&'a Address<'a>>) -> impl Iterator<Item = String> {
    let all = header.into_iter().flat_map(Address::iter).filter_map(|one| one.address());
    all.filter(|address| address.len() <= MOST_ADDRESS_BYTES).map(str::to_lowercase)
}

/// Only an id that can be written back into a header as it is.
fn is_id(id: &&str) -> bool {
    (1..=MOST_ID_BYTES).contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>".contains(&byte))
}

fn ids(header: &HeaderValue<'_>) -> Vec<String> {
    header.as_text_list().into_iter().flatten().map(|id| &**id).filter(is_id).map(str::to_owned).collect()
}
