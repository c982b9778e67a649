//! Tells from their names which columns hold the text and the label.

use unicode_normalization::UnicodeNormalization;

use super::Columns;
use crate::domain::{clip, suggestion};

/// Names as `key` gives them, in ranks. A better rank wins; two columns of one rank are ambiguous.
const TEXT: [&str; 3] = [
    "text",
    "body message description utterance query texto texte testo tekst beschreibung nachricht descripcion mensaje \
     descricao mensagem descrizione messaggio omschrijving bericht opis tresc",
    "content question comment details request inquiry enquiry complaint narrative sentence tweet example input \
     instruction anfrage frage inhalt pregunta",
];
const SUBJECT: [&str; 2] =
    ["subject betreff objet sujet asunto assunto oggetto onderwerp temat", "title summary titel"];
const LABEL: [&str; 4] = [
    "label",
    "category intent route specialist labels kategorie categorie categoria kategoria etiqueta",
    "queue team department group topic class abteilung departamento",
    "type tag tags",
];
/// "Ticket description" and "message_text" are a description and a text.
const PREFIXES: [&str; 9] = ["ticket", "customer", "case", "issue", "user", "email", "message", "full", "assigned"];

/// Positions among a header's names.
pub struct Layout {
    pub subject: Option<usize>,
    pub text: usize,
    pub label: Option<usize>,
}

impl Layout {
    pub fn new(names: &[String], columns: &Columns) -> Result<Self, String> {
        let subject = if columns.text.is_some() { None } else { matches(names, None, &SUBJECT).first().copied() };
        let text = choose(names, columns.text.as_deref(), &TEXT, "text")?;
        let (subject, text) = match (subject, text) {
            (subject, Some(text)) => (subject, text),
            (Some(subject), None) => (None, subject),
            (None, None) => return Err(missing(names, columns.text.as_deref(), "text")),
        };
        let needs_label = columns.labels_required || columns.label.is_some();
        let label = match choose(names, columns.label.as_deref(), &LABEL, "label") {
            Ok(None) if needs_label => return Err(missing(names, columns.label.as_deref(), "label")),
            Err(cause) if needs_label => return Err(cause),
            label => label.unwrap_or(None),
        };
        Ok(Self { subject, text, label })
    }
}

/// How much `names` look like a header: 0 without a text column, 1 with one, 2 with a label column too.
pub fn likeness(names: &[String], columns: &Columns) -> usize {
    let has = |given: &Option<String>, ranks| !matches(names, given.as_deref(), ranks).is_empty();
    let has_text = has(&columns.text, &TEXT) || has(&columns.text, &SUBJECT);
    if has_text { 1 + usize::from(has(&columns.label, &LABEL)) } else { 0 }
}

/// Only letters and digits, in lower case and without accents.
pub fn key(name: &str) -> String {
    name.nfkd().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub fn missing(names: &[String], given: Option<&str>, role: &str) -> String {
    let shown: Vec<_> = names.iter().take(20).map(|name| format!("`{}`", clip(name.trim(), 40))).collect();
    let shown = if shown.is_empty() { "nothing".into() } else { shown.join(", ") };
    match given {
        Some(given) => {
            format!(
                "no column is named `{given}`; found {shown}.{}",
                suggestion(given, names.iter().map(String::as_str))
            )
        }
        None => {
            format!(
                "no column holds the {role}; found {shown}. Name one `{role}` in the header, or give --{role}-column"
            )
        }
    }
}

fn choose(names: &[String], given: Option<&str>, ranks: &[&str], role: &str) -> Result<Option<usize>, String> {
    match matches(names, given, ranks)[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, second, ..] => Err(format!(
            "both `{}` and `{}` could hold the {role}. Name just one `{role}`, or give --{role}-column",
            clip(names[first].trim(), 40),
            clip(names[second].trim(), 40)
        )),
    }
}

fn matches(names: &[String], given: Option<&str>, ranks: &[&str]) -> Vec<usize> {
    let keys: Vec<_> = names.iter().map(|name| key(name)).collect();
    let positions = |fits: &dyn Fn(&str) -> bool| (0..keys.len()).filter(|at| fits(&keys[*at])).collect::<Vec<_>>();
    if let Some(given) = given.map(key) {
        return positions(&|key| key == given);
    }
    let by_rank = ranks.iter().flat_map(|rank| {
        let is_known = |key: &str| rank.split(' ').any(|known| known == key);
        let is_prefixed = |key: &str| PREFIXES.iter().any(|prefix| key.strip_prefix(prefix).is_some_and(is_known));
        [positions(&is_known), positions(&is_prefixed)]
    });
    by_rank.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}
