// Buttons that one key presses.

import { h } from "../dom.js";

/**
 * @param {string} key
 * @param {string} label
 * @param {() => unknown} onclick
 */
export const keyedButton = (key, label, onclick, kind = "", title = "") =>
  h(
    "button",
    { type: "button", class: `button ${kind}`, "aria-keyshortcuts": key, title: title || undefined, onclick },
    h("kbd", { "aria-hidden": "true" }, key),
    label,
  );

/**
 * A key presses the button, or enters the field, that has it as its shortcut.
 * @param {HTMLElement} page
 * @param {AbortSignal} signal
 * @param {() => void} leaveField What Escape does in a field.
 */
export function obeyKeys(page, signal, leaveField) {
  /** @param {KeyboardEvent} event */
  function obey(event) {
    if (document.querySelector("dialog[open]")) return;
    const isTyping = event.target instanceof Element && event.target.matches("input, select, textarea");
    if (isTyping && event.key === "Escape") leaveField();
    // A key that is held down would answer for what nobody has read.
    if (isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    const control = page.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`);
    if (!(control instanceof HTMLElement) || control.closest("[hidden], [inert]")) return;
    event.preventDefault();
    if (control instanceof HTMLInputElement) control.focus();
    else control.click();
  }
  document.addEventListener("keydown", obey, { signal });
}
