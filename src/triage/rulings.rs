//! What people have said of customers' texts, in one form: corrections, reviews and the reviewed file.

use std::collections::HashMap;

use super::example::wording;
use crate::{
    config::{Placement, Settings},
    domain::{Correction, DecisionSource, HUMAN, Review, TextFormat, Time},
    intake,
};

/// Only the newest are learnt from, so that learning stays a matter of seconds.
pub const MOST_RULINGS: usize = 4_000;
/// Only the newest calibrate, so that calibration follows the traffic.
const MOST_SAMPLED: usize = 1_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Ruling {
    pub text: String,
    pub placement: Placement,
    pub citation: String,
    pub is_random: bool,
    created_at: Time,
}

impl Ruling {
    pub fn of_correction(Correction { id, text, category, created_at, .. }: Correction) -> Ruling {
        let placement = Placement { route: Some(category), label: None };
        Ruling { text, placement, citation: format!("correction {id}"), is_random: false, created_at }
    }

    /// `None` where a rule was right. It may have gone by the customer's plan, and then the text shows nothing.
    pub fn of_review(review: Review) -> Option<Ruling> {
        let is_by_rule = review.decision.source == DecisionSource::Rule;
        (!is_by_rule || !review.confirms_the_route()).then(|| Ruling {
            text: review.decision.text,
            placement: Placement { route: review.category, label: review.label },
            citation: format!("review {}", review.id),
            is_random: review.random && !is_by_rule,
            created_at: review.created_at,
        })
    }

    /// Each text is cleaned as a message would be. They count as older than any stored ruling.
    pub fn in_reviewed_file(settings: &Settings) -> Vec<Ruling> {
        let rulings = settings.triage.reviewed.iter().filter_map(|(text, placement)| {
            Some(Ruling {
                text: intake::clean(text, TextFormat::Text, settings.limits.artifact_bytes).ok()?.text,
                placement: placement.clone(),
                citation: "a reviewed ticket".to_owned(),
                is_random: true,
                created_at: Time::default(),
            })
        });
        rulings.collect()
    }

    /// The class after the routes' is "none of these". `None` if the ruling teaches nothing.
    fn class(&self, settings: &Settings, routes: &[String]) -> Option<usize> {
        let Some(route) = &self.placement.route else { return Some(routes.len()) };
        // Unless `human` is a route, what belongs to people is learnt as belonging to none, and triage abstains. So is
        // an internal specialist's part of the sample, which must lose no text that triage could get wrong.
        let is_for_no_route = route == HUMAN || (self.is_random && settings.description_of(route).is_some());
        routes.iter().position(|known| known == route).or(is_for_no_route.then_some(routes.len()))
    }
}

/// One ruling for each text, with its class, newest first. Copies of a text would predict each other, and flatter
/// the calibration.
pub(super) fn standing(mut rulings: Vec<Ruling>, settings: &Settings, routes: &[String]) -> Vec<(Ruling, usize)> {
    rulings.sort_by_key(|ruling| ruling.created_at);
    let (mut places, mut standing) = (HashMap::new(), Vec::<(Ruling, usize)>::new());
    for ruling in rulings.into_iter().rev() {
        let text = ruling.text.trim().to_owned();
        let Some(class) = ruling.class(settings, routes).filter(|_| !text.is_empty()) else { continue };
        let place = *places.entry(wording(&text)).or_insert(standing.len());
        match standing.get_mut(place) {
            // The later word stands. The text stays in the sample, or the sample would lose just what was corrected.
            Some((later, _)) => later.is_random |= ruling.is_random,
            None => standing.push((Ruling { text, ..ruling }, class)),
        }
    }
    for (older, _) in standing.iter_mut().filter(|(ruling, _)| ruling.is_random).skip(MOST_SAMPLED) {
        older.is_random = false;
    }
    // A flood of corrections must not push the sample out.
    let mut room = MOST_RULINGS - standing.iter().filter(|(ruling, _)| ruling.is_random).count();
    standing.retain(|(ruling, _)| {
        let is_kept = ruling.is_random || room > 0;
        room = room.saturating_sub(usize::from(!ruling.is_random));
        is_kept
    });
    standing
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ruling(at: i64, text: &str, route: Option<&str>, is_random: bool) -> Ruling {
        let placement = Placement { route: route.map(Into::into), label: None };
        Ruling { text: text.into(), placement, citation: String::new(), is_random, created_at: Time(at) }
    }

    fn classes(rulings: Vec<Ruling>) -> Vec<(usize, bool)> {
        let settings = toml::from_str("specialists.inner.internal = true").unwrap();
        let standing = standing(rulings, &settings, &["a".into(), "b".into()]).into_iter();
        standing.map(|(ruling, class)| (class, ruling.is_random)).collect()
    }

    #[test]
    fn a_text_counts_once_with_its_latest_route_and_stays_in_the_sample() {
        let copies = [(2, "@desk X! ", "b", false), (1, "x", "a", true), (0, "x", "a", true)];
        assert_eq!(
            classes(copies.map(|(at, text, route, random)| ruling(at, text, Some(route), random)).into()),
            [(1, true)]
        );
    }

    #[test]
    fn people_and_nobody_are_no_route_and_a_removed_route_teaches_nothing() {
        let rulings =
            vec![ruling(0, "x", Some(HUMAN), false), ruling(1, "y", None, true), ruling(2, "z", Some("c"), true)];
        assert_eq!(classes(rulings), [(2, true), (2, false)]);
        assert_eq!(
            classes(vec![ruling(0, "x", Some("inner"), true), ruling(1, "y", Some("inner"), false)]),
            [(2, true)]
        );
    }

    #[test]
    fn the_newest_of_the_sample_outlast_any_number_of_corrections() {
        let all = (0..7_000).map(|at| ruling(at, &at.to_string(), Some("a"), at < 1_200));
        let standing = standing(all.collect(), &Settings::default(), &["a".into()]);
        let sampled: Vec<_> = standing.iter().filter(|(ruling, _)| ruling.is_random).collect();
        assert_eq!((standing.len(), sampled.len(), &*sampled[0].0.text), (MOST_RULINGS, MOST_SAMPLED, "1199"));
    }
}
