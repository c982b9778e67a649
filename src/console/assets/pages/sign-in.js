import { Problem, request, storeKey } from "../api.js";
import { h } from "../dom.js";
import { brand, field, problemBox } from "../parts/widgets.js";

/**
 * The desk, if `key` is one of its staff's.
 * @param {string} key
 */
export async function staffDesk(key) {
  if (/[^!-~]/.test(key)) throw new Problem("This is not a key: it has spaces or unusual characters.", "unauthorized");
  /** @type {Api.DeskInfo} */
  const desk = await (await request("v1/desk", { key })).json();
  if (["agent", "admin"].includes(desk.role)) return desk;
  throw new Problem(
    `A \`${desk.role}\` key cannot use the console. It needs the role \`agent\` or \`admin\`.`,
    "not_staff",
  );
}

/**
 * @param {() => Promise<void>} enter
 * @param {string} [reason] Why the last key no longer works.
 */
export function signInPage(enter, reason) {
  const problem = problemBox();
  const key = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const lasting = h("input", { type: "checkbox" });
  if (reason) problem.report(new Problem(reason, "unauthorized"));

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    return problem.attempt(async () => {
      const secret = key.value.trim();
      if (!secret) throw new Problem("Paste your API key.", "unauthorized");
      await staffDesk(secret);
      storeKey(secret, lasting.checked);
      await enter();
    });
  }

  return h(
    "main",
    { class: "centred" },
    h(
      "form",
      { class: "card stack sign-in", onsubmit },
      brand(),
      h("h1", {}, "Sign in to the console"),
      field("API key", key),
      h("label", { class: "row" }, lasting, "Stay signed in on this device"),
      problem.element,
      h("button", { class: "button primary" }, "Sign in"),
      h("p", { class: "muted" }, "No key yet? Make one where Baton runs:"),
      h("pre", {}, "baton keys create --role agent"),
    ),
  );
}
