// Where staff write to the customer, or to each other.

import { conversationPath, ownName, post } from "../api.js";
import { fill, h, sync } from "../dom.js";
import { composer, forgetDraft } from "./chat.js";
import { ask } from "./dialog.js";
import { guard } from "./guard.js";
import { suggestedArticles } from "./suggestions.js";
import { button } from "./widgets.js";

/** @import {Snapshot, View} from "./follow.js" */

/** @param {string} id Of a conversation that has been erased. */
export const forgetDrafts = (id) => ["agent", "note"].forEach((role) => forgetDraft(`${role}.${id}`));

/**
 * What the user has to agree to before a reply goes out, if anything.
 * @param {Api.Conversation} conversation
 * @param {string} me
 */
function caution({ status, assignee }, me) {
  if (status === "closed") {
    const explanation = "A reply opens a new case, which will be yours.";
    return { title: "This case is closed", explanation, verb: "Reply in a new case" };
  }
  if (assignee === null || assignee === me) return undefined;
  const explanation = "They may be answering too. It stays theirs if you reply.";
  return { title: `${assignee} has this conversation`, explanation, verb: "Reply anyway" };
}

/**
 * A reply and a note each have their own box, so that a half-written note cannot go out as a reply.
 * @param {Visit} visit
 * @param {string} id
 * @param {View} view
 */
export function writingArea({ desk }, id, view) {
  const me = ownName(desk);
  const path = () => `${conversationPath(id)}/messages?wait=0`;

  /** @type {(text: string, messageId: string) => Promise<boolean>} */
  async function sendReply(text, messageId) {
    const [guarded, question] = [guard(view), caution(view.shown().conversation, me)];
    if (question && !(await ask(question))) return false;
    await guarded((expected_version) => post(path(), { id: messageId, role: "agent", text, expected_version }));
    return true;
  }

  /** @type {(text: string, messageId: string) => Promise<boolean>} */
  async function sendNote(text, messageId) {
    await guard(view)((expected_version) => post(path(), { id: messageId, role: "note", text, expected_version }));
    return true;
  }

  const reply = composer({
    label: "Reply to the customer",
    draftName: `agent.${id}`,
    enterSends: false,
    send: sendReply,
  });
  const note = composer({
    label: "Write a note that only staff see",
    draftName: `note.${id}`,
    enterSends: false,
    send: sendNote,
  });
  const [warning, untold, articles] = [
    h("small"),
    h("div", { class: "stack untold" }),
    suggestedArticles(reply.insert),
  ];
  const replying = h("div", {}, untold, articles.element, reply.element);
  fill(reply.submit, "Send reply");
  fill(note.submit, "Add note");
  note.element.classList.add("note");
  note.element.hidden = true;

  const noteTab = h("input", { type: "radio", name: "mode" });
  function onchange() {
    replying.hidden = noteTab.checked;
    note.element.hidden = !noteTab.checked;
  }
  const tabs = h(
    "div",
    { class: "tabs", role: "radiogroup", "aria-label": "What to write", onchange },
    h("label", {}, h("input", { type: "radio", name: "mode", checked: true }), "Reply"),
    h("label", {}, noteTab, "Private note"),
  );

  /** @param {Snapshot} snapshot */
  function show({ conversation, events }) {
    const question = caution(conversation, me);
    const consequence = conversation.assignee === null && "A reply takes the conversation over.";
    fill(warning, question ? `${question.title}.` : consequence);
    warning.className = question ? "badge warn" : "";
    const notices = (conversation.unsent_notices ?? []).map((text) => ({ id: text }));
    sync(untold, notices, ({ id: text }) =>
      h(
        "p",
        { class: "callout warn row" },
        h("span", {}, h("b", {}, "Baton has yet to tell the customer: "), text),
        button("Use in the reply", () => reply.insert(text)),
      ),
    );
    void articles.show(events);
  }

  return {
    element: h("div", { class: "writing" }, h("div", { class: "row" }, tabs, warning), replying, note.element),
    show,
  };
}
