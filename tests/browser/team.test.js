import assert from "node:assert/strict";
import { after, before, test } from "node:test";

import { goTo, launchBrowser, openPage, press, see, signIn, startBaton, submitDialog } from "./harness.js";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

const row = (page, text) => page.getByRole("row").filter({ hasText: text });
const subjects = (page) => page.locator("tbody a").allTextContents();
const rowsAre = (page, count) => page.waitForFunction((n) => document.querySelectorAll("tbody tr").length === n, count);

async function signedIn(t, baton, role, name) {
  const { page } = await openPage(t, browser, `${baton.url}/#/inbox`);
  const crashes = [];
  page.on("pageerror", (error) => crashes.push(error.stack));
  t.after(() => assert.deepEqual(crashes, []));
  await signIn(page, baton.key(role, name));
  await see(page, `${name} · ${role}`);
  return page;
}

async function open(page, baton, id) {
  await page.goto(`${baton.url}/#/conversation?id=${id}`);
  await see(page.locator(".about"), id);
}

/** Holds the page's next request to `url` back until `meanwhile` has run, as if the two had crossed. */
const race = (page, url, meanwhile) =>
  page.route(url, (route) => meanwhile().then(() => route.continue()), { times: 1 });

test("two agents work one queue", async (t) => {
  const baton = await startBaton(t);
  const customer = { id: "cus_2", name: "Second Customer", email: "two@example.com" };
  await baton.conversation("first", "/messages", { text: "I want a person, how do I change my password?", customer });
  await baton.say("second", "I want a person about my invoice");
  const [early, late] = [await signedIn(t, baton, "agent", "early"), await signedIn(t, baton, "admin", "late")];

  await t.test("both reach for the top row, and the loser is told who won", async () => {
    await see(row(early, "change my password"), "Second Customer · two@example.com");
    for (const page of [early, late]) await page.getByRole("link", { name: /change my password/ }).click();
    await race(late, "**/assignee", async () => {
      await press(early, "Take over");
      await see(early, "Assigned to you");
    });
    await press(late, "Take over");
    await see(late.getByRole("alert"), "early has taken the conversation");
    await see(late.locator(".page-head"), "Assigned to early");
  });

  await t.test("a reply to a colleague's conversation needs a second look", async () => {
    await late.getByLabel("Reply to the customer").fill("We cannot help.");
    await press(late, "Send reply");
    await see(late.getByRole("dialog"), "early has this conversation");
    await submitDialog(late, "Cancel");
    assert.equal(await late.getByLabel("Reply to the customer").inputValue(), "We cannot help.");

    await early
      .locator(".suggested")
      .getByRole("button", { name: /password/i })
      .first()
      .click();
    await submitDialog(early, "Insert into the reply");
    await press(early, "Send reply");
    await see(late.getByRole("log"), "early · staff");
    const { items } = await baton.conversation("first", "/messages");
    assert.match(items.find(({ role }) => role === "agent").text, /password/);
  });

  await t.test("each has a view of their own, and of what nobody has", async () => {
    await goTo(early, "Inbox");
    await early.getByLabel("Show").selectOption("mine");
    await see(row(early, "change my password"), "You");
    await goTo(late, "Inbox");
    await late.getByLabel("Show").selectOption("unassigned");
    await rowsAre(late, 1);
    assert.deepEqual(await subjects(late), ["I want a person about my invoice"]);
  });

  await t.test("two replies that cross do not both go out", async () => {
    for (const page of [early, late]) await open(page, baton, "second");
    await early.getByLabel("Reply to the customer").fill("I will refund it.");
    await late.getByLabel("Reply to the customer").fill("It cannot be refunded.");
    await race(late, "**/messages?wait=0", async () => {
      await press(early, "Send reply");
      await see(early.getByRole("log"), "I will refund it.");
    });
    await press(late, "Send reply");
    await see(late.getByRole("alert"), "early wrote: “I will refund it.”");
    const { items } = await baton.conversation("second", "/messages");
    assert.equal(items.filter(({ role }) => role === "agent").length, 1);
  });

  await t.test("nor do they if the first lands while the second's page is loading", async () => {
    const { conversation } = await baton.say("third", "I want a person");
    await baton.conversation("third", "/messages", { role: "agent", author: "early", text: "I have this." });
    let isLagging = true;
    await late.route("**/v1/conversations/third", (route) =>
      isLagging ? route.fulfill({ json: conversation }) : route.continue(),
    );
    await open(late, baton, "third");
    await late.getByLabel("Reply to the customer").fill("So have I.");
    await race(late, "**/messages?wait=0", async () => (isLagging = false));
    await press(late, "Send reply");
    await see(late.getByRole("alert"), "It was assigned to early.");
    await open(late, baton, "second");
  });

  await t.test("it is reassigned and returned to the queue, and the timeline says by whom", async () => {
    await press(early, "Assign");
    await early.getByRole("dialog").getByLabel("To").selectOption("late");
    await submitDialog(early, "Assign");
    await see(late.locator(".page-head"), "Assigned to you");
    await press(late, "Return to queue");
    await see(early.locator(".page-head"), "Unassigned");
    for (const line of [
      "early took the conversation",
      "Assigned to late by early",
      "Returned to the queue human by late",
    ])
      await see(early.locator(".timeline"), line);
  });

  await t.test("a dialog does not act on what was written while it was open", async () => {
    for (const [command, verb] of [
      ["Hand back", "Hand back"],
      ["Close", "Close the case"],
    ]) {
      await press(early, command);
      await baton.say("second", `Wait, before you ${command}`);
      await press(early.getByRole("dialog"), verb);
      await see(early.getByRole("dialog"), `The customer wrote: “Wait, before you ${command}”`);
      await submitDialog(early, "Cancel");
    }
    assert.equal((await baton.conversation("second")).status, "waiting_for_owner");
  });

  await t.test("a closed case says so before a reply, and an erased one leaves the other screen", async () => {
    await see(late.getByRole("log"), "Wait, before you Close");
    await press(late, "Close");
    await submitDialog(late, "Close the case");
    await see(early.locator(".writing"), "This case is closed");
    await early.getByLabel("Reply to the customer").fill("One more thing.");
    await press(early, "Send reply");
    await see(early.getByRole("dialog"), "A reply opens a new case");
    await press(late, "Erase");
    await submitDialog(late, "Erase for good");
    await see(early, "This conversation has been erased");
    assert.doesNotMatch(
      await early.evaluate(() => document.body.textContent + JSON.stringify(sessionStorage)),
      /invoice|One more/,
    );
  });

  await t.test("a Reject that lost the race does not look like a success", async () => {
    await baton.say("refund", "INV-1003 was charged twice, please refund it");
    await baton.say("refund", "yes");
    await baton.conversation("refund", "/messages", { role: "agent", author: "early", text: "Let me look." });
    for (const page of [early, late]) await goTo(page, "Approvals");
    await see(late.getByRole("article"), "because the amount (480) is more than 100");
    await race(late, "**/reject", async () => {
      await press(early, "Approve");
      await see(early.locator(".announcements"), "Approved: ");
    });
    await press(late, "Reject");
    await see(
      late.getByRole("alert"),
      "Your “Reject” did not count. This approval is no longer pending. It was approved by early.",
    );
  });

  await t.test("the customer is still told of it", async () => {
    await goTo(early, "Inbox");
    await early.getByRole("link", { name: /INV-1003/ }).click();
    await press(early, "Use in the reply");
    await press(early, "Send reply");
    await see(early.getByRole("log"), "approved and carried out");
    await press(early, "Hand back");
    await submitDialog(early, "Hand back");
    await see(early.locator(".timeline"), "early handed it back to Baton");
    assert.equal((await baton.conversation("refund")).status, "waiting_for_customer");
  });

  await t.test("a customer is found by their address", async () => {
    await goTo(late, "Inbox");
    await late.getByLabel("Search conversations").fill("Two@example.com");
    await late.keyboard.press("Enter");
    await see(row(late, "change my password"), "early");
    assert.equal((await subjects(late)).length, 1);
  });
});

test("in a long queue, rows hold still under the pointer and Back keeps the place", async (t) => {
  const baton = await startBaton(t, `specialists.orders.description = "Orders."`);
  for (let number = 0; number < 70; number++) await baton.say(`c${number}`, `I want a person, no. ${number}.`);
  const page = await signedIn(t, baton, "agent", "early");
  const top = async (number) => Math.round((await row(page, `no. ${number}.`).boundingBox()).y);
  await press(page, "Show more");
  await row(page, "no. 60.").hover();
  const before = await top(60);

  await baton.conversation("c59", "/messages", { role: "agent", text: "Hello." });
  await see(row(page, "no. 59."), "Left this view");
  assert.equal(await top(60), before);

  await row(page, "no. 60.").click();
  await page.getByLabel("Reply to the customer").fill("Hello.");
  await press(page, "Send reply");
  await see(page.getByRole("log"), "Hello.");
  await page.goBack();
  await rowsAre(page, 68);
  assert.equal(await top(61), before);
  assert.match(await page.evaluate(() => document.activeElement.textContent), /no\. 61\./);
});
