// Where the user was in the inbox when they opened a conversation, so that going back puts them there again.

const SETTING = "baton.place";

/**
 * @typedef {object} Place
 * @property {string} href The inbox's address, with its filters.
 * @property {number} most How many rows it had loaded.
 * @property {string[]} links Those of the row that was opened and the ones below it. Some may have left the list since.
 * @property {number} top How far down the window that row was.
 */

/** @returns {Place | null} */
const stored = () => JSON.parse(sessionStorage.getItem(SETTING) ?? "null");

export const inboxHref = () => stored()?.href ?? "#/inbox";

/**
 * @param {HTMLElement} rows
 * @param {Element} opened
 * @param {number} most
 */
export function keepPlace(rows, opened, most) {
  const all = [...rows.children];
  const links = all.slice(all.indexOf(opened)).map((row) => row.querySelector("a")?.hash ?? "");
  const place = { href: location.hash, most, links, top: opened.getBoundingClientRect().top };
  sessionStorage.setItem(SETTING, JSON.stringify(place));
}

/** The place, if it was in the list that the address names. It is good for one return. */
export function takePlace() {
  const place = stored();
  sessionStorage.removeItem(SETTING);
  return place?.href === location.hash ? place : null;
}

/**
 * @param {HTMLElement} rows
 * @param {Place} place
 */
export function goToPlace(rows, { links, top }) {
  const present = new Map([...rows.querySelectorAll("a")].map((link) => [link.hash, link]));
  const link = present.get(links.find((href) => present.has(href)) ?? "") ?? [...present.values()].at(-1);
  link?.focus({ preventScroll: true });
  scrollBy(0, (link?.closest("tr")?.getBoundingClientRect().top ?? top) - top);
}
