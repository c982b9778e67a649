import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";

import { goTo, launchBrowser, openPage, press, see, signIn, startBaton, submitDialog } from "./harness.js";

const MARKUP = `<img src=x onerror="alert(1)"><script>alert(2)</script><marquee>&amp;</marquee>`;
const AWKWARD_ID = "Ticket #7/ü?a=1&b=%2F+<marquee>";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

const markupElements = (page) => page.locator("main :is(img, script, marquee)").count();

test("a refund with an approval, a takeover and a correction", async (t) => {
  const baton = await startBaton(t);
  const { page, errors } = await openPage(t, browser, baton.url);
  const [transcript, timeline] = [page.getByRole("log"), page.locator(".timeline")];
  await signIn(page, baton.key("agent", "day-shift"));

  await t.test("the customer asks for a refund that is held", async () => {
    const say = async (text) => {
      await page.getByLabel("Write as the customer").fill(text);
      await page.keyboard.press("Enter");
    };
    await say(`I was charged twice for my subscription last month and I want a refund ${MARKUP}`);
    await see(transcript, "Which invoice");
    await see(transcript, MARKUP);
    await see(timeline, "Triage chose billing");
    await see(timeline, "Handoff from triage to billing");
    assert.equal(await page.locator(".withheld").textContent(), "ip_address");
    await page.getByText("The handoff packet").click();
    await see(page.locator("details[open]"), MARKUP);
    assert.equal(await markupElements(page), 0);
    await say("INV-1003");
    await see(transcript, "Shall I refund");
    await say("yes");
    await see(timeline, "process_refund was held for approval");
  });

  await t.test("staff approve its exact arguments, and it is paid once", async () => {
    await goTo(page, "Approvals");
    await see(page, "Held calls");
    const shown = JSON.parse(await page.getByRole("article").locator("pre").textContent());
    assert.deepEqual(shown, { amount: 480, invoice_id: "INV-1003", customer_id: "cus_1" });
    await page.getByLabel("Comment on process_refund").fill("It is on the statement twice.");
    const [held] = (await baton.call("/v1/approvals")).items;
    await baton.say(held.conversation_id, `are you still there? ${MARKUP}`);
    await see(page.getByRole("article"), `are you still there? ${MARKUP}`);
    assert.equal(await page.getByLabel("Comment on process_refund").inputValue(), "It is on the statement twice.");
    await press(page, "Approve");
    await see(page, "Nothing to approve");
    await goTo(page, "Try it");
    await see(timeline, "Approved process_refund by day-shift");
    await see(timeline, "billing returned Complete");
    const refunds = (await baton.call("/v1/actions")).items.filter(({ tool }) => tool === "process_refund");
    assert.deepEqual(
      refunds.map(({ state }) => state),
      ["succeeded"],
    );
  });

  await t.test("a conversation appears in the open inbox, and is taken over", async () => {
    await goTo(page, "Inbox");
    await see(page, "Nobody is waiting");
    await page.getByLabel("Show").selectOption("all");
    await see(page.getByRole("table"), "I want a refund <img src=x");
    await baton.say(AWKWARD_ID, "sync is stuck");
    const link = page.getByRole("link", { name: "sync is stuck" });
    await link.waitFor();
    assert.equal(await markupElements(page), 0);
    await link.click();
    await see(page, "Owner: technical");
    await press(page, "Take over");
    await see(timeline, "day-shift took the conversation");
    assert.equal((await baton.conversation(AWKWARD_ID)).owner.name, "human");
  });

  await t.test("a half-typed reply outlives a live update", async () => {
    await page.getByLabel("Reply to the customer").click();
    await page.keyboard.type("I am looking");
    await baton.say(AWKWARD_ID, "Is anybody there?");
    await see(transcript, "Is anybody there?");
    await page.keyboard.type(" into it.");
    await page.keyboard.press("Control+Enter");
    await see(transcript, "I am looking into it.");
    await page.getByLabel("Private note").check();
    await page.getByLabel("Write a note").fill("Their plan has lapsed.");
    await press(page, "Add note");
    await see(transcript, "Their plan has lapsed.");
    const { items } = await baton.conversation(AWKWARD_ID, "/messages");
    assert.deepEqual(
      items.slice(-2).map(({ role, author, text }) => [role, author, text]),
      [
        ["agent", "day-shift", "I am looking into it."],
        ["note", "day-shift", "Their plan has lapsed."],
      ],
    );
    assert.equal(await markupElements(page), 0);
  });

  await t.test("it is handed back, and its route is corrected", async () => {
    await press(page, "Hand back");
    await page.getByLabel("Carry on with the request now").check();
    await submitDialog(page, "Hand back");
    await see(timeline, "Handoff from human to technical by day-shift");
    await timeline.getByText("technical returned").nth(1).waitFor();
    await press(page, "Correct route");
    await see(page.getByRole("dialog").locator("blockquote"), "sync is stuck");
    assert.equal(await page.getByRole("option", { name: /^technical/ }).count(), 0);
    await page.getByLabel("It should have gone to").selectOption("account");
    await submitDialog(page, "Correct");
    await see(timeline, "Route corrected from technical to account");
    // Until the new owner's reply is on the page, the console would refuse to close over it.
    await see(timeline, "account returned");
    const [correction] = (await baton.call("/v1/corrections")).items;
    assert.deepEqual([correction.conversation_id, correction.category], [AWKWARD_ID, "account"]);
    await press(page, "Close");
    await submitDialog(page, "Close the case");
    await see(timeline, "day-shift closed the case");
    assert.equal(await page.getByRole("button", { name: "Erase" }).count(), 0, "only an admin may erase");
  });

  await t.test("the overview counts it all", async () => {
    await goTo(page, "Overview");
    const figure = (label) => page.locator(".tile", { hasText: label }).locator("strong").textContent();
    assert.deepEqual([await figure(/^Cases/), await figure("Corrections")], ["2", "1"]);
    await see(page, "Staff took over");
    await baton.say("stumped", `Is the zebra on the moon ${MARKUP}?`);
    await goTo(page, "Unanswered");
    await see(page.locator(".topic"), `Is the zebra on the moon ${MARKUP}?`);
    assert.equal(await markupElements(page), 0);
  });

  await t.test("the correction is listed, and undone", async () => {
    await goTo(page, "Corrections");
    await see(page.locator(".lesson"), "technical → account · day-shift");
    await press(page, "Undo");
    await submitDialog(page, "Undo");
    await see(page, "No corrections yet");
    assert.deepEqual((await baton.call("/v1/corrections")).items, []);
  });

  assert.deepEqual(errors, []);
});

