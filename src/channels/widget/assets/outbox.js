// What the customer has written that the stream has not yet shown. Each message keeps its id through every retry and
// reload, and Baton stores an id once.

import { kept } from "./storage.js";

/** @import {Session} from "./session.js" */

/**
 * @typedef {object} Outgoing
 * @property {string} id
 * @property {string} text
 * @property {string} sentAt
 * @property {string} [lastSeen] The last reply on the screen when it was written. A yes is to no later question.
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
    /** @param {Pick<Outgoing, "text" | "lastSeen" | "writtenIn">} written */
    add(written) {
      const id = `widget-${crypto.getRandomValues(new BigUint64Array(2)).join("")}`;
      stored.set([...stored.get(), { ...written, id, sentAt: localTime(), state: "sending" }]);
    },
    /** @param {string} id */
    remove: (id) => stored.set(stored.get().filter((message) => message.id !== id)),
    /**
     * @param {string} id
     * @param {Outgoing["state"]} state
     */
    mark: (id, state) =>
      stored.set(stored.get().map((message) => (message.id === id ? { ...message, state } : message))),
    /** For a page that has just loaded: nothing shows that whoever wrote these is still the one who is signed in. */
    handBackUnbound: () =>
      stored.set(stored.get().map((message) => (message.writtenIn ? message : { ...message, state: "notSent" }))),
    /**
     * A message is sent only to the conversation that it was written in. A visitor's is handed back to them. A
     * signed-in customer's waits for them to sign in again, and is not for whoever else does.
     * @param {Session} session
     */
    bindTo({ conversation, isVisitor }) {
      const here = { conversation, isVisitor };
      /** @type {(message: Outgoing) => Outgoing[]} */
      const bound = (message) => {
        const { writtenIn = here, state } = message;
        if (writtenIn.conversation === conversation) return [{ ...message, writtenIn }];
        if (state === "sent") return [];
        if (writtenIn.isVisitor) return [{ ...message, writtenIn: here, lastSeen: undefined, state: "notSent" }];
        return isVisitor ? [message] : [];
      };
      stored.set(stored.get().flatMap(bound));
    },
  };
}
