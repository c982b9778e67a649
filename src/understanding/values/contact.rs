//! Email addresses, phone numbers and postal addresses.

use std::sync::LazyLock;

use linkify::{LinkFinder, LinkKind};
use regex::Regex;

use super::{
    Mode, dates,
    mentions::{Mention, blanked},
    numbers,
};
use crate::intake::words::{fold, has_word};

/// The most is that of the international plan, E.164.
const DIGITS_OF_A_PHONE: std::ops::RangeInclusive<usize> = 7..=15;
const LONGEST_ADDRESS: usize = 200;
const PHONE_WORDS: &str = "phone telephone tel mobile cell cellphone landline call text whatsapp teléfono telefono movil \
    telefon telefonnummer handy portable telefone celular telemovel cellulare telefoon telefoonnummer";

pub fn emails(text: &str) -> Vec<Mention> {
    let mut finder = LinkFinder::new();
    let mentions = finder.kinds(&[LinkKind::Email]).links(text).map(|link| {
        // These are legal in an address, but are nearly always quotation marks.
        let address = link.as_str().trim_start_matches(['\'', '`', '*', '_']);
        Mention { span: link.start()..link.end(), value: address.into() }
    });
    mentions.collect()
}

/// As they were written: without a country, a number can be neither checked nor given another form.
pub fn phones(text: &str, mode: Mode) -> Vec<Mention> {
    static DIGITS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\+?\(?\+?[0-9]+(?:(?:[ .\-/]|\) ?|\)-| ?\(| - )[0-9]+)*").expect("a valid pattern")
    });
    let others =
        dates::spans(text).into_iter().chain(numbers::money(text, Mode::Mention).into_iter().map(|it| it.span));
    let text = blanked(text, others);
    let folded = fold(&text);
    let is_expected = mode == Mode::Answer
        || has_word(&folded, PHONE_WORDS)
        || ["my number", "new number", "contact number"].iter().any(|words| folded.contains(words));
    let phones = DIGITS.find_iter(&text).filter(|found| {
        let digits = found.as_str().matches(|c: char| c.is_ascii_digit()).count();
        let groups = found.as_str().split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).count();
        let looks_like_one = found.as_str().contains('+') || (digits >= 10 && groups >= 3);
        DIGITS_OF_A_PHONE.contains(&digits)
            && numbers::stands_apart(&text, &found.range())
            && (is_expected || looks_like_one)
    });
    let mentions = phones.map(|found| {
        let is_bracketed = found.as_str().contains(')');
        let number = if is_bracketed { found.as_str() } else { found.as_str().trim_start_matches('(') };
        Mention { span: found.range(), value: number.into() }
    });
    mentions.collect()
}

/// From the house number or the street to the end of the sentence, on one line.
pub fn addresses(text: &str, mode: Mode) -> Vec<Mention> {
    static STREET: LazyLock<Regex> = LazyLock::new(|| {
        let number = r"[0-9]{1,5}[a-z]?";
        let word = r"[^\s,;:!?]+";
        let forms = [
            format!(
                r"(?:(?:flat|apt|apartment|unit|suite)\.? {number},? )?{number},? (?:{word} ){{1,3}}(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|square|terrace|close|crescent|circle|highway|parkway)"
            ),
            format!(r"{number},? (?:rue|avenue|boulevard|chemin|impasse|quai) {word}"),
            format!(
                r"(?:calle|avenida|plaza|paseo|rua|travessa|viale|piazza|corso|(?-i:Via)) (?:{word},? ){{1,4}}{number}"
            ),
            format!(r"{word}(?:straße|strasse|str\.|weg|platz|allee|gasse|straat|laan|plein|gracht) {number}"),
            r"p\.? ?o\.? box [0-9]+".to_owned(),
        ];
        Regex::new(&format!(r"(?i)(?-u:\b)(?:{})(?-u:\b)", forms.join("|"))).expect("a valid pattern")
    });
    static LEAD_IN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(?:[^0-9]{0,60}(?-u:\b)(?:is|it'?s|to|at|use)[: ]|[^0-9]{0,60}:)\s*")
            .expect("a valid pattern")
    });
    let mut mentions = Vec::<Mention>::new();
    for street in STREET.find_iter(text) {
        if mentions.last().is_none_or(|last| last.span.end <= street.start()) {
            mentions.push(address_from(text, street.start(), street.end()));
        }
    }
    if mentions.is_empty() && mode == Mode::Answer {
        let start = LEAD_IN.find(text).map_or(0, |lead_in| lead_in.end());
        let address = address_from(text, start, start);
        let words = blanked(text, dates::spans(text));
        let words = &words[words.floor_char_boundary(address.span.start)..words.floor_char_boundary(address.span.end)];
        let is_prose = has_word(&fold(words), "i im you my me not dont was minute minutes second seconds");
        if words.contains(|c: char| c.is_ascii_digit()) && words.split_whitespace().count() >= 3 && !is_prose {
            mentions.push(address);
        }
    }
    mentions
}

fn address_from(text: &str, start: usize, at_least_until: usize) -> Mention {
    static END: LazyLock<Regex> = LazyLock::new(|| {
        let words = "please|pls|thanks|thank you|instead|not|from|to|and|but|because|which|if|i|my|the old|is|was";
        Regex::new(&format!(r"(?i)[;!?(]|\n\s*\n|\.\s*$|\.\s+[^0-9]{{12}}|[,\s]\s*(?:{words})(?-u:\b)"))
            .expect("a valid pattern")
    });
    let limit = text.floor_char_boundary(start + LONGEST_ADDRESS).max(at_least_until);
    let end = END.find_at(&text[..limit], at_least_until).map_or(limit, |end| end.start());
    let lines: Vec<_> = text[start..end].lines().map(|line| line.trim().trim_end_matches([',', '.'])).collect();
    Mention { span: start..end, value: lines.join(", ").into() }
}
