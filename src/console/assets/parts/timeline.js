// A conversation's events, told as what Baton did.

import { list } from "../api.js";
import { h, sync } from "../dom.js";
import { count, duration, escalation, words } from "../format.js";
import { icon } from "./icons.js";
import { decisionDetails, facts, handoffDetails, json, pairs, requestLines, returnDetails } from "./records.js";
import { badge, disclosure, prose, timeOf, touchedHref } from "./widgets.js";

/** @import {Children} from "../dom.js" */
/** @typedef {{picture?: import("./icons.js").IconName, tone?: string, title: Children, details?: Children}} Entry */

/** @param {string} name */
const who = (name) => h("b", {}, name);

/** @param {string | null} text */
const remark = (text) => text && h("p", { class: "muted", dir: "auto" }, prose(text));

/**
 * @param {string} conversation
 * @param {Api.ActionNews} call
 * @returns {Entry}
 */
function callEntry(conversation, { id, specialist, tool, effect, arguments: values, state, error }) {
  async function result() {
    /** @type {List<Api.Action>} */
    const ledger = await list("v1/actions", { conversation_id: conversation });
    return json(ledger.items.find((action) => action.id === id)?.result ?? null);
  }
  return {
    picture: "tool",
    tone: state === "succeeded" ? "good" : "warn",
    title: [who(specialist), " called ", h("code", {}, tool), " ", badge(state, `${words(effect)} ${state}`)],
    details: [pairs(values), remark(error), state === "succeeded" && disclosure("The result", result)],
  };
}

const DRAFT_ENDS = { pending: "made", sent: "sent unchanged", edited: "edited and sent", discarded: "discarded" };

/** @param {Api.Basis} basis Each part links to the conversations that have it too. */
function basisInWords({ desk_versions = [], procedures = [], articles = [] }) {
  const uses = { procedure: procedures, article: articles, desk_version: desk_versions };
  const links = Object.entries(uses).flatMap(([kind, names]) =>
    names.map((name) => h("a", { href: touchedHref({ [kind]: name }) }, `${words(kind).toLowerCase()} ${name}`)),
  );
  return ["End of the turn", ...links.flatMap((link) => [" · ", link])];
}

/** @param {Api.Meaning} meaning */
function meaningInWords(meaning) {
  switch (meaning.kind) {
    case "give":
    case "correct":
      return `${meaning.kind}: ${words(meaning.detail)} = ${JSON.stringify(meaning.value)}`;
    case "choose":
      return `choose: ${meaning.label}`;
    case "condition":
      return `condition: ${meaning.words}`;
    case "request":
      return `request: ${meaning.name}`;
    default:
      return words(meaning.kind);
  }
}

/**
 * @param {Api.Event} event
 * @returns {Entry | undefined} Nothing for what the transcript or the heading already shows.
 */
