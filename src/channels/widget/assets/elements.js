// Builds elements. Strings only ever become text nodes or attribute values, never markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {(Node | string)[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/**
 * @param {Record<string, string>} attributes
 * @param {() => void} onPress
 * @param {(Node | string)[]} children
 */
export function button(attributes, onPress, ...children) {
  const made = element("button", { type: "button", ...attributes }, ...children);
  made.addEventListener("click", onPress);
  return made;
}

/** @param {string} outline An SVG path on a grid of 24. */
export function icon(outline) {
  const NAMESPACE = "http://www.w3.org/2000/svg";
  const [picture, path] = [document.createElementNS(NAMESPACE, "svg"), document.createElementNS(NAMESPACE, "path")];
  picture.setAttribute("viewBox", "0 0 24 24");
  picture.setAttribute("aria-hidden", "true");
  path.setAttribute("d", outline);
  picture.append(path);
  return picture;
}

/** A web address, with its own brackets but without the punctuation after it. */
const WEB_ADDRESS = /(https?:\/\/(?:[^\s<>"()]|\([^\s<>"()]*\))*(?:[^\s<>"().,:;!?'”’\]*]|\([^\s<>"()]*\)))/;

/** @param {string} text A link shows its own address, so it cannot pass for another. */
export const withLinks = (text) =>
  text
    .split(WEB_ADDRESS)
    .map((part, index) =>
      index % 2 ? element("a", { href: part, target: "_blank", rel: "noopener noreferrer" }, part) : part,
    );
