//! Separates what was written this time from the quoted history.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

use super::{
    signature,
    words::{has_word, words},
};

const WROTE: &str = "wrote writes schrieb écrit escribió scritto escreveu schreef geschreven geschrieben napisał napisała pisze skrev kirjoitti \
    napsal napsala scris írta yazdı έγραψε написал написала пишет";
const DATE_OPENERS: &str = "on le am el il em no op w dnia den dne pe";
const ORIGINAL: &str = "original message|reply message|ursprüngliche nachricht|original-nachricht|originalnachricht|\
    message d'origine|message original|mensaje original|messaggio originale|mensagem original|oorspronkelijk bericht|\
    wiadomość oryginalna|oryginalna wiadomość|ursprungligt meddelande|oprindelig meddelelse|opprinnelig melding|\
    alkuperäinen viesti|původní zpráva|исходное сообщение|please type your reply above this line|\
    please reply above this line|reply above this line";
const FORWARDED: &str = "forwarded message|begin forwarded message|weitergeleitete nachricht|\
    anfang der weitergeleiteten nachricht|message transféré|début du message transféré|début du message réexpédié|\
    mensaje reenviado|inicio del mensaje reenviado|messaggio inoltrato|inizio messaggio inoltrato|mensagem encaminhada|\
    mensagem reencaminhada|início da mensagem encaminhada|doorgestuurd bericht|begin doorgestuurd bericht|\
    przekazana wiadomość|wiadomość przekazana dalej|vidarebefordrat meddelande|videresendt meddelelse|\
    videresendt melding|пересылаемое сообщение";
const FROM: &str = "from|von|de|da|van|od|från|fra|lähettäjä|от|от кого|отправитель";
const DATE: &str = "sent|date|gesendet|datum|envoyé|enviado|enviado el|enviada|enviada em|fecha|inviato|data|verzonden|\
    wysłano|skickat|sendt|dato|lähetetty|odesláno|отправлено|дата";
const SUBJECT: &str = "subject|betreff|objet|sujet|asunto|oggetto|assunto|onderwerp|temat|ämne|emne|aihe|předmět|тема";
const OTHER_HEADERS: &str = "to|cc|reply-to|message-id|an|à|pour|para|a|aan|do|till|til|vastaanottaja|komu|кому|\
    получатель|копия|importance|attachments";
/// A short note with one of these only points at the mail that it forwards.
const POINTERS: &str = "fyi below this forwarding forwarded attached unten anbei dessous abajo sotto abaixo hieronder";
const GREETINGS: &str = "hi hello hey dear there team support hallo hola bonjour ciao olá hoi";
const MOST_FORWARDS: usize = 5;
const LONGEST_MARKER: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Fresh,
    Reply,
    Forward,
}

/// The text without history or signature. Where that leaves nothing, the newest quoted message stands in.
pub fn new_text(text: &str, kind: Kind) -> Cow<'_, str> {
    let lines: Vec<&str> = text.lines().flat_map(unflattened).collect();
    if lines.len() == 1 {
        return text.into();
    }
    let new = newest(&lines, kind, MOST_FORWARDS);
    if new.is_empty() { text.into() } else { new.into() }
}

/// Some gateways drop a mail's line breaks: "Yes On Mon, 2 Mar 2026 at 10:15, Desk wrote: Shall I…".
fn unflattened(line: &str) -> Vec<&str> {
    static ATTRIBUTION: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"(?:On|Am|Le|El|Op|Em|Il giorno) (?:[A-Za-z]{2,9}\.?,? ){0,2}[0-9][^:?!]{0,30}[0-9]:[0-9]{2}";
        let verb = "wrote|schrieb|crit|escribi|scritto|escreveu|schreef|geschreven";
        Regex::new(&format!(r"(?:^| )({date}[^?!]{{0,100}}?(?:{verb})[^:?!]{{0,80}}:)")).expect("a valid pattern")
    });
    let may_have_one = line.contains(':') && !is_quoted(line);
    let found = may_have_one.then(|| ATTRIBUTION.captures(line)?.get(1)).flatten();
    let Some(found) = found.filter(|found| has_year(found.as_str()) && !has_word(found.as_str(), "I you your")) else {
        return vec![line];
    };
    let parts = [line[..found.start()].trim_end(), found.as_str(), line[found.end()..].trim_start()];
    parts.into_iter().filter(|part| !part.is_empty()).collect()
}

