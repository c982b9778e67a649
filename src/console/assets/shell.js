// The frame around every page: navigation, its counts, and which page the address names.

import { list } from "./api.js";
import { fill, h } from "./dom.js";
import { connect, keepFresh } from "./live.js";
import { approvalsPage } from "./pages/approvals.js";
import { conversationPage } from "./pages/conversation.js";
import { correctionsPage } from "./pages/corrections.js";
import { inboxPage } from "./pages/inbox.js";
import { overviewPage } from "./pages/overview.js";
import { reviewPage } from "./pages/review.js";
import { tryPage } from "./pages/try.js";
import { unansweredPage } from "./pages/unanswered.js";
import { announcements, dismissAnnouncement } from "./parts/announcements.js";
import { icon } from "./parts/icons.js";
import { brand, tickTimes } from "./parts/widgets.js";
import { toggleTheme } from "./theme.js";

/** @import {IconName} from "./parts/icons.js" */

const MOST_COUNTED = 99;

/** @typedef {{name: string, title: string, draw: (visit: Visit) => HTMLElement, picture?: IconName, under?: string}} Page */

/** @type {[Page, ...Page[]]} The first is where a newcomer lands. */
const PAGES = [
  { name: "try", title: "Try it", draw: tryPage, picture: "chat" },
  { name: "inbox", title: "Inbox", draw: inboxPage, picture: "inbox" },
  { name: "approvals", title: "Approvals", draw: approvalsPage, picture: "approvals" },
  { name: "unanswered", title: "Unanswered", draw: unansweredPage, picture: "question" },
  { name: "review", title: "Review", draw: reviewPage, picture: "check" },
  { name: "corrections", title: "Corrections", draw: correctionsPage, picture: "route" },
  { name: "overview", title: "Overview", draw: overviewPage, picture: "overview" },
  { name: "conversation", title: "Conversation", draw: conversationPage, under: "inbox" },
];

/**
 * How many things wait for a person, across some lists.
 * @param {AbortSignal} signal
 * @param {string[]} types The events that can change it.
 * @param {[string, Record<string, string>][]} lists
 */
function counter(signal, types, lists) {
  const element = h("span", { class: "count" });
  async function load() {
    const pages = await Promise.all(lists.map(([path, query]) => list(path, query, MOST_COUNTED + 1)));
    const total = pages.flatMap((page) => page.items).length;
    fill(element, total > MOST_COUNTED ? `${MOST_COUNTED}+` : total > 0 && String(total));
  }
  const report = (/** @type {unknown} */ error) => void (error && fill(element));
  keepFresh({
    signal,
    matters: (event) => types.includes(event.type),
    load,
    report,
    restMilliseconds: 1000,
    pollMilliseconds: 30_000,
  });
  return element;
}

/**
 * @param {IconName} name
 * @param {string} label
 */
const labelled = (name, label) => [icon(name), h("span", { class: "label" }, label)];

/**
 * @param {Omit<Visit, "query">} session Its `signal` aborts at sign-out.
 * @param {() => void} signOut
 */
export function showShell(session, signOut) {
  const { desk, signal } = session;
  const counts = new Map([
    [
      "inbox",
      counter(
        signal,
        ["status.changed"],
        ["waiting_for_owner", "waiting_for_approval"].map((status) => [
          "v1/conversations",
          { waiting: "true", status },
        ]),
      ),
    ],
    [
      "approvals",
      counter(
        signal,
        ["approval.requested", "approval.decided", "conversation.escalated", "action.settled"],
        [
          ["v1/approvals", {}],
          ["v1/actions", { state: "unknown" }],
        ],
      ),
    ],
  ]);
  const links = PAGES.flatMap(({ name, title, picture }) =>
    picture ? [h("a", { href: `#/${name}` }, labelled(picture, title), counts.get(name))] : [],
  );
  const offline = h("p", { class: "offline", role: "status" });
  const main = h("main", { tabindex: -1 });
  const who = desk.key_name === null ? "No keys yet: only this machine can connect" : `${desk.key_name} · ${desk.role}`;
  const tools = h(
    "div",
    { class: "tools" },
    h("a", { href: "docs/", target: "_blank" }, labelled("book", "API reference")),
    h("button", { type: "button", onclick: toggleTheme }, labelled("theme", "Switch theme")),
    desk.key_name !== null && h("button", { type: "button", onclick: signOut }, labelled("leave", "Sign out")),
    h("p", { class: "who" }, who),
  );
  const sidebar = h(
    "header",
    { class: "sidebar" },
    brand(desk.name),
    h("nav", { "aria-label": "Pages" }, links),
    tools,
  );
  const skip = h("button", { class: "skip", type: "button", onclick: () => main.focus() }, "Skip to the page");
  fill(document.body, h("div", { class: "shell" }, skip, sidebar, main, offline, announcements));

  let visit = new AbortController();
  function showPage() {
    const [, name, query] = /^#\/([^?]*)(.*)$/.exec(location.hash) ?? [];
    const page = PAGES.find((one) => one.name === name) ?? PAGES[0];
    visit.abort();
    visit = new AbortController();
    document.title = `${page.title} · Baton`;
    for (const link of links) link.ariaCurrent = link.hash === `#/${page.under ?? page.name}` ? "page" : null;
    fill(
      main,
      page.draw({ ...session, query: new URLSearchParams(query), signal: AbortSignal.any([signal, visit.signal]) }),
    );
  }
  function navigate() {
    dismissAnnouncement();
    showPage();
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  // A page is empty until it has loaded, so it finds its own place again.
  history.scrollRestoration = "manual";
  addEventListener("hashchange", navigate, { signal });
  showPage();
  tickTimes(signal);
  void connect(signal, (connected) => fill(offline, !connected && "Live updates have stopped. Reconnecting…"));
}
