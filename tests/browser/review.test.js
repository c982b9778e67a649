import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { goTo, launchBrowser, openPage, see, signIn, startBaton } from "./harness.js";

const DESK = `
encoder.enabled = false
[specialists.billing]
description = "Payments."
kind = "external"
labels = ["Refund request"]
examples = ["refund my payment", "my invoice is wrong"]
[specialists.marketing]
description = "Campaigns."
kind = "external"
examples = ["stop the newsletter"]
`;

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

test("decisions are reviewed by keyboard, and the figures follow", async (t) => {
  const baton = await startBaton(t, DESK);
  for (const id of ["a", "b", "c", "d"]) await baton.say(id, `refund my payment <b>${id}</b>`);
  const { page, errors } = await openPage(t, browser, `${baton.url}/#/review`);
  await signIn(page, baton.key("agent", "lead"));
  await see(page, "Not measured yet");
  await see(page.locator("blockquote"), "refund my payment <b>");

  /** Presses a key, and waits until the page has taken it. */
  async function answer(key, shown) {
    await page.keyboard.press(key);
    await see(page, shown);
  }
  await answer("y", "1 reviewed. The last one: billing");
  const second = await page.locator("blockquote").textContent();
  await answer("y", "2 reviewed");
  await answer("u", "1 reviewed");
  assert.equal(await page.locator("blockquote").textContent(), second);
  await answer("n", "2 reviewed. The last one: no route.");
  await answer("3", "3 reviewed. The last one: marketing.");
  await page.keyboard.press("/");
  await page.keyboard.type("refund");
  await answer("Enter", "4 reviewed. The last one: billing: Refund request.");
  await see(page, "Nothing to review");

  const { items } = await baton.call("/v1/reviews");
  const stored = items.map(({ category, random, by }) => `${category} ${random} ${by}`).sort();
  assert.deepEqual(stored, ["billing true lead", "billing true lead", "marketing true lead", "null true lead"]);
  await goTo(page, "Overview");
  await see(page, "15 to 85%; 2 right of 4 routed and reviewed");
  await see(page, "under the target of 95%");

  await baton.say("e", "stop the invoice");
  await goTo(page, "Review");
  await page.getByLabel("List").selectOption("What would teach most");
  await see(page.locator("blockquote:focus"), "stop the invoice");
  await answer("1", "1 reviewed");
  const latest = (await baton.call("/v1/reviews")).items.find(({ decision }) => decision.conversation_id === "e");
  assert.equal(latest.random, false);
  assert.deepEqual(errors, []);
});