function entry({ type, data, by, conversation_id }) {
  const byWhom = by ? [" by ", who(by)] : [];
  switch (type) {
    case "message.understood": {
      const meanings = data.meanings.map(meaningInWords).join("; ");
      return {
        title: [who(data.specialist), " understood ", h("code", {}, meanings)],
        details: remark(data.reasoning),
      };
    }
    case "triage.decided": {
      const verdict = data.category
        ? ["Triage chose ", who(data.category), data.label && ` (${data.label})`]
        : ["Triage was not sure"];
      const title = [...verdict, " ", badge(data.priority, `${words(data.priority)} priority`)];
      return { picture: "route", tone: "accent", title, details: decisionDetails(data) };
    }
    case "triage.corrected": {
      const from =
        data.previous_category === data.category ? ["back"] : ["from ", who(data.previous_category ?? "no route")];
      const title = ["Route corrected ", ...from, " to ", who(data.category), ...byWhom];
      return {
        picture: "route",
        tone: "warn",
        title,
        details: h("p", { class: "muted" }, "Triage learns from ", h("q", { dir: "auto" }, data.text)),
      };
    }
    case "triage.correction_removed":
      return { picture: "route", title: ["The correction to ", who(data.category), " was undone", ...byWhom] };
    case "handoff.created": {
      if (data.from === data.to)
        return { picture: "inbox", title: ["Returned to the queue ", who(data.to), ...byWhom] };
      const title = ["Handoff from ", who(data.from), " to ", who(data.to), ...byWhom];
      return { picture: "handoff", tone: "accent", title, details: handoffDetails(data) };
    }
    case "handoff.accepted":
      return { picture: "person", tone: "good", title: [who(data.by ?? "The owner"), " took the conversation"] };
    case "assignee.changed": {
      const from = data.previous ? [" from ", who(data.previous)] : [];
      const title =
        by === data.assignee
          ? [who(by), " took the conversation", ...from]
          : ["Assigned to ", who(data.assignee), ...byWhom];
      return { picture: "person", tone: "good", title };
    }
    case "handoff.declined":
      return { title: [who(data.by ?? "The owner"), " declined the offer"], details: remark(data.reason) };
    case "handoff.expired":
      return { title: "The offer ended", details: remark(data.reason) };
    case "owner.changed":
      if (data.owner) return undefined;
      if (by && data.reason === "It was reset.")
        return { picture: "back", title: [who(by), " handed it back to Baton"] };
      return { title: [who(data.previous ?? ""), " no longer owns it. ", data.reason] };
    case "conversation.escalated":
      return { picture: "person", tone: "warn", title: ["Went to people ", badge("pending", escalation(data.reason))] };
    case "requests.changed":
      return {
        title: data.open_requests.length ? "Set aside for later" : "No request is left waiting",
        details: facts({ requests: requestLines(data.open_requests) }),
      };
    case "customer.signed_in":
      return { title: ["The customer signs in as ", h("code", {}, data.customer_id)] };
    case "procedure.started":
      return { title: [who(data.specialist), " follows the procedure ", h("code", {}, data.procedure)] };
    case "model.called": {
      const { model, usage, milliseconds, error } = data.call;
      const figures = `${count(usage.input_tokens + usage.output_tokens)} tokens, ${duration(milliseconds)}`;
      return {
        title: [
          who(data.specialist),
          " asked ",
          h("code", {}, model),
          ` (${figures}) `,
          error && badge("failed", words(error)),
        ],
      };
    }
    case "consult.started":
      return {
        picture: "chat",
        tone: "accent",
        title: [who(data.from), " consulted ", who(data.to)],
        details: remark(data.message),
      };
    case "action.started":
    case "action.finished":
      return callEntry(conversation_id, data);
    case "action.repeated":
      return {
        picture: "tool",
        title: [h("code", {}, data.tool), " had already run, so its result was used again"],
        details: pairs(data.arguments),
      };
    case "action.settled":
      return {
        picture: "tool",
        title: [who(data.by ?? "Staff"), " settled ", h("code", {}, data.tool), " ", badge(data.state)],
        details: remark(data.comment ?? null),
      };
    case "action.answered_late":
      return {
        picture: "tool",
        tone: "warn",
        title: [h("code", {}, data.tool), " answered late ", badge(data.answer.succeeded ? "succeeded" : "failed")],
        details: remark(data.answer.text),
      };
    case "action.refused":
      return {
        picture: "tool",
        tone: "bad",
        title: [h("code", {}, data.tool), " was not run ", badge("refused")],
        details: remark(data.reason),
      };
    case "approval.requested":
      return {
        picture: "approvals",
        tone: "warn",
        title: [h("code", {}, data.tool), " was held for approval"],
        details: remark(data.reason),
      };
    case "approval.decided": {
      const title = [
        badge(data.state),
        " ",
        h("code", {}, data.tool),
        ...(data.decided_by ? [" by ", who(data.decided_by)] : []),
      ];
      return {
        picture: "approvals",
        tone: data.state === "approved" ? "good" : "bad",
        title,
        details: remark(data.comment),
      };
    }
    case "draft.decided":
      return {
        picture: "chat",
        tone: data.state === "sent" ? "good" : "plain",
        title: data.state === "stale" ? "A draft went stale" : [`A draft was ${DRAFT_ENDS[data.state]}`, ...byWhom],
        details: [remark(data.comment), data.state !== "sent" && disclosure("The draft", () => remark(data.text))],
      };
    case "turn.ended":
      return data.basis && { title: basisInWords(data.basis) };
    case "return_packet.created": {
      const title = [
        who(by ?? data.specialist),
        data.consulted_by ? ` answered ${data.consulted_by} ` : " returned ",
        badge(data.status),
      ];
      return {
        picture: "back",
        tone: data.status === "complete" ? "good" : "plain",
        title,
        details: returnDetails(data),
      };
    }
    case "message.ignored":
      return { title: "A message was stored and not answered", details: remark(data.reason) };
    case "message.predates_question":
      return { title: "The customer had not seen the open confirmation, so a yes here does not count" };
    case "message.trimmed":
      return { title: "A long message was cut; the whole of it is kept" };
    case "turn.resumed":
      return { title: "Interrupted work was taken up again" };
    case "case.closed":
      return { picture: "check", title: [who(data.by), " closed the case"], details: remark(data.comment) };
    case "case.rated":
      return {
        picture: "check",
        tone: data.rating === "solved" ? "good" : "bad",
        title: ["The customer rated it: ", who(words(data.rating))],
      };
    case "case.opened":
      return { title: ["A case was opened", ...byWhom] };
    default:
      return undefined;
  }
}

/** @param {Api.Event} event */
function draw(event) {
  if (event.type === "message.created") {
    const quote = event.data.role === "customer" && h("q", { dir: "auto" }, event.data.text.slice(0, 200));
    return h("li", { class: "turn", hidden: !quote }, quote, timeOf(event.created_at));
  }
  const told = entry(event);
  if (!told) return h("li", { hidden: true });
  const { picture = "dot", tone = "plain", title, details } = told;
  return h(
    "li",
    { class: `entry ${picture === "dot" ? "minor" : ""}` },
    h("span", { class: `marker ${tone}` }, icon(picture)),
    h("div", { class: "stack" }, h("p", {}, title), details),
  );
}

export function timeline() {
  const element = h("ol", { class: "timeline" });
  /** @param {Api.Event[]} events */
  function show(events) {
    const finished = new Set(events.flatMap(({ type, data }) => (type === "action.finished" ? [data.id] : [])));
    /** @type {(event: Api.Event, index: number) => boolean} Whether another entry, or the heading, tells it. */
    const isToldElsewhere = ({ type, data }, index) =>
      (type === "case.opened" && index === 0) ||
      (type === "action.started" && finished.has(data.id)) ||
      (type === "handoff.accepted" && events[index + 1]?.type === "assignee.changed");
    sync(
      element,
      events.filter((event, index) => !isToldElsewhere(event, index)),
      draw,
    );
  }
  return { element, show };
}
