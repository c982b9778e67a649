// Numbers, times and the API's names, as people read them.

/** @type {Map<string, string>} */
const PHRASES = new Map([
  ["customer_asked", "Asked for a person"],
  ["triage_unsure", "Triage was unsure"],
  ["routed", "Routed to people"],
  ["takeover", "Staff took over"],
  ["blocked", "Specialist was blocked"],
  ["deadline", "Missed the deadline"],
  ["hop_budget", "Too many handoffs"],
  ["budget", "Budget used up"],
]);

/** @param {string} name Such as `waiting_for_owner`. */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {string} reason Why a conversation went to people. */
export const escalation = (reason) => PHRASES.get(reason) ?? words(reason);

/** @param {number} value */
export const count = (value) =>
  value.toLocaleString("en", value < 10_000 ? { maximumFractionDigits: 1 } : { notation: "compact" });

/** @param {number} share From 0 to 1. */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {number} value In whatever currency the models' prices are set. */
export const cost = (value) =>
  value.toLocaleString(
    "en",
    value < 1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  );

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const minutes = milliseconds / 60_000;
  if (milliseconds < 1000) return `${Math.round(milliseconds)} ms`;
  if (minutes < 1) return `${count(milliseconds / 1000)} s`;
  if (minutes < 60) return `${Math.floor(minutes)} min`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h` : `${Math.floor(minutes / (24 * 60))} days`;
}

/** @param {string} time */
export function elapsed(time) {
  const milliseconds = Date.now() - Date.parse(time);
  return milliseconds < 60_000 ? "< 1 min" : duration(milliseconds);
}

/** @param {string} time The date is left out if it is today's. */
export function clock(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], {
    hour: "numeric",
    minute: "2-digit",
    ...(!isToday && { month: "short", day: "numeric" }),
  });
}

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {Api.Customer} customer Gives their name, address and id, as far as they are known. */
export const customerName = ({ id, name, email }) =>
  [...new Set([name, email, id])].filter((part) => typeof part === "string" && part).join(" · ");

/** @param {Api.Share} share */
export const interval = ({ low, high }) => `${Math.round(low * 100)} to ${percent(high)}`;
