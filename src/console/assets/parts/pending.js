// What waits for a person's decision: held calls, a draft, and writes of unknown outcome.

import { isProblem, post } from "../api.js";
import { h, sync } from "../dom.js";
import { words } from "../format.js";
import { announceFailure, announceSuccess } from "./announcements.js";
import { pendingDraft } from "./draft.js";
import { json } from "./records.js";
import { badge, button, conversationHref, problemBox, prose, timeOf } from "./widgets.js";

/** @import {Children} from "../dom.js" */
/** @typedef {{label: string, done: string, kind?: string, path: string, body?: object}} Answer */

const SETTLE_MILLISECONDS = 700;
/** After these the card goes, so it cannot show them itself. */
const TOO_LATE = ["not_pending", "not_unknown", "no_longer_allowed", "not_found"];
/** Comments being written, by the id of their call, so that a card that is drawn again keeps its own. */
const typed = new Map();

/**
 * @param {Api.Approval | Api.Action} call
 * @param {boolean} linked Whether it is shown away from its conversation.
 * @param {{title: string, state: HTMLElement, explanation: Children, answers: Answer[]}} content
 */
function card(call, linked, { title, state, explanation, answers }) {
  const problem = problemBox();
  const comment = h("input", { placeholder: "Comment (optional)", "aria-label": `Comment on ${call.tool}` });
  comment.value = typed.get(call.id) ?? "";
  comment.addEventListener("input", () => typed.set(call.id, comment.value));

  /** @param {Answer} answer */
  async function decide({ label, done, path, body }) {
    try {
      await post(path, { ...body, comment: comment.value.trim() || undefined });
      announceSuccess(`${done}: ${title}`);
    } catch (error) {
      if (!isProblem(error, ...TOO_LATE)) throw error;
      announceFailure(`Your “${label}” did not count. ${error.message}`);
    }
  }

  const buttons = answers.map((answer) =>
    button(answer.label, () => problem.attempt(() => decide(answer)), answer.kind),
  );
  const link = h("a", { href: conversationHref(call.conversation_id) }, call.conversation_id);
  return h(
    "article",
    { class: "card pending stack", "aria-label": `${call.tool} in ${call.conversation_id}` },
    h("h3", { class: "row" }, h("span", { dir: "auto" }, title), state),
    explanation,
    h(
      "p",
      { class: "muted" },
      `${call.specialist} `,
      "expires_at" in call ? "will call " : "called ",
      h("code", {}, call.tool),
      " with exactly this:",
    ),
    json(call.arguments),
    h(
      "small",
      {},
      linked ? ["In ", link, " at "] : "At ",
      timeOf(call.created_at),
      ".",
      "expires_at" in call && [" Expires ", timeOf(call.expires_at), "."],
    ),
    problem.element,
    h("div", { class: "row" }, comment, h("div", { class: "row" }, buttons)),
  );
}

/**
 * @param {Api.Approval} approval
 * @param {boolean} linked
 */
function approvalCard(approval, linked) {
  const path = `v1/approvals/${encodeURIComponent(approval.id)}`;
  const { summary, tool, reason, repeat_warning, later_messages } = approval;
  return card(approval, linked, {
    title: summary ? summary.charAt(0).toUpperCase() + summary.slice(1) : words(tool),
    state: badge("pending", "Needs approval"),
    explanation: [
      h("p", {}, prose(reason)),
      repeat_warning && h("p", { class: "callout warn" }, repeat_warning),
      ...later_messages.map((text) => h("p", {}, h("strong", {}, "The customer has since written: "), text)),
    ],
    answers: [
      { label: "Reject", done: "Rejected", path: `${path}/reject` },
      { label: "Approve", done: "Approved", kind: "primary", path: `${path}/approve` },
    ],
  });
}

/**
 * @param {Api.Action} action
 * @param {boolean} linked
 */
function unsettledCard(action, linked) {
  const path = `v1/actions/${encodeURIComponent(action.id)}/settle`;
  const advice = ["Look in the system that was called; its idempotency key was ", h("code", {}, action.id), ". "];
  const late = action.late_answer;
  const outcome = late
    ? [`The tool has since said that it ${late.succeeded ? "succeeded" : "failed"}: ${late.text}`]
    : prose(action.error ?? "");
  return card(action, linked, {
    title: words(action.tool),
    state: badge("unknown", "Outcome unknown"),
    explanation: h("p", {}, advice, outcome),
    answers: [
      { label: "It did not happen", done: "Settled as not done", path, body: { outcome: "not_done" } },
      { label: "It happened", done: "Settled as done", path, body: { outcome: "done" } },
    ],
  });
}

/**
 * Shows `calls` as cards. When one leaves, the next slides under the pointer, so for a moment clicks do nothing.
 * @param {HTMLElement} parent
 * @param {(Api.Approval | Api.Action)[]} calls
 * @param {boolean} linked
 */
export function showCards(parent, calls, linked) {
  const before = [...parent.children];
  sync(parent, calls, (call) => ("expires_at" in call ? approvalCard(call, linked) : unsettledCard(call, linked)));
  if (before.some((card, index) => card !== parent.children[index])) {
    parent.animate({ pointerEvents: ["none", "none"], opacity: [0.4, 1] }, SETTLE_MILLISECONDS);
  }
}

/** One conversation's cards. */
export function pendingCards() {
  const [calls, draft] = [h("div", { class: "stack" }), pendingDraft()];
  /** @param {import("./follow.js").Snapshot} snapshot */
  function show(snapshot) {
    showCards(calls, [...snapshot.approvals, ...snapshot.unsettled], false);
    draft.show(snapshot);
  }
  return { element: h("div", { class: "stack" }, calls, draft.element), show };
}
