// A transcript, and a box to write in.

import { randomId } from "../api.js";
import { h, sync } from "../dom.js";
import { artifact } from "./records.js";
import { problemBox, timeOf } from "./widgets.js";

const ROLES = new Map([
  ["customer", "customer"],
  ["agent", "staff"],
  ["note", "private note"],
]);

/** @param {"customer" | "staff"} reader Whose messages go on the right. A customer sees no notes. */
export function transcript(reader) {
  const element = h("div", { class: "transcript", role: "log", "aria-label": "Transcript" });

  /** @param {Api.Message} message */
  function bubble({ role, author, text, original, created_at }) {
    const [isOwn, label] = [(role === "customer") === (reader === "customer"), ROLES.get(role)];
    return h(
      "div",
      { class: `message ${isOwn ? "own" : ""} ${role === "note" ? "note" : ""}` },
      h("small", {}, h("b", {}, author), label && label !== author && ` · ${label}`, " · ", timeOf(created_at)),
      h("p", { dir: "auto" }, text),
      original && artifact(original),
    );
  }

  /** @param {Api.Event[]} events */
  function show(events) {
    const messages = events.flatMap(({ type, data }) => (type === "message.created" ? [data] : []));
    sync(
      element,
      messages.filter(({ role }) => reader === "staff" || role !== "note"),
      bubble,
    );
  }

  return { element, show };
}

/**
 * @param {object} options
 * @param {string} options.label
 * @param {string} options.draftName What is typed is kept under this name until it is sent.
 * @param {boolean} options.enterSends Otherwise it takes Ctrl or ⌘ with Enter.
 * @param {(text: string, id: string) => Promise<unknown>} options.send
 */
export function composer({ label, draftName, enterSends, send }) {
  const [problem, setting] = [problemBox(), `baton.draft.${draftName}`];
  const box = h("textarea", { rows: enterSends ? 1 : 3, dir: "auto", placeholder: label, "aria-label": label });
  const submit = h("button", { class: "button primary" }, "Send");
  box.value = sessionStorage.getItem(setting) ?? "";
  /** @type {{text: string, id: string} | undefined} Sent again under the same id, so that a retry is harmless. */
  let unconfirmed;

  /** @param {string} text */
  async function say(text) {
    const message = unconfirmed?.text === text ? unconfirmed : { text, id: `console-${randomId()}` };
    return problem.attempt(async () => {
      unconfirmed = message;
      await send(text, message.id);
      unconfirmed = undefined;
    });
  }

  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    const typed = box.value;
    if (!typed.trim() || !(await say(typed.trim()))) return;
    if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
    sessionStorage.setItem(setting, box.value);
  }

  const element = h("form", { class: "composer", onsubmit }, problem.element, box, submit);
  box.addEventListener("input", () => sessionStorage.setItem(setting, box.value));
  box.addEventListener("keydown", (event) => {
    const sends = event.ctrlKey || event.metaKey || (enterSends && !event.shiftKey);
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return { element, box, submit, say };
}
