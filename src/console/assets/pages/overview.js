// The desk's figures, plotted.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { cost, count, duration, elapsed, escalation, percent, sum } from "../format.js";
import { keepFresh } from "../live.js";
import { MOST_SERIES, bars, columns } from "../parts/charts.js";
import { draftRecords } from "../parts/draft-records.js";
import { periodSelect } from "../parts/period.js";
import { triageQuality } from "../parts/quality.js";
import { empty, field, pageHead, problemBox, tile } from "../parts/widgets.js";

/** @import {Children} from "../dom.js" */

const MOST_LABELS = 10;

/** @param {Record<string, number>} counts */
const ranked = (counts) =>
  Object.entries(counts)
    .filter(([, value]) => value > 0)
    .sort((one, other) => other[1] - one[1]);

/** @param {Record<string, number>} counts */
const totalOf = (counts) => sum(Object.values(counts));

/** @type {(part: number, whole: number) => number} */
const ratio = (part, whole) => (whole ? part / whole : 0);

/** @param {Api.Figures} figures */
const meanAnswerTime = ({ turns, turn_milliseconds }) => ratio(turn_milliseconds, turns);

/** @param {Api.Figures} figures */
const meanWait = ({ person_waits, person_wait_milliseconds }) => ratio(person_wait_milliseconds, person_waits);

/** @param {Api.Stats} stats Gives every period up to now, with the quiet ones that the API leaves out. */
function everyPeriod({ total, period_hours, periods }) {
  const step = period_hours * 3_600_000;
  const known = new Map(periods.map((figures) => [Date.parse(figures.start), figures]));
  const [first, last] = [Math.floor(Date.parse(total.start) / step) * step, Math.max(Date.now(), ...known.keys())];
  /** @type {Intl.DateTimeFormatOptions} */
  const style =
    period_hours < 24 ? { hour: "numeric", minute: "2-digit" } : { month: "short", day: "numeric", timeZone: "UTC" };
  return Array.from({ length: Math.floor((last - first) / step) + 1 }, (_, index) => first + index * step).map(
    (start) => ({
      label: new Date(start).toLocaleString([], style),
      figures: known.get(start),
    }),
  );
}

/** @param {Api.Stats} stats */
function tiles({ total, longest_waiting_since }) {
  const ratings = totalOf(total.ratings);
  const longest = longest_waiting_since ? `; the longest now is ${elapsed(longest_waiting_since)}` : "";
  const [decisions, tokens, spent] = [
    totalOf(total.routes) + total.abstentions,
    totalOf(total.tokens),
    totalOf(total.cost),
  ];
  return h(
    "dl",
    { class: "tiles" },
    tile("Cases", count(total.cases), `${count(totalOf(total.escalations))} escalations`),
    tile(
      "Resolved without a person",
      percent(ratio(total.resolved_without_person, total.cases)),
      `${count(total.resolved_without_person)} of ${count(total.cases)}: ${count(total.verified)} verified, ${count(total.confirmed)} confirmed, ${count(total.assumed)} assumed`,
    ),
    tile("Came back", count(total.came_back), "not counted as resolved"),
    tile(
      "Rated as solved",
      ratings ? percent(ratio(total.ratings.solved ?? 0, ratings)) : "–",
      `of ${count(ratings)} ratings`,
    ),
    tile(
      "Wait for a person",
      total.person_waits ? duration(meanWait(total)) : "–",
      `mean of ${count(total.person_waits)}${longest}`,
    ),
    tile(
      "Baton's time to answer",
      total.turns ? duration(meanAnswerTime(total)) : "–",
      `mean of ${count(total.turns)} turns`,
    ),
    tile("Corrections", count(total.corrections), `against ${count(decisions)} decisions`),
    tile("Model cost", spent > 0 || tokens === 0 ? cost(spent) : "–", `${count(tokens)} tokens`),
  );
}

/** @type {(title: string, content: Children, otherwise: string) => HTMLElement} */
const plot = (title, content, otherwise) =>
  h("section", { class: "card plot" }, h("h2", {}, title), content || h("p", { class: "empty" }, otherwise));

