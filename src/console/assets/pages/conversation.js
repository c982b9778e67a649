// One conversation, as staff see it.

import { isProblem, ownName } from "../api.js";
import { fill, h, stayAtEnd, sync } from "../dom.js";
import { cost, count, customerName, sum } from "../format.js";
import { transcript } from "../parts/chat.js";
import { commands } from "../parts/commands.js";
import { follow } from "../parts/follow.js";
import { obeyKeys } from "../parts/keys.js";
import { pendingCards } from "../parts/pending.js";
import { inboxHref } from "../parts/place.js";
import { facts, requestLines } from "../parts/records.js";
import { timeline } from "../parts/timeline.js";
import { badge, button, empty, pageHead, problemBox, prose, statusBadge, timeOf, timeSince } from "../parts/widgets.js";
import { forgetDrafts, writingArea } from "../parts/writing.js";

/** @import {Snapshot} from "../parts/follow.js" */

/** @param {Snapshot} snapshot */
function whyPeopleHaveIt({ conversation, events, unsettled }) {
  if (conversation.owner?.kind !== "human") return undefined;
  const escalation = events.findLast((event) => event.type === "conversation.escalated");
  const settlement = events.findLast((event) => event.type === "action.settled");
  if (escalation?.data.reason === "unknown_outcome" && settlement && unsettled.length === 0) {
    const { by, tool, state, comment } = settlement.data;
    const verdict = `${by} found that \`${tool}\` ${state === "succeeded" ? "happened" : "did not happen"}. `;
    return h("p", { class: "callout good" }, h("b", {}, "Settled. "), prose(verdict), comment);
  }
  const handoff = events.findLast((event) => event.type === "handoff.created");
  return handoff && h("p", { class: "callout warn" }, h("b", {}, "Why people have it. "), prose(handoff.data.message));
}

/** @param {Snapshot} snapshot */
function particulars(snapshot) {
  const { id, customer, language, context, open_requests, usage, created_at } = snapshot.conversation;
  const uses = Object.values(usage);
  const [tokens, spent] = [
    sum(uses.map((use) => use.input_tokens + use.output_tokens)),
    sum(uses.map((use) => use.cost ?? 0)),
  ];
  const known = facts({
    conversation: id,
    started: timeOf(created_at),
    customer,
    language,
    context,
    open_requests: requestLines(open_requests),
    model_use: tokens > 0 && `${count(tokens)} tokens${spent > 0 ? `, costing ${cost(spent)}` : ""}`,
  });
  return h("div", { class: "stack" }, whyPeopleHaveIt(snapshot), known);
}

/** @param {Visit} visit */
export function conversationPage(visit) {
  const id = visit.query.get("id") ?? "";
  /** @type {Snapshot} */
  let latest;
  const view = { shown: () => latest, read: follow(id, visit.signal, show, report) };
  const [messages, events, pending] = [transcript("staff"), timeline(), pendingCards()];
  let writing = writingArea(visit, id, view);
  const [loading, commanding] = [problemBox(), problemBox()];
  const [subject, standing, buttons] = [h("span"), h("span", { class: "row" }), h("div", { class: "row" })];
  const about = h("div", { class: "about" });
  const chatBody = h("div", { class: "pane-body", tabindex: 0 }, messages.element, pending.element);
  const deskBody = h("div", { class: "pane-body", tabindex: 0 }, about, events.element);
  // Suggestions and warnings take their room from the transcript, whose last line should stay in sight.
  new ResizeObserver(() => stayAtEnd(chatBody, () => {})).observe(chatBody);
  const content = [
    h("a", { class: "back", href: inboxHref() }, "← Inbox"),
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

  /** @param {Snapshot} snapshot */
  function show(snapshot) {
    const { conversation } = snapshot;
    const { owner, assignee, customer, priority, waiting_since } = conversation;
    const isFirst = !page.contains(buttons);
    latest = snapshot;
    if (isFirst) fill(page, loading.element, content);
    fill(subject, conversation.subject || id);
    fill(
      standing,
      customer && h("b", {}, customerName(customer)),
      statusBadge(conversation),
      badge(priority, `Priority: ${priority}`),
      badge("owner", `Owner: ${owner?.name ?? "nobody"}`),
      assignee === null
        ? owner?.kind === "human" && badge("unassigned")
        : badge("assigned", assignee === ownName(visit.desk) ? "Assigned to you" : `Assigned to ${assignee}`),
      waiting_since && h("span", {}, "Waiting ", timeSince(waiting_since)),
    );
    sync(buttons, commands(visit, view, commanding.attempt), ({ id: label, run, kind }) => button(label, run, kind));
    stayAtEnd(chatBody, () => {
      writing.show(snapshot);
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
    if (!isProblem(error, "not_found")) return loading.report(error);
    if (page.querySelector(":scope > .empty")) return;
    // Nothing of it may stay on the screen, or in the tab's storage.
    document.querySelector("dialog")?.close();
    forgetDrafts(id);
    const blank = writingArea(visit, id, view);
    writing.element.replaceWith(blank.element);
    writing = blank;
    const back = h("a", { href: inboxHref() }, "Back to the inbox");
    const notice = latest
      ? empty("inbox", "This conversation has been erased", "Nothing more can be sent in it.", back)
      : empty("inbox", "No such conversation", `There is none with the id “${id}”. It may have been erased.`, back);
    fill(page, notice);
  }

  obeyKeys(page, visit.signal, () => chatBody.focus());
  return page;
}
