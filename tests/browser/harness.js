// Starts `baton` and Chromium, and watches the browser's console.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BINARY = resolve(ROOT, process.env.BATON_BIN ?? "target/debug/baton");
/** Only a test that has already failed waits this long. */
const PATIENCE = 60_000;
/** A file's tests share it, so that the sample desk is fitted once. */
const CACHE = mkdtempSync(join(tmpdir(), "baton-cache-"));
process.on("exit", () => rmSync(CACHE, { recursive: true }));

export function launchBrowser() {
  const folders = process.env.PATH.split(delimiter);
  const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  assert(executablePath, "There is no Chromium on PATH. Install it, or set CHROMIUM to its path.");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Serves `config`, or else the sample desk, from an empty folder until the test ends. A function as `config` edits
 * the sample's main file.
 */
export async function startBaton(test, config) {
  assert(existsSync(BINARY), `${BINARY} is missing. Run \`cargo build\`, or set BATON_BIN.`);
  const cwd = mkdtempSync(join(tmpdir(), "baton-browser-"));
  // The encoder cannot be fetched, so triage runs on word features and no test needs a network.
  const env = { BATON_CACHE_DIR: CACHE, HF_ENDPOINT: "unreachable:" };
  const log = join(cwd, "log");
  const run = (...command) => execFileSync(BINARY, command, { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
  if (typeof config === "function") {
    run("init", ".");
    config = config(readFileSync(join(cwd, "baton.toml"), "utf8"));
  }
  if (config) writeFileSync(join(cwd, "baton.toml"), config);
  const flags = ["--listen", "127.0.0.1:0", ...(config ? ["--config", "baton.toml"] : [])];
  const server = spawn(BINARY, ["serve", ...flags], { cwd, env, stdio: ["ignore", "pipe", openSync(log, "a")] });
  const exited = once(server, "exit");
  test.after(async () => {
    server.kill("SIGKILL");
    await exited;
    rmSync(cwd, { recursive: true });
  });
  const { value: firstLine } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  assert(firstLine, `The server did not start: ${readFileSync(log, "utf8")}`);
  const url = firstLine.split(" ").at(-1);
  const key = (role, name) => run("keys", "create", "--role", role, "--name", name);
  const admin = key("admin", "root");

  async function call(path, body) {
    const headers = { authorization: `Bearer ${admin}`, "content-type": "application/json" };
    const response = await fetch(url + path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
    assert(response.ok, await response.clone().text());
    return response.json();
  }
  const conversation = (id, rest = "", body) => call(`/v1/conversations/${encodeURIComponent(id)}${rest}`, body);
  const say = (id, text) => conversation(id, "/messages", { text, customer: { id: "cus_1" } });
  return { url, admin, run, key, call, conversation, say };
}

/** `errors` collects all that the browser complains of, and every request that leaves the server. */
export async function openPage(test, browser, url, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...options });
  test.after(() => context.close());
  const [page, errors] = [await context.newPage(), []];
  page.setDefaultTimeout(PATIENCE);
  page.on("console", (message) => {
    // A command that crosses an update gets a 409, which the console deals with.
    if (["error", "warning"].includes(message.type()) && !message.text().includes("status of 409"))
      errors.push(message.text());
  });
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("dialog", (dialog) => errors.push(`a script opened a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => {
    if (![new URL(url).origin, "data:"].some((start) => request.url().startsWith(start))) errors.push(request.url());
  });
  await page.goto(url);
  return { page, errors };
}

export async function signIn(page, key) {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
}

export const press = (scope, name) => scope.getByRole("button", { name, exact: true }).click();
export const see = (scope, text) => scope.getByText(text).first().waitFor();
export const goTo = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();

export async function submitDialog(page, verb) {
  await press(page.getByRole("dialog"), verb);
  await page.getByRole("dialog").waitFor({ state: "detached" });
}