fn newest(lines: &[&str], kind: Kind, depth: usize) -> String {
    let Parts { own, quoted, forwarded, is_introduced } = split(lines, kind);
    let mut own = signature::strip(own);
    while own.pop_if(|line| line.chars().all(|c| c.is_whitespace() || "_-".contains(c))).is_some() {}
    let own = own.join("\n").trim().to_owned();
    let note = own.to_lowercase();
    let points = note.split_whitespace().count() <= 10 && has_word(&note, POINTERS);
    let only_greets = words(&note).next().is_some() && words(&note).all(|word| has_word(word, GREETINGS));
    // A quote that no client has introduced was pasted in. "This is fine" answers it, and "can you do this?" does not.
    let points_at_a_paste =
        !is_introduced && (only_greets || (points && (note.ends_with('?') || !has_word(&note, "this"))));
    if depth == 0 || quoted.is_empty() || !(own.is_empty() || (forwarded && points) || points_at_a_paste) {
        return own;
    }
    let start = quoted.iter().position(|line| !line.trim().is_empty()).unwrap_or(0);
    let headers = if header_block(&quoted[start..]) { header_length(&quoted[start..]) } else { 0 };
    format!("{own}\n\n{}", newest(&quoted[start + headers..], Kind::Fresh, depth - 1)).trim().into()
}

struct Parts<'a> {
    own: Vec<&'a str>,
    quoted: Vec<&'a str>,
    forwarded: bool,
    /// The quote is a mail client's history.
    is_introduced: bool,
}

fn split<'a>(lines: &[&'a str], kind: Kind) -> Parts<'a> {
    let mut parts = Parts {
        own: Vec::new(),
        quoted: Vec::new(),
        forwarded: kind == Kind::Forward,
        is_introduced: kind == Kind::Reply,
    };
    // With no sign of a reply, `>` may be a shell's prompt or a pasted error, unless it closes the message.
    let mut replying = kind != Kind::Fresh;
    let last_own = lines.iter().rposition(|line| !is_quoted(line) && !line.trim().is_empty());
    let closing_quote = last_own.map_or(0, |at| if lines[at].trim_end().ends_with(':') { lines.len() } else { at });
    let mut at = 0;
    while let Some(&line) = lines.get(at) {
        let rest = &lines[at..];
        let marker = marker(rest);
        if let Some(Marker { length, sure, forward }) = marker {
            let next = rest[length..].iter().find(|line| !line.trim().is_empty());
            // Answers may follow between the quoted lines, or under them.
            if next.is_some_and(|line| is_quoted(line)) {
                parts.forwarded |= forward;
                parts.is_introduced = true;
                replying = true;
                at += length;
                continue;
            }
            if sure {
                parts.forwarded |= forward;
                parts.is_introduced = true;
                parts.quoted.extend(&rest[length..]);
                break;
            }
        }
        if is_quoted(line) && (replying || at >= closing_quote || attribution(&[unquote(line)]).is_some()) {
            replying = true;
            parts.is_introduced |= attribution(&[unquote(line)]).is_some();
            parts.quoted.push(unquote(line));
        } else if !(replying && line.trim().is_empty() && parts.own.last().is_some_and(|last| last.trim().is_empty())) {
            parts.own.push(line);
        }
        at += 1;
    }
    parts
}

fn is_quoted(line: &str) -> bool {
    line.trim_start().starts_with('>')
}

fn unquote(line: &str) -> &str {
    let line = line.trim_start().strip_prefix('>').unwrap_or(line);
    line.strip_prefix(' ').unwrap_or(line)
}

/// The lines with which a mail client introduces an earlier message.
struct Marker {
    length: usize,
    /// No person would have typed it, so all that follows is history even without `>`.
    sure: bool,
    forward: bool,
}

fn marker(lines: &[&str]) -> Option<Marker> {
    let line = lines.first()?.trim();
    if line.is_empty() || line.len() > LONGEST_MARKER || is_quoted(line) {
        return None;
    }
    if line.starts_with(['-', '_', '#', '=']) || line.ends_with(':') {
        let title = line.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase().replace('’', "'");
        let forward = is_among(&title, FORWARDED);
        if forward || (is_among(&title, ORIGINAL) && !line.ends_with(':')) {
            return Some(Marker { length: 1, sure: true, forward });
        }
    }
    if header_block(lines) {
        return Some(Marker { length: header_length(lines), sure: true, forward: false });
    }
    attribution(lines)
}

