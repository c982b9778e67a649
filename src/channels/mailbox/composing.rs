//! Makes a mail of a reply.

use lettre::{
    Address, Message,
    message::header::{ContentType, HeaderName, HeaderValue},
};

use super::link::{Call, Link};
use crate::{
    config::{MailboxSettings, Notices},
    domain::{Choice, Notice},
};

/// What Baton said, with a greeting above it and its choices as a list below, unless it has them already.
pub fn letter(notices: &Notices, language: Option<&str>, said: &str, choices: &[Choice]) -> String {
    let greeting = notices.text(Notice::MailGreeting, language);
    let openings = [greeting.trim_end_matches([',', ':', '!']), notices.text(Notice::Greeting, language)];
    let has_greeting = openings.iter().any(|opening| said.starts_with(opening));
    let mut letter = if has_greeting { said.to_owned() } else { format!("{greeting}\n\n{said}") };
    let is_listed = |choice: &Choice| {
        let mut items = said.lines().map(str::trim_start).filter(|line| !line.starts_with(char::is_alphabetic));
        items.any(|item| item.contains(choice.label.trim_end_matches('…')))
    };
    if !choices.first().is_none_or(is_listed) {
        letter.extend(["\n\n", notices.text(Notice::MailChoices, language)]);
        letter.extend(choices.iter().flat_map(|choice| ["\n- ", &choice.label]));
    }
    letter
}

/// `number` is its place in the outbox.
pub fn mail(settings: &MailboxSettings, link: &Link, call: &Call, number: i64) -> Result<Message, String> {
    let recipient = link.address.as_ref().and_then(|address| address.parse::<Address>().ok());
    let own = &settings.address;
    let mut mail = Message::builder()
        .from(own.clone())
        .to(recipient.ok_or("this conversation has no address to write to")?.into())
        .subject(format!("Re: {}", link.subject).trim_end())
        .message_id(Some(format!("<{}@{}>", link.sent_id(number), own.email.domain())))
        .header(ContentType::TEXT_PLAIN)
        .raw_header(header("MIME-Version", "1.0"));
    if settings.plus_addressing {
        let keyed = Address::new(format!("{}+{}", own.email.user(), link.reply_key()), own.email.domain());
        let email = keyed.map_err(|error| format!("the address for replies is not valid: {error}"))?;
        mail = mail.reply_to(lettre::message::Mailbox { name: own.name.clone(), email });
    }
    let references: Vec<String> = link.references.iter().map(|id| format!("<{id}>")).collect();
    if let Some(parent) = references.last() {
        mail = mail.in_reply_to(parent.clone()).references(references.join(" "));
    }
    // RFC 3834, and Exchange's own way to say the same: no program should answer this.
    if let Call::Reply { is_prompted, .. } = call {
        mail = mail
            .raw_header(header("Auto-Submitted", if *is_prompted { "auto-replied" } else { "auto-generated" }))
            .raw_header(header("X-Auto-Response-Suppress", "OOF, AutoReply"));
    }
    let (Call::Reply { text, .. } | Call::StaffReply { text }) = call;
    let signature = settings.signature.as_ref().or(own.name.as_ref()).map(|it| it.trim()).filter(|it| !it.is_empty());
    let signature = signature.map(|signature| format!("\n\n-- \n{signature}")).unwrap_or_default();
    mail.body(format!("{text}{signature}\n")).map_err(|error| error.to_string())
}

fn header(name: &'static str, value: &str) -> HeaderValue {
    HeaderValue::new(HeaderName::new_from_ascii_str(name), value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_are_listed_once() {
        let notices = Notices::default();
        assert_eq!(
            letter(&notices, None, "Shall I? Yes means today.", &notices.yes_and_no(None)),
            "Hello,\n\nShall I? Yes means today.\n\nYou can reply with one of these:\n- Yes\n- No"
        );
        let choices = ["Red", "Blue"].map(Choice::saying);
        assert_eq!(
            letter(&notices, None, "Hello! Which?\n1. Red\n2. Blue", &choices),
            "Hello! Which?\n1. Red\n2. Blue"
        );
        assert_eq!(letter(&notices, Some("de"), "Erledigt.", &[]), "Guten Tag,\n\nErledigt.");
    }
}
