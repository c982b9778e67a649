// The chat widget, on a site at another origin than Baton's.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { after, before, test } from "node:test";

import { launchBrowser, openPage, press, see, signIn, startBaton } from "./harness.js";

const HOSTILE_STYLES =
  "html { font-size: 5px } * { color: red !important; letter-spacing: 9px !important } button, p, dialog { display: none }";

let browser;
before(async () => (browser = await launchBrowser()));
after(() => browser?.close());

/** A site with a strict policy and a backend that mints tokens for `site.customer`, and the sample desk behind it. */
async function startSite(t, { attributes = 'data-token-url="/token"', desk = "", anonymous = false, lifetime = 3600 }) {
  const site = { customer: "cus_1", tokensMinted: 0 };
  const server = createServer(async (request, response) => {
    const send = (status, type, body, more) => response.writeHead(status, { "content-type": type, ...more }).end(body);
    if (request.url === "/site.css") return send(200, "text/css", HOSTILE_STYLES);
    if (request.url === "/token") {
      if (!site.customer) return send(204, "text/plain");
      const body = { customer: { id: site.customer }, expires_in: lifetime };
      const token = await site.baton.conversation(`chat-${site.customer}`, "/tokens", body);
      site.tokensMinted += 1;
      return send(200, "application/json", JSON.stringify(token));
    }
    const { url } = site.baton;
    const policy = `default-src 'self'; script-src ${url}; connect-src 'self' ${url}; require-trusted-types-for 'script'`;
    const page = `<!doctype html><html lang="en"><meta name="viewport" content="width=device-width">
      <link rel="stylesheet" href="/site.css"><script src="${url}/widget.js" ${attributes}></script><h1>A shop</h1>`;
    return send(200, "text/html; charset=utf-8", page, { "content-security-policy": policy });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  site.url = `http://127.0.0.1:${server.address().port}`;
  const widget = anonymous
    ? `[widget]\nanonymous_origins = ["${site.url}"]\n[desk]`
    : `[desk]\ncors_origins = ["${site.url}"]`;
  site.baton = await startBaton(t, (sample) => sample.replace("[desk]", `${widget}\n${desk}`));
  site.open = async (options) => {
    const { page, errors } = await openPage(t, browser, site.url, options);
    return { page, log: page.getByRole("log"), errors: () => errors.filter((it) => !it.startsWith(site.baton.url)) };
  };
  return site;
}

async function write(page, text) {
  await page.getByRole("textbox").fill(text);
  await page.keyboard.press("Enter");
}

const shown = (log) => log.locator(".message p").allTextContents();
const stored = async (baton, id) => (await baton.conversation(id, "/messages")).items.map(({ text }) => text);
const style = (locator, name) => locator.evaluate((it, name) => getComputedStyle(it)[name], name);

test("a refund by keyboard, a takeover and a reload", async (t) => {
  const site = await startSite(t, {
    attributes: 'data-token-url="/token" data-title="Acme <b>help" data-color="gold"',
  });
  const { page, log, errors } = await site.open();
  await page.getByRole("button", { name: "Open the chat" }).waitFor();
  assert.equal(site.tokensMinted, 0);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  const title = page.getByRole("dialog", { name: "Acme <b>help" }).getByRole("heading");
  const looks = await Promise.all(["color", "fontSize", "letterSpacing"].map((name) => style(title, name)));
  assert.deepEqual(looks, ["rgb(0, 0, 0)", "17px", "normal"]);

  await page.keyboard.type("I was charged twice for INV-1001, please refund it\n");
  await see(page.locator("[aria-live=polite]"), /Assistant: .*Shall I refund.*Yes\s+No/s);
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await see(log, /refunded/);
  assert.equal(await log.getByRole("button").count(), 0);
  const { items: actions } = await site.baton.call("/v1/actions");
  assert.equal(actions.filter(({ tool }) => tool === "process_refund").length, 1);

  await page.keyboard.press("Escape");
  await site.baton.conversation("chat-cus_1", "/messages", { role: "note", text: "Between us" });
  const text = "<img src=x onerror=alert(1)> See (https://help.example/a_(b)). javascript:alert(1)";
  await site.baton.conversation("chat-cus_1", "/messages", { role: "agent", text });
  await page.getByRole("button", { name: "Open the chat. New messages: 1" }).waitFor();
  await page.keyboard.press("Enter");
  await see(log, "Support team");
  assert.deepEqual(await log.getByRole("link").evaluateAll((all) => all.map((it) => it.href)), [
    "https://help.example/a_(b)",
  ]);
  await write(page, "What are your opening hours?");
  await log.getByText("Sending…").waitFor({ state: "detached" });

  await page.getByRole("textbox").fill("half a thought");
  await page.reload();
  await see(log, "opening hours");
  const all = (await stored(site.baton, "chat-cus_1")).filter((text) => text !== "Between us");
  assert.deepEqual((await shown(log)).slice(1), all);
  assert.equal(all.at(-1), "What are your opening hours?");
  assert.equal(await page.getByRole("textbox").inputValue(), "half a thought");
  assert.deepEqual(errors(), []);
});

test("no message is lost or doubled when the connection drops", async (t) => {
  const site = await startSite(t, {});
  const { page, log } = await site.open();
  await press(page, "Open the chat");
  await write(page, "I want a person");
  await see(log, "passed this to a person");

  // The first message arrives, and word of that never comes back.
  await page.route("**/events/stream*", (route) => route.abort());
  await page.route("**/messages*", async (route) => {
    await route.fetch();
    await route.abort();
  });
  await page.reload();
  await write(page, "one");
  await write(page, "two");
  await see(page, "The chat cannot be reached just now.");
  await site.baton.conversation("chat-cus_1", "/messages", { role: "agent", text: "meanwhile" });
  await page.reload();
  await see(log, "two");
  await page.context().setOffline(true);
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await write(page, "three");
  await page.context().setOffline(false);

  await see(log, "meanwhile");
  await log.getByText("Sending…").last().waitFor({ state: "detached" });
  await site.baton.conversation("chat-cus_1", "/messages", { role: "agent", text: "the end" });
  await see(log, "the end");
  const all = await stored(site.baton, "chat-cus_1");
  assert.deepEqual(
    all.slice(2).filter((text) => text !== "meanwhile"),
    ["one", "two", "three", "the end"],
  );
  assert.deepEqual((await shown(log)).slice(1), all);
  assert.equal(await page.getByRole("status").textContent(), "");
});

test("a token is renewed, and what one customer wrote is not sent as the next", async (t) => {
  const site = await startSite(t, { lifetime: 2 });
  const { page, log } = await site.open();
  await press(page, "Open the chat");
  await write(page, "I want a person");
  await see(log, "passed this to a person");
  await page.waitForResponse("**/token");
  await site.baton.conversation("chat-cus_1", "/messages", { role: "agent", text: "Still here" });
  await see(log, "Still here");

  site.customer = null;
  await see(page, "Please sign in to chat.");
  await write(page, "my secret");
  site.customer = "cus_2";
  await page.reload();
  await write(page, "hello");
  await see(log, "What can I help you with?");
  assert.deepEqual((await shown(log)).slice(1), await stored(site.baton, "chat-cus_2"));
  assert.equal((await shown(log))[1], "hello");
});

test("a message waits for its customer to sign in again, and a late yes agrees to nothing new", async (t) => {
  const site = await startSite(t, { anonymous: true });
  const { page, log } = await site.open();
  await press(page, "Open the chat");
  await write(page, "INV-1001 was charged twice, please refund it");
  await page.route("**/messages*", (route) =>
    route.request().postData().includes("Yes") ? route.abort() : route.continue(),
  );
  await press(log, "Yes");
  await site.baton.say("chat-cus_1", "No, I meant INV-1003");
  site.customer = null;
  await page.reload();
  await page.unrouteAll({ behavior: "ignoreErrors" });
  await see(page, "Please sign in to chat.");

  site.customer = "cus_1";
  await page.reload();
  await log.getByText("Shall I refund the second charge of $480.00?").nth(1).waitFor();
  assert.deepEqual((await site.baton.call("/v1/approvals")).items, []);
  assert.equal((await site.baton.call("/v1/conversations")).items.length, 1);
});

test("an anonymous visitor chats on a phone, in German, and rates the answer", async (t) => {
  const desk = 'close_resolved_after = "1ms"\nask_for_rating = true';
  const site = await startSite(t, { attributes: 'data-language="de-AT"', anonymous: true, desk });
  const viewport = { width: 360, height: 640 };
  const { page, log, errors } = await site.open({ viewport, isMobile: true, hasTouch: true });
  await page.getByRole("button", { name: "Chat öffnen" }).tap();
  assert.deepEqual(await page.getByRole("dialog", { name: "Hilfe" }).boundingBox(), { x: 0, y: 0, ...viewport });
  assert.deepEqual((await site.baton.call("/v1/conversations")).items, []);

  await write(page, "x".repeat(9_000));
  await press(log, "Bearbeiten");
  assert.equal((await page.getByRole("textbox").inputValue()).length, 9_000);
  await write(page, "What are your opening hours?");
  await see(log, "Did we solve your problem?");
  await page.reload();
  await log.getByRole("button", { name: "Yes" }).tap();
  await see(log, "Glad to help.");
  const {
    items: [conversation, ...others],
  } = await site.baton.call("/v1/conversations");
  assert.deepEqual([conversation.customer, others], [null, []]);
  const { items: events } = await site.baton.conversation(conversation.id, "/events?limit=200");
  assert.equal(events.find(({ type }) => type === "case.rated").data.rating, "solved");

  await page.evaluate(() => window.batonWidget.reset());
  await page.reload();
  await press(page, "Chat öffnen");
  await write(page, "hello");
  await see(log, "What can I help you with?");
  assert.equal((await shown(log)).length, 3);
  assert.deepEqual(
    errors().filter((error) => !error.includes("status of 422")),
    [],
  );
});

test("the sample's demo page writes as its customer, for someone who has a key", async (t) => {
  const baton = await startBaton(t);
  const { page } = await openPage(t, browser, `${baton.url}/demo`);
  await see(page, "This server has keys");
  await page.goto(baton.url);
  await signIn(page, baton.admin);
  await page.getByRole("navigation").waitFor();
  await page.goto(`${baton.url}/demo`);
  await press(page, "Open the chat");
  await write(page, "INV-1001 was charged twice, please refund it");
  await see(page.getByRole("log"), "Shall I refund");
});
