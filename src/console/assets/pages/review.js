// Staff check past decisions, one key each. That measures triage and teaches it, and moves no conversation.

import { get, isProblem, post, queryString, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { keepFresh } from "../live.js";
import { keyedButton, obeyKeys } from "../parts/keys.js";
import { periodSelect } from "../parts/period.js";
import { triageQuality } from "../parts/quality.js";
import { inWords, verdictCard } from "../parts/verdict.js";
import { button, empty, field, pageHead, problemBox, select } from "../parts/widgets.js";

/** @import {Route, Verdict} from "../parts/verdict.js" */

const LISTS = [
  ["sample", "A random sample"],
  ["informative", "What would teach most"],
];
/** The second list is chosen afresh after this many, by what triage has learned from them. */
const BATCH = "25";

/** @type {(visit: Visit) => Route[]} */
const routesOf = ({ desk, specialists }) =>
  [...specialists, ...desk.chains.map((chain) => ({ ...chain, labels: [] }))].filter(({ internal }) => !internal);

/**
 * Gives nothing if the conversation has been erased.
 * @template T
 * @param {Promise<T>} call
 */
const unlessErased = (call) =>
  call.catch((error) => (isProblem(error, "not_found") ? undefined : Promise.reject(error)));

/** @param {Visit} visit */
export function reviewPage(visit) {
  const { query, signal } = visit;
  const [problem, figuresProblem, figures] = [problemBox(), problemBox(), h("div")];
  const [card, progress] = [h("div", { class: "card stack verdict" }), h("p", { class: "row muted", role: "status" })];
  const which = select(LISTS, query.get("list"));
  const period = periodSelect("review", query.get("days") ?? "7", startAfresh);
  /** @type {Api.PastDecision[]} */
  let waiting = [];
  /** @type {Api.Review[]} The latest is last. */
  let given = [];
  let draws = 0;

  async function drawMore() {
    const draw = ++draws;
    fill(card, h("p", { class: "empty" }, "Choosing messages…"));
    try {
      /** @type {Api.PastDecisions} */
      const { items } = await get(`v1/decisions/${which.value}`, { days: period.value, limit: BATCH });
      if (draw !== draws) return;
      waiting = items;
      problem.report();
      show();
    } catch (error) {
      if (draw !== draws) return;
      problem.report(error);
      fill(card, button("Try again", drawMore));
    }
  }

  function show() {
    const [next] = waiting;
    const nothing = empty("check", "Nothing to review", "Choose a longer period, or come back when more have written.");
    fill(card, next ? verdictCard(next, routesOf(visit), (verdict) => give(next, verdict)) : nothing);
    card.querySelector("blockquote")?.focus();
  }

  /** @param {Api.Review[]} reviews */
  function setGiven(reviews) {
    given = reviews;
    const last = given.at(-1);
    const undoing = last && keyedButton("U", "Undo", () => undo(last));
    fill(progress, last && `${given.length} reviewed. The last one: ${inWords(last)}.`, undoing);
  }

  /** @type {(decision: Api.PastDecision, verdict: Verdict) => Promise<boolean>} */
  const give = (decision, verdict) =>
    problem.attempt(async () => {
      const [draw, body] = [draws, { decision_id: decision.id, ...verdict, random: which.value === "sample" }];
      /** @type {Api.Review | undefined} */
      const review = await unlessErased(post("v1/reviews", body));
      if (draw !== draws) return;
      if (review) setGiven([...given, review]);
      waiting.shift();
      if (waiting.length > 0) show();
      else void drawMore();
    });

  /** @param {Api.Review} review */
  const undo = (review) =>
    problem.attempt(async () => {
      const wasThere = await unlessErased(remove(`v1/reviews/${encodeURIComponent(review.id)}`));
      // The list has been changed meanwhile.
      if (!given.includes(review)) return;
      setGiven(given.slice(0, -1));
      if (!wasThere) return;
      // Drops a batch that is still on its way.
      draws++;
      waiting = [review.decision, ...waiting.filter(({ id }) => id !== review.decision.id)];
      show();
    });

  function startAfresh() {
    history.replaceState(null, "", `#/review${queryString({ list: which.value, days: period.value })}`);
    // Undoing one of the other list would bring it into this one.
    setGiven([]);
    return drawMore();
  }

  async function load() {
    /** @type {Api.Stats} */
    const { triage } = await get("v1/stats", { days: "1" });
    fill(figures, triageQuality(triage));
  }

  const report = figuresProblem.report;
  keepFresh({ signal, matters: () => false, load, report, restMilliseconds: 1000, pollMilliseconds: 3000 });
  which.addEventListener("change", startAfresh);
  const purpose = "Say where each message belongs. One that is too vague to place has no route. No conversation moves.";
  const head = pageHead("Review", purpose, field("List", which), field("Period", period));
  const page = h(
    "div",
    { class: "page narrow" },
    head,
    problem.element,
    card,
    progress,
    figuresProblem.element,
    figures,
  );
  obeyKeys(page, signal, () => page.querySelector("blockquote")?.focus());
  void drawMore();
  return page;
}
