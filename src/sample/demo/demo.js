// Stands in for a site's backend. It mints tokens as the console's user, so it gives nobody more than they have. A real
// site does that on its server, where its key stays.

const CONVERSATION = "baton.demo";

/**
 * @param {string} path
 * @param {object} [body]
 */
async function call(path, body) {
  const key = sessionStorage.getItem("baton.key") ?? localStorage.getItem("baton.key");
  const headers = new Headers(key ? { authorization: `Bearer ${key}` } : {});
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  return response.ok ? response.json() : null;
}

/** @type {Promise<Api.DeskInfo | null>} */
const desk = call("v1/desk");

/** @returns {Promise<Api.Token | null>} */
async function demoToken() {
  const { customers = [], context } = (await desk)?.try_it ?? {};
  if (customers.length === 0) return null;
  const conversation = localStorage.getItem(CONVERSATION) ?? `demo-${Date.now().toString(36)}`;
  localStorage.setItem(CONVERSATION, conversation);
  return call(`v1/conversations/${conversation}/tokens`, { customer: { id: customers[0] }, context });
}

/** @param {Api.DeskInfo | null} info */
function describe(info) {
  const { customers = [], suggestions = [] } = info?.try_it ?? {};
  const asVisitor = `You are an anonymous visitor, once the desk's widget.anonymous_origins has ${location.origin}. Try:`;
  const customer = customers.length > 0 ? `You are signed in as ${customers[0]}. Try:` : asVisitor;
  const needsKey = 'This server has keys: first sign in to the console, with "Stay signed in on this device".';
  document.getElementById("customer")?.append(info ? customer : needsKey);
  for (const { messages } of suggestions.slice(0, 3)) {
    document
      .getElementById("suggestions")
      ?.appendChild(document.createElement("li"))
      .append(messages[0] ?? "");
  }
}

Object.assign(window, { demoToken });
void desk.then(describe);
document.getElementById("again")?.addEventListener("click", () => {
  localStorage.removeItem(CONVERSATION);
  location.reload();
});