/** @param {Api.Stats} stats */
function plots(stats) {
  const [{ total }, periods] = [stats, everyPeriod(stats)];
  const labels = periods.map(({ label }) => label);
  /** @type {(name: string, read: (figures: Api.Figures) => number) => {name: string, values: number[]}} */
  const series = (name, read) => ({ name, values: periods.map(({ figures }) => (figures ? read(figures) : 0)) });

  /** @param {"routes" | "cost" | "tokens"} kind One series a name; the smallest are put together. */
  function byName(kind) {
    const names = ranked(total[kind]).map(([name]) => name);
    const groups =
      names.length > MOST_SERIES
        ? [...names.slice(0, MOST_SERIES - 1).map((name) => [name]), names.slice(MOST_SERIES - 1)]
        : names.map((name) => [name]);
    return groups.map((group) =>
      series(group.length > 1 ? "others" : group.join(), (figures) =>
        sum(ranked(figures[kind]).map(([name, value]) => (group.includes(name) ? value : 0))),
      ),
    );
  }

  const [routes, costs, tokens] = [byName("routes"), byName("cost"), byName("tokens")];
  const reasons = ranked(total.escalations).map(([reason, value]) => ({ label: escalation(reason), value }));
  const byLabel = ranked(total.labels).map(([label, value]) => ({ label, value }));
  const resolved = [
    series("verified by a check", ({ verified, cases }) => ratio(verified, cases)),
    series("confirmed by the customer", ({ confirmed, cases }) => ratio(confirmed, cases)),
    series("assumed", ({ assumed, cases }) => ratio(assumed, cases)),
  ];
  const doubts = [
    series("corrected by staff", (figures) => figures.corrections),
    series("triage was unsure", (figures) => figures.abstentions),
  ];
  return h(
    "div",
    { class: "plots" },
    plot("Volume by route", routes.length > 0 && columns(labels, routes, count, 2), "Triage has routed nothing yet."),
    byLabel.length > 0 && plot("The commonest labels", bars(byLabel.slice(0, MOST_LABELS), count), ""),
    plot(
      "Resolved without a person",
      total.cases > 0 && columns(labels, resolved, percent, 1),
      "No case began in this time.",
    ),
    plot("Why conversations went to people", reasons.length > 0 && bars(reasons, count), "None went to people."),
    plot(
      "Corrections and doubts",
      total.corrections + total.abstentions > 0 && columns(labels, doubts, count, 2),
      "No route was corrected, and triage was never unsure.",
    ),
    plot(
      "Mean wait for a person",
      total.person_waits > 0 && columns(labels, [series("mean", meanWait)], duration, 2),
      "No person has answered a waiting customer yet.",
    ),
    plot(
      "Baton's mean time to answer",
      total.turns > 0 && columns(labels, [series("mean", meanAnswerTime)], duration, 2),
      "Baton has answered nothing yet.",
    ),
    costs.length > 0 || tokens.length === 0
      ? plot(
          "Model cost",
          costs.length > 0 && columns(labels, costs, cost),
          "No model was called, so nothing was spent.",
        )
      : plot("Model tokens (no prices are set)", columns(labels, tokens, count, 2), ""),
  );
}

/** @param {Visit} visit */
export function overviewPage({ query, signal }) {
  const [reach, problem, body] = [
    periodSelect("overview", query.get("days") ?? "7", () => refresh()),
    problemBox(),
    h("div", { class: "stack wide" }),
  ];
  async function load() {
    /** @type {Api.Stats} */
    const stats = await get("v1/stats", { days: reach.value });
    const start = h("a", { href: "#/try" }, "Start a conversation in Try it");
    const nothing = empty(
      "overview",
      "Nothing happened in this time",
      "Routes, outcomes, speed and cost are plotted here once customers write.",
      start,
    );
    const figures = stats.periods.length > 0 && [
      tiles(stats),
      stats.drafts.length > 0 && draftRecords(stats.drafts),
      triageQuality(stats.triage),
      plots(stats),
    ];
    fill(body, figures || h("div", { class: "card" }, nothing));
  }
  const matters = (/** @type {Api.Event} */ { type }) =>
    ["turn.ended", "status.changed", "triage.corrected", "conversation.escalated"].includes(type);
  const refresh = keepFresh({ signal, matters, load, report: problem.report, restMilliseconds: 1000 });
  const head = pageHead(
    "Overview",
    "How the desk is doing. A case counts on the day that it began, in UTC.",
    field("Period", reach),
  );
  return h("div", { class: "page" }, head, problem.element, body);
}
