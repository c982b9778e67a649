//! Which past messages triage would learn most from, if it were told their routes.

use tokio::task::spawn_blocking;

use super::{Triage, classifier::Verdict, example::wording, topics::likenesses};
use crate::{
    domain::{DecisionSource, PastDecision},
    understanding::says_nothing,
};

/// How fast a text loses interest as its best class's lead grows. This and the powers below were chosen on simulated
/// desks.
const FADING: f32 = 4.0;

impl Triage {
    /// Up to `most` of the decisions, the most informative first. It goes by triage as it is now.
    pub async fn most_informative(&self, mut decisions: Vec<PastDecision>, most: usize) -> Vec<PastDecision> {
        let mut seen = self.wordings_ruled_on().await;
        decisions.retain(|decision| {
            let is_the_classifiers = decision.source != DecisionSource::Rule && !says_nothing(&decision.text);
            is_the_classifiers && seen.insert(wording(&decision.text))
        });
        let embeddings = self.embed_in_turn(decisions.iter().map(|decision| &*decision.text).collect()).await;
        let router = self.router();
        let choosing = spawn_blocking(move || {
            let texts: Vec<&str> = decisions.iter().map(|decision| &*decision.text).collect();
            let verdicts = texts.iter().zip(&embeddings).map(|(text, vector)| router.classifier.classify(text, vector));
            let doubts = verdicts.map(|verdict| doubt(&verdict)).collect();
            let chosen = choose(doubts, &likenesses(&texts, &embeddings), most);
            chosen.into_iter().map(|at| decisions[at].clone()).collect()
        });
        choosing.await.unwrap_or_default()
    }
}

/// High where a route scores well, and another or "none of these" scores nearly the same.
fn doubt(verdict: &Verdict) -> f32 {
    let mut scores = verdict.scores.clone();
    scores.sort_by(|a, b| b.total_cmp(a));
    (-FADING * (scores[0] - scores[1])).exp() * verdict.scores[verdict.best].max(0.0)
}

/// Prefers doubtful texts that many others are like, and passes over what is like one already chosen.
fn choose(doubts: Vec<f32>, likeness: &[Vec<f32>], most: usize) -> Vec<usize> {
    let company = |text: usize| 1.0 + likeness[text].iter().map(|like| like.max(0.0).powi(4)).sum::<f32>();
    let mut left: Vec<(usize, f32)> = (0..).zip(doubts).map(|(text, doubt)| (text, doubt * company(text))).collect();
    let mut chosen = Vec::new();
    while chosen.len() < most
        && let Some(best) = (0..left.len()).max_by(|a, b| left[*a].1.total_cmp(&left[*b].1))
    {
        let (text, _) = left.swap_remove(best);
        left.iter_mut().for_each(|(other, worth)| *worth *= 1.0 - likeness[text][*other].clamp(0.0, 1.0).powi(2));
        chosen.push(text);
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_doubt_comes_first_and_its_twin_waits() {
        let twins = |one: usize, other: usize| if one + other == 1 { 0.95 } else { 0.0 };
        let likeness: Vec<Vec<f32>> = (0..4).map(|one| (0..4).map(|other| twins(one, other)).collect()).collect();
        assert_eq!(choose(vec![0.4, 0.5, 0.6, 0.01], &likeness, 3), [1, 2, 0]);
        assert!(choose(Vec::new(), &[], 3).is_empty());
    }
}