test("a suggested chat runs on a phone, and no page scrolls sideways", async (t) => {
  const baton = await startBaton(t);
  const { page, errors } = await openPage(t, browser, baton.url, {
    viewport: { width: 360, height: 740 },
    colorScheme: "dark",
  });
  const fits = async () =>
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, page.url());
  await signIn(page, baton.admin);
  await page.getByRole("button", { name: "A refund, start to finish" }).click();
  await page.getByRole("button", { name: /^Say.*INV-1001/ }).click();
  await page.getByRole("button", { name: "Yes", exact: true }).click();
  await see(page, "billing returned Complete");
  await fits();
  await page.getByRole("link", { name: "Open as staff" }).click();
  await see(page, "Transcript");
  await fits();
  await baton.say("x".repeat(150), `I want a person. ${"y".repeat(300)}`);
  await baton.conversation("x".repeat(150), "/assignee", { assignee: "z".repeat(100) });
  for (const [name, text] of [
    ["Inbox", "I want a person"],
    ["Approvals", "Nothing to approve"],
    ["Unanswered", "Nothing went unanswered"],
    ["Corrections", "No corrections yet"],
    ["Overview", "Volume by route"],
  ]) {
    await goTo(page, name);
    await see(page, text);
    await fits();
  }

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await press(page, "Switch theme");
  await page.reload();
  await see(page, "Volume by route");
  assert.notEqual(await background(), dark);
  assert.deepEqual(errors, []);
});

test("a write of unknown outcome is settled", async (t) => {
  const office = createServer((request) => request.socket.destroy()).listen(0, "127.0.0.1");
  await once(office, "listening");
  t.after(() => office.close());
  const baton = await startBaton(
    t,
    `[specialists.orders]
     description = "Orders."
     examples = ["cancel my order"]
     tools = ["cancel_order"]
     procedures = ["cancel"]
     [tools.cancel_order]
     description = "Cancel the order."
     method = "POST"
     url = "http://127.0.0.1:${office.address().port}/cancel"
     [procedures.cancel]
     description = "Cancel an order."
     examples = ["cancel my order"]
     steps = [
       { confirm = "Cancel it?", if_no = [{ finish = "complete", reply = "It stays." }] },
       { call = "cancel_order" },
       { finish = "complete", reply = "It is cancelled." },
     ]
     [[triage.rules]]
     name = "orders"
     matches = "order"
     route = "orders"`,
  );
  const { page, errors } = await openPage(t, browser, `${baton.url}/#/approvals`);
  await signIn(page, baton.admin);
  await see(page, "Every outcome is known");
  await baton.say("order-1", "cancel my order");
  await baton.say("order-1", "yes");
  await page.getByLabel("Comment on cancel_order").fill("The order is still open.");
  await press(page, "It did not happen");
  await see(page, "Every outcome is known");
  assert.equal(await page.evaluate(() => document.activeElement.ariaLabel), "Unknown outcomes");
  await page.goto(`${baton.url}/#/conversation?id=order-1`);
  await see(page.locator(".about"), "root found that cancel_order did not happen. The order is still open.");
  assert.equal(await page.locator(".about").getByText("may or may not").count(), 0);
  const [action] = (await baton.call("/v1/actions")).items;
  assert.deepEqual([action.state, action.settled_by], ["failed", "root"]);
  assert.deepEqual(errors, []);
});

