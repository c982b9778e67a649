//! Reads a later message that gives no value and no yes: small talk, a question on the side, or another request.

use super::{Context, Interpreter, SURE, add, topic::Place};
use crate::{
    domain::{Meaning, OpenRequest},
    triage::Fit,
    understanding::{self, Guess, OtherRoute, Reading},
};

impl Interpreter {
    /// No question is open. `rest` is the message without the clauses whose meaning is certain.
    pub(super) async fn read_new_matter(
        &self,
        context: Context<'_>,
        rest: &str,
        guess: Option<Guess>,
        reading: &mut Reading,
    ) {
        let situation = context.situation;
        let mut topic = Reading { details: reading.details.clone(), ..Reading::default() };
        let confidence = self.find_topic(context, rest, &mut topic).await;
        let last = situation.lookups.last_excerpt();
        let has_new_titles = topic.titles().first().is_some_and(|best| last.is_none_or(|last| last.article != *best));
        let has_topic =
            topic.procedure.is_some() || topic.excerpt().is_some() || topic.route_that_serves_it().is_some();
        let is_the_same = last.zip(topic.excerpt()).is_some_and(|(last, found)| last.covers(found));
        let procedure = self.present_procedure(context);
        let is_about_the_request =
            procedure.is_none_or(|procedure| understanding::refers_to(rest, procedure.title(None)));
        let is_same_task = topic.other_route.is_none()
            && topic.procedure.as_ref().is_none_or(|name| Some(name) == situation.procedure.as_ref());
        let takes_something_back = situation.awaits_approval && understanding::takes_back(rest);
        // Whoever has just asked for something, and says not to, does not ask for it again.
        let takes_it_back = takes_something_back && is_about_the_request && is_same_task;
        let objects = reading.meanings.contains(&Meaning::Decline)
            || understanding::has_reservation(rest)
            || (self.follows_a_page(context) && understanding::finds_fault(rest));
        // "I don't need a receipt" refuses something, but not the request that awaits approval.
        let refuses_another_thing = takes_something_back && !is_about_the_request;
        let guess = guess.filter(|guess| !(refuses_another_thing && guess.meaning.is_refusal()));
        let meaning = match guess {
            Some(Guess { meaning, confidence: sure })
                if (!has_topic && (!has_new_titles || sure >= SURE))
                    || (sure >= SURE && (confidence < SURE || meaning == Meaning::WantsPerson)) =>
            {
                Some(meaning)
            }
            _ if takes_it_back => Some(Meaning::Withdraw),
            _ if last.is_some()
                && !understanding::is_question(rest)
                && (is_the_same || (!has_topic && !has_new_titles && objects)) =>
            {
                Some(Meaning::NotHelped)
            }
            _ => None,
        };
        if let Some(meaning) = meaning {
            add(&mut reading.meanings, meaning);
            return;
        }
        let values = understanding::value_meanings(&self.settings, situation, &topic.details);
        let only_gives_a_reason =
            needs_no_reason(&reading.meanings) && topic.unplaced && !understanding::asks_for_something(rest);
        topic.meanings.splice(..0, reading.meanings.drain(..));
        if is_same_task && !values.is_empty() {
            let replaces = |meaning: &Meaning| matches!(meaning, Meaning::Correct { detail, value } if self.replaces(detail, value));
            topic.meanings.extend(values.into_iter().filter(|meaning| !situation.awaits_approval || replaces(meaning)));
        } else if !has_topic && topic.candidates.is_empty() && topic.titles().is_empty() && !only_gives_a_reason {
            topic.meanings.push(Meaning::Unclear);
        }
        *reading = topic;
    }

