// Puts the widget on the page, as its script tag's attributes say.

/* global STYLES */

import { startChat } from "./chat.js";
import { element } from "./elements.js";
import { panelView } from "./panel.js";
import { tokensAt } from "./session.js";
import { kept } from "./storage.js";
import { textsFor } from "./texts.js";

/** @import {TokenSource} from "./session.js" */

const TAG = "baton-chat";

/** @param {string} color Gives black or white, whichever reads better on it. */
function inkOn(color) {
  const canvas = element("canvas", { width: "1", height: "1" }).getContext("2d");
  if (!canvas) return "#fff";
  canvas.fillStyle = color;
  canvas.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0] = [...canvas.getImageData(0, 0, 1, 1).data].map((part) => (part / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.18 ? "#000" : "#fff";
}

/**
 * @param {DOMStringMap} options
 * @returns {TokenSource | undefined}
 */
function tokenSource({ tokenUrl, tokenFunction }) {
  if (tokenFunction) return async () => Reflect.get(window, tokenFunction)();
  return tokenUrl ? tokensAt(tokenUrl) : undefined;
}

/** @param {HTMLScriptElement} script */
function mount({ src, dataset }) {
  if (document.querySelector(TAG)) return;
  const server = new URL(".", src);
  const { language, texts } = textsFor(dataset.language || document.documentElement.lang || navigator.language);
  const hasChat = kept("localStorage", server, "has chat", false);
  const panel = panelView(
    server,
    { ...texts, title: dataset.title || texts.title },
    {
      onOpen: () => chat.connect(),
      withdraw: (id) => chat.withdraw(id),
      send(text) {
        hasChat.set(true);
        chat.send(text);
      },
    },
  );
  const chat = startChat(server, tokenSource(dataset), panel.show);

  const frame = element("div", { class: "frame", lang: language }, ...panel.parts);
  if (dataset.color && CSS.supports("color", dataset.color)) {
    frame.style.setProperty("--color", dataset.color);
    frame.style.setProperty("--ink", inkOn(dataset.color));
  }
  // A shadow root keeps the page's styles out, and a sheet that is made in code needs no word in the page's CSP.
  const root = document.body.appendChild(document.createElement(TAG)).attachShadow({ mode: "open" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLES);
  root.adoptedStyleSheets = [sheet];
  root.append(frame);

  function reset() {
    hasChat.set(false);
    chat.reset();
    panel.reset();
  }

  Object.assign(window, { batonWidget: { open: panel.open, reset } });
  panel.restore();
  if (hasChat.get()) chat.connect();
}

const ownScript = document.currentScript;
if (ownScript instanceof HTMLScriptElement) {
  if (document.body) mount(ownScript);
  else document.addEventListener("DOMContentLoaded", () => mount(ownScript));
}
