// One stream of the desk's events for the whole tab. An event only says that something changed: pages then read the
// API again, and do so after every reconnection too, so a gap in the stream loses nothing.

import { request } from "./api.js";

const RECONNECT_MILLISECONDS = 2000;

/** @type {Set<(event?: Api.Event) => void>} */
const listeners = new Set();

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {Api.Event} [event] None means that anything may have changed. */
const announce = (event) => listeners.forEach((listener) => listener(event));

/** Makes every view read the API again, after a command of the user's. */
export const refreshAll = () => announce();

/** @param {Response} response */
async function relay(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk?.value !== undefined; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) announce(JSON.parse(line.slice("data:".length)));
  }
}

/**
 * Holds the stream open while the tab is visible. A browser allows six connections to a host, so hidden tabs let go.
 * @param {AbortSignal} signal
 * @param {(connected: boolean) => void} report
 */
export async function connect(signal, report) {
  while (!signal.aborted) {
    const shownOrHidden = new AbortController();
    const ended = AbortSignal.any([signal, shownOrHidden.signal]);
    const interrupted = new Promise((resolve) => ended.addEventListener("abort", resolve));
    document.addEventListener("visibilitychange", () => shownOrHidden.abort(), { signal: ended });
    if (document.hidden) {
      await interrupted;
      continue;
    }
    try {
      // Not EventSource, which cannot send the key in a header.
      const response = await request("v1/events/stream", { signal: ended });
      report(true);
      announce();
      await relay(response);
    } catch {
      // However it ended, the remedy is to connect again.
    }
    if (!ended.aborted) report(false);
    await Promise.race([interrupted, pause(RECONNECT_MILLISECONDS)]);
    shownOrHidden.abort();
  }
}

/**
 * Runs `load` now, and again after each event that `matters`. Runs never overlap, and rest in between, so that a busy
 * desk cannot flood the browser. Gives a function that asks for another run.
 * @param {object} view
 * @param {AbortSignal} view.signal
 * @param {(event: Api.Event) => boolean} view.matters
 * @param {() => Promise<void>} view.load
 * @param {(error?: unknown) => void} view.report Told how each run ended.
 * @param {number} [view.restMilliseconds]
 * @param {number} [view.pollMilliseconds] An erasure leaves no event behind, so only looking again shows it.
 */
export function keepFresh({ signal, matters, load, report, restMilliseconds = 400, pollMilliseconds }) {
  let [stale, running] = [false, false];
  async function refresh() {
    stale = true;
    if (running) return;
    running = true;
    while (stale && !signal.aborted) {
      stale = false;
      await load().then(() => report(), report);
      await pause(restMilliseconds);
    }
    running = false;
  }
  /** @param {Api.Event} [event] */
  const listener = (event) => void ((!event || matters(event)) && refresh());
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
  if (pollMilliseconds) {
    const timer = setInterval(() => document.hidden || refresh(), pollMilliseconds);
    signal.addEventListener("abort", () => clearInterval(timer));
  }
  void refresh();
  return refresh;
}
