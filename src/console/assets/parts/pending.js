// What waits for a person's decision: held calls, and writes of unknown outcome.

import { post } from "../api.js";
import { h, sync } from "../dom.js";
import { json } from "./records.js";
import { badge, button, conversationHref, problemBox, prose, timeOf } from "./widgets.js";

/** @import {Children} from "../dom.js" */

const SETTLE_MILLISECONDS = 700;
/** Comments being written, by the id of their call, so that a card that is drawn again keeps its own. */
const typed = new Map();

/**
 * @param {Api.Approval | Api.Action} call
 * @param {boolean} linked Whether it is shown away from its conversation.
 * @param {Children} explanation
 * @param {{label: string, kind?: string, path: string, body?: object}[]} answers
 */
function card(call, linked, explanation, answers) {
  const problem = problemBox();
  const comment = h("input", { placeholder: "Comment (optional)", "aria-label": `Comment on ${call.tool}` });
  comment.value = typed.get(call.id) ?? "";
  comment.addEventListener("input", () => typed.set(call.id, comment.value));
  const later = "later_messages" in call ? call.later_messages : [];
  const buttons = answers.map(({ label, kind, path, body }) =>
    button(
      label,
      () => problem.attempt(() => post(path, { ...body, comment: comment.value.trim() || undefined })),
      kind,
    ),
  );
  const link = h("a", { href: conversationHref(call.conversation_id) }, call.conversation_id);
  return h(
    "article",
    { class: "card pending stack", "aria-label": `${call.tool} in ${call.conversation_id}` },
    h(
      "h3",
      { class: "row" },
      h("code", {}, call.tool),
      "expires_at" in call ? badge("pending", "Needs approval") : badge("unknown", "Outcome unknown"),
    ),
    h(
      "p",
      { class: "muted" },
      `From ${call.specialist}`,
      linked && [" in ", link],
      " at ",
      timeOf(call.created_at),
      ". ",
      explanation,
    ),
    json(call.arguments),
    later.map((text) => h("p", {}, h("strong", {}, "The customer has since written: "), text)),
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
  return card(
    approval,
    linked,
    [...prose(approval.reason), " Expires ", timeOf(approval.expires_at), "."],
    [
      { label: "Reject", path: `${path}/reject` },
      { label: "Approve", kind: "primary", path: `${path}/approve` },
    ],
  );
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
  return card(
    action,
    linked,
    [...advice, ...outcome],
    [
      { label: "It did not happen", path, body: { outcome: "not_done" } },
      { label: "It happened", path, body: { outcome: "done" } },
    ],
  );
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
  const element = h("div", { class: "stack" });
  /** @param {import("./follow.js").Snapshot} snapshot */
  const show = ({ approvals, unsettled }) => showCards(element, [...approvals, ...unsettled], false);
  return { element, show };
}