test("nothing typed is lost, sent twice or applied to a conversation that has moved on", async (t) => {
  const baton = await startBaton(t, `specialists.orders.description = "Orders."`);
  await baton.say("c", "I want a person");
  const { page } = await openPage(t, browser, `${baton.url}/#/conversation?id=c`);
  await signIn(page, baton.admin);
  const reply = page.getByLabel("Reply to the customer");
  await reply.fill("Hello there.");
  await page.reload();
  assert.equal(await reply.inputValue(), "Hello there.");

  const loseTheAnswer = (route) => route.fetch().then(() => route.abort());
  await page.route("**/messages?wait=0", loseTheAnswer, { times: 1 });
  await press(page, "Send reply");
  await see(page.getByRole("alert"), "Baton cannot be reached");
  await press(page, "Send reply");
  await page.waitForFunction(() => document.querySelector("textarea").value === "");
  const { items } = await baton.conversation("c", "/messages");
  assert.equal(items.filter(({ role }) => role === "agent").length, 1);

  await see(page.getByRole("log"), "Hello there.");
  await press(page, "Hand off");
  await page.getByLabel("What should they do?").fill("Find the order.");
  await baton.say("c", "One more thing.");
  await see(page.locator(".transcript"), "One more thing.");
  await press(page.getByRole("dialog"), "Hand off");
  await see(page.getByRole("dialog"), "The conversation has just changed");
  assert.equal((await baton.conversation("c")).owner.name, "human");
  await submitDialog(page, "Hand off");
  await see(page.locator(".timeline"), "Find the order.");
  await see(page.locator(".timeline"), "orders returned");

  await press(page, "Close");
  await submitDialog(page, "Close the case");
  await press(page, "Erase");
  await submitDialog(page, "Erase for good");
  await see(page, "Nobody is waiting");
  assert.deepEqual((await baton.call("/v1/conversations")).items, []);
});

test("in Try it, a second Enter on a slow link is kept, and the books can be reset", async (t) => {
  const baton = await startBaton(t);
  const { page, errors } = await openPage(t, browser, baton.url);
  await signIn(page, baton.admin);
  let restoreLink;
  const linkIsBack = new Promise((resolve) => (restoreLink = resolve));
  await page.route("**/messages?wait=0", (route) => linkIsBack.then(() => route.continue()));
  const said = ["I was charged twice and I want a refund", "it was last month", "INV-1001"];
  for (const text of said) {
    await page.getByLabel("Write as the customer").fill(text);
    await page.keyboard.press("Enter");
    await see(page.locator(".unsent"), text);
  }
  restoreLink();
  // A button does nothing while a message is on its way.
  await page.locator(".unsent p").last().waitFor({ state: "detached" });
  await press(page, "Yes");
  await see(page.getByRole("log"), "I've refunded");
  assert.deepEqual(await page.getByRole("log").locator(".own p").allTextContents(), [...said, "Yes"]);

  await press(page, "Reset the books");
  await submitDialog(page, "Reset");
  const { replies } = await baton.say("again", "INV-1001 was charged twice, please refund it");
  assert.match(replies.at(-1).text, /Shall I refund/);
  assert.deepEqual(errors, []);
});

test("only a live staff key gets in", async (t) => {
  const baton = await startBaton(t);
  const { page } = await openPage(t, browser, baton.url);
  await signIn(page, "not-a-key");
  await see(page.getByRole("alert"), "This key is not known");
  await signIn(page, baton.key("channel", "widget"));
  await see(page.getByRole("alert"), "A channel key cannot use the console");
  await signIn(page, baton.key("agent", "leaver"));
  await see(page, "leaver · agent");
  const listed = baton
    .run("keys", "list")
    .split("\n")
    .find((line) => line.includes("leaver"));
  baton.run("keys", "revoke", listed.match(/key_\w+/)[0]);
  await see(page.getByRole("alert"), "revoked");
  assert.equal(await page.evaluate(() => sessionStorage.length + localStorage.length), 0);
});

test("the API reference renders", async (t) => {
  const baton = await startBaton(t);
  const { page, errors } = await openPage(t, browser, `${baton.url}/docs`);
  await page.getByText("Triage a text or a transcript").click();
  await see(page, "Request body");
  await see(page, "Who may call it: admin, agent.");
  assert.equal(await page.title(), "API reference · Baton");
  assert.equal(await page.locator(".opblock-tag").first().getAttribute("data-tag"), "messages");
  assert.equal(await page.locator(".errors-wrapper").count(), 0);
  assert.deepEqual(errors, []);
});
