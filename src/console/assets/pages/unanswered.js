// What the desk could not answer, so that a lead knows which article or procedure to write next.

import { get } from "../api.js";
import { fill, h, sync } from "../dom.js";
import { count } from "../format.js";
import { keepFresh } from "../live.js";
import { periodSelect } from "../parts/period.js";
import { conversationHref, empty, field, pageHead, problemBox, timeOf } from "../parts/widgets.js";

/** @param {Api.UnansweredTopic} topic */
function draw({ count: asked, examples, specialists, articles, last_asked_at }) {
  const [first, ...others] = examples.map(({ conversation_id, text }) =>
    h("a", { href: conversationHref(conversation_id), dir: "auto" }, text),
  );
  const notes = [
    specialists.length > 0 ? `Reached ${specialists.join(", ")}` : "Triage found no route",
    articles.length > 0 && `Did not help: ${articles.join(", ")}`,
  ];
  return h(
    "li",
    { class: "card topic" },
    h("p", {}, h("strong", {}, count(asked)), h("small", {}, asked === 1 ? "time" : "times")),
    h(
      "div",
      {},
      h("h2", {}, first),
      others.length > 0 &&
        h(
          "ul",
          {},
          others.map((example) => h("li", {}, example)),
        ),
      h("small", {}, notes.filter(Boolean).join(" · "), " · Last asked ", timeOf(last_asked_at)),
    ),
  );
}

/** @param {Visit} visit */
export function unansweredPage({ query, signal }) {
  const [problem, topics] = [problemBox(), h("ol", { class: "stack cards" })];
  const notice = h("div", { class: "card" }, h("p", { class: "empty" }, "Grouping the questions…"));
  const period = periodSelect("unanswered", query.get("days") ?? "30", () => refresh());

  async function load() {
    /** @type {Api.UnansweredTopics} */
    const { items } = await get("v1/unanswered-topics", { days: period.value });
    sync(
      topics,
      items.map((topic) => ({ ...topic, id: topic.examples[0]?.id ?? "" })),
      draw,
    );
    fill(
      notice,
      empty("check", "Nothing went unanswered", "A question appears here when no article or procedure fits it."),
    );
    notice.hidden = items.length > 0;
  }

  // Grouping costs more than other lists, so it does not follow each event.
  const refresh = keepFresh({ signal, matters: () => false, load, report: problem.report, pollMilliseconds: 60_000 });
  const purpose = "What no article or procedure answered, grouped by meaning. Write the top one next.";
  return h(
    "div",
    { class: "page narrow" },
    pageHead("Unanswered", purpose, field("Period", period)),
    problem.element,
    topics,
    notice,
  );
}
