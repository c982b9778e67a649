//! What a follow-up is about, when it is no answer and no small talk. Local classifiers only.

use super::{Context, Interpreter};
use crate::{
    domain::{Meaning, Notice, OpenRequest, OwnerKind, TriageDecision},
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
        if understanding::leans_on_the_last(text)
            && let Some(id) = self.article_in_context(context, text).await
        {
            reading.meanings.push(Meaning::Ask { question: text.to_owned() });
            reading.reasoning = format!("Read with what came before it, the article {id} fits.");
            reading.article = Some(id);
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
            reading.article = own.clone().and_then(Fit::article);
            reading.procedure = own.and_then(Fit::procedure);
            return confidence;
        }
        let is_others = |request: &OpenRequest| request.category.as_ref().is_some_and(|route| is_other(context, route));
        reading.other_requests.extend(decision.other_requests.into_iter().filter(is_others));
        self.fit_request(context, self.triage.own_part(context.specialist, text).await, reading).await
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

    /// The article that answers a question on the side, or else the notice that there is none.
    pub(super) async fn side_answer(&self, context: Context<'_>, question: &str) -> String {
        let (route, id) = if understanding::leans_on_the_last(question) {
            (context.specialist.to_owned(), self.article_in_context(context, question).await)
        } else {
            self.place(context, question)
                .await
                .map(|place| (place.route, place.fit.and_then(Fit::article)))
                .unwrap_or_default()
        };
        let article = id.and_then(|id| self.settings.specialists.get(&route)?.article(&id));
        let no_answer = || self.settings.notices.text(Notice::NoAnswer, context.state.language.as_deref());
        article.map_or_else(no_answer, |article| &article.body).to_owned()
    }

    /// After an article, "how long is it?" is about that. After a procedure, it may have an article of its own.
    async fn article_in_context(&self, context: Context<'_>, text: &str) -> Option<String> {
        let Context { specialist, situation, .. } = context;
        let in_context = format!("{} {text}", situation.request.lines().next().unwrap_or_default());
        let follows_an_article = situation.article.is_some();
        let wordings = if follows_an_article && !understanding::names_a_topic(text) {
            [&in_context, text]
        } else {
            [text, &in_context]
        };
        for wording in wordings {
            match self.triage.fit(specialist, wording).await.clear {
                Some(Fit::Article(id)) => return Some(id),
                Some(Fit::Procedure(_)) if wording == text && situation.question.is_none() => return None,
                _ => {}
            }
        }
        if follows_an_article {
            return situation.article.clone().filter(|_| !understanding::names_a_topic(text));
        }
        let procedure = self.present_procedure(context)?;
        for wording in understanding::with_each_subject(text, procedure.title(None)) {
            if let Some(Fit::Article(id)) = self.triage.fit(specialist, &wording).await.clear {
                return Some(id);
            }
        }
        None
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
