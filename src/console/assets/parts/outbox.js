// Sends a chat's messages in order, however fast they are typed, and shows those that are still on their way.

import { h, sync } from "../dom.js";
import { button, problemBox } from "./widgets.js";

/** @param {(text: string, id: string) => Promise<void>} send */
export function outbox(send) {
  /** @type {{id: string, text: string}[]} */
  const waiting = [];
  const [problem, bubbles] = [problemBox(), h("div", { class: "transcript unsent" })];
  const retry = h(
    "div",
    { class: "row", hidden: true },
    button("Discard", discard, "chip"),
    button("Send again", flush, "chip"),
  );
  const draw = () =>
    sync(bubbles, waiting, ({ text }) => h("div", { class: "message own" }, h("p", { dir: "auto" }, text)));
  let isSending = false;

  function discard() {
    waiting.shift();
    problem.report();
    draw();
    return flush();
  }

  async function flush() {
    if (isSending) return;
    isSending = true;
    retry.hidden = true;
    for (let next = waiting[0]; next; next = waiting[0]) {
      const { text, id } = next;
      if (!(await problem.attempt(() => send(text, id)))) break;
      waiting.shift();
      draw();
    }
    isSending = false;
    retry.hidden = waiting.length === 0;
  }

  /**
   * @param {string} text
   * @param {string} id
   */
  function add(text, id) {
    waiting.push({ id, text });
    draw();
    void flush();
  }

  const element = h("div", { class: "outbox" }, bubbles, problem.element, retry);
  return { element, add, isEmpty: () => waiting.length === 0 };
}
