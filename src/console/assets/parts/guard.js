// Keeps a command from landing on a conversation that has changed since the user looked at it.

import { Problem, isProblem } from "../api.js";

/** @import {Snapshot, View} from "./follow.js" */

const MOST_TRIES = 3;
const MOST_NEWS = 3;
const QUOTED_CHARACTERS = 200;

/**
 * @param {Api.Event} event
 * @returns {string | undefined} Nothing for what could not change the user's mind.
 */
function asNews({ type, data }) {
  switch (type) {
    case "message.created": {
      const isCustomers = data.role === "customer";
      const text = data.text.replaceAll("`", "'").slice(0, QUOTED_CHARACTERS);
      return `${isCustomers ? "The customer" : data.author} ${data.role === "note" ? "noted" : "wrote"}: “${text}”`;
    }
    case "assignee.changed":
      return `It was assigned to ${data.assignee}.`;
    case "owner.changed":
      return `It went to ${data.owner?.name ?? "triage"}.`;
    case "case.closed":
      return `${data.by} closed the case.`;
    case "approval.requested":
    case "approval.decided":
      return `The approval of \`${data.tool}\` is ${data.state}.`;
    case "action.finished":
      return data.effect === "write" ? `\`${data.tool}\` ran: ${data.state}.` : undefined;
    default:
      return undefined;
  }
}

/**
 * @param {Snapshot} seen
 * @param {Snapshot} now
 */
function newsSince(seen, now) {
  const known = new Set(seen.events.map(({ id }) => id));
  return now.events.flatMap((event) => (!known.has(event.id) && asNews(event)) || []);
}

/**
 * Shows what the user's own command did, so that their next one does not take it for news.
 * @param {View} view
 */
export const catchUp = (view) => view.read().catch(() => {});

/**
 * Gives a function that sends a command with the version that is shown now. If there is news since, it fails and tells
 * the news. The user has then seen that, and can try again.
 * @param {View} view
 */
export function guard(view) {
  let seen = view.shown();
  /** @param {(expected_version: number) => Promise<unknown>} send */
  return async (send) => {
    for (let tries = 1; ; tries++) {
      try {
        await send(seen.conversation.version);
        return await catchUp(view);
      } catch (error) {
        if (!isProblem(error, "stale_version")) throw error;
        const now = await view.read();
        const news = newsSince(seen, now).slice(-MOST_NEWS);
        seen = now;
        if (news.length === 0 && tries < MOST_TRIES) continue;
        const lines = [
          "The conversation has just changed, so this was not done.",
          ...news,
          "Look, and then try again.",
        ];
        throw new Problem(lines.join("\n"), error.code);
      }
    }
  };
}
