// One conversation, as staff see it.

import { Problem, conversationPath, post } from "../api.js";
import { fill, h, stayAtEnd, sync } from "../dom.js";
import { cost, count, sum } from "../format.js";
import { composer, transcript } from "../parts/chat.js";
import { commands } from "../parts/commands.js";
import { follow } from "../parts/follow.js";
import { pendingCards } from "../parts/pending.js";
import { facts, requestLines } from "../parts/records.js";
import { timeline } from "../parts/timeline.js";
import { badge, button, empty, pageHead, problemBox, prose, timeOf, timeSince } from "../parts/widgets.js";

/** @import {Snapshot} from "../parts/follow.js" */

/**
 * A reply and a note each have their own box, so that a half-written note cannot go out as a reply.
 * @param {string} id
 */
function replyOrNote(id) {
  /** @type {{element: HTMLElement, tab: HTMLElement}[]} */
  const modes = [
    { role: "agent", name: "Reply", label: "Reply to the customer", verb: "Send reply" },
    { role: "note", name: "Private note", label: "Write a note that only staff see", verb: "Add note" },
  ].map(({ role, name, label, verb }, index) => {
    /** @type {(text: string, messageId: string) => Promise<unknown>} */
    const send = (text, messageId) => post(`${conversationPath(id)}/messages?wait=0`, { id: messageId, role, text });
    const { element, submit } = composer({ label, draftName: `${role}.${id}`, enterSends: false, send });
    const onchange = () => modes.forEach((mode) => (mode.element.hidden = mode.element !== element));
    fill(submit, verb);
    element.classList.add(role);
    element.hidden = index > 0;
    return {
      element,
      tab: h("label", {}, h("input", { type: "radio", name: "mode", checked: index === 0, onchange }), name),
    };
  });
  const warning = h("small", { class: "muted" }, "A reply takes the conversation over.");
  const tabs = h(
    "div",
    { class: "tabs", role: "radiogroup", "aria-label": "What to write" },
    modes.map(({ tab }) => tab),
  );
  return {
    element: h(
      "div",
      { class: "writing" },
      h("div", { class: "row" }, tabs, warning),
      modes.map(({ element }) => element),
    ),
    warning,
  };
}

/** @param {Snapshot} snapshot */
function particulars({ conversation, events }) {
  const { id, owner, handoff_id, customer, language, context, open_requests, usage, created_at } = conversation;
  const [handoff] = events.flatMap(({ type, data }) =>
    type === "handoff.created" && data.id === handoff_id ? [data] : [],
  );
  const uses = Object.values(usage);
  const [tokens, spent] = [
    sum(uses.map((use) => use.input_tokens + use.output_tokens)),
    sum(uses.map((use) => use.cost ?? 0)),
  ];
  const why = owner?.kind === "human" && handoff && [h("b", {}, "Why people have it. "), ...prose(handoff.message)];
  const known = facts({
    conversation: id,
    started: timeOf(created_at),
    customer,
    language,
    context,
    open_requests: requestLines(open_requests),
    model_use: tokens > 0 && `${count(tokens)} tokens${spent > 0 ? `, costing ${cost(spent)}` : ""}`,
  });
  return h("div", { class: "stack" }, why && h("p", { class: "callout warn" }, why), known);
}

/** @param {Visit} visit */
export function conversationPage(visit) {
  const id = visit.query.get("id") ?? "";
  const [messages, events, pending, writing] = [transcript("staff"), timeline(), pendingCards(), replyOrNote(id)];
  const [loading, commanding] = [problemBox(), problemBox()];
  const [subject, standing, buttons] = [h("span"), h("span", { class: "row" }), h("div", { class: "row" })];
  const about = h("div", { class: "about" });
  const chatBody = h("div", { class: "pane-body", tabindex: 0 }, messages.element, pending.element);
  const deskBody = h("div", { class: "pane-body", tabindex: 0 }, about, events.element);
  const content = [
    pageHead(subject, standing, buttons),
    commanding.element,
    h(
      "div",
      { class: "split" },
      h("section", { class: "card pane" }, h("header", {}, h("h2", {}, "Transcript")), chatBody, writing.element),
      h("section", { class: "card pane" }, h("header", {}, h("h2", {}, "Timeline")), deskBody),
    ),
  ];
  const page = h("div", { class: "page tall" }, loading.element);
  /** @type {Snapshot} */
  let latest;

  /** @param {Snapshot} snapshot */
  function show(snapshot) {
    const { conversation } = snapshot;
    const { owner, status, priority, waiting_since } = conversation;
    const isFirst = !page.contains(buttons);
    latest = snapshot;
    if (isFirst) fill(page, loading.element, content);
    fill(subject, conversation.subject || id);
    fill(
      standing,
      badge(status),
      badge(priority, `Priority: ${priority}`),
      badge("owner", `Owner: ${owner?.name ?? "nobody"}`),
      waiting_since && h("span", {}, "Waiting ", timeSince(waiting_since)),
    );
    sync(
      buttons,
      commands(visit, () => latest, commanding.attempt),
      ({ id: label, run, kind }) => button(label, run, kind),
    );
    writing.warning.hidden = owner?.kind === "human";
    stayAtEnd(chatBody, () => {
      messages.show(snapshot.events);
      pending.show(snapshot);
    });
    stayAtEnd(deskBody, () => {
      sync(about, [conversation], () => particulars(snapshot));
      events.show(snapshot.events);
    });
    if (isFirst) deskBody.scrollTop = 0;
  }

  /** @param {unknown} [error] */
  function report(error) {
    if (!(error instanceof Problem && error.code === "not_found")) return loading.report(error);
    const back = h("a", { href: "#/inbox" }, "Back to the inbox");
    fill(
      page,
      empty("inbox", "No such conversation", `There is none with the id “${id}”. It may have been erased.`, back),
    );
  }

  follow(id, visit.signal, show, report);
  return page;
}
