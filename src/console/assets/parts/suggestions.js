// The help articles that fit what the customer has written, beside the box for a reply.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { ask } from "./dialog.js";
import { button } from "./widgets.js";

const MESSAGES_READ = 3;
const MOST_SHOWN = 3;
const LEAST_SCORE = 0.1;

/** @param {Api.Event[]} events Gives the customer's latest messages in the present case, the newest first. */
function question(events) {
  const inCase = events.slice(events.findLastIndex(({ type }) => type === "case.opened"));
  const texts = inCase.flatMap(({ type, data }) =>
    type === "message.created" && data.role === "customer" ? [data.text] : [],
  );
  return texts.slice(-MESSAGES_READ).reverse().join("\n");
}

/** @param {(text: string) => void} insert Puts text into the reply. */
export function suggestedArticles(insert) {
  const element = h("div", { class: "row suggested" });
  let asked = "";

  /** @param {Api.ArticleHit} article */
  async function open({ title, passage, url, staff_only }) {
    const fields = h("blockquote", { dir: "auto", tabindex: 0 }, passage);
    if (staff_only)
      return void ask({ title, explanation: "For staff only. Do not send it to the customer.", fields, verb: "Done" });
    const explanation = "This part fits best. You can edit it before you send it.";
    if (await ask({ title, explanation, fields, verb: "Insert into the reply" }))
      insert(url ? `${passage}\n\n${url}` : passage);
  }

  /** @param {Api.Event[]} events */
  async function show(events) {
    const text = question(events);
    if (text === asked) return;
    asked = text;
    /** @type {Api.ArticleHits} A failure only costs the suggestions. */
    const { items } = text
      ? await post("v1/articles/search", { text, include_staff_only: true }).catch(() => ({ items: [] }))
      : { items: [] };
    if (text !== asked) return;
    const likely = items.filter(({ score }) => score >= LEAST_SCORE).slice(0, MOST_SHOWN);
    const buttons = likely.map((hit) =>
      button(hit.staff_only ? `${hit.title} (staff only)` : hit.title, () => open(hit), "chip"),
    );
    fill(element, likely.length > 0 && [h("small", {}, "Suggested articles"), ...buttons]);
  }

  return { element, show };
}
