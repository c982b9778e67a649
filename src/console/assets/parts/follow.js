// Keeps up with one conversation.

import { conversationPath, get, list } from "../api.js";
import { keepFresh } from "../live.js";

/**
 * @typedef {object} Snapshot
 * @property {Api.Conversation} conversation
 * @property {Api.Event[]} events
 * @property {Api.Approval[]} approvals The pending ones.
 * @property {Api.Action[]} unsettled Writes of unknown outcome.
 */

/**
 * @typedef {object} View What a user has before them.
 * @property {() => Snapshot} shown
 * @property {() => Promise<Snapshot>} read Shows the conversation as it is now, and gives it.
 */

/**
 * Leaves out what happened after the conversation was read, so that the transcript is never ahead of the heading and its
 * warnings. Those events bring about another read.
 * @param {Api.Event[]} events
 * @param {Api.Conversation} conversation
 */
function asOf(events, { updated_at, status }) {
  const last = events.findLastIndex(({ created_at }) => created_at === updated_at);
  // A case that closes by itself keeps its `updated_at`.
  return last < 0 || status === "closed" ? events : events.slice(0, last + 1);
}

/**
 * Gives a function that reads it afresh.
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(snapshot: Snapshot) => void} show
 * @param {(error?: unknown) => void} report
 */
export function follow(id, signal, show, report) {
  /** @type {{began?: string, events: Api.Event[], cursor: string | null}} The log only grows, so full pages are read once. */
  let known = { events: [], cursor: null };

  let reads = 0;
  let lastShown = 0;

  /** @param {Api.Conversation} conversation */
  async function readEvents({ created_at }) {
    // One that was erased and begun again has another log.
    let { events, cursor } = known.began === created_at ? known : { events: [], cursor: null };
    for (;;) {
      /** @type {List<Api.Event>} */
      const page = await get(`${conversationPath(id)}/events`, { cursor, limit: "200" });
      events = [...events, ...page.items];
      if (!page.next_cursor) return events;
      cursor = page.next_cursor;
      known = { began: created_at, events, cursor };
    }
  }

  /** @returns {Promise<Snapshot>} */
  async function read() {
    const number = ++reads;
    /** @type {Api.Conversation} First, so that its `version` is never newer than what the user sees. */
    const conversation = await get(conversationPath(id));
    /** @type {[Api.Event[], List<Api.Approval>, List<Api.Action>, List<Api.Action>]} */
    const [events, approvals, unknown, failed] = await Promise.all([
      readEvents(conversation),
      list("v1/approvals", { conversation_id: id }),
      list("v1/actions", { conversation_id: id, state: "unknown" }),
      list("v1/actions", { conversation_id: id, state: "failed" }),
    ]);
    const unsettled = [...unknown.items, ...failed.items.filter((action) => action.may_have_acted)];
    const snapshot = { conversation, events: asOf(events, conversation), approvals: approvals.items, unsettled };
    // Two reads can overlap, and the earlier one can end last.
    if (!signal.aborted && number > lastShown) show(snapshot);
    lastShown = Math.max(lastShown, number);
    return snapshot;
  }

  const load = async () => void (await read());
  const matters = (/** @type {Api.Event} */ event) => event.conversation_id === id;
  keepFresh({ signal, matters, load, report, restMilliseconds: 100, pollMilliseconds: 4000 });
  return read;
}
