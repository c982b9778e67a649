// Calls to the API, and the key that they carry. Paths are relative, so the console works behind a path prefix.

const SETTING = "baton.key";

/** A failed call, in words for people. */
export class Problem extends Error {
  /**
   * @param {string} detail
   * @param {string} code
   */
  constructor(detail, code) {
    super(detail);
    this.code = code;
  }
}

/** Fires `refused`, with the reason as its `detail`, when the key stops working. */
export const session = new EventTarget();

export const storedKey = () => sessionStorage.getItem(SETTING) ?? localStorage.getItem(SETTING);

/**
 * @param {string} key
 * @param {boolean} lasting Whether it outlives the tab.
 */
export const storeKey = (key, lasting) => (lasting ? localStorage : sessionStorage).setItem(SETTING, key);

/** Drafts and the "Try it" chat go with the key. */
export function forgetKey() {
  localStorage.removeItem(SETTING);
  sessionStorage.clear();
}

/**
 * @param {string} path
 * @param {{method?: string, body?: object, key?: string, signal?: AbortSignal}} options
 */
export async function request(path, { method, body, key, signal } = {}) {
  const secret = key ?? storedKey();
  const headers = new Headers(body && { "content-type": "application/json" });
  if (secret) headers.set("authorization", `Bearer ${secret}`);
  const init = { method, headers, signal, body: body && JSON.stringify(body) };
  const response = await fetch(path, { ...init, cache: "no-store" }).catch(() => {
    throw new Problem("Baton cannot be reached. Check the connection, and try again.", "unreachable");
  });
  if (response.ok) return response;
  /** @type {{detail?: string, code?: string}} */
  const { detail = `The server answered ${response.status}.`, code = "unknown" } = await response
    .json()
    .catch(() => ({}));
  if (response.status === 401 && key === undefined) session.dispatchEvent(new CustomEvent("refused", { detail }));
  throw new Problem(detail, code);
}

/**
 * @param {Record<string, string | null | undefined>} values Empty ones are left out.
 */
export function queryString(values) {
  const query = new URLSearchParams(Object.entries(values).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  return query.size ? `?${query}` : "";
}

/**
 * Keeps the digits of an integer that a JavaScript number would round, so that an approver sees what will be sent.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [parsed]
 */
function keepDigits(_name, value, parsed) {
  const digits = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER && parsed?.source;
  return digits ? JSON.rawJSON(digits) : value;
}

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string | null | undefined>} query
 * @returns {Promise<T>}
 */
export const get = async (path, query = {}) =>
  JSON.parse(await (await request(path + queryString(query))).text(), keepDigits);

/**
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T>}
 */
export const post = async (path, body = {}) => (await request(path, { method: "POST", body })).json();

/**
 * @param {string} path
 * @param {Record<string, string | null | undefined>} query
 */
export const remove = (path, query = {}) => request(path + queryString(query), { method: "DELETE" });

/**
 * @param {unknown} error
 * @param {string[]} codes
 * @returns {error is Problem}
 */
export const isProblem = (error, ...codes) => error instanceof Problem && codes.includes(error.code);

/** @param {Api.DeskInfo} desk Gives the name under which the user's work is recorded. */
export const ownName = (desk) => desk.key_name ?? "staff";

/**
 * Reads a list, page by page, up to `most` items.
 * @template T
 * @param {string} path
 * @param {Record<string, string | null | undefined>} query
 * @returns {Promise<List<T>>}
 */
export async function list(path, query = {}, most = Infinity) {
  /** @type {List<T>} */
  const all = { items: [], next_cursor: null };
  do {
    const limit = String(Math.min(200, most - all.items.length));
    /** @type {List<T>} */
    const page = await get(path, { ...query, limit, cursor: all.next_cursor });
    all.items.push(...page.items);
    all.next_cursor = page.next_cursor;
  } while (all.next_cursor && all.items.length < most);
  return all;
}

/** @param {string} id */
export function conversationPath(id) {
  // A browser folds these into the path, encoded or not, and the call would reach another conversation.
  if (/^\.{0,2}$/.test(id)) throw new Problem(`A browser cannot address a conversation with the id “${id}”.`, "bad_id");
  return `v1/conversations/${encodeURIComponent(id)}`;
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export const randomId = () =>
  [...crypto.getRandomValues(new Uint8Array(8))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
