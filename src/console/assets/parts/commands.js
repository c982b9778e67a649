// What staff can do to a conversation.

import { conversationPath, get, ownName, post, remove } from "../api.js";
import { h } from "../dom.js";
import { ask } from "./dialog.js";
import { catchUp, guard } from "./guard.js";
import { inboxHref } from "./place.js";
import { field, select } from "./widgets.js";

/** @import {View} from "./follow.js" */
/** @typedef {{id: string, kind?: string, run: () => unknown}} Command Its `id` is its label. */

/** @param {{name: string, description: string}[]} destinations */
const options = (destinations) => destinations.map(({ name, description }) => [name, `${name}: ${description}`]);

/**
 * The commands that apply now. They look at `view` when they run, as their buttons outlive its updates.
 * @param {Visit} visit
 * @param {View} view
 * @param {(command: () => Promise<unknown>) => unknown} attempt
 * @returns {Command[]}
 */
export function commands({ desk, specialists }, view, attempt) {
  const { id, owner, assignee, status } = view.shown().conversation;
  const [path, me] = [conversationPath(id), ownName(desk)];

  /** Warns of taking a colleague's conversation away from them. */
  function colleagueWarning() {
    const holder = view.shown().conversation.assignee;
    return holder !== null && holder !== me && h("p", { class: "callout warn" }, `${holder} has this conversation.`);
  }

  async function reassign() {
    /** @type {Api.DeskInfo} */
    const { staff } = await get("v1/desk");
    let replaces = view.shown().conversation.assignee;
    const others = staff.filter((name) => name !== replaces).map((name) => [name, name === me ? `${name} (me)` : name]);
    const person = staff.length > 0 ? select([["", "Choose a person"], ...others]) : h("input");
    person.required = true;
    void ask({
      title: "Assign",
      explanation: "It appears under “Mine” in their inbox.",
      fields: [colleagueWarning(), field("To", person)],
      verb: "Assign",
      // A lost race names the winner, so the next try knows whom it replaces.
      command: () =>
        post(`${path}/assignee`, { assignee: person.value.trim(), replaces }).finally(async () => {
          await catchUp(view);
          replaces = view.shown().conversation.assignee;
        }),
    });
  }

  function returnToQueue() {
    const guarded = guard(view);
    const command = () => guarded((version) => remove(`${path}/assignee`, { expected_version: String(version) }));
    const warning = colleagueWarning();
    if (!warning) return attempt(command);
    const explanation = "Anyone can then take it. A customer who is waiting keeps their place.";
    return ask({ title: "Return to the queue", explanation, fields: warning, verb: "Return to the queue", command });
  }

  function handOff() {
    const others = [...specialists, ...desk.chains].filter(
      ({ name }) => name !== view.shown().conversation.owner?.name,
    );
    const [to, message, guarded] = [select(options(others)), h("textarea", { rows: 3, required: true }), guard(view)];
    void ask({
      title: "Hand off",
      explanation: "The receiver starts fresh, from a packet with your message. Private notes do not cross.",
      fields: [colleagueWarning(), field("To", to), field("What should they do?", message)],
      verb: "Hand off",
      command: () =>
        guarded((expected_version) =>
          post(`${path}/handoffs`, { to: to.value, message: message.value, expected_version }),
        ),
    });
  }

  function handBack() {
    const { conversation, events } = view.shown();
    const bots = specialists.filter(({ kind, internal }) => kind !== "human" && !internal);
    const senders = events.flatMap(({ type, data }) => (type === "handoff.created" ? [data.from] : []));
    const to = select(
      options(bots),
      senders.findLast((sender) => bots.some(({ name }) => name === sender)),
    );
    const message = h("textarea", { rows: 2, required: true }, "Carry on with the customer's request.");
    const details = h(
      "fieldset",
      { class: "stack", hidden: true, disabled: true },
      field("Who", to),
      field("What should it do?", message),
    );
    const carryOn = h("input", { type: "radio", name: "next", disabled: bots.length === 0 });
    const choices = h(
      "div",
      { class: "stack", role: "radiogroup", onchange: () => (details.hidden = details.disabled = !carryOn.checked) },
      h(
        "label",
        { class: "choice" },
        h("input", { type: "radio", name: "next", checked: true }),
        "Wait for the customer's next message",
      ),
      h("label", { class: "choice" }, carryOn, "Carry on with the request now"),
    );
    const guarded = guard(view);
    const ifWaiting = conversation.waiting_since ? " It first takes up whatever has had no answer." : "";
    void ask({
      title: "Hand back",
      explanation: `Baton answers the customer again, and knows what staff told them.${ifWaiting}`,
      fields: [colleagueWarning(), choices, details],
      verb: "Hand back",
      command: () =>
        guarded((expected_version) =>
          carryOn.checked
            ? post(`${path}/handoffs`, { to: to.value, message: message.value, expected_version })
            : remove(`${path}/owner`, { expected_version: String(expected_version) }),
        ),
    });
  }

  async function correct() {
    const guarded = guard(view);
    /** @type {Api.Routing} */
    const { text, category, would_move } = await get(`${path}/route`);
    const routes = [...specialists.filter(({ internal, kind }) => !internal || kind === "human"), ...desk.chains];
    const chosen = select([["", "Choose a route"], ...options(routes.filter(({ name }) => name !== category))]);
    chosen.required = true;
    const lesson = h(
      "figure",
      {},
      h("figcaption", {}, "Triage will learn from this text"),
      h("blockquote", { dir: "auto" }, text),
    );
    const now = category ? `Its route is ${category}.` : "Triage found no route for it.";
    void ask({
      title: "Correct the route",
      explanation: `${now} The conversation ${would_move ? "moves at once" : "stays where it is"}. You can undo this under Corrections.`,
      fields: [lesson, field("It should have gone to", chosen)],
      verb: "Correct",
      command: () =>
        guarded((expected_version) => post(`${path}/corrections`, { category: chosen.value, expected_version })),
    });
  }

  function close() {
    const [comment, guarded] = [h("input"), guard(view)];
    const waits = view.shown().conversation.waiting_since;
    void ask({
      title: "Close the case",
      explanation: "Pending approvals are cancelled. The customer's next message opens a new case.",
      fields: [
        colleagueWarning(),
        waits && h("p", { class: "callout warn" }, "The customer is still waiting for an answer."),
        field("Comment (optional)", comment),
      ],
      verb: "Close the case",
      command: () =>
        guarded((expected_version) =>
          post(`${path}/close`, { comment: comment.value.trim() || undefined, expected_version }),
        ),
    });
  }

  async function erase() {
    const guarded = guard(view);
    async function command() {
      await guarded((version) => remove(path, { expected_version: String(version) }));
      location.replace(inboxHref());
    }
    const explanation = "Its messages, events and corrections are removed for good. This cannot be undone.";
    await ask({ title: "Erase this conversation", explanation, verb: "Erase for good", kind: "danger", command });
  }

  const takeOver = () => post(`${path}/assignee`).then(() => catchUp(view));
  const [isOpen, withPeople, isTaken] = [status !== "closed", owner?.kind === "human", assignee !== null];
  return [
    isOpen && !isTaken && { id: "Take over", kind: "primary", run: () => attempt(takeOver) },
    isOpen && { id: "Assign", run: () => attempt(reassign) },
    isTaken && { id: "Return to queue", run: returnToQueue },
    withPeople && { id: "Hand back", run: handBack },
    isOpen && { id: "Hand off", run: handOff },
    { id: "Correct route", run: () => attempt(correct) },
    isOpen && { id: "Close", run: close },
    !isOpen && desk.role === "admin" && { id: "Erase", run: erase },
  ].filter((command) => command !== false);
}
