// Staff check past decisions, one key each. That measures triage and teaches it, and moves no conversation.

import { get, isProblem, post, queryString, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { keepFresh } from "../live.js";
import { periodSelect } from "../parts/period.js";
import { triageQuality } from "../parts/quality.js";
import { inWords, keyedButton, verdictCard } from "../parts/verdict.js";
import { button, empty, field, pageHead, problemBox, select } from "../parts/widgets.js";

/** @import {Route, Verdict} from "../parts/verdict.js" */

const LISTS = [
  ["sample", "A random sample"],
  ["informative", "What would teach most"],
];
/** The second list is chosen afresh after this many, by what triage has learned from them. */
const BATCH = "25";

/** @type {(visit: Visit) => Route[]} */
const routesOf = ({ desk, specialists }) => [
  ...specialists.filter(({ internal }) => !internal),
  ...desk.chains.map((chain) => ({ ...chain, labels: [] })),
];

/**
 * Presses the button, or enters the field, that has the key as its shortcut.
 * @param {HTMLElement} page
 * @param {KeyboardEvent} event
 */
function obeyKey(page, event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, select");
  if (isTyping && event.key === "Escape") page.querySelector("blockquote")?.focus();
  // A key that is held down would answer for messages that nobody has read.
  if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = page.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`);
  if (!(control instanceof HTMLElement)) return;
  event.preventDefault();
  if (control instanceof HTMLInputElement) control.focus();
  else control.click();
}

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
      problem.report(error);
      fill(card, button("Try again", drawMore));
    }
  }

  function show() {
    const [next, last] = [waiting[0], given.at(-1)];
    const nothing = empty("check", "Nothing to review", "Choose a longer period, or come back when more have written.");
    fill(card, next ? verdictCard(next, routesOf(visit), (verdict) => give(next, verdict)) : nothing);
    const undoing = last && keyedButton("U", "Undo", () => undo(last));
    fill(progress, last && `${given.length} reviewed. The last one: ${inWords(last)}.`, undoing);
    card.querySelector("blockquote")?.focus();
  }

  /** @type {(decision: Api.PastDecision, verdict: Verdict) => Promise<void>} */
  async function give(decision, verdict) {
    const [draw, random] = [draws, which.value === "sample"];
    const isDone = await problem.attempt(async () => {
      try {
        given.push(await post("v1/reviews", { decision_id: decision.id, ...verdict, random }));
      } catch (error) {
        // Its conversation has been erased, so there is nothing left to review.
        if (!isProblem(error, "not_found")) throw error;
      }
    });
    if (!isDone || draw !== draws) return;
    waiting.shift();
    if (waiting.length > 0) show();
    else await drawMore();
  }

  /** @param {Api.Review} review */
  async function undo(review) {
    if (!(await problem.attempt(() => remove(`v1/reviews/${encodeURIComponent(review.id)}`)))) return;
    // Drops a batch that is still on its way.
    draws++;
    given = given.filter((other) => other !== review);
    waiting = [review.decision, ...waiting.filter(({ id }) => id !== review.decision.id)];
    show();
  }

  function startAfresh() {
    history.replaceState(null, "", `#/review${queryString({ list: which.value, days: period.value })}`);
    // Undoing one of the other list would bring it into this one.
    given = [];
    fill(progress);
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
  const purpose = "Say where each message belongs, or “No route” if you cannot tell. No conversation moves.";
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
  document.addEventListener("keydown", (event) => obeyKey(page, event), { signal });
  void drawMore();
  return page;
}
