// The token, and the conversation that it is for: a signed-in customer's, or else an anonymous visitor's.

import { kept } from "./storage.js";

/** @typedef {{token: string, conversation: string, isVisitor: boolean}} Session */
/** @typedef {() => Promise<Api.Token | null | undefined>} TokenSource Gives nothing if nobody is signed in. */

export const REQUEST_PATIENCE = 20_000;

/** Nobody is signed in, and this site's visitors must be. */
export class SignedOut extends Error {}

/**
 * @param {string} url On the site's own backend.
 * @returns {TokenSource}
 */
export const tokensAt = (url) => async () => {
  const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(REQUEST_PATIENCE) });
  if ([204, 401, 403].includes(response.status)) return null;
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return response.json();
};

/**
 * @param {URL} server
 * @param {TokenSource | undefined} askSite
 */
export function sessionKeeper(server, askSite) {
  const visitorsToken = kept("localStorage", server, "visitor", "");
  /** @type {Promise<Session | null> | undefined} */
  let latest;
  /** @type {Session | null} */
  let inUse = null;
  let wasSignedIn = false;

  /**
   * @param {string} [token] To renew. Without one, the chat is new.
   * @returns {Promise<Session | null>}
   */
  async function visit(token) {
    const init = { method: "POST", body: JSON.stringify({ token }), signal: AbortSignal.timeout(REQUEST_PATIENCE) };
    const response = await fetch(new URL("v1/widget/chats", server), init);
    if (response.status === 403) throw new SignedOut();
    if (response.status === 401) {
      visitorsToken.set("");
      return null;
    }
    if (!response.ok) throw new Error(`starting a chat was answered with ${response.status}`);
    /** @type {Api.Token} */
    const given = await response.json();
    visitorsToken.set(given.token);
    return { token: given.token, conversation: given.conversation_id, isVisitor: true };
  }

  /** @returns {Promise<Session | null>} */
  async function resume() {
    const given = await askSite?.();
    if (given) {
      if (!given.token || !given.conversation_id) throw new Error("the site gave no `token` and `conversation_id`");
      wasSignedIn = true;
      return { token: given.token, conversation: given.conversation_id, isVisitor: false };
    }
    // Their sign-in has run out. What they write next is not for a new, anonymous chat.
    if (wasSignedIn) throw new SignedOut();
    return visitorsToken.get() ? visit(visitorsToken.get()) : null;
  }

  /** @param {Promise<Session | null>} attempt Callers share it. It is kept only if it gives a session. */
  async function adopt(attempt) {
    latest = attempt;
    /** @type {Session | null} */
    let session = null;
    try {
      session = await attempt;
      return session;
    } finally {
      if (latest === attempt) {
        inUse = session;
        if (!session) latest = undefined;
      }
    }
  }

  /** Null for a visitor who has not yet written. */
  const current = () => latest ?? adopt(resume());

  return {
    current,
    currentOrNew: async () => (await current()) ?? adopt(visit()),
    /** @param {Session} refused Its token has expired, or its conversation is gone. */
    discard(refused) {
      if (inUse !== refused) return;
      inUse = null;
      latest = undefined;
    },
    forget() {
      visitorsToken.set("");
      inUse = null;
      latest = undefined;
      wasSignedIn = false;
    },
  };
}

/**
 * @param {URL} server
 * @param {Session} session
 * @param {string} path Under the session's conversation.
 * @param {RequestInit & {headers?: Record<string, string>}} init
 */
export const callAs = (server, { token, conversation }, path, init) =>
  fetch(new URL(`v1/conversations/${encodeURIComponent(conversation)}/${path}`, server), {
    ...init,
    headers: { authorization: `Bearer ${token}`, ...init.headers },
  });

/** @param {Response} response */
export const endsSession = ({ status }) => status === 401 || status === 404;
