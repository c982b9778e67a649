// Keeps the conversation in step with Baton, through reloads and dropped connections.

import { outboxFor } from "./outbox.js";
import { REQUEST_PATIENCE, SignedOut, callAs, endsSession, sessionKeeper } from "./session.js";
import { readEvents } from "./stream.js";

/** @import {Outgoing} from "./outbox.js" */
/** @import {Session, TokenSource} from "./session.js" */

/** @typedef {"offline" | "signedOut" | undefined} Trouble */
/** @typedef {{messages: Api.Message[], outgoing: Outgoing[], isWorking: boolean, trouble: Trouble}} ChatState */

const LONGEST_PAUSE = 15_000;

/**
 * Runs `step` again and again. It waits to be woken when there is nothing to do, and for longer after each failure.
 * @param {() => Promise<"idle" | "again" | "failed">} step
 * @returns {() => void} Wakes it.
 */
function repeat(step) {
  let isWoken = false;
  let resume = () => {};
  void (async () => {
    for (let failures = 0; ;) {
      isWoken = false;
      const outcome = await step();
      failures = outcome === "failed" ? failures + 1 : 0;
      if (isWoken || outcome === "again") continue;
      await new Promise((resolve) => {
        resume = () => resolve(undefined);
        // Browsers that lost the server together should not all come back together.
        if (failures) setTimeout(resume, Math.min(250 * 2 ** failures, LONGEST_PAUSE) * (1 + Math.random() / 2));
      });
    }
  })();
  return () => {
    isWoken = true;
    resume();
  };
}

/**
 * @param {URL} server
 * @param {TokenSource | undefined} askSite
 * @param {(state: ChatState) => void} show
 */
export function startChat(server, askSite, show) {
  const sessions = sessionKeeper(server, askSite);
  const outbox = outboxFor(server);
  if (askSite) outbox.handBackUnbound();
  /** @type {{place?: Outgoing["writtenIn"], messages: Api.Message[], lastEventId: string, isWorking: boolean}} */
  let shown = { messages: [], lastEventId: "", isWorking: false };
  /** @type {{sending: Trouble, following: Trouble}} */
  const troubles = { sending: undefined, following: undefined };
  let isWanted = false;
  let connection = new AbortController();

  const nextToSend = () => outbox.all().find(({ state }) => state === "sending");

  function update() {
    if (!nextToSend()) troubles.sending = undefined;
    show({ ...shown, outgoing: outbox.all(), trouble: troubles.sending ?? troubles.following });
  }

  /**
   * @param {keyof typeof troubles} task
   * @param {unknown} error
   * @returns {"failed" | "idle"}
   */
  function report(task, error) {
    troubles[task] = error instanceof SignedOut ? "signedOut" : "offline";
    if (troubles[task] === "offline") console.info("Baton's chat:", error);
    update();
    return troubles[task] === "offline" ? "failed" : "idle";
  }

  /** @param {Session | null} session */
  function enter(session) {
    if (session) outbox.bindTo(session);
    if (shown.place?.conversation !== session?.conversation) {
      const place = session ? { conversation: session.conversation, isVisitor: session.isVisitor } : undefined;
      shown = { place, messages: [], lastEventId: "", isWorking: false };
    }
    update();
  }

  /** @param {Api.Event[]} events */
  function take(events) {
    for (const { id, type, data } of events) {
      shown.lastEventId = id;
      if (type === "status.changed") shown.isWorking = data.status === "working";
      if (type !== "message.created") continue;
      shown.messages.push(data);
      outbox.remove(data.id);
    }
    if (events.length > 0) update();
  }

  /** @type {Parameters<typeof repeat>[0]} */
  async function follow() {
    // A browser has few connections to one server, for all its tabs together.
    if (!isWanted || document.hidden) return "idle";
    const own = (connection = new AbortController());
    try {
      const session = await sessions.current();
      if (own.signal.aborted) return "again";
      if (!session) troubles.following = undefined;
      enter(session);
      if (!session) return "idle";
      const path = `events/stream?after=${encodeURIComponent(shown.lastEventId)}`;
      const timer = setTimeout(() => own.abort(), REQUEST_PATIENCE);
      const response = await callAs(server, session, path, { signal: own.signal }).finally(() => clearTimeout(timer));
      if (endsSession(response)) {
        sessions.discard(session);
        return "failed";
      }
      if (!response.ok || !response.body) throw new Error(`the stream was answered with ${response.status}`);
      troubles.following = undefined;
      update();
      wakeSender();
      const opened = Date.now();
      const takeIfCurrent = (/** @type {Api.Event[]} */ events) =>
        shown.place?.conversation === session.conversation && take(events);
      await readEvents(response.body, takeIfCurrent, () => own.abort());
      return Date.now() - opened > 1_000 ? "again" : "failed";
    } catch (error) {
      return own.signal.aborted ? "again" : report("following", error);
    }
  }

  /** @type {Parameters<typeof repeat>[0]} One at a time, so that they keep their order. */
  async function sendNext() {
    if (!nextToSend()) return "idle";
    try {
      const isACustomers = nextToSend()?.writtenIn?.isVisitor === false;
      const session = await (isACustomers ? sessions.current() : sessions.currentOrNew());
      if (isACustomers && session?.isVisitor !== false) throw new SignedOut();
      if (!session) return "failed";
      if (shown.place?.conversation !== session.conversation) reconnect();
      enter(session);
      const message = nextToSend();
      if (!message || message.writtenIn?.conversation !== session.conversation) return "again";
      const body = JSON.stringify({
        id: message.id,
        text: message.text,
        sent_at: message.sentAt,
        last_seen: message.lastSeen,
      });
      const init = { method: "POST", body, signal: AbortSignal.timeout(REQUEST_PATIENCE) };
      const response = await callAs(server, session, "messages?wait=0", init);
      const { ok, status } = response;
      if (endsSession(response)) {
        sessions.discard(session);
        return "failed";
      }
      if (status >= 500 || status === 408 || status === 429) throw new Error(`a message was answered with ${status}`);
      outbox.mark(message.id, ok ? "sent" : status === 413 || status === 422 ? "tooLong" : "notSent");
      troubles.sending = undefined;
      update();
      if (troubles.following) reconnect();
      return "again";
    } catch (error) {
      return report("sending", error);
    }
  }

  const wakeFollower = repeat(follow);
  const wakeSender = repeat(sendNext);

  function reconnect() {
    connection.abort();
    wakeFollower();
  }

  function retryNow() {
    reconnect();
    wakeSender();
  }

  document.addEventListener("visibilitychange", retryNow);
  window.addEventListener("online", retryNow);
  // Another tab may have started a visitor's chat.
  window.addEventListener("storage", ({ key }) => key?.startsWith(`baton ${server}`) && !shown.place && wakeFollower());
  update();

  return {
    /** Until then it asks for no token, so a page's visitors who never chat cost nothing. */
    connect() {
      isWanted = true;
      wakeFollower();
    },
    /** @param {string} text */
    send(text) {
      // Staff can give their messages ids of their own, which say nothing of their place.
      const lastSeen = shown.messages.findLast(({ id, role }) => role !== "customer" && id.startsWith("msg_"))?.id;
      outbox.add({ text, lastSeen, writtenIn: shown.place });
      update();
      wakeSender();
    },
    /** @param {string} id Of a message that was not sent. */
    withdraw(id) {
      outbox.remove(id);
      update();
    },
    reset() {
      isWanted = false;
      sessions.forget();
      outbox.clear();
      troubles.following = undefined;
      enter(null);
      reconnect();
    },
  };
}
