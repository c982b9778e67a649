// A table of conversations that holds still while the pointer is on it.

import { h, sync } from "../dom.js";
import { customerName } from "../format.js";
import { badge, button, conversationHref, statusBadge, timeSince } from "./widgets.js";

/** @typedef {Api.Conversation & {hasLeft?: boolean}} Row */

const COLUMNS = ["Conversation", "Assignee", "Owner", "Status", "Priority", "Waiting"];

/**
 * @param {Row} row
 * @param {string} me
 */
function draw(row, me) {
  const { id, subject, customer, assignee, owner, priority, waiting_since, hasLeft } = row;
  return h(
    "tr",
    { class: hasLeft && "left" },
    h(
      "td",
      { class: "subject" },
      h("a", { href: conversationHref(id), dir: "auto" }, subject || id),
      h("small", {}, customer ? h("b", {}, customerName(customer)) : "A visitor", " · ", id),
    ),
    h(
      "td",
      {},
      assignee !== null && badge(assignee === me ? "assigned" : "colleague", assignee === me ? "You" : assignee),
    ),
    h("td", {}, owner?.name ?? h("span", { class: "muted" }, "Nobody")),
    h("td", {}, hasLeft ? badge("left", "Left this view") : statusBadge(row)),
    h("td", {}, badge(priority)),
    h("td", { class: "muted" }, waiting_since && timeSince(waiting_since)),
  );
}

/** @param {KeyboardEvent} event */
function moveBetweenRows(event) {
  const here = event.target instanceof Element ? event.target.closest("tr") : null;
  const there = { ArrowDown: here?.nextElementSibling, ArrowUp: here?.previousElementSibling }[event.key];
  if (!there) return;
  event.preventDefault();
  there.querySelector("a")?.focus();
}

/** @param {string} me */
export function conversationRows(me) {
  const body = h("tbody");
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      COLUMNS.map((name) => h("th", { scope: "col" }, name)),
    ),
  );
  const table = h("table", { class: "inbox", hidden: true }, head, body);
  const update = button("The list has changed. Update it", () => present(latest), "chip held");
  /** @type {Row[]} */
  let shown = [];
  /** @type {Row[]} */
  let latest = [];
  update.hidden = true;

  /** @param {Row[]} rows */
  function present(rows) {
    shown = rows;
    sync(body, rows, (row) => draw(row, me));
    table.hidden = rows.length === 0;
    update.hidden = rows.length === latest.length && rows.every((row, index) => row.id === latest[index]?.id);
  }

  /**
   * @param {Api.Conversation[]} conversations
   * @param {boolean} isAskedFor Then the rows move, wherever the pointer is.
   */
  function show(conversations, isAskedFor) {
    latest = conversations;
    const isHeld = !isAskedFor && matchMedia("(hover: hover)").matches && body.matches(":hover");
    if (!isHeld) return present(latest);
    const byId = new Map(latest.map((row) => [row.id, row]));
    present(shown.map((row) => byId.get(row.id) ?? { ...row, hasLeft: true }));
  }

  body.addEventListener("keydown", moveBetweenRows);
  body.addEventListener("pointerleave", ({ pointerType }) => pointerType === "mouse" && present(latest));
  return { element: h("div", {}, table, update), body, show };
}
