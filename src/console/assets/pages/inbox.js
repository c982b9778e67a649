// Conversations, live: those that wait for the desk, longest first, or any others, newest first.

import { list, ownName, queryString } from "../api.js";
import { h, sync } from "../dom.js";
import { words } from "../format.js";
import { keepFresh } from "../live.js";
import { goToPlace, keepPlace, takePlace } from "../parts/place.js";
import { conversationRows } from "../parts/rows.js";
import { button, empty, field, pageHead, problemBox, select } from "../parts/widgets.js";

const PAGE = 50;
const WAITING_STATUSES = ["waiting_for_owner", "waiting_for_approval", "working"];
const OTHER_STATUSES = ["waiting_for_customer", "resolved", "closed"];
const PRIORITIES = ["critical", "high", "medium", "low"];
/** What turns can have rested on. The timeline and the Overview link to these. */
const USES = ["procedure", "article", "desk_version"];
const VIEWS = [
  ["", "Waiting for us"],
  ["unassigned", "Unassigned"],
  ["mine", "Mine"],
  ["all", "All conversations"],
];

/**
 * @param {string} view
 * @param {string} me
 * @returns {Record<string, string>}
 */
function queryOf(view, me) {
  if (view === "all") return {};
  if (view === "mine") return { assignee: me };
  return view === "unassigned" ? { waiting: "true", assigned: "false" } : { waiting: "true" };
}

/**
 * @param {string} view
 * @param {boolean} isFiltered
 */
function nothing(view, isFiltered) {
  const link = (/** @type {string} */ href, /** @type {string} */ text) => h("a", { href }, text);
  if (isFiltered) return empty("inbox", "Nothing matches", "No conversation fits this search and these filters.");
  if (view === "all")
    return empty(
      "inbox",
      "No conversations yet",
      "They appear here as soon as a customer writes.",
      link("#/try", "Start one in Try it"),
    );
  if (view === "mine")
    return empty(
      "check",
      "Nothing is assigned to you",
      "A conversation is yours once you take it or reply.",
      link("#/inbox?view=unassigned", "See the unassigned ones"),
    );
  const title = view === "unassigned" ? "Everyone who waits has a person" : "Nobody is waiting";
  const explanation = "A conversation appears here while it needs a person, an approval or an answer.";
  return empty("check", title, explanation, link("#/inbox?view=all", "See all conversations"));
}

/** @param {Visit} visit */
export function inboxPage({ desk, specialists, query, signal }) {
  /** @type {(name: string, values: string[], label?: (value: string) => string) => HTMLSelectElement} */
  const filter = (name, values, label = words) =>
    select([["", "Any"], ...values.map((value) => [value, label(value)])], query.get(name));
  const view = select(VIEWS, query.get("view"));
  const owner = filter(
    "owner",
    specialists.map(({ name }) => name),
    String,
  );
  const [status, priority] = [
    filter("status", [...WAITING_STATUSES, ...OTHER_STATUSES]),
    filter("priority", PRIORITIES),
  ];
  const wanted = h("input", {
    type: "search",
    maxlength: 256,
    value: query.get("q") ?? "",
    placeholder: "Customer, email or words",
    "aria-label": "Search conversations",
  });
  const [me, problem, notice] = [ownName(desk), problemBox(), h("div")];
  const rows = conversationRows(me);
  let place = takePlace();
  let most = place?.most ?? PAGE;
  let searched = wanted.value;
  /** What the rows were last loaded for. */
  let loadedFor = "";
  const uses = USES.map((name) => ({ name, box: h("input", { maxlength: 256, value: query.get(name) ?? "" }) }));
  const used = () => Object.fromEntries(uses.map(({ name, box }) => [name, box.value.trim()]));
  const chosen = () => ({ ...used(), q: searched, owner: owner.value, status: status.value, priority: priority.value });
  const more = button("Show more", () => {
    most += PAGE;
    return refresh();
  });
  more.hidden = true;

  async function load() {
    const [filters, asked] = [chosen(), `${most} ${location.hash}`];
    /** @type {List<Api.Conversation>} */
    const { items, next_cursor } = await list("v1/conversations", { ...filters, ...queryOf(view.value, me) }, most);
    if (signal.aborted) return;
    rows.show(items, asked !== loadedFor || items.length === 0);
    loadedFor = asked;
    sync(notice, items.length > 0 ? [] : [{ id: asked }], () =>
      nothing(view.value, Object.values(filters).some(Boolean)),
    );
    more.hidden = !next_cursor;
    if (place) goToPlace(rows.body, place);
    place = null;
  }

  function applyFilters() {
    // These never wait for the desk, so asking for them means all conversations.
    if (OTHER_STATUSES.includes(status.value) && queryOf(view.value, me).waiting) {
      if (document.activeElement === view) status.value = "";
      else view.value = "all";
    }
    most = PAGE;
    history.replaceState(null, "", `#/inbox${queryString({ view: view.value, ...chosen() })}`);
    return refresh();
  }

  /** @param {Event} event */
  function search(event) {
    event.preventDefault();
    if (!searched && wanted.value.trim()) view.value = "all";
    searched = wanted.value.trim();
    return applyFilters();
  }

  function findUses() {
    if (Object.values(used()).some(Boolean)) view.value = "all";
    return applyFilters();
  }

  const refresh = keepFresh({ signal, matters: () => true, load, report: problem.report, pollMilliseconds: 10_000 });
  wanted.addEventListener("input", (event) => !wanted.value && search(event));
  rows.body.addEventListener("click", ({ target }) => {
    const opened = target instanceof Element && target.closest("tr");
    if (opened) keepPlace(rows.body, opened, most);
  });
  return h(
    "div",
    { class: "page" },
    pageHead(
      "Inbox",
      "Those who wait for the desk, longest first. Yours, and all conversations, newest first.",
      h(
        "form",
        { class: "row search", role: "search", onsubmit: search },
        wanted,
        h("button", { class: "button" }, "Search"),
      ),
    ),
    h(
      "div",
      { class: "row filters", onchange: applyFilters },
      field("Show", view),
      field("Owner", owner),
      field("Status", status),
      field("Priority", priority),
    ),
    h(
      "details",
      { open: Object.values(used()).some(Boolean), onchange: findUses },
      h("summary", {}, "Touched by a procedure, an article or a version of the desk"),
      h(
        "div",
        { class: "row filters" },
        uses.map(({ name, box }) => field(words(name), box)),
      ),
    ),
    problem.element,
    h("div", { class: "card" }, rows.element, notice),
    h("div", { class: "row" }, more),
  );
}
