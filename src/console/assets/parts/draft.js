// The reply that Baton has drafted, and the keys that send, edit or discard it.

import { isProblem, post } from "../api.js";
import { fill, h } from "../dom.js";
import { announceFailure, announceSuccess } from "./announcements.js";
import { keyedButton } from "./keys.js";
import { badge, button, problemBox } from "./widgets.js";

/** A draft that has just replaced another cannot be sent for this long: the key was meant for the old one. */
const SETTLE_MILLISECONDS = 700;
/** After these the card goes, so it cannot show them itself. */
const TOO_LATE = ["stale_draft", "not_pending", "not_found"];

/**
 * @param {Api.Draft} draft
 * @param {string} [edited] What the user was writing in place of the draft before it.
 */
function draftCard(draft, edited) {
  const problem = problemBox();
  const box = h("textarea", { rows: 6, dir: "auto", "aria-label": "Your words in place of the draft" });
  box.value = edited ?? draft.text;

  /** @type {(verb: string, done: string, body?: object) => Promise<boolean>} */
  const decide = (verb, done, body) =>
    problem.attempt(async () => {
      try {
        await post(`v1/drafts/${encodeURIComponent(draft.id)}/${verb}`, body);
        announceSuccess(done);
      } catch (error) {
        if (!isProblem(error, ...TOO_LATE)) throw error;
        announceFailure(`That did not count. ${error.message}`);
      }
    });

  /** @param {boolean} isEditing */
  function setEditing(isEditing) {
    [reading.hidden, editing.hidden] = [isEditing && edited === undefined, !isEditing];
    keys.hidden = isEditing;
    (isEditing ? box : card).focus();
  }

  const sendEdited = () => decide("send", "Sent", { text: box.value });
  box.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key === "Escape") setEditing(false);
    if (key === "Enter" && (ctrlKey || metaKey)) void sendEdited();
  });
  const reading = h(
    "div",
    { class: "stack" },
    h("p", { class: "drafted", dir: "auto" }, draft.text),
    draft.choices.length > 0 &&
      h(
        "p",
        { class: "row" },
        draft.choices.map(({ label }) => badge("choice", label)),
      ),
  );
  const keys = h(
    "div",
    { class: "row" },
    keyedButton("S", "Send", () => decide("send", "Sent"), "primary"),
    keyedButton("E", "Edit", () => setEditing(true)),
    keyedButton("D", "Discard", () => decide("discard", "Discarded. The conversation is yours.")),
  );
  const editing = h(
    "div",
    { class: "stack", hidden: true },
    edited !== undefined && h("p", { class: "callout warn" }, "The draft has changed while you were editing it."),
    box,
    draft.asks_for_consent &&
      h(
        "small",
        {},
        "It asks for a yes. If you change it, a yes will not count, and Baton will draft the question again.",
      ),
    h(
      "div",
      { class: "row" },
      button("Send as edited", sendEdited, "primary"),
      button("Cancel", () => setEditing(false)),
      h("small", {}, "Ctrl+Enter sends"),
    ),
  );
  const source = [...draft.procedures, ...draft.articles].join(", ");
  const card = h(
    "article",
    { class: "card pending stack", tabindex: -1, "aria-label": "Draft" },
    h("h3", { class: "row" }, `Drafted by ${draft.specialist}`, badge("pending", "Not sent"), h("small", {}, source)),
    reading,
    keys,
    editing,
    problem.element,
  );
  const unsentEdit = () => (editing.hidden || box.value === draft.text ? undefined : box.value);
  return { card, setEditing, unsentEdit };
}

/** One conversation's pending draft. Words that the user was writing outlive a draft that goes stale. */
export function pendingDraft() {
  const element = h("div");
  /** @type {{id: string, parts: ReturnType<typeof draftCard>} | undefined} */
  let shown;
  /** @type {string | undefined} */
  let edited;

  /** @param {import("./follow.js").Snapshot} snapshot */
  function show({ conversation, events }) {
    if (conversation.draft_id === shown?.id) return;
    const drafts = events.flatMap(({ type, data }) =>
      type === "draft.created" || type === "draft.decided" ? [data] : [],
    );
    const wentStale = drafts.some(({ id, state }) => id === shown?.id && state === "stale");
    if (shown) edited = wentStale ? shown.parts.unsentEdit() : undefined;
    const draft = drafts.find(({ id }) => id === conversation.draft_id);
    shown = draft && { id: draft.id, parts: draftCard(draft, edited) };
    fill(element, shown?.parts.card);
    if (!shown) return;
    const { card, setEditing } = shown.parts;
    if (edited !== undefined) return setEditing(true);
    if (drafts.at(-2)?.state !== "stale") return;
    card.inert = true;
    card.animate({ opacity: [0.4, 1] }, SETTLE_MILLISECONDS).onfinish = () => (card.inert = false);
  }
  return { element, show };
}
