// One past decision, and the keys that say where its text belongs.

import { h } from "../dom.js";
import { keyedButton } from "./keys.js";
import { conversationHref, timeOf } from "./widgets.js";

/** @typedef {{category: string | null, label?: string | null}} Verdict */
/** @typedef {{name: string, description: string, labels: string[]}} Route */

/** There is a digit for each of this many routes. */
const MOST_KEYED = 9;

/** @param {Verdict} verdict */
export const inWords = ({ category, label }) => (label ? `${category}: ${label}` : (category ?? "no route"));

/**
 * Finds any route or label by a part of its name.
 * @param {Route[]} routes
 * @param {(verdict: Verdict) => unknown} give
 */
function finder(routes, give) {
  const verdicts = routes.flatMap(({ name, labels }) => [null, ...labels].map((label) => ({ category: name, label })));
  const input = h("input", {
    list: "every-route",
    placeholder: "Any route or label ( / )",
    "aria-label": "Any route or label",
    "aria-keyshortcuts": "/",
    required: true,
  });
  input.addEventListener("input", () => input.setCustomValidity(""));
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const typed = input.value.trim().toLowerCase();
    const matches = verdicts.filter((verdict) => inWords(verdict).toLowerCase().includes(typed));
    const exact = matches.find((verdict) => inWords(verdict).toLowerCase() === typed);
    const meant = exact ?? (matches.length === 1 ? matches[0] : undefined);
    if (meant) return give(meant);
    input.setCustomValidity(matches.length > 0 ? "Several have this in their name." : "None has this in its name.");
    return input.reportValidity();
  }
  const options = verdicts.map((verdict) => h("option", { value: inWords(verdict) }));
  const choose = h("button", { class: "button" }, "Choose");
  return h("form", { class: "row", onsubmit }, input, h("datalist", { id: "every-route" }, options), choose);
}

/**
 * @param {Api.PastDecision} decision
 * @param {Route[]} routes
 * @param {(verdict: Verdict) => unknown} give
 */
export function verdictCard(decision, routes, give) {
  const { text, category, label, candidates, conversation_id, created_at } = decision;
  const areAllKeyed = routes.length <= MOST_KEYED;
  // Where they all fit, each route keeps its digit from one message to the next.
  const keyed = areAllKeyed ? routes : candidates.flatMap((name) => routes.filter((route) => route.name === name));
  return [
    h("blockquote", { dir: "auto", tabindex: 0 }, text),
    h(
      "p",
      {},
      category ? ["Triage chose ", h("b", {}, inWords(decision))] : h("b", {}, "Triage found no route"),
      h("small", {}, " · ", timeOf(created_at), " · "),
      h("small", {}, h("a", { href: conversationHref(conversation_id), target: "_blank" }, "The conversation")),
    ),
    h(
      "div",
      { class: "row" },
      keyedButton("Y", "Right", () => give({ category, label }), "primary"),
      keyedButton("N", "No route", () => give({ category: null })),
    ),
    h(
      "div",
      { class: "row" },
      keyed.map(({ name, description }, index) =>
        keyedButton(String(index + 1), name, () => give({ category: name }), "", description),
      ),
    ),
    (!areAllKeyed || routes.some(({ labels }) => labels.length > 0)) && finder(routes, give),
  ];
}
