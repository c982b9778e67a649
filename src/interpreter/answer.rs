//! Reads the values in a message: an answer, a correction, or a pick from a list.

use super::{Context, Interpreter, SURE};
use crate::{
    config::DetailType,
    domain::Meaning,
    understanding::{self, Given, Guess, Reading},
};

impl Interpreter {
    /// The details for which an id, a number or an address replaces the known one.
    pub(super) fn corrections(
        &self,
        context: Context<'_>,
        given: &Given,
    ) -> impl Iterator<Item = (String, serde_json::Value)> + use<> {
        let meanings = understanding::value_meanings(&self.settings, context.situation, &given.details);
        meanings.into_iter().filter_map(|meaning| match meaning {
            Meaning::Correct { detail, value } if understanding::is_firm(&value) => Some((detail, value)),
            _ => None,
        })
    }

    /// A pressed button, or "the second one".
    pub(super) fn read_choice(&self, context: Context<'_>, text: &str) -> Option<Reading> {
        let situation = context.situation;
        let picked = understanding::pick(&situation.choices, text, &situation.request);
        let first = picked.first().filter(|_| situation.offer().is_none())?;
        let meanings = picked.iter().map(|choice| Meaning::Choose { label: choice.label.clone() }).collect();
        let mut reading = Reading { meanings, ..Reading::default() };
        if let Some((_, procedure)) = self.settings.procedure_titled(&first.text) {
            return Some(Reading {
                procedure: Some(procedure.to_owned()),
                details: situation.known.clone(),
                ..reading
            });
        }
        let as_written = understanding::given(&self.settings, situation, text);
        if situation.subjects(&self.settings).iter().any(|name| as_written.details.contains_key(*name)) {
            return None;
        }
        let texts: Vec<&str> = picked.iter().map(|choice| choice.text.as_str()).collect();
        let mut given = understanding::given(&self.settings, situation, &texts.join(" and "));
        given.details.extend(given.loose.take());
        self.take_given(context, given, &mut reading);
        Some(reading)
    }

    /// Words can pass for a value by chance: "one moment" for a name, and "everything works" for a service.
    pub(super) async fn keep_values_that_are_meant(
        &self,
        context: Context<'_>,
        given: &mut Given,
        certain: &[Meaning],
        rest: &str,
        guess: Option<&Guess>,
    ) {
        let sure = guess.filter(|guess| guess.confidence >= SURE).map(|guess| &guess.meaning);
        let whole_meanings: Vec<&Meaning> =
            if rest.is_empty() { certain.iter().collect() } else { sure.into_iter().collect() };
        if !whole_meanings.is_empty() {
            let asked = context.situation.asked_detail();
            let is_a_pause = whole_meanings.contains(&&Meaning::Wait) && rest.is_empty();
            given.details.retain(|name, value| !is_a_pause && (understanding::is_firm(value) || asked == Some(name)));
        }
        let Some((name, value)) = given.loose.take() else { return };
        let is_free_text = self.settings.details.get(&name).is_none_or(|detail| detail.kind == Some(DetailType::Text));
        let is_meant = if is_free_text {
            // "It didn't work" may well be the answer to "What went wrong?".
            let interrupts = |meaning: &&Meaning| {
                use Meaning::{AboutTheBot, GoBack, Greet, Repeat, Wait, WantsPerson, Why};
                matches!(meaning, AboutTheBot | GoBack | Greet | Repeat | Wait | WantsPerson | Why)
                    || (rest.is_empty() && meaning.is_refusal())
            };
            let is_a_request = async || {
                understanding::asks_for_something(rest)
                    && self
                        .place(context, rest)
                        .await
                        .is_some_and(|place| place.fit.is_some() || self.takes_anything(&place.route))
            };
            !whole_meanings.iter().any(interrupts) && !is_a_request().await
        } else {
            whole_meanings.is_empty()
        };
        if is_meant {
            given.details.insert(name, value);
        }
    }

    /// "Sorry, 1001" or "and 1003?", while a call awaits approval.
    pub(super) fn is_only_a_value(&self, context: Context<'_>, text: &str) -> bool {
        context.situation.awaits_approval && (understanding::is_short_follow_up(text) || understanding::corrects(text))
    }

    pub(super) async fn read_answer(&self, context: Context<'_>, text: &str, mut given: Given, reading: &mut Reading) {
        let situation = context.situation;
        // The "no" of "no, 1003" is a part of the correction.
        reading.meanings.clear();
        let corrections: Vec<_> = self.corrections(context, &given).collect();
        // While one invoice awaits approval, "INV-2 was charged twice" does not take it back.
        let is_a_new_request =
            situation.awaits_approval && !understanding::corrects(text) && !understanding::only_answers(text);
        if (is_a_new_request || understanding::adds(text)) && situation.asked_detail().is_none() {
            for (detail, value) in corrections.into_iter().filter(|(detail, value)| !self.replaces(detail, value)) {
                given.details.remove(&detail);
                given.further.insert(0, (detail, value));
            }
        }
        self.take_given(context, given, reading);
        if situation.has_agreed && situation.asked_detail().is_some() && understanding::has_reservation(text) {
            reading.meanings.push(Meaning::Condition { words: text.to_owned() });
        }
        if let Some(question) = understanding::question_beside_a_value(text) {
            self.answer_on_the_side(context, question, reading).await;
        }
    }

    pub(super) fn replaces(&self, detail: &str, value: &serde_json::Value) -> bool {
        self.settings.details.get(detail).is_some_and(|detail| understanding::is_personal(detail, value))
    }

    fn take_given(&self, context: Context<'_>, given: Given, reading: &mut Reading) {
        reading.meanings.extend(understanding::value_meanings(&self.settings, context.situation, &given.details));
        reading.details = given.details;
        let Some(procedure) = &context.situation.procedure else { return };
        for value in given.further {
            reading.is_one_of_several = true;
            reading.meanings.push(Meaning::Request { name: procedure.clone() });
            reading.other_requests.push(self.request_for(context, procedure, value));
        }
    }
}
