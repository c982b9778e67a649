// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Child | Child[]} Children */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Attributes */

/** @param {Children[]} children */
const present = (children) => children.flat().filter((child) => typeof child === "string" || child instanceof Node);

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes A function listens: `onclick` for `click`.
 * @param {Children[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Children[]} children
 */
export const h = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Children[]} children
 */
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/**
 * @param {Element} parent
 * @param {Children[]} children
 */
export const fill = (parent, ...children) => parent.replaceChildren(...present(children));

/** @type {WeakMap<Element, {key: string, drawnFrom: string}>} */
const drawn = new WeakMap();
const FOCUSABLE = "a, button, input, select, textarea, summary";

/**
 * Makes `parent` show `items`. An item that has not changed keeps its element, and so whatever was typed, opened or
 * selected in it. One that has changed keeps the focus, and one that has gone passes it to a neighbour.
 * @template {{id: string}} T
 * @param {Element} parent
 * @param {T[]} items
 * @param {(item: T) => Element} draw
 */
export function sync(parent, items, draw) {
  const before = new Map([...parent.children].map((element) => [drawn.get(element)?.key, element]));
  const focused = [...parent.children].find((element) => element.contains(document.activeElement));
  const place = [...(focused?.querySelectorAll(FOCUSABLE) ?? [])].findIndex((one) => one === document.activeElement);
  const focusedIndex = [...parent.children].findIndex((element) => element === focused);
  const wanted = items.map((item) => {
    const [old, drawnFrom] = [before.get(item.id), JSON.stringify(item)];
    const element = old && drawn.get(old)?.drawnFrom === drawnFrom ? old : draw(item);
    drawn.set(element, { key: item.id, drawnFrom });
    return element;
  });
  const kept = new Set(wanted);
  for (const element of [...parent.children]) if (!kept.has(element)) element.remove();
  let next = parent.firstElementChild;
  for (const element of wanted) {
    if (element === next) next = next.nextElementSibling;
    else parent.insertBefore(element, next);
  }
  if (focused && !focused.contains(document.activeElement)) {
    const successor = wanted.find((element) => drawn.get(element)?.key === drawn.get(focused)?.key);
    const control = successor?.querySelectorAll(FOCUSABLE)[place];
    const heir = control ?? successor ?? wanted[focusedIndex] ?? wanted.at(-1) ?? parent.closest("[tabindex]");
    // Never a neighbour's button: a second Enter would press it.
    const target = heir?.matches("button") && !successor ? parent.closest("[tabindex]") : heir;
    if (target instanceof HTMLElement) {
      if (!target.matches(`${FOCUSABLE}, [tabindex]`)) target.tabIndex = -1;
      target.focus({ preventScroll: true });
    }
  }
}

/**
 * Runs `change`, and keeps `pane` at its end unless the user has scrolled away from there.
 * @param {Element} pane
 * @param {() => void} change
 */
export function stayAtEnd(pane, change) {
  const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 80;
  change();
  if (atEnd) pane.scrollTop = pane.scrollHeight;
}
