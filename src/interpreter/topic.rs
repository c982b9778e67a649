//! What a follow-up is about, when it is no answer and no small talk. Local classifiers only.

use super::{Context, Interpreter};
use crate::{
    domain::{Lookup, LookupResult, Meaning, OpenRequest, OwnerKind, TriageDecision},
    triage::{Fit, Fitting, Input},
    understanding::{self, OtherRoute, Reading},
};

/// While a question is open, most messages are tries at an answer, so another procedure has to fit better than usual.
const SURE_OF_AN_INTERRUPTION: f64 = 0.7;

/// Where a text belongs.
pub(super) struct Place {
    pub route: String,
    pub fit: Option<Fit>,
}

impl Interpreter {
    /// For a message that comes while no question is open. Gives how sure its procedure or article is.
    pub(super) async fn find_topic(&self, context: Context<'_>, text: &str, reading: &mut Reading) -> f64 {
        if understanding::leans_on_the_last(text) && self.read_with_what_came_before(context, text, reading).await {
            return 0.0;
        }
        let decision = self.route_locally(context, text).await;
        reading.unplaced = decision.category.is_none();
        if let Some(name) = self.other_route(context, &decision, text) {
            let fitting = self.fit_for(&name, text).await;
            let confidence = fitting.confidence;
            reading.meanings.push(Meaning::Request { name: name.clone() });
            reading.reasoning = format!("It belongs to {name}.");
            reading.other_route =
                Some(OtherRoute { can_serve: fitting.clear.is_some() || self.takes_anything(&name), name });
            // If that route has nothing for it and it stays here, this specialist may have.
            let own = self.triage.fit(context.specialist, text).await.clear;
            let excerpt = own.clone().and_then(Fit::excerpt);
            reading.lookup = excerpt.map(|excerpt| Lookup::new(text, LookupResult::Excerpt(excerpt)));
            reading.procedure = own.and_then(Fit::procedure);
            return confidence;
        }
        let is_others = |request: &OpenRequest| request.category.as_ref().is_some_and(|route| is_other(context, route));
        reading.other_requests.extend(decision.other_requests.into_iter().filter(is_others));
        let confidence = self.fit_request(context, self.triage.own_part(context.specialist, text).await, reading).await;
        if reading.procedure.is_none() && reading.excerpt().is_none() {
            self.read_with_the_last_question(context, text, reading).await;
        }
        confidence
    }

    /// The procedure, the article or the other route that words beside an open question clearly ask for.
    pub(super) async fn place(&self, context: Context<'_>, text: &str) -> Option<Place> {
        let decision = self.route_locally(context, text).await;
        let other_route = self.other_route(context, &decision, text);
        let route = other_route.clone().unwrap_or_else(|| context.specialist.to_owned());
        let fitting = self.fit_for(&route, text).await;
        let is_new = |fit: &Fit| {
            other_route.is_some()
                || fit.clone().procedure().is_none_or(|name| Some(name) != context.situation.procedure)
        };
        let can_interrupt = |fit: &Fit| match (fit, self.present_procedure(context)) {
            (Fit::Procedure(name), Some(present)) => {
                understanding::can_interrupt(text, present, &self.settings.procedures[name])
            }
            _ => true,
        };
        let is_sure = fitting.confidence >= SURE_OF_AN_INTERRUPTION;
        let fit = fitting.clear.filter(|fit| is_sure && is_new(fit) && can_interrupt(fit));
        let is_a_topic = understanding::could_be_a_topic(text);
        (other_route.is_some() || (fit.is_some() && is_a_topic)).then_some(Place { route, fit })
    }

    async fn route_locally(&self, context: Context<'_>, text: &str) -> TriageDecision {
        let decision = self.triage.decide_locally(&Input::in_conversation(context.state, text)).await;
        self.read_again(context.state, text, decision).await
    }

    async fn fit_for(&self, route: &str, text: &str) -> Fitting {
        self.triage.fit(route, self.triage.own_part(route, text).await).await
    }

    fn other_route(&self, context: Context<'_>, decision: &TriageDecision, text: &str) -> Option<String> {
        decision.category.clone().filter(|route| is_other(context, route) && understanding::could_be_a_topic(text))
    }

    /// A worker with no model can serve only what one of its procedures or articles fits.
    pub(super) fn takes_anything(&self, route: &str) -> bool {
        self.settings
            .specialists
            .get(route)
            .is_none_or(|other| other.model.is_some() || other.kind != OwnerKind::Worker)
    }
}

fn is_other(context: Context<'_>, route: &String) -> bool {
    let position = context.state.assignment().and_then(|assignment| assignment.chain.as_ref());
    route != context.specialist && position.is_none_or(|position| position.chain != *route)
}
