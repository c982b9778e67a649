// How often the drafts of each procedure, article and specialist went out as they were.

import { h } from "../dom.js";
import { count, interval, percent, words } from "../format.js";
import { touchedHref } from "./widgets.js";

const COLUMNS = ["Drafts from", "Sent unedited", "95% interval", "Decided", "Edited", "Discarded"];

/** @param {Api.DraftRecord} record */
const row = ({ kind, name, unedited, edited, discarded }) =>
  h(
    "tr",
    {},
    h(
      "th",
      { scope: "row" },
      h("span", { class: "muted" }, `${words(kind)} `),
      kind === "specialist" ? name : h("a", { href: touchedHref({ [kind]: name }) }, name),
    ),
    h("td", {}, h("b", {}, percent(unedited.value))),
    [interval(unedited), count(unedited.of), count(edited), count(discarded)].map((text) => h("td", {}, text)),
  );

/** @param {Api.DraftRecord[]} records */
export const draftRecords = (records) =>
  h(
    "section",
    { class: "card plot" },
    h("h2", {}, "Drafts"),
    h("p", { class: "muted" }, "The surest come first. Go live where the low end of the interval is good enough."),
    h(
      "div",
      { class: "figures", tabindex: 0, role: "region", "aria-label": "What became of drafts" },
      h(
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            COLUMNS.map((name) => h("th", { scope: "col" }, name)),
          ),
        ),
        h("tbody", {}, records.toSorted((one, other) => other.unedited.low - one.unedited.low).map(row)),
      ),
    ),
  );
