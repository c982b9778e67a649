//! What a customer sent, made readable and safe to store, and the language that it is in.

mod automatic;
mod cards;
mod charset;
mod headers;
mod html;
mod language;
mod mail;
mod mime;
mod shorten;
mod signature;
#[cfg(test)]
pub mod tests;
mod thread;
pub mod words;

use std::borrow::Cow;

pub use self::{
    cards::{mask_cards, mask_cards_in_context, mask_cards_in_result},
    headers::MailHeaders,
    language::language,
    mail::File,
};
use self::{mail::Mail, thread::Kind};
use crate::domain::TextFormat;

const MOST_NAMED_ATTACHMENTS: usize = 20;
const EMPTY_MAIL: &str = "the mail has no subject, body or attachment";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cleaned {
    /// The new text only, with card numbers masked and no control character but newline and tab.
    pub text: String,
    /// The whole, decoded and masked, when `text` is only a part of it. A mail always has one, for its headers.
    pub original: Option<String>,
    /// Set when the new text was too long, and `text` is only a part of it.
    pub cut: Option<Uncut>,
    /// Out-of-office, bounce, list or bulk mail.
    pub automatic: bool,
    /// Automatic mail that says that another did not arrive.
    pub is_bounce: bool,
    /// The `From` address in lower case. Anyone can forge it, so it only serves to cap mail loops.
    pub sender: Option<String>,
}

/// Where a specialist can read the rest of a message that was cut.
#[derive(Clone, Debug, PartialEq)]
pub enum Uncut {
    /// The original has only the customer's new words.
    Original,
    /// The original has more, such as headers or quoted history, which is for staff alone.
    NewText(String),
}

/// Fails when nothing in `raw` can be read.
pub fn clean(raw: &str, format: TextFormat, most_bytes: usize) -> Result<Cleaned, String> {
    let cleaned = match format {
        TextFormat::Text => clean_text(raw, "", most_bytes),
        TextFormat::Html => {
            let page = html::read(raw);
            clean_text(&page.text, &page.links, most_bytes)
        }
        TextFormat::Email => {
            let from_its_headers = raw.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            match mail::read(from_its_headers.as_bytes())? {
                Some(mail) => clean_mail(&mail, most_bytes),
                None => clean_text(raw, "", most_bytes),
            }
        }
    };
    if cleaned.text.is_empty() {
        return Err(match format {
            TextFormat::Text => "the text is blank",
            TextFormat::Html => "the HTML has no visible text",
            TextFormat::Email => EMPTY_MAIL,
        }
        .into());
    }
    Ok(cleaned)
}

/// For a mail as its server has it, in any charset. Also gives its attachments.
pub fn clean_fetched_mail(raw: &[u8], most_bytes: usize) -> Result<(Cleaned, Vec<File>), String> {
    let mail = mail::read(raw)?.ok_or("the mail has no headers")?;
    let cleaned = clean_mail(&mail, most_bytes);
    if cleaned.text.is_empty() { Err(EMPTY_MAIL.to_owned()) } else { Ok((cleaned, mail.files)) }
}

fn clean_text(raw: &str, appendix: &str, most_bytes: usize) -> Cleaned {
    let whole = safe(raw);
    let whole = whole.trim();
    let new = new_text(whole, Kind::Fresh, most_bytes);
    let (text, cut) = fit(&new.text, most_bytes);
    let original = (text != whole || !appendix.is_empty()).then(|| format!("{whole}{}", safe(appendix)));
    let uncut = || if new.is_all { Uncut::Original } else { Uncut::NewText(mask_cards(&new.text).into_owned()) };
    Cleaned { text, original, cut: (cut || new.has_gap).then(uncut), ..Cleaned::default() }
}

fn clean_mail(mail: &Mail, most_bytes: usize) -> Cleaned {
    let (subject, body) = (safe(&mail.subject), safe(&mail.body));
    let subject = subject.trim();
    let NewText { text: new, has_gap, .. } = new_text(body.trim(), mail.kind, most_bytes);
    let new = signature::without_first_name(&new, &mail.sender_name);
    let uncut = match (subject, new) {
        ("", "") if !mail.files.is_empty() => {
            let names: Vec<_> = mail.files.iter().take(MOST_NAMED_ATTACHMENTS).map(|file| &*file.name).collect();
            format!("[Attached: {}]", names.join(", "))
        }
        ("", "") if mail.automatic => "[Automatic mail]".into(),
        (only, "") => only.into(),
        _ if mail.kind == Kind::Reply || new.to_lowercase().contains(&subject.to_lowercase()) => new.to_owned(),
        _ => format!("{subject}\n\n{new}"),
    };
    let uncut = safe(&uncut);
    let (text, cut) = fit(&uncut, most_bytes);
    Cleaned {
        text,
        original: Some(safe(&mail.whole).into_owned()),
        cut: (cut || has_gap).then(|| Uncut::NewText(uncut.into_owned())),
        automatic: mail.automatic,
        is_bounce: mail.is_bounce,
        sender: mail.sender.as_ref().map(|sender| safe(sender).into_owned()),
    }
}

/// What the sender wrote this time.
struct NewText<'a> {
    text: Cow<'a, str>,
    /// Its middle was too far from both ends to be looked at.
    has_gap: bool,
    /// No history or signature was found.
    is_all: bool,
}

fn new_text(whole: &str, kind: Kind, most_bytes: usize) -> NewText<'_> {
    let Some(ends) = shorten::ends(whole, most_bytes) else {
        let text = thread::new_text(whole, kind);
        return NewText { is_all: text == whole, text, has_gap: false };
    };
    let text = thread::new_text(&ends, kind).into_owned();
    NewText { is_all: text == ends, has_gap: text.contains(shorten::GAP), text: text.into() }
}

fn fit(text: &str, most_bytes: usize) -> (String, bool) {
    let cut = text.len() > most_bytes;
    let text = if cut { shorten::to(text, most_bytes).into() } else { Cow::from(text) };
    // Dropping lines can bring the parts of a card number together.
    (mask_cards(&text).into_owned(), cut)
}

fn safe(text: &str) -> Cow<'_, str> {
    match printable(text) {
        Cow::Borrowed(text) => mask_cards(text),
        Cow::Owned(text) => mask_cards(&text).into_owned().into(),
    }
}

/// With one kind of line end, and no control characters, terminal colours or invisible marks.
fn printable(text: &str) -> Cow<'_, str> {
    let unwanted = |c: char| match c {
        '\n' | '\t' => false,
        '\u{ad}' | '\u{34f}' | '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}' | '\u{feff}' => true,
        _ => c.is_control(),
    };
    if !text.contains(unwanted) {
        return text.into();
    }
    let mut kept = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\r' if chars.peek() == Some(&'\n') => {}
            '\r' | '\u{b}' | '\u{c}' | '\u{85}' | '\u{2028}' | '\u{2029}' => kept.push('\n'),
            '\u{1b}' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| c.is_ascii_digit() || *c == ';').is_some() {}
                chars.next_if(char::is_ascii_alphabetic);
            }
            _ if unwanted(c) => {}
            _ => kept.push(c),
        }
    }
    kept.into()
}
