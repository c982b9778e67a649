// Chat as a customer on one side, and watch what Baton does on the other.

import { conversationPath, isProblem, post, randomId, remove } from "../api.js";
import { fill, h, stayAtEnd, sync } from "../dom.js";
import { composer, transcript } from "../parts/chat.js";
import { ask } from "../parts/dialog.js";
import { follow } from "../parts/follow.js";
import { icon } from "../parts/icons.js";
import { outbox } from "../parts/outbox.js";
import { pendingCards } from "../parts/pending.js";
import { timeline } from "../parts/timeline.js";
import { badge, button, conversationHref, field, pageHead, problemBox, select } from "../parts/widgets.js";

const SETTING = "baton.try";

/** @typedef {{id: string, customer: string, started: boolean}} Chat It outlives a visit to another page. */

/** @type {[import("../parts/icons.js").IconName, string, string][]} */
const STEPS = [
  ["route", "Triage decides", "It picks who should answer and how urgently, and says so when it is not sure."],
  ["handoff", "One specialist takes over", "It starts fresh from a handoff packet. The rest is withheld."],
  ["tool", "Tools act on your systems", "Each call is recorded, and a write happens only once."],
  ["approvals", "People keep the last word", "A risky call waits for approval, and staff can step in at any time."],
  ["back", "A return packet comes back", "The reply, with a true account of what was done."],
];

const explanation = () =>
  h(
    "ol",
    { class: "timeline steps" },
    STEPS.map(([picture, title, text]) =>
      h(
        "li",
        { class: "entry" },
        h("span", { class: "marker accent" }, icon(picture)),
        h("div", {}, h("b", {}, title), h("p", { class: "muted" }, text)),
      ),
    ),
  );

/**
 * @param {Visit} visit
 * @param {Chat} chat
 * @param {() => void} restart
 */
