//! Tells a program's mail from a person's.

use mail_parser::Message;

use super::mime::sender;

const AWAY_SUBJECTS: &str = "automatic reply|auto reply|auto-reply|autoreply|auto response|auto-response|\
    out of office|out of the office|out of office autoreply|out of office reply|automatische antwort|\
    abwesenheitsnotiz|réponse automatique|respuesta automática|fuera de la oficina|risposta automatica|\
    fuori sede|resposta automática|automatisch antwoord|odpowiedź automatyczna|automatyczna odpowiedź|autosvar|\
    automatiskt svar|automatisk svar|automaattinen vastaus|automatická odpověď|автоматический ответ";
const BOUNCE_SUBJECTS: &str = "undeliverable|mail delivery failed|undelivered mail returned to sender|\
    delivery status notification|unzustellbar|non remis";

pub fn is_automatic(head: &Message) -> bool {
    is_from_a_program(head) || is_from_a_list(head)
}

pub fn is_from_a_list(head: &Message) -> bool {
    ["List-Id", "List-Unsubscribe"].into_iter().any(|name| is_set(head, name))
        || value(head, "Precedence").is_some_and(|value| value == "list")
}

/// RFC 3834, and the marks of the programs that ignore it.
pub fn is_from_a_program(head: &Message) -> bool {
    ["Auto-Submitted", "X-Autoreply", "X-Autorespond"].into_iter().any(|name| is_set(head, name))
        || value(head, "Precedence").is_some_and(|value| ["bulk", "junk", "auto_reply"].contains(&&*value))
        || value(head, "Return-Path").is_some_and(|value| value == "<>")
        || is_report(head)
        || opens_with(head, AWAY_SUBJECTS)
        || is_bounce(head)
}

/// A mail server's word that a mail did not arrive, or has not yet.
pub fn is_bounce(head: &Message) -> bool {
    let local_part = sender(head).and_then(|address| address.split('@').next()).unwrap_or_default().to_lowercase();
    let is_read_receipt = head.header_raw("Content-Type").is_some_and(|kind| kind.contains("disposition-notification"));
    is_set(head, "X-Failed-Recipients")
        || (is_report(head) && !is_read_receipt)
        || ["mailer-daemon", "postmaster"].contains(&local_part.as_str())
        || opens_with(head, BOUNCE_SUBJECTS)
}

/// In lower case, without parameters or comments.
fn value(head: &Message, name: &'static str) -> Option<String> {
    Some(head.header_raw(name)?.split([';', '(']).next()?.trim().to_ascii_lowercase())
}

fn is_set(head: &Message, name: &'static str) -> bool {
    value(head, name).is_some_and(|value| !["no", "false", ""].contains(&value.as_str()))
}

fn is_report(head: &Message) -> bool {
    value(head, "Content-Type").is_some_and(|value| value == "multipart/report")
}

fn opens_with(head: &Message, subjects: &str) -> bool {
    let subject = head.subject().unwrap_or_default().to_lowercase();
    let opening = subject.split([':', '(']).next().unwrap_or_default().trim();
    subjects.split('|').any(|known| known == opening)
}
