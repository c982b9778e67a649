//! The values that a message gives to a procedure: an answer, a correction, or several of one detail.

use serde_json::Value;

use super::{
    reading::Situation,
    values::{self, Mode},
};
use crate::{
    config::{DetailType, Settings},
    domain::{Map, Meaning, Question},
    intake::words::{fold, has_word},
};

const MOST_WORDS_BESIDE_A_NUMBER: usize = 6;
const CORRECTING: &str =
    "no nope not sorry oops whoops actually typo meant mean instead wrong mistake rather correction should";
const ADDING: &str = "also too another aswell plus";

#[derive(Default)]
pub struct Given {
    pub details: Map,
    /// Further values of a detail that takes one, such as the second of two invoices.
    pub further: Vec<(String, Value)>,
    /// An answer or a correction that is only words, such as a name. It counts if the message means nothing else.
    pub loose: Option<(String, Value)>,
    /// Details whose value could as well be another's, and so is not taken.
    pub ambiguous: Vec<String>,
}

/// An id, a number or an address, which a message has by no accident.
pub fn is_firm(value: &Value) -> bool {
    value.to_string().contains(|c: char| c.is_ascii_digit() || c == '@')
}

/// Whether the customer says that something was wrong, and not that there is more.
pub fn corrects(text: &str) -> bool {
    let folded = fold(text);
    (has_word(&folded, CORRECTING) || folded.starts_with("make it ") || folded.starts_with("make that ")) && !adds(text)
}

pub fn adds(text: &str) -> bool {
    let text = fold(text);
    has_word(&text, ADDING) || text.starts_with("and ") || text.contains("as well") || text.contains("what about")
}

pub fn given(settings: &Settings, situation: &Situation, text: &str) -> Given {
    let mut given = Given { details: values::details(settings, text, situation.today), ..Given::default() };
    let asked = situation.asked_detail();
    let awaits_a_value = situation.question.as_ref().is_some_and(|question| question.offer().is_none());
    let subjects = situation.subjects(settings);
    for name in &subjects {
        let is_asked = asked == Some(name.as_str());
        let Some(detail) = settings.details.get(*name) else {
            if is_asked {
                given.loose = Some(((*name).clone(), text.trim().into()));
            }
            continue;
        };
        // Of a day to arrive and a day to leave, a lone date is the one that was asked for, or else the one named.
        let has_its_type = |other: &&&String| settings.details.get(**other).is_some_and(|it| it.kind == detail.kind);
        let is_one_of_a_kind =
            detail.kind.is_none() || detail.pattern.is_some() || subjects.iter().filter(has_its_type).count() == 1;
        if !is_one_of_a_kind && !is_asked && !is_named(name, text) {
            given.details.remove(*name);
            given.ambiguous.push((*name).clone());
            continue;
        }
        let mut found =
            values::values(detail, text, if is_asked { Mode::Answer } else { Mode::Mention }, situation.today);
        if found.is_empty() && !awaits_a_value && detail.kind != Some(DetailType::Text) {
            // "Sorry, 1003", when the question for it is no longer open.
            let is_brief =
                text.split_whitespace().filter(|word| !is_firm(&(*word).into())).count() <= MOST_WORDS_BESIDE_A_NUMBER;
            let may_correct = corrects(text) && situation.known.contains_key(*name);
            found = values::values(detail, text, Mode::Answer, situation.today);
            found.retain(
                |value| if is_firm(value) { is_brief || may_correct } else { may_correct && detail.kind.is_some() },
            );
        }
        if !detail.many {
            given.further.extend(found.iter().skip(1).map(|value| ((*name).clone(), value.clone())));
        }
        let Some(value) = values::as_value(detail, found) else { continue };
        let was_mentioned = given.details.contains_key(*name);
        if detail.kind != Some(DetailType::Text) && (was_mentioned || is_firm(&value) || !detail.one_of.is_empty()) {
            given.details.insert((*name).clone(), value);
        } else {
            given.loose = Some(((*name).clone(), value));
        }
    }
    if let Some(Question::Details(asked)) = &situation.question {
        given.further.retain(|(name, _)| !asked.contains(name));
        given.details.extend(values::several(settings, asked, text, situation.today));
    }
    given
}

/// Whether the text has every word of the detail's name, as "I check in on Friday" has those of `check_in`.
fn is_named(detail: &str, text: &str) -> bool {
    fold(text).replace('-', " ").contains(&detail.trim_end_matches("_date").replace('_', " "))
}

/// `Give` or `Correct` for each of the details that the procedure asks for or is about.
pub fn value_meanings(settings: &Settings, situation: &Situation, details: &Map) -> Vec<Meaning> {
    let meanings = situation.subjects(settings).into_iter().filter_map(|name| {
        let (detail, value) = (name.clone(), details.get(name)?.clone());
        match situation.known.get(name) {
            Some(known) if !situation.question.iter().any(|question| question.details().contains(name)) => {
                (*known != value).then_some(Meaning::Correct { detail, value })
            }
            _ => Some(Meaning::Give { detail, value }),
        }
    });
    meanings.collect()
}
