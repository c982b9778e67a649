// Asks before something is done.

import { h } from "../dom.js";
import { button, problemBox } from "./widgets.js";

/** @import {Children} from "../dom.js" */

/**
 * It stays open, with what was typed, if the command fails. Once it has closed, says whether the command was done.
 * @param {object} dialog
 * @param {string} dialog.title
 * @param {string} dialog.explanation
 * @param {Children} [dialog.fields]
 * @param {string} dialog.verb
 * @param {string} [dialog.kind]
 * @param {() => Promise<unknown>} [dialog.command]
 * @returns {Promise<boolean>}
 */
export function ask({ title, explanation, fields, verb, kind = "primary", command = async () => {} }) {
  const problem = problemBox();
  /** @param {Event} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (await problem.attempt(command)) dialog.close("done");
  }
  const buttons = [button("Cancel", () => dialog.close()), h("button", { class: `button ${kind}` }, verb)];
  /** @type {HTMLDialogElement} */
  const dialog = h(
    "dialog",
    { "aria-label": title },
    h(
      "form",
      { class: "stack", onsubmit },
      h("h2", { dir: "auto" }, title),
      h("p", { class: "muted" }, explanation),
      fields,
      problem.element,
      h("div", { class: "row end" }, buttons),
    ),
  );
  const main = document.querySelector("main");
  main?.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      // The button that opened it may have gone meanwhile.
      if (document.activeElement === document.body) main?.focus({ preventScroll: true });
      resolve(dialog.returnValue === "done");
    }),
  );
}
