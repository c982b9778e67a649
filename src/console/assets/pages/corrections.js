// What staff have taught triage, newest first.

import { list, remove } from "../api.js";
import { h, sync } from "../dom.js";
import { keepFresh } from "../live.js";
import { announceSuccess } from "../parts/announcements.js";
import { ask } from "../parts/dialog.js";
import { button, conversationHref, empty, pageHead, problemBox, timeOf } from "../parts/widgets.js";

const PAGE = 50;

/** @param {Api.Correction} correction */
async function undo({ id, text, category }) {
  const isUndone = await ask({
    title: "Undo this correction",
    explanation: `Triage forgets that this text belongs to ${category}. The conversation stays where it is.`,
    fields: h("blockquote", { dir: "auto" }, text),
    verb: "Undo",
    command: () => remove(`v1/corrections/${encodeURIComponent(id)}`),
  });
  if (isUndone) announceSuccess("The correction is undone.");
}

/** @param {Api.Correction} correction */
function draw(correction) {
  const { conversation_id, text, category, previous_category, by, created_at } = correction;
  return h(
    "li",
    { class: "card lesson" },
    h(
      "div",
      {},
      h("a", { href: conversationHref(conversation_id), dir: "auto" }, text),
      h(
        "small",
        {},
        previous_category === category ? "Back to " : `${previous_category ?? "no route"} → `,
        h("b", {}, category),
        by && ` · ${by}`,
        " · ",
        timeOf(created_at),
      ),
    ),
    button("Undo", () => undo(correction)),
  );
}

/** @param {Visit} visit */
export function correctionsPage({ signal }) {
  const [problem, lessons] = [problemBox(), h("ul", { class: "stack cards" })];
  const nothing = empty(
    "route",
    "No corrections yet",
    "Use “Correct route” in a conversation that went to the wrong place.",
  );
  const notice = h("div", { class: "card", hidden: true }, nothing);
  let most = PAGE;
  const more = button("Show more", () => {
    most += PAGE;
    return refresh();
  });
  more.hidden = true;

  async function load() {
    /** @type {List<Api.Correction>} */
    const { items } = await list("v1/corrections");
    items.sort((one, other) => other.created_at.localeCompare(one.created_at));
    sync(lessons, items.slice(0, most), draw);
    notice.hidden = items.length > 0;
    more.hidden = items.length <= most;
  }

  const matters = (/** @type {Api.Event} */ { type }) => type.startsWith("triage.correct");
  const refresh = keepFresh({ signal, matters, load, report: problem.report, pollMilliseconds: 30_000 });
  const head = pageHead("Corrections", "What staff have taught triage. It learns, and forgets, within seconds.");
  return h("div", { class: "page narrow" }, head, problem.element, lessons, notice, h("div", { class: "row" }, more));
}
