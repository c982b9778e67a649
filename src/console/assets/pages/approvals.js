// Everything on the desk that waits for a person's decision.

import { list } from "../api.js";
import { h } from "../dom.js";
import { keepFresh } from "../live.js";
import { showCards } from "../parts/pending.js";
import { empty, pageHead, problemBox } from "../parts/widgets.js";

const MOST_SHOWN = 200;

/**
 * @param {object} queue
 * @param {AbortSignal} queue.signal
 * @param {string} queue.title
 * @param {RegExp} queue.events The types of the events that change it.
 * @param {() => Promise<List<Api.Approval | Api.Action>>} queue.read
 * @param {HTMLElement} queue.nothing
 */
function section({ signal, title, events, read, nothing }) {
  const [problem, cards] = [problemBox(), h("div", { class: "stack" })];
  const notice = h("div", { class: "card", hidden: true }, nothing);
  const more = h(
    "p",
    { class: "muted", hidden: true },
    `These are the first ${MOST_SHOWN}. More appear as you decide them.`,
  );
  async function load() {
    const { items, next_cursor } = await read();
    showCards(cards, items, true);
    notice.hidden = items.length > 0;
    more.hidden = !next_cursor;
  }
  keepFresh({
    signal,
    matters: ({ type }) => events.test(type),
    load,
    report: problem.report,
    pollMilliseconds: 10_000,
  });
  return h(
    "section",
    { class: "stack", tabindex: -1, "aria-label": title },
    h("h2", {}, title),
    problem.element,
    cards,
    notice,
    more,
  );
}

/** @param {Visit} visit */
export const approvalsPage = ({ signal }) =>
  h(
    "div",
    { class: "page narrow" },
    pageHead("Approvals", "An approved call runs once, with exactly the arguments shown."),
    section({
      signal,
      title: "Held calls",
      events: /^(approval|message|action)\./,
      read: () => list("v1/approvals", {}, MOST_SHOWN),
      nothing: empty(
        "approvals",
        "Nothing to approve",
        "A call waits here when its tool's rule asks for a person's decision.",
      ),
    }),
    section({
      signal,
      title: "Unknown outcomes",
      events: /^action\./,
      read: () => list("v1/actions", { state: "unknown" }, MOST_SHOWN),
      nothing: empty(
        "check",
        "Every outcome is known",
        "If a write gets no clear answer, Baton does not guess. It asks here whether it happened.",
      ),
    }),
  );
