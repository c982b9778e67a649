//! When a team should not trust triage as it is.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use strum::{IntoStaticStr, VariantArray};

use super::traffic::Calibrated;
use crate::{
    config::EncoderSettings,
    domain::{Share, USUAL_LANGUAGE},
};

/// A change in the share of abstentions counts from this size, if chance cannot explain it.
const LEAST_DRIFT: f64 = 0.1;
/// A language counts from this many texts, and this share of all.
const FEWEST_IN_A_LANGUAGE: usize = 5;
const LEAST_SHARE_OF_A_LANGUAGE: f64 = 0.05;

/// What is wrong with triage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema, IntoStaticStr, VariantArray)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "TriageWarningCode")]
pub enum WarningCode {
    UnderTarget,
    TargetOutOfReach,
    AbstentionDrift,
    UnknownLanguage,
}

/// A reason not to trust triage as it is.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "TriageWarning")]
pub struct Warning {
    pub code: WarningCode,
    /// The figures, and what to do.
    pub message: String,
}

fn percent(share: f64) -> String {
    format!("{}%", (1_000.0 * share).round() / 10.0)
}

impl Warning {
    pub fn under_target(precision: Share, target: f64) -> Option<Warning> {
        let doubt = if precision.high >= target { " So few cannot tell whether that is chance." } else { "" };
        let (routed, goal) = (precision.of, percent(target));
        let message =
            format!("Precision is {precision} on {routed} routed messages, under the target of {goal}.{doubt}");
        (precision.value < target).then_some(Warning { code: WarningCode::UnderTarget, message })
    }

    pub fn target_out_of_reach(calibrated: &Calibrated, target: f64) -> Option<Warning> {
        let remedy = match calibrated.precision {
            Some(precision) => {
                format!(
                    "only the surest {:.0}% of messages, at a precision of {precision}",
                    100.0 * calibrated.routed.value
                )
            }
            None => "almost nothing by its examples".to_owned(),
        };
        let message = format!(
            "The reviews do not show that triage can reach {}, so it routes {remedy}. More reviews help most.",
            percent(target)
        );
        (!calibrated.meets_target).then_some(Warning { code: WarningCode::TargetOutOfReach, message })
    }

    /// `when` tells what the usual share was counted on, such as "before".
    pub fn abstention_drift(now: Share, usual: Share, when: &str) -> Option<Warning> {
        let are_apart = now.low > usual.high || now.high < usual.low;
        let message = format!(
            "Triage abstains on {:.0}% of {} messages, against {:.0}% {when}. The traffic or triage has changed: review a \
             fresh sample.",
            100.0 * now.value,
            now.of,
            100.0 * usual.value
        );
        (are_apart && (now.value - usual.value).abs() >= LEAST_DRIFT)
            .then_some(Warning { code: WarningCode::AbstentionDrift, message })
    }

    /// `languages` counts those of `all` the texts whose language could be told. `what` names the texts.
    pub fn unknown_language(
        encoder: &EncoderSettings,
        languages: &BTreeMap<String, usize>,
        all: usize,
        what: &str,
    ) -> Option<Warning> {
        let foreign =
            languages.iter().filter(|(code, count)| *code != USUAL_LANGUAGE && **count >= FEWEST_IN_A_LANGUAGE);
        let (codes, counts): (Vec<&str>, Vec<usize>) = foreign.map(|(code, count)| (code.as_str(), *count)).unzip();
        let share = Share::new(counts.iter().sum(), all)?.value;
        let message = format!(
            "{:.0}% of {what} are in a language that the encoder does not know ({}). Choose a multilingual encoder, and \
             set `encoder.multilingual`.",
            100.0 * share,
            codes.join(", ")
        );
        let knows_only_english = encoder.enabled && !encoder.multilingual;
        (knows_only_english && share >= LEAST_SHARE_OF_A_LANGUAGE)
            .then_some(Warning { code: WarningCode::UnknownLanguage, message })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn share(count: usize, of: usize) -> Share {
        Share::new(count, of).unwrap()
    }

    #[test]
    fn a_shortfall_says_whether_it_may_be_chance() {
        let message = |right| Warning::under_target(share(right, 100), 0.95).map(|warning| warning.message);
        assert_eq!(message(95), None);
        assert!(message(93).unwrap().contains("chance"));
        assert_eq!(
            message(70).unwrap(),
            "Precision is 70.0% (60 to 78%) on 100 routed messages, under the target of 95%."
        );
    }

    #[test]
    fn drift_is_a_large_change_that_chance_cannot_explain() {
        let drifts = |now| Warning::abstention_drift(now, share(2_000, 10_000), "before").is_some();
        assert!(drifts(share(40, 100)) && drifts(share(5, 100)));
        assert!(!drifts(share(4, 10)) && !drifts(share(2_500, 10_000)));
    }

    #[test]
    fn a_language_counts_once_it_is_common_and_unknown() {
        let warns = |multilingual, german, all| {
            let encoder = EncoderSettings { multilingual, ..EncoderSettings::default() };
            let languages = [("de".to_owned(), german), ("en".to_owned(), all - german)].into();
            Warning::unknown_language(&encoder, &languages, all, "texts").is_some()
        };
        assert!(warns(false, 10, 100));
        assert!(!warns(true, 10, 100) && !warns(false, 10, 1_000) && !warns(false, 2, 4));
    }
}
