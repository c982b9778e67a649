// Signs the user in, and then shows the console.

import { Problem, forgetKey, get, list, session, storedKey } from "./api.js";
import { fill, h } from "./dom.js";
import { signInPage, staffDesk } from "./pages/sign-in.js";
import { button, empty } from "./parts/widgets.js";
import { showShell } from "./shell.js";

let signedIn = new AbortController();

/** @param {string} [reason] */
function signOut(reason) {
  // The API's words for a missing key are meant for a programmer.
  const explanation = reason && !storedKey() ? "This desk now needs a key." : reason;
  signedIn.abort();
  forgetKey();
  document.title = "Sign in · Baton";
  fill(document.body, signInPage(start, explanation));
  document.querySelector("input")?.focus();
}

async function start() {
  try {
    /** @type {{needs_key: boolean}} */
    const access = await get("console/access.json");
    const key = storedKey();
    if (access.needs_key && !key) return signOut();
    const desk = await staffDesk(key ?? "");
    /** @type {List<Api.SpecialistInfo>} */
    const specialists = await list("v1/specialists");
    signedIn = new AbortController();
    const { signal } = signedIn;
    session.addEventListener("refused", (event) => signOut(/** @type {CustomEvent<string>} */ (event).detail), {
      signal,
    });
    showShell({ desk, specialists: specialists.items, signal }, () => signOut());
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    if (["unauthorized", "not_staff"].includes(error.code)) return signOut(error.message);
    const notice = empty("alert", "The console could not start", error.message, button("Try again", start));
    fill(document.body, h("main", { class: "centred" }, notice));
  }
}

await start();
