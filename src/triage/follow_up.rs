//! Reads words for a specialist that has the conversation. Local triage only; nothing is stored.

use super::{Fit, Input, Triage};
use crate::{
    domain::{OpenRequest, OwnerKind, State},
    understanding::{self, OtherRoute, Reading, Utterance},
};

impl Triage {
    /// Which of the specialist's procedures or articles the words fit, and whether they are someone else's business.
    pub async fn read(&self, state: &State, specialist: &str, utterance: Utterance<'_>) -> Reading {
        let mut reading = Reading::default();
        let wordings = match utterance {
            Utterance::Request(wordings) => wordings.iter().map(String::as_str).collect(),
            Utterance::FollowUp(text) => vec![self.classify_follow_up(state, specialist, text, &mut reading).await],
        };
        for text in wordings {
            match self.fit(specialist, text).await {
                Some(Fit::Procedure(name)) => reading.procedure = Some(name),
                Some(Fit::Article(id)) => reading.article = Some(id),
                None => continue,
            }
            break;
        }
        reading
    }

    /// Decides which specialist a follow-up belongs to. Gives the text without any aside that is for another.
    async fn classify_follow_up<'a>(
        &self,
        state: &State,
        owner: &str,
        mut text: &'a str,
        reading: &mut Reading,
    ) -> &'a str {
        let chain = state.assignment().and_then(|assignment| assignment.chain.as_ref()).map(|position| &position.chain);
        let is_other = |route: &String| route != owner && Some(route) != chain;
        if let Some((answer, aside)) = understanding::split_aside(text) {
            let decision = self.decide_locally(&Input::in_conversation(state, aside)).await;
            if decision.category.as_ref().is_some_and(is_other) {
                reading.other_requests.push(OpenRequest {
                    category: decision.category,
                    text: aside.to_owned(),
                    extracted_info: decision.extracted_info,
                });
                text = answer;
            }
        }
        let decision = self.decide_locally(&Input::in_conversation(state, text)).await;
        reading.priority = decision.priority;
        reading.unplaced = decision.category.is_none();
        match decision.category.filter(|route| is_other(route) && understanding::could_be_a_topic(text)) {
            Some(name) => reading.other_route = Some(OtherRoute { can_serve: self.can_serve(&name, text).await, name }),
            None => {
                let others = decision.other_requests.into_iter();
                reading.other_requests.extend(others.filter(|request| request.category.as_ref().is_some_and(is_other)));
            }
        }
        text
    }

    /// A worker with no model can serve only what one of its procedures or articles fits.
    async fn can_serve(&self, route: &str, text: &str) -> bool {
        let specialist = self.settings.specialists.get(route);
        let takes_anything = specialist.is_none_or(|other| other.model.is_some() || other.kind != OwnerKind::Worker);
        takes_anything || self.fit(route, text).await.is_some()
    }
}
