// The messages, and the buttons of the latest.

import { button, element, withLinks } from "./elements.js";

/** @import {ChatState} from "./chat.js" */
/** @import {Outgoing} from "./outbox.js" */
/** @import {Texts} from "./texts.js" */

/**
 * @param {Texts} texts
 * @param {Api.Role} role
 */
export const speaker = (texts, role) =>
  role === "customer" ? texts.you : role === "agent" ? texts.staff : texts.assistant;

/**
 * @param {Texts} texts
 * @param {{choose: (text: string) => void, edit: (message: Outgoing) => void}} actions
 */
export function transcriptView(texts, { choose, edit }) {
  /**
   * @param {Api.Role} role
   * @param {string} text
   */
  function bubble(role, text) {
    const isOwn = role === "customer";
    const name = element("span", { class: isOwn ? "unseen" : "speaker" }, speaker(texts, role));
    const words = element("p", { dir: "auto" }, ...(isOwn ? [text] : withLinks(text)));
    return element("div", { class: isOwn ? "message own" : "message" }, name, words);
  }

  /** @param {Outgoing} message */
  function outgoingBubble(message) {
    const { state, text } = message;
    const drawn = bubble("customer", text);
    if (state === "sending") drawn.append(element("small", {}, texts.sending));
    if (state === "notSent" || state === "tooLong") {
      drawn.append(
        element(
          "small",
          { role: "alert" },
          texts[state],
          " ",
          button({}, () => edit(message), texts.edit),
        ),
      );
    }
    return drawn;
  }

  const [stored, tail] = [element("div"), element("div")];
  const dots = element("div", { class: "dots", "aria-hidden": "true" }, element("i"), element("i"), element("i"));
  // The panel announces new replies itself. As a live region, this would read out the whole history at each reload.
  const attributes = { class: "log", role: "log", "aria-live": "off", "aria-label": texts.conversation, tabindex: "0" };
  const log = element("div", attributes, bubble("assistant", texts.welcome), stored, tail, dots);
  /** @type {Api.Message[]} */
  let drawnList = [];
  let drawnTail = "";

  const scrollToEnd = () => (log.scrollTop = log.scrollHeight);

  /**
   * What has not changed keeps its elements, and so its focus and its selection.
   * @param {ChatState} state
   */
  function show({ messages, outgoing, isWorking }) {
    const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 80;
    if (messages !== drawnList) stored.replaceChildren();
    drawnList = messages;
    for (const { role, text } of messages.slice(stored.childElementCount)) stored.append(bubble(role, text));

    const latest = messages.at(-1);
    const isAnswered = outgoing.some(({ state }) => state === "sending" || state === "sent");
    const choices = isAnswered ? [] : (latest?.choices ?? []);
    const tailNow = JSON.stringify([latest?.id, choices, outgoing]);
    if (tailNow !== drawnTail) {
      const buttons = choices.map(({ label, text }) => button({ dir: "auto" }, () => choose(text), label));
      tail.replaceChildren(element("div", { class: "choices" }, ...buttons), ...outgoing.map(outgoingBubble));
      drawnTail = tailNow;
    }
    dots.hidden = !isWorking;
    if (wasAtEnd) scrollToEnd();
  }

  return { log, show, scrollToEnd };
}
