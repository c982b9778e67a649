// Chooses how far back a page looks, and keeps that in the address.

import { queryString } from "../api.js";
import { select } from "./widgets.js";

const PERIODS = [
  ["1", "Last 24 hours"],
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["90", "Last 90 days"],
];

/**
 * @param {string} page
 * @param {string} days
 * @param {() => unknown} onchange
 */
export function periodSelect(page, days, onchange) {
  const element = select(PERIODS, days);
  element.addEventListener("change", () => {
    history.replaceState(null, "", `#/${page}${queryString({ days: element.value })}`);
    onchange();
  });
  return element;
}
