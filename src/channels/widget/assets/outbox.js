// What the customer has written that the stream has not yet shown. Each message keeps its id through every retry and
// reload, and Baton stores an id once.

import { kept } from "./storage.js";

/** @import {Session} from "./session.js" */

/**
 * @typedef {object} Outgoing
 * @property {string} id
 * @property {string} text
 * @property {string} sentAt
 * @property {"sending" | "sent" | "notSent" | "tooLong"} state
 * @property {Omit<Session, "token">} [writtenIn] Unknown until there is a session.
 */

/** With the customer's offset from UTC, which says which day their "yesterday" was. */
function localTime() {
  const minutes = -Math.round(new Date().getTimezoneOffset());
  const clock = (/** @type {number} */ time) => new Date(time).toISOString();
  const offset = (minutes < 0 ? "-" : "+") + clock(Math.abs(minutes) * 60_000).slice(11, 16);
  return clock(Date.now() + minutes * 60_000).slice(0, 19) + offset;
}

/** @param {URL} server */
export function outboxFor(server) {
  const stored = kept("sessionStorage", server, "outbox", /** @type {Outgoing[]} */ ([]));
  return {
    all: stored.get,
    clear: () => stored.set([]),
    /**
     * @param {string} text
     * @param {Outgoing["writtenIn"]} writtenIn
     */
    add(text, writtenIn) {
      const id = `widget-${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;
      stored.set([...stored.get(), { id, text, sentAt: localTime(), state: "sending", writtenIn }]);
    },
    /** @param {string} id */
    remove: (id) => stored.set(stored.get().filter((message) => message.id !== id)),
    /**
     * @param {string} id
     * @param {Outgoing["state"]} state
     */
    mark: (id, state) =>
      stored.set(stored.get().map((message) => (message.id === id ? { ...message, state } : message))),
    /**
     * A message is sent only to the conversation that it was written in. A visitor's is handed back to them, and a
     * signed-in customer's is not for whoever has signed in since.
     * @param {Session} session
     */
    bindTo({ conversation, isVisitor }) {
      const writtenIn = { conversation, isVisitor };
      /** @type {(message: Outgoing) => Outgoing[]} */
      const bound = (message) => {
        if ((message.writtenIn ?? writtenIn).conversation === conversation) return [{ ...message, writtenIn }];
        const isHandedBack = message.writtenIn?.isVisitor && message.state !== "sent";
        return isHandedBack ? [{ ...message, writtenIn, state: "notSent" }] : [];
      };
      stored.set(stored.get().flatMap(bound));
    },
  };
}
