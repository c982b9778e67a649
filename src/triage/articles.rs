//! What the search of the help articles adds to the classifiers: a route for a question, and a passage for it.

use super::{
    Fit, Triage,
    classifier::Verdict,
    library::{Fitting, SURE_OF_ARTICLE},
    router::{Router, rounded},
};
use crate::{
    config::Specialist,
    domain::{Candidate, TriageDecision, clip},
    knowledge::{Hit, Scope},
    understanding,
};

/// Mere titles do not take a text from a route that is this likely.
const LIKELY_ELSEWHERE: f64 = 0.4;

impl Triage {
    /// Routes a text to the specialist whose page answers it, unless written examples have settled where it belongs.
    pub(super) async fn by_pages(&self, router: &Router, text: &str, verdict: &Verdict, decision: &mut TriageDecision) {
        // An example of what is out of scope is a person's word too.
        let is_ruled_on = verdict.twins().any(|twin| twin.is_a_ruling() || router.route_of(twin).is_none());
        let has_only_pages = |route: &String| {
            let specialist = self.settings.specialists.get(route);
            specialist.is_some_and(|it| it.has_pages() && it.examples.is_empty() && it.procedures.is_empty())
        };
        if !self.settings.has_pages() || is_ruled_on || !decision.category.iter().all(has_only_pages) {
            return;
        }
        let found = self.knowledge.search(text, Scope::default()).await;
        let Some(best) = found.plausible().first().filter(|best| !best.article.is_written_answer) else { return };
        let holds = |route: &String, hit: &Hit| {
            let articles = self.settings.specialists.get(route).map_or(&[][..], |specialist| &specialist.articles);
            articles.iter().any(|article| article.title == hit.article.title)
        };
        let Some(class) = verdict.ranking().into_iter().find(|class| holds(&router.routes[*class], best)) else {
            return;
        };
        let route = &router.routes[class];
        let is_likely_elsewhere = verdict.best != class && verdict.confidence() >= LIKELY_ELSEWHERE;
        // A model, if there is one, decides better than titles that only may fit.
        let is_too_unsure = found.sure().is_none() && (is_likely_elsewhere || self.asker.is_some());
        if is_too_unsure || decision.category.as_ref() == Some(route) {
            return;
        }
        let chance = rounded(found.0.iter().filter(|hit| holds(route, hit)).map(|hit| hit.chance).sum());
        // The reviews have not measured the search, so beside them it must be as sure as the target asks.
        if router.calibrated.is_some() && chance < self.settings.triage.target_precision {
            return;
        }
        decision.candidates.retain(|candidate| candidate.category != *route);
        for other in &mut decision.candidates {
            other.score = rounded(other.score * (1.0 - chance)).min(chance);
        }
        decision.candidates.insert(0, Candidate { category: route.clone(), score: chance });
        decision.category = Some(route.clone());
        decision.confidence = chance;
        decision.reasoning = format!(
            "The articles of {route} may answer it, with confidence {chance:.2}. The nearest is “{}”.",
            clip(&best.article.title, 120)
        );
    }

    /// What fits, given what the written examples say. They have the last word where they are sure.
    pub(super) async fn with_search(&self, specialist: &str, text: &str, mut fitting: Fitting) -> Fitting {
        let is_settled = match &mut fitting.clear {
            Some(Fit::Article(excerpt)) => {
                let best = self.knowledge.excerpt(specialist, &excerpt.article, text, &[]).await;
                excerpt.passages = best.map_or(vec![0], |best| best.passages);
                true
            }
            Some(Fit::Procedure(_)) => fitting.confidence >= SURE_OF_ARTICLE || !understanding::is_question(text),
            None => !fitting.rivals.is_empty(),
        };
        let has_articles_to_search =
            |it: &Specialist| it.articles.iter().any(|article| !article.is_chosen_by_its_questions());
        if is_settled || !self.settings.specialists.get(specialist).is_some_and(has_articles_to_search) {
            return fitting;
        }
        let mut found = self.knowledge.search(text, Scope::of(specialist)).await;
        found.0.retain(|hit| !hit.article.is_chosen_by_its_questions());
        let Some(best) = found.0.first() else { return fitting };
        let figures = format!("the article {}, with confidence {:.2}", best.article.id, best.chance);
        if found.sure().is_some() {
            let (clear, reasoning) = (Some(Fit::Article(best.excerpt())), format!("The search is sure of {figures}."));
            return Fitting { clear, confidence: best.chance, reasoning, ..Fitting::default() };
        }
        if fitting.clear.is_none() {
            fitting.titles = found.titles();
            fitting.reasoning =
                format!("{} The search is not sure; its best is {figures}.", fitting.reasoning).trim().to_owned();
        }
        fitting
    }
}
