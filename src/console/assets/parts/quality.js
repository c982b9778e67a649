// How far triage can be trusted, by the reviews.

import { h } from "../dom.js";
import { count, interval, percent } from "../format.js";
import { prose, tile } from "./widgets.js";

/** @param {Api.TriageQuality} quality */
function measured({ precision, target_precision }) {
  const [label, target] = ["Precision of past decisions", `the target is ${percent(target_precision)}`];
  if (!precision) return tile(label, "Not measured yet", `review a random sample; ${target}`);
  const reviewed = `${count(precision.count)} right of ${count(precision.of)} routed and reviewed`;
  return tile(label, percent(precision.value), `${interval(precision)}; ${reviewed}; ${target}`);
}

/** @param {Api.TriageQuality} quality */
function expected({ calibration, reviews, reviews_needed }) {
  const label = "Expected from now on";
  if (!calibration)
    return tile(label, "Not calibrated yet", `${count(reviews)} of the ${reviews_needed} different reviews it needs`);
  const { precision, routed } = calibration;
  const basis = `by ${count(routed.of)} reviews, each held out`;
  if (!precision) return tile(label, "Routes nothing", basis);
  return tile(label, percent(precision.value), `${interval(precision)}, routing ${percent(routed.value)}; ${basis}`);
}

/** @param {Api.TriageQuality} quality */
export function triageQuality(quality) {
  const hasLearned = quality.calibration !== null;
  const warnings = quality.warnings.map(({ code, message }) =>
    h(
      "li",
      { class: "warn" },
      prose(message),
      code === "under_target" && hasLearned && " Triage has learned from these since: review newer decisions to check.",
    ),
  );
  return h(
    "section",
    { class: "stack", "aria-label": "Triage's precision" },
    h("dl", { class: "tiles quality" }, measured(quality), expected(quality)),
    warnings.length > 0 && h("ul", { class: "stack warnings" }, warnings),
  );
}
