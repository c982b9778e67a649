// Small pieces that several pages use.

import { Problem, queryString } from "../api.js";
import { fill, h } from "../dom.js";
import { clock, elapsed, words } from "../format.js";
import { refreshAll } from "../live.js";
import { icon } from "./icons.js";

/** @import {Children} from "../dom.js" */
/** @import {IconName} from "./icons.js" */

const TONES = Object.entries({
  good: ["resolved", "complete", "succeeded", "approved"],
  warn: ["high", "waiting_for_approval", "waiting_for_owner", "pending", "unknown", "blocked"],
  bad: ["critical", "failed", "rejected", "refused"],
  accent: ["working", "started", "assigned"],
});

/** @param {string} state A status, a priority or the like. */
export function badge(state, label = words(state)) {
  const tone = TONES.find(([, states]) => states.includes(state))?.[0] ?? "plain";
  return h("span", { class: `badge ${tone}` }, label);
}

/** @param {Api.Conversation} conversation */
export const statusBadge = ({ status, draft_id }) => (draft_id ? badge("pending", "Draft waiting") : badge(status));

/** @param {string | null} [deskName] */
export const brand = (deskName) =>
  h(
    "div",
    { class: "brand" },
    h("img", { src: "console/icon.svg", alt: "", width: 30, height: 30 }),
    h("div", {}, h("strong", {}, "Baton"), deskName && h("small", { title: deskName }, deskName)),
  );

/**
 * @param {Children} title
 * @param {Children} explanation
 * @param {Children[]} controls
 */
export const pageHead = (title, explanation, ...controls) =>
  h(
    "div",
    { class: "page-head" },
    h("div", {}, h("h1", { dir: "auto" }, title), h("p", { class: "muted" }, explanation)),
    h("div", { class: "row" }, ...controls),
  );

/**
 * @param {IconName} picture
 * @param {string} title
 * @param {string} explanation
 * @param {Children} [remedy]
 */
export const empty = (picture, title, explanation, remedy) =>
  h("div", { class: "empty" }, icon(picture), h("strong", {}, title), h("p", {}, explanation), remedy);

/**
 * @param {Children} label
 * @param {() => unknown} onclick
 */
export const button = (label, onclick, kind = "") =>
  h("button", { type: "button", class: `button ${kind}`, onclick }, label);

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/**
 * @param {string[][]} options Each a value and, if it differs, a label.
 * @param {string | null} [chosen]
 */
export const select = (options, chosen) =>
  h(
    "select",
    {},
    options.map(([value, label]) => h("option", { value, selected: value === chosen }, label ?? value)),
  );

/** @type {(label: string, value: string, note: string) => HTMLElement} */
export const tile = (label, value, note) =>
  h("div", { class: "card tile" }, h("dt", {}, label), h("dd", {}, h("strong", {}, value), h("small", {}, note)));

/** @param {string} id */
export const conversationHref = (id) => `#/conversation${queryString({ id })}`;

/** @param {Record<string, string | undefined>} use A `procedure`, an `article` or a `desk_version`, or several. */
export const touchedHref = (use) => `#/inbox${queryString({ view: "all", ...use })}`;

/** @param {string} text The API puts names between backticks. */
export const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {string} time */
export const timeOf = (time) => h("time", { datetime: time, title: new Date(time).toLocaleString() }, clock(time));

/** @param {string} time */
export const timeSince = (time) =>
  h("time", { class: "ticking", datetime: time, title: new Date(time).toLocaleString() }, elapsed(time));

/** @param {AbortSignal} signal */
export function tickTimes(signal) {
  const tick = () =>
    document.querySelectorAll(".ticking").forEach((time) => fill(time, elapsed(time.getAttribute("datetime") ?? "")));
  const timer = setInterval(tick, 15_000);
  signal.addEventListener("abort", () => clearInterval(timer));
}

/** A place where failures are told. */
export function problemBox() {
  const element = h("p", { class: "problem", role: "alert" });
  let busy = false;

  /** @param {unknown} [error] None clears it. */
  function report(error) {
    if (error && !(error instanceof Problem)) reportError(error);
    fill(element, error instanceof Error && prose(error.message));
  }

  /**
   * Runs a command of the user's, unless one is under way, and says whether it worked.
   * @param {() => Promise<unknown>} command
   */
  async function attempt(command) {
    if (busy) return false;
    busy = true;
    report();
    try {
      await command();
      return true;
    } catch (error) {
      report(error);
      return false;
    } finally {
      busy = false;
      refreshAll();
    }
  }

  return { element, report, attempt };
}

/**
 * Content that is built, or fetched, when it is first opened.
 * @param {string} label
 * @param {() => Children | Promise<Children>} draw
 */
export function disclosure(label, draw) {
  const [problem, body] = [problemBox(), h("div", { class: "stack" })];
  async function ontoggle() {
    if (!details.open || body.hasChildNodes()) return;
    try {
      fill(body, await draw());
      problem.report();
    } catch (error) {
      problem.report(error);
    }
  }
  const details = h("details", { ontoggle }, h("summary", {}, label), problem.element, body);
  return details;
}
