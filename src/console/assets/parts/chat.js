// A transcript, and a box to write in.

import { randomId } from "../api.js";
import { h, sync } from "../dom.js";
import { artifact, attachedFile } from "./records.js";
import { problemBox, timeOf } from "./widgets.js";

const ROLES = new Map([
  ["customer", "customer"],
  ["agent", "staff"],
  ["note", "private note"],
]);

/** @param {"customer" | "staff"} reader Whose messages go on the right. A customer sees no notes. */
export function transcript(reader) {
  const element = h("div", { class: "transcript", role: "log", "aria-label": "Transcript" });

  /** @param {Api.Message & {files?: Api.AttachedFile[]}} message */
  function bubble({ role, author, text, original, files = [], created_at }) {
    const [isOwn, label] = [(role === "customer") === (reader === "customer"), ROLES.get(role)];
    return h(
      "div",
      { class: `message ${isOwn ? "own" : ""} ${role === "note" ? "note" : ""}` },
      h("small", {}, h("b", {}, author), label && label !== author && ` · ${label}`, " · ", timeOf(created_at)),
      h("p", { dir: "auto" }, text),
      files.map(attachedFile),
      original && artifact(original),
    );
  }

  /** @param {Api.Event[]} events */
  function show(events) {
    const files = new Map(
      events.flatMap(({ type, data }) => (type === "message.files_attached" ? [[data.message_id, data.files]] : [])),
    );
    const messages = events.flatMap(({ type, data }) =>
      type === "message.created" ? [{ ...data, files: files.get(data.id) }] : [],
    );
    sync(
      element,
      messages.filter(({ role }) => reader === "staff" || role !== "note"),
      bubble,
    );
  }

  return { element, show };
}

/** @param {string} name */
const draftSetting = (name) => `baton.draft.${name}`;

/** @param {string} name */
export const forgetDraft = (name) => sessionStorage.removeItem(draftSetting(name));

/**
 * @param {object} options
 * @param {string} options.label
 * @param {string} options.draftName What is typed is kept under this name until it is sent.
 * @param {boolean} options.enterSends Otherwise it takes Ctrl or ⌘ with Enter.
 * @param {(text: string, id: string) => Promise<boolean>} options.send False if the user thought better of it.
 */
export function composer({ label, draftName, enterSends, send }) {
  const [problem, setting] = [problemBox(), draftSetting(draftName)];
  const box = h("textarea", { rows: enterSends ? 1 : 3, dir: "auto", placeholder: label, "aria-label": label });
  const submit = h("button", { class: "button primary" }, "Send");
  const saveDraft = () => sessionStorage.setItem(setting, box.value);
  box.value = sessionStorage.getItem(setting) ?? "";
  /** @type {{text: string, id: string} | undefined} Sent again under the same id, so that a retry is harmless. */
  let unconfirmed;

  async function sendTyped() {
    const typed = box.value;
    const text = typed.trim();
    if (unconfirmed?.text !== text) unconfirmed = { text, id: `console-${randomId()}` };
    if (!(await send(text, unconfirmed.id))) return;
    unconfirmed = undefined;
    if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
    saveDraft();
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    if (box.value.trim()) void problem.attempt(sendTyped);
  }

  /** @param {string} text Goes below what is typed. */
  function insert(text) {
    box.value = [box.value.trimEnd(), text].filter(Boolean).join("\n\n");
    saveDraft();
    box.focus();
  }

  const element = h("form", { class: "composer", onsubmit }, problem.element, box, submit);
  box.addEventListener("input", saveDraft);
  box.addEventListener("keydown", (event) => {
    const sends = event.ctrlKey || event.metaKey || (enterSends && !event.shiftKey);
    if (event.key !== "Enter" || event.isComposing || !sends) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return { element, box, submit, insert };
}
