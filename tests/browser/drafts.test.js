import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { goTo, launchBrowser, openPage, press, see, signIn, startBaton } from "./harness.js";

const REFUND = "INV-1001 was charged twice, please refund it";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

test("drafts are sent, edited and discarded by key, and the Overview leads to their conversations", async (t) => {
  const baton = await startBaton(t, (desk) => desk.replace("[desk]", '[desk]\nmode = "draft"'));
  const last = async (id) => (await baton.conversation(id, "/messages")).items.at(-1);
  await baton.say("c", REFUND);
  const { page, errors } = await openPage(t, browser, `${baton.url}/#/inbox`);
  await signIn(page, baton.key("agent", "lead"));
  await see(page.getByRole("row", { name: /INV-1001/ }), "Draft waiting");
  await page.getByRole("link", { name: REFUND }).click();
  const draft = page.getByRole("article", { name: "Draft" });
  await see(draft, "Shall I refund");

  // Keys are only letters in a box, and what is being written outlives a draft that goes stale.
  await page.getByLabel("Reply to the customer").pressSequentially("sd");
  await page.keyboard.press("Escape");
  await page.keyboard.press("e");
  await see(draft, "a yes will not count");
  await draft.getByRole("textbox").fill("One <b>moment</b>.");
  await baton.say("c", "hello?");
  await see(draft, "The draft has changed");
  await page.keyboard.press("Control+Enter");
  await draft.waitFor({ state: "detached" });
  assert.deepEqual([(await last("c")).text, (await last("c")).role], ["One <b>moment</b>.", "agent"]);

  await baton.say("c", "yes");
  await see(draft, "Shall I refund");
  await page.keyboard.press("s");
  await see(page, "A draft was sent unchanged");
  await baton.say("c", "yes");
  await press(page, "Approve");
  await see(draft, "I've refunded");
  await page.keyboard.press("d");
  await see(page, "Baton has yet to tell the customer");
  assert.equal((await baton.conversation("c")).assignee, "lead");

  await baton.say("other", "how long does a refund take?");
  await goTo(page, "Overview");
  const row = page.getByRole("row", { name: /refund_duplicate/ });
  await see(row, "33%");
  await see(row, "6 to 79%");
  await row.getByRole("link").click();
  await page.getByRole("link", { name: REFUND }).waitFor();
  assert.equal(await page.locator("tbody tr").count(), 1);
  await page.getByLabel("Procedure", { exact: true }).fill("");
  await page.getByLabel("Article", { exact: true }).fill("refund-times");
  await page.keyboard.press("Enter");
  await page.getByRole("link", { name: REFUND }).waitFor({ state: "detached" });
  await see(page.locator("tbody"), "how long does a refund take?");
  assert.deepEqual(errors, []);
});