    /// A question is open, and the message does not answer it. `condition` is what keeps it from being a yes.
    pub(super) async fn read_instead_of_answer(
        &self,
        context: Context<'_>,
        rest: &str,
        guess: Option<Guess>,
        condition: Option<&str>,
        reading: &mut Reading,
    ) {
        let is_refused = reading.meanings.iter().any(Meaning::is_refusal);
        if let Some(Guess { meaning, .. }) = guess
            .as_ref()
            .filter(|guess| guess.confidence >= SURE && (condition.is_none() || !guess.meaning.is_refusal()))
        {
            return add(&mut reading.meanings, meaning.clone());
        }
        if let Some(request) = self.task_that_was_meant(context, rest).await {
            reading.meanings = vec![Meaning::Withdraw];
            return reading.other_requests.push(request);
        }
        if is_refused && understanding::takes_back(rest) && !understanding::asks_for_something(rest) {
            return;
        }
        let is_about_the_offer = condition.is_some() && (!is_refused || understanding::is_about_the_offer(rest));
        let is_vague = understanding::is_unsure(rest) || understanding::leans_on_the_last(rest);
        let place = if is_vague || (is_about_the_offer && !understanding::asks_for_something(rest)) {
            None
        } else {
            self.place(context, rest).await
        };
        let is_announced = understanding::adds(rest) && !understanding::is_about_the_offer(rest);
        let stepping_back = self.phrasebook.refusal_or_pause_in(rest).filter(|meaning| {
            // To an `ask`, "that is wrong" may be a part of the answer.
            *meaning != Meaning::Decline || context.situation.offer().is_some()
        });
        match (place, condition) {
            (Some(Place { route, fit: Some(Fit::Procedure(name)) }), _)
                if is_refused || understanding::replaces_request(rest) =>
            {
                add(&mut reading.meanings, Meaning::Withdraw);
                reading.other_requests.push(self.open_request(context, &route, rest, Some(Fit::Procedure(name))));
            }
            (Some(Place { route, fit: Some(Fit::Procedure(name)) }), _) if route == context.specialist => {
                reading.meanings.push(Meaning::Request { name: name.clone() });
                reading.procedure = Some(name);
            }
            (Some(Place { route, fit: Some(Fit::Procedure(_)) }), _) => leave_for(route, reading),
            (_, Some(_)) if is_refused && !is_about_the_offer && !rest.contains(char::is_numeric) => {}
            (_, Some(words)) => {
                reading.meanings = vec![Meaning::Condition { words: words.to_owned() }];
            }
            (Some(Place { route, fit: Some(_) }), _)
                if route != context.specialist
                    && !understanding::is_question(rest)
                    && understanding::question_in(rest).is_none() =>
            {
                leave_for(route, reading)
            }
            (Some(Place { route, fit: None }), _) if is_announced && !is_refused => leave_for(route, reading),
            (Some(Place { fit: Some(_), .. }), _) => self.answer_on_the_side(context, rest, reading).await,
            _ if let Some(Guess { meaning, .. }) = guess => add(&mut reading.meanings, meaning),
            _ if let Some(meaning) = stepping_back => add(&mut reading.meanings, meaning),
            _ if understanding::is_unsure(rest) => add(&mut reading.meanings, Meaning::DontKnow),
            // Where there is a model, it says whether this is a new request. Else the route's own people or bot do.
            (Some(Place { route, .. }), _) if self.takes_anything(&route) && !is_refused => {
                if self.model_for(context.specialist).is_some() {
                    reading.meanings.push(Meaning::Unclear);
                } else {
                    leave_for(route, reading);
                }
            }
            _ if let Some(question) = understanding::question_in(rest) => {
                self.answer_on_the_side(context, question, reading).await
            }
            _ if is_refused && understanding::asks_for_something(rest) && !understanding::is_about_the_offer(rest) => {
                reading.other_requests.push(OpenRequest { text: rest.to_owned(), ..OpenRequest::default() });
            }
            _ if is_refused && context.situation.offer().is_some() => {}
            _ if needs_no_reason(&reading.meanings) => {}
            _ => reading.meanings = vec![Meaning::Unclear],
        }
    }

    /// "I meant my phone, not my email" names another of the specialist's procedures.
    async fn task_that_was_meant(&self, context: Context<'_>, text: &str) -> Option<OpenRequest> {
        let meant = understanding::what_was_meant(text)?;
        let name = self.triage.fit(context.specialist, meant).await.clear?.procedure()?;
        (Some(&name) != context.situation.procedure.as_ref())
            .then(|| self.open_request(context, context.specialist, text, Some(Fit::Procedure(name))))
    }
}

/// "Hang on" and "never mind" stand, even if the reason that follows them is not understood.
fn needs_no_reason(meanings: &[Meaning]) -> bool {
    meanings.iter().any(|meaning| matches!(meaning, Meaning::Wait | Meaning::Withdraw | Meaning::Bye))
}

fn leave_for(route: String, reading: &mut Reading) {
    reading.meanings.push(Meaning::Request { name: route.clone() });
    reading.reasoning = format!("It belongs to {route}.");
    reading.other_route = Some(OtherRoute { name: route, can_serve: true });
}
