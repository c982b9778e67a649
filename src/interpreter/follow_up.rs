//! Reads a later message, with what came before it.

use super::{Context, Interpreter, LIKELY, topic::Place};
use crate::{
    domain::{Meaning, OpenRequest, Question},
    triage::{Fit, Input},
    understanding::{self, Guess, Parsed, Reading},
};

impl Interpreter {
    pub(super) async fn read_follow_up(&self, context: Context<'_>, whole: &str) -> Reading {
        let (text, second_request) = self.without_second_request(context, whole).await;
        let mut reading = self.read_reply(context, text).await;
        // A yes to "Which of these do you mean?" picks neither, so it is asked again.
        if reading.meanings == [Meaning::Agree] {
            let offered = context.situation.choices.iter().filter_map(|it| self.settings.procedure_titled(&it.text));
            reading.candidates = offered.map(|(_, procedure)| procedure.to_owned()).collect();
        }
        self.move_on_from_what_did_not_help(context, &mut reading).await;
        reading.other_requests.extend(second_request);
        reading.priority = self.triage.priority(&Input::in_conversation(context.state, whole));
        if reading.meanings.is_empty() {
            reading.meanings.push(Meaning::Unclear);
        }
        reading
    }

    async fn read_reply(&self, context: Context<'_>, text: &str) -> Reading {
        let Context { state, situation, .. } = context;
        if let Some(reading) = self.read_credentials(context, text).await {
            return reading;
        }
        if let Some(reading) = self.read_picks(context, text).await {
            return reading;
        }
        if let Some(reading) = self.read_reply_to_articles(context, text).await {
            return reading;
        }
        let is_a_pick = matches!(situation.question, Some(Question::Choice(_)));
        if let Some(reading) =
            self.read_choice(context, text).filter(|_| !is_a_pick && situation.lookups.last.is_none())
        {
            return reading;
        }
        if let Some(reading) = self.read_command(context, text).await {
            return reading;
        }
        if situation.question.is_some() {
            return self.read_words(context, text).await;
        }
        self.read_words(context, &self.without_introduction(state, text, situation.today)).await
    }

