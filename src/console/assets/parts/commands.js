// What staff can do to a conversation.

import { Problem, conversationPath, post, remove } from "../api.js";
import { h } from "../dom.js";
import { ask, field, select } from "./widgets.js";

/** @import {Snapshot} from "./follow.js" */
/** @typedef {{id: string, kind?: string, run: () => unknown}} Command Its `id` is its label. */

/** @param {{name: string, description: string}[]} destinations */
const options = (destinations) => destinations.map(({ name, description }) => [name, `${name}: ${description}`]);

/**
 * The commands that apply now. They read `latest` when they run, as the conversation may move on under a dialog.
 * @param {Visit} visit
 * @param {() => Snapshot} latest
 * @param {(command: () => Promise<unknown>) => unknown} attempt
 * @returns {Command[]}
 */
export function commands({ desk, specialists }, latest, attempt) {
  const { id, owner, status, handoff_id } = latest().conversation;
  const path = conversationPath(id);
  const destinations = [...specialists, ...desk.chains];

  /** Gives a function that hands off, unless the conversation has changed since now or since the last warning. */
  function guardedHandoff() {
    let seen = latest().conversation.version;
    /** @type {(to: string, message: string) => Promise<Api.Handoff>} */
    const send = async (to, message) => {
      try {
        return await post(`${path}/handoffs`, { to, message, expected_version: seen });
      } catch (error) {
        if (!(error instanceof Problem && error.code === "stale_version")) throw error;
        seen = latest().conversation.version;
        throw new Problem("The conversation has just changed. Look at what is new, then try again.", error.code);
      }
    };
    return send;
  }

  async function takeOver() {
    const { conversation } = latest();
    const send = guardedHandoff();
    const offer = isOffered() ? conversation.handoff_id : (await send("human", "Staff took over in the console.")).id;
    await post(`v1/handoffs/${encodeURIComponent(offer ?? "")}/accept`);
  }

  /** Whether it lies in a queue of people, and nobody has taken it. */
  function isOffered() {
    const { conversation, events } = latest();
    const current = conversation.handoff_id;
    const offered = events.some(
      ({ type, data }) => type === "handoff.created" && data.id === current && data.state === "offered",
    );
    const taken = events.some(({ type, data }) => type === "handoff.accepted" && data.handoff_id === current);
    return conversation.owner?.kind === "human" && offered && !taken;
  }

  function handOff() {
    const to = select(options(destinations.filter(({ name }) => name !== latest().conversation.owner?.name)));
    const [message, send] = [h("textarea", { rows: 3, required: true }), guardedHandoff()];
    ask({
      title: "Hand off",
      explanation: "The receiver starts fresh, from a packet with your message. Private notes do not cross.",
      fields: [field("To", to), field("What should they do?", message)],
      verb: "Hand off",
      command: () => send(to.value, message.value),
    });
  }

  function handBack() {
    const bots = specialists.filter(({ kind }) => kind !== "human");
    const senders = latest().events.flatMap(({ type, data }) => (type === "handoff.created" ? [data.from] : []));
    const previous = senders.findLast((sender) => bots.some(({ name }) => name === sender));
    const to = select([["", "Triage: route the customer's next message afresh"], ...options(bots)], previous);
    const [message, send] = [
      h("textarea", { rows: 2, required: true }, "Carry on with the customer's request."),
      guardedHandoff(),
    ];
    const instruction = field("What should it do?", message);
    const adapt = () => (instruction.hidden = message.disabled = !to.value);
    to.addEventListener("change", adapt);
    adapt();
    ask({
      title: "Hand back",
      explanation: "Baton answers the customer again. A specialist carries on at once.",
      fields: [field("To", to), instruction],
      verb: "Hand back",
      command: () => (to.value ? send(to.value, message.value) : remove(`${path}/owner`)),
    });
  }

  function correct() {
    const category = select([
      ["", "Choose a route"],
      ...options(specialists.filter(({ internal, kind }) => !internal || kind === "human")),
    ]);
    category.required = true;
    ask({
      title: "Correct the route",
      explanation:
        "An open conversation moves there at once, and triage learns from its text. The first decision stays on record.",
      fields: [field("It should have gone to", category)],
      verb: "Correct",
      command: () => post(`${path}/corrections`, { category: category.value }),
    });
  }

  function close() {
    const comment = h("input");
    ask({
      title: "Close the case",
      explanation: "Pending approvals are cancelled. The customer's next message opens a new case.",
      fields: [field("Comment (optional)", comment)],
      verb: "Close the case",
      command: () => post(`${path}/close`, { comment: comment.value.trim() || undefined }),
    });
  }

  const erase = () =>
    ask({
      title: "Erase this conversation",
      explanation: "Its messages, events and corrections are removed for good. This cannot be undone.",
      verb: "Erase for good",
      kind: "danger",
      command: () => remove(path).then(() => location.replace("#/inbox")),
    });

  const [isOpen, withPeople] = [status !== "closed", owner?.kind === "human" && handoff_id !== null];
  return [
    isOpen && (!withPeople || isOffered()) && { id: "Take over", kind: "primary", run: () => attempt(takeOver) },
    isOpen && withPeople && { id: "Hand back", run: handBack },
    isOpen && { id: "Hand off", run: handOff },
    { id: "Correct route", run: correct },
    isOpen && { id: "Close", run: close },
    !isOpen && desk.role === "admin" && { id: "Erase", run: erase },
  ].filter((command) => command !== false);
}