/// "On Monday, Ana wrote:", which clients wrap over as many as three lines.
fn attribution(lines: &[&str]) -> Option<Marker> {
    let fits = |line: &&&str| line.len() <= LONGEST_MARKER && !line.trim().is_empty() && !is_quoted(line);
    let lines = &lines[..lines.iter().take(3).take_while(fits).count()];
    let closes = |line: &&str| line.trim_end().ends_with(':') || line.trim_end().ends_with("---");
    let closed = lines.iter().position(closes).map(|last| &lines[..=last]);
    let Some(lines) = closed.filter(|lines| lines.len() == 1 || is_one_wrapped_line(lines)) else {
        return attribution_without_a_colon(lines.first()?);
    };
    let text = lines.join(" ").trim().to_lowercase();
    let has_address = text.contains('@') && text.contains('<');
    let sure = has_year(&text) && (has_time(&text) || has_address);
    // In some languages Gmail writes only the date and the address.
    let is_one = has_word(&text, WROTE) || (sure && has_address && text.ends_with(">:"));
    is_one.then_some(Marker { length: lines.len(), sure, forward: false })
}

fn is_one_wrapped_line(lines: &[&str]) -> bool {
    let first = lines[0].trim().to_lowercase();
    let names_the_writer = first.ends_with('<') || (first.contains('<') && has_word(&first, WROTE));
    let has_one_date = lines.iter().filter(|line| has_year(line)).count() <= 1;
    has_one_date && (names_the_writer || (opens_with_a_date(&first) && has_year(&first)))
}

/// "Op 3 mrt. 2026 10:15 schreef Desk", "Desk schreef op 03-03-2026 10:15".
fn attribution_without_a_colon(line: &str) -> Option<Marker> {
    let text = line.trim().to_lowercase();
    let is_dated = has_year(&text) && has_time(&text) && (opens_with_a_date(&text) || text.ends_with(char::is_numeric));
    let is_a_sentence = text.ends_with(['.', '?', '!']) || has_word(&text, "i ik ich je we wij you your");
    let sure = text.contains('@') && text.contains('<');
    (is_dated && has_word(&text, WROTE) && !is_a_sentence).then_some(Marker { length: 1, sure, forward: false })
}

fn opens_with_a_date(text: &str) -> bool {
    words(text).next().is_some_and(|first| has_word(first, DATE_OPENERS))
}

fn has_time(text: &str) -> bool {
    text.as_bytes()
        .array_windows()
        .any(|[hour, colon, minute]| hour.is_ascii_digit() && *colon == b':' && minute.is_ascii_digit())
}

fn has_year(text: &str) -> bool {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit());
    numbers.any(|number| number.len() == 4 && number.starts_with("20"))
        || text
            .split_whitespace()
            .any(|word| word.starts_with(char::is_numeric) && word.matches(['/', '.']).count() == 2)
}

/// Outlook's "From: … Sent: … Subject: …". A journey's "From: … To: … Date: …" is not one.
fn header_block(lines: &[&str]) -> bool {
    if !lines.first().is_some_and(|line| has_label(line, &[FROM, SUBJECT])) {
        return false;
    }
    let block = &lines[..header_length(lines)];
    let has = |labels| block.iter().any(|line| has_label(line, &[labels]));
    let has_address = block.iter().any(|line| line.contains('@'));
    has(FROM) && [has(DATE), has(SUBJECT), has_address].into_iter().filter(|found| *found).count() >= 2
}

/// Up to the last header of the block. One line between two headers may be blank, or the rest of a long header.
fn header_length(lines: &[&str]) -> usize {
    let mut length = 0;
    for (at, line) in lines.iter().enumerate().take(14) {
        if has_label(line, &[FROM, DATE, SUBJECT, OTHER_HEADERS]) {
            length = at + 1;
        } else if at > length {
            break;
        }
    }
    length
}

fn has_label(line: &str, lists: &[&str]) -> bool {
    let Some((label, _)) = line[..line.floor_char_boundary(30)].split_once(':') else { return false };
    let label = label.trim_matches(|c: char| c.is_whitespace() || c == '*').to_lowercase();
    lists.iter().any(|list| is_among(&label, list))
}

fn is_among(phrase: &str, list: &str) -> bool {
    list.split('|').any(|known| known == phrase)
}