    /// Splits "INV-7. Also, the app crashes", and "yes, and change my phone too".
    async fn without_second_request<'a>(&self, context: Context<'_>, text: &'a str) -> (&'a str, Option<OpenRequest>) {
        let situation = context.situation;
        // A reservation anywhere in the message has to reach the rules for a yes.
        if situation.offer().is_some() && understanding::has_reservation(text) && !self.opens_with_a_no(text) {
            return (text, None);
        }
        if let Some((answer, aside)) = understanding::split_aside(text)
            && let Some(Place { route, fit }) = self.place(context, aside).await
            && (fit.is_some() || !understanding::starts_a_question(aside))
        {
            return (answer, Some(self.open_request(context, &route, aside, fit)));
        }
        let Some((answer, more)) = understanding::split_addition(text) else { return (text, None) };
        let answers = match situation.asked_detail() {
            Some(detail) => understanding::given(&self.settings, situation, answer).details.contains_key(detail),
            None => situation.offer().is_some() && self.phrasebook.parse(answer).meanings.contains(&Meaning::Agree),
        };
        if !answers {
            return (text, None);
        }
        if let (Some(procedure), Some(_)) = (&situation.procedure, situation.offer())
            && understanding::adds(more)
            && let Some(value) =
                self.corrections(context, &understanding::given(&self.settings, situation, more)).next()
        {
            return (answer, Some(self.request_for(context, procedure, value)));
        }
        match self.place(context, more).await.filter(|_| !understanding::is_about_the_offer(more)) {
            Some(Place { route, fit: Some(Fit::Procedure(name)) }) if self.is_separate_task(context, &name) => {
                (answer, Some(self.open_request(context, &route, more, Some(Fit::Procedure(name)))))
            }
            _ => (text, None),
        }
    }

    fn opens_with_a_no(&self, text: &str) -> bool {
        self.phrasebook.parse(text).meanings.first().is_some_and(Meaning::is_refusal)
    }

    fn is_separate_task(&self, context: Context<'_>, name: &str) -> bool {
        let present = self.present_procedure(context);
        present.is_none_or(|present| !present.shares_a_subject_with(&self.settings.procedures[name]))
    }

    async fn read_words(&self, context: Context<'_>, text: &str) -> Reading {
        let situation = context.situation;
        let mut given = understanding::given(&self.settings, situation, text);
        let mut reply = None;
        if let Some(offer) = situation.offer().filter(|_| self.corrections(context, &given).next().is_none()) {
            match self.read_consent(context, offer, text).await {
                Ok(yes) => return yes,
                Err(no_yes) => reply = Some(no_yes),
            }
        }
        let Parsed { mut meanings, rest } = self.phrasebook.parse(text);
        let mut guess = if rest.is_empty() { None } else { self.triage.guess(rest).await };
        guess = guess.filter(|guess| guess.confidence >= LIKELY && is_possible(context, guess));
        guess = guess.filter(|guess| {
            guess.meaning == Meaning::WantsPerson || !(self.follows_a_page(context) && understanding::asks_how(rest))
        });
        if let Some(offer) = situation.offer() {
            // Only `read_consent`, or a model under its veto, finds a yes to an offer.
            let is_ambiguous = understanding::is_ambiguous_refusal(text, offer);
            let stands = |meaning: &Meaning| *meaning != Meaning::Agree && !(is_ambiguous && meaning.is_refusal());
            meanings.retain(stands);
            guess = guess.filter(|guess| stands(&guess.meaning));
        }
        if situation.awaits_approval && understanding::keeps_request(text) {
            meanings.retain(|meaning| !meaning.is_refusal());
            guess = guess.filter(|guess| !guess.meaning.is_refusal());
        }
        let mut reading = Reading { meanings, ..Reading::default() };
        self.keep_values_that_are_meant(context, &mut given, &reading.meanings, rest, guess.as_ref()).await;
        let gives_a_value = !understanding::value_meanings(&self.settings, situation, &given.details).is_empty();
        if gives_a_value && (situation.question.is_some() || self.is_only_a_value(context, text)) {
            self.read_answer(context, text, given, &mut reading).await;
            return reading;
        }
        reading.details = given.details;
        if rest.is_empty() {
            return reading;
        }
        if situation.question.is_none() {
            self.read_new_matter(context, rest, guess, &mut reading).await;
            return reading;
        }
        let is_refused = reading.meanings.iter().any(Meaning::is_refusal);
        let condition = reply.as_ref().and_then(|reply| match reply.veto {
            Some(words) if reply.agrees && !is_refused => Some(words),
            _ => Some(rest).filter(|rest| understanding::asks_for_a_change(rest)),
        });
        self.read_instead_of_answer(context, rest, guess, condition, &mut reading).await;
        // A model that waits for its call reads the reply itself, and none may supply a value for signing in.
        let may_ask = situation.procedure.is_some() && !matches!(situation.question, Some(Question::SignIn(_)));
        if reading.meanings.contains(&Meaning::Unclear) && may_ask {
            let may_agree =
                reply.is_some_and(|reply| reply.veto.is_none() && (reply.agrees || !reply.doubts.is_empty()));
            self.ask_model(context, text, may_agree, &mut reading).await;
        }
        reading
    }
}

/// Without what it refers to, "that didn't help" or "did it work?" means nothing here.
fn is_possible(context: Context<'_>, guess: &Guess) -> bool {
    let is_asked = context.situation.question.is_some();
    match guess.meaning {
        Meaning::NotHelped => !is_asked,
        Meaning::DontKnow => is_asked,
        Meaning::WantsPerson => guess.confidence >= crate::triage::SURE_OF_WANTING_A_PERSON,
        _ => true,
    }
}
