// Conversations, live: those that wait for the desk, longest first, or all of them, newest first.

import { list, queryString } from "../api.js";
import { h, sync } from "../dom.js";
import { words } from "../format.js";
import { keepFresh } from "../live.js";
import {
  badge,
  button,
  conversationHref,
  empty,
  field,
  pageHead,
  problemBox,
  select,
  timeSince,
} from "../parts/widgets.js";

const PAGE = 50;
const STATUSES = ["waiting_for_owner", "waiting_for_approval", "working", "waiting_for_customer", "resolved", "closed"];
const PRIORITIES = ["critical", "high", "medium", "low"];
const COLUMNS = ["Conversation", "Owner", "Status", "Priority", "Waiting"];

/** @param {Api.Conversation} conversation */
const row = ({ id, subject, customer, owner, status, priority, waiting_since }) =>
  h(
    "tr",
    {},
    h(
      "td",
      { class: "subject" },
      h("a", { href: conversationHref(id), dir: "auto" }, subject || id),
      h("small", {}, customer && `${customer.id} · `, id),
    ),
    h("td", {}, owner?.name ?? h("span", { class: "muted" }, "Nobody")),
    h("td", {}, badge(status)),
    h("td", {}, badge(priority)),
    h("td", { class: "muted" }, waiting_since && timeSince(waiting_since)),
  );

/** @param {KeyboardEvent} event */
function moveBetweenRows(event) {
  const here = event.target instanceof Element ? event.target.closest("tr") : null;
  const there = { ArrowDown: here?.nextElementSibling, ArrowUp: here?.previousElementSibling }[event.key];
  if (!there) return;
  event.preventDefault();
  there.querySelector("a")?.focus();
}

/** @param {Visit} visit */
export function inboxPage({ specialists, query, signal }) {
  /** @type {(name: string, values: string[], label?: (value: string) => string) => HTMLSelectElement} */
  const filter = (name, values, label = words) =>
    select([["", "Any"], ...values.map((value) => [value, label(value)])], query.get(name));
  const view = select(
    [
      ["", "Waiting for us"],
      ["all", "All conversations"],
    ],
    query.get("view"),
  );
  const owner = filter(
    "owner",
    specialists.map(({ name }) => name),
    String,
  );
  const [status, priority] = [filter("status", STATUSES), filter("priority", PRIORITIES)];
  const [problem, rows, notice] = [problemBox(), h("tbody"), h("div")];
  const table = h(
    "table",
    { class: "inbox", hidden: true },
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        COLUMNS.map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    rows,
  );
  const chosen = () => ({ owner: owner.value, status: status.value, priority: priority.value });
  let most = PAGE;
  const more = button("Show more", () => {
    most += PAGE;
    return refresh();
  });
  more.hidden = true;

  function nothing() {
    if (Object.values(chosen()).some(Boolean))
      return empty("inbox", "Nothing matches", "No conversation fits these filters now.");
    if (view.value) {
      const start = h("a", { href: "#/try" }, "Start one in Try it");
      return empty("inbox", "No conversations yet", "They appear here as soon as a customer writes.", start);
    }
    const all = h("a", { href: "#/inbox?view=all" }, "See all conversations");
    return empty(
      "check",
      "Nobody is waiting",
      "A conversation appears here while it needs a person, an approval or an answer.",
      all,
    );
  }

  async function load() {
    /** @type {List<Api.Conversation>} */
    const { items, next_cursor } = await list(
      "v1/conversations",
      { ...chosen(), waiting: view.value ? null : "true" },
      most,
    );
    sync(rows, items, row);
    sync(notice, items.length > 0 ? [] : [{ id: location.hash }], nothing);
    table.hidden = items.length === 0;
    more.hidden = !next_cursor;
  }

  function onchange() {
    // These never wait for the desk, so asking for them means all conversations.
    if (STATUSES.indexOf(status.value) > STATUSES.indexOf("working")) {
      if (document.activeElement === view) status.value = "";
      else view.value = "all";
    }
    most = PAGE;
    history.replaceState(null, "", `#/inbox${queryString({ view: view.value, ...chosen() })}`);
    return refresh();
  }

  const refresh = keepFresh({ signal, matters: () => true, load, report: problem.report });
  const wanted = h("input", {
    type: "search",
    required: true,
    placeholder: "Open by id",
    "aria-label": "Open a conversation by its id",
  });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    location.hash = conversationHref(wanted.value);
  }
  rows.addEventListener("keydown", moveBetweenRows);
  return h(
    "div",
    { class: "page" },
    pageHead(
      "Inbox",
      "Those who wait for the desk, longest first; or all conversations, newest first.",
      h("form", { onsubmit }, wanted),
    ),
    h(
      "div",
      { class: "row filters", onchange },
      field("Show", view),
      field("Owner", owner),
      field("Status", status),
      field("Priority", priority),
    ),
    problem.element,
    h("div", { class: "card" }, table, notice),
    h("div", { class: "row" }, more),
  );
}