function panes({ desk, signal }, chat, restart) {
  const { suggestions, context } = desk.try_it;
  const [messages, events, pending, problem] = [transcript("customer"), timeline(), pendingCards(), problemBox()];
  const [next, standing, hint] = [
    h("div", { class: "row next" }),
    h("div", { class: "row" }),
    h("p", { class: "hint" }),
  ];
  const unsent = outbox(send);
  /** @type {(text: string, id: string) => Promise<boolean>} */
  const queue = async (text, id) => {
    unsent.add(text, id);
    return true;
  };
  const writer = composer({ label: "Write as the customer", draftName: "try", enterSends: true, send: queue });

  /** @param {string} text */
  function suggest(text) {
    // A second click on a button is no second message.
    if (unsent.isEmpty()) unsent.add(text, `console-${randomId()}`);
    if (matchMedia("(pointer: fine)").matches) writer.box.focus();
  }
  const openers = suggestions.map(
    ({ title, messages: [first] }) =>
      first &&
      h(
        "button",
        { type: "button", class: "suggestion", onclick: () => suggest(first) },
        h("b", {}, title),
        h("q", {}, first),
      ),
  );
  const invitation =
    openers.length > 0 ? "Pick something to say, or write your own below." : "Write what a customer might, below.";
  const chatBody = h(
    "div",
    { class: "pane-body" },
    h("div", { class: "stack" }, h("p", { class: "muted" }, invitation), openers),
  );
  const deskBody = h("div", { class: "pane-body", tabindex: 0 }, explanation());

  /** @param {import("../parts/follow.js").Snapshot} snapshot */
  function show(snapshot) {
    const { owner, status } = snapshot.conversation;
    const said = snapshot.events.flatMap(({ type, data }) =>
      type === "message.created" && data.role === "customer" ? [data.text] : [],
    );
    const script = suggestions.find((one) => said.every((text, index) => one.messages[index] === text));
    const line = status === "waiting_for_customer" ? script?.messages[said.length] : undefined;
    const latest = snapshot.events.flatMap(({ type, data }) => (type === "message.created" ? [data] : [])).at(-1);
    const choices = latest?.choices ?? [];
    const buttons = choices.map(({ label, text }) => ({ id: `${label}\n${text}`, label, text }));
    if (line && !choices.some(({ text }) => text.toLowerCase() === line.toLowerCase()))
      buttons.push({ id: line, label: `Say “${line}”`, text: line });
    stayAtEnd(chatBody, () => {
      messages.show(snapshot.events);
      sync(next, buttons, ({ label, text }) => button(label, () => suggest(text), "chip"));
      sync(hint, [{ id: status }], () => h("span", {}, hintFor(status)));
    });
    stayAtEnd(deskBody, () => {
      events.show(snapshot.events);
      pending.show(snapshot);
    });
    fill(standing, owner && badge("owner", `Owner: ${owner.name}`), badge(status));
  }

  /** @param {string} status */
  function hintFor(status) {
    if (status === "working") return "Baton is working…";
    if (status === "waiting_for_approval") return "You are the staff too: decide on it under “What Baton does”.";
    if (status === "waiting_for_owner")
      return h("a", { href: conversationHref(chat.id) }, "It waits in a queue. Answer it as staff");
    return status === "resolved" && button("Try something else", restart, "chip");
  }

  function watch() {
    fill(chatBody, messages.element, next, hint);
    fill(deskBody, events.element, pending.element);
    staffLink.hidden = false;
    follow(chat.id, signal, show, (error) => (isProblem(error, "not_found") ? restart() : problem.report(error)));
  }

  /**
   * @param {string} text
   * @param {string} id
   */
  async function send(text, id) {
    const customer = chat.customer ? { id: chat.customer } : undefined;
    await post(`${conversationPath(chat.id)}/messages?wait=0`, { id, text, customer, context });
    chatBody.scrollTop = chatBody.scrollHeight;
    if (chat.started || signal.aborted) return;
    chat.started = true;
    sessionStorage.setItem(SETTING, JSON.stringify(chat));
    watch();
  }

  const staffLink = h("a", { href: conversationHref(chat.id), hidden: true }, "Open as staff");
  if (chat.started) watch();
  return [
    h(
      "section",
      { class: "card pane" },
      h("header", {}, h("h2", {}, "What the customer sees"), staffLink),
      chatBody,
      unsent.element,
      writer.element,
    ),
    h(
      "section",
      { class: "card pane" },
      h("header", {}, h("h2", {}, "What Baton does"), standing),
      problem.element,
      deskBody,
    ),
  ];
}

/** @param {Visit} visit */
export function tryPage(visit) {
  const { customers } = visit.desk.try_it;
  /** @type {Chat | null} */
  const stored = JSON.parse(sessionStorage.getItem(SETTING) ?? "null");
  const customer =
    customers.length > 0
      ? select([...customers.map((id) => [id]), ["", "Not signed in"]], stored?.customer)
      : h("input", { value: stored?.customer, placeholder: "Customer id (optional)" });
  const split = h("div", { class: "split" });
  let current = new AbortController();

  /** @param {Chat} chat */
  function open(chat) {
    current.abort();
    current = new AbortController();
    sessionStorage.setItem(SETTING, JSON.stringify(chat));
    fill(split, panes({ ...visit, signal: AbortSignal.any([visit.signal, current.signal]) }, chat, restart));
  }
  const restart = () => open({ id: `try-${randomId()}`, customer: customer.value.trim(), started: false });

  customer.addEventListener("change", restart);
  if (stored) open(stored);
  else restart();
  const purpose = "Write as a customer, and watch Baton route, act and report. The desk's tools run for real.";
  async function resetBooks() {
    const explanation = "The invented invoices, orders and services are as they were at first. Conversations stay.";
    const command = () => remove("v1/sample-books");
    if (await ask({ title: "Reset the sample's books", explanation, verb: "Reset", command })) restart();
  }
  const reset = visit.desk.has_sample_books && button("Reset the books", resetBooks);
  const head = pageHead("Try it", purpose, field("Customer", customer), button("New conversation", restart), reset);
  return h("div", { class: "page tall" }, head, split);
}
