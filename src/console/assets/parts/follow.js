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
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(snapshot: Snapshot) => void} show
 * @param {(error?: unknown) => void} report
 */
export function follow(id, signal, show, report) {
  /** @type {Api.Event[]} The log only grows, so full pages are read once. */
  const settled = [];
  /** @type {string | null} */
  let cursor = null;

  /** @returns {Promise<Api.Event[]>} */
  async function readEvents() {
    /** @type {List<Api.Event>} */
    const page = await get(`${conversationPath(id)}/events`, { cursor, limit: "200" });
    if (!page.next_cursor) return [...settled, ...page.items];
    settled.push(...page.items);
    cursor = page.next_cursor;
    return readEvents();
  }

  async function load() {
    // First, so that a command's `expected_version` is never older than what the user sees.
    const events = await readEvents();
    /** @type {[Api.Conversation, List<Api.Approval>, List<Api.Action>, List<Api.Action>]} */
    const [conversation, approvals, unknown, failed] = await Promise.all([
      get(conversationPath(id)),
      list("v1/approvals", { conversation_id: id }),
      list("v1/actions", { conversation_id: id, state: "unknown" }),
      list("v1/actions", { conversation_id: id, state: "failed" }),
    ]);
    const unsettled = [...unknown.items, ...failed.items.filter((action) => action.may_have_acted)];
    if (!signal.aborted) show({ conversation, events, approvals: approvals.items, unsettled });
  }

  keepFresh({ signal, matters: (event) => event.conversation_id === id, load, report, restMilliseconds: 100 });
}
