// The button in the page's corner, and the panel that it opens.

import { button, element, icon } from "./elements.js";
import { kept } from "./storage.js";
import { speaker, transcriptView } from "./transcript.js";

/** @import {ChatState} from "./chat.js" */
/** @import {Texts} from "./texts.js" */

/** There the panel covers the page. The style sheet has the same condition. */
const SMALL_SCREEN = "(max-width: 520px), (max-height: 480px)";
const GATHER_ANNOUNCEMENTS = 300;

/**
 * @param {URL} server
 * @param {Texts} texts
 * @param {{onOpen: () => void, send: (text: string) => void, withdraw: (id: string) => void}} actions
 */
export function panelView(server, texts, { onOpen, send, withdraw }) {
  const draft = kept("sessionStorage", server, "draft", "");
  const wasOpen = kept("sessionStorage", server, "open", false);
  /** The time of the latest reply that the customer has had before them. */
  const seenUntil = kept("localStorage", server, "seen", "");
  /** @type {Api.Message[]} The replies since the customer last wrote. */
  let replies = [];
  let announcedUntil = seenUntil.get();
  /** @type {number | undefined} */
  let announcing;

  const box = element("textarea", { rows: "1", dir: "auto", "aria-label": texts.message, placeholder: texts.message });
  const transcript = transcriptView(texts, {
    choose(text) {
      // The button is about to go. On a phone, the box would bring up the keyboard.
      (matchMedia("(pointer: coarse)").matches ? transcript.log : box).focus();
      send(text);
    },
    edit({ id, text }) {
      setDraft([text, box.value].filter(Boolean).join("\n"));
      box.focus();
      withdraw(id);
    },
  });
  const trouble = element("p", { class: "trouble", role: "status" });
  const sendButton = element("button", { class: "round", "aria-label": texts.send }, icon("M12 19V5M5 12l7-7 7 7"));
  const form = element("form", {}, box, sendButton);
  const closeButton = button({ "aria-label": texts.close }, () => dialog.close(), icon("M6 6l12 12M18 6L6 18"));
  const heading = element("header", {}, element("h2", { id: "title" }, texts.title), closeButton);
  const dialog = element("dialog", { "aria-labelledby": "title" }, heading, transcript.log, trouble, form);
  const badge = element("span", { class: "badge", "aria-hidden": "true" });
  const launcher = button(
    { class: "launcher round", "aria-haspopup": "dialog" },
    open,
    icon("M4 5h16v11H10l-6 4z"),
    badge,
  );
  // While a dialog covers the page, all outside it is hidden from screen readers, so there is one of these in it too.
  const liveRegion = () => element("div", { class: "unseen", "aria-live": "polite" });
  const announcers = { open: dialog.appendChild(liveRegion()), closed: liveRegion() };

  /** @param {string} text */
  function setDraft(text) {
    box.value = text;
    saveDraft();
  }

  function saveDraft() {
    draft.set(box.value);
    box.style.height = "auto";
    if (box.value) box.style.height = `${box.scrollHeight + 2}px`;
  }

  function showUnseen() {
    const latest = replies.at(-1);
    if (dialog.open && !document.hidden && latest) seenUntil.set(latest.created_at);
    const count = replies.filter((reply) => reply.created_at > seenUntil.get()).length;
    badge.textContent = count ? String(count) : "";
    launcher.setAttribute("aria-label", count ? `${texts.open}. ${texts.newMessages}: ${count}` : texts.open);
  }

  function announce() {
    const news = replies.filter((reply) => reply.created_at > announcedUntil);
    announcedUntil = news.at(-1)?.created_at ?? announcedUntil;
    const lines = news.map(({ role, text, choices = [] }) =>
      element("p", {}, [`${speaker(texts, role)}: ${text}`, ...choices.map(({ label }) => label)].join("\n")),
    );
    if (lines.length > 0) announcers[dialog.open ? "open" : "closed"].replaceChildren(...lines);
  }

  /** @param {boolean} takesFocus A panel that comes back after a reload leaves the focus to the page. */
  function reveal(takesFocus) {
    if (dialog.open) return;
    const coversPage = matchMedia(SMALL_SCREEN).matches;
    if (coversPage) dialog.showModal();
    else dialog.setAttribute("open", "");
    launcher.hidden = true;
    wasOpen.set(true);
    setDraft(draft.get());
    transcript.scrollToEnd();
    if (takesFocus && !coversPage) box.focus();
    fitAboveKeyboard();
    showUnseen();
    onOpen();
  }

  function open() {
    reveal(true);
  }

  /** A phone's keyboard covers the page's lower part, and does not make the page shorter. */
  function fitAboveKeyboard() {
    const visible = window.visualViewport;
    if (visible?.scale !== 1) return;
    dialog.style.setProperty("--visible-height", `${visible.height}px`);
    dialog.style.setProperty("--visible-top", `${visible.offsetTop}px`);
  }

  dialog.addEventListener("close", () => {
    if (dialog.open) return;
    launcher.hidden = false;
    launcher.focus();
    wasOpen.set(false);
  });
  dialog.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.isComposing) dialog.close();
  });
  // What is typed here must not set off the page's own shortcuts.
  for (const kind of ["keydown", "keypress", "keyup"])
    dialog.addEventListener(kind, (event) => event.stopPropagation());
  box.addEventListener("input", saveDraft);
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const text = box.value.trim();
    if (!text) return;
    send(text);
    setDraft("");
    transcript.scrollToEnd();
  });
  for (const kind of ["resize", "scroll"]) window.visualViewport?.addEventListener(kind, fitAboveKeyboard);
  document.addEventListener("visibilitychange", showUnseen);

  return {
    parts: [launcher, dialog, announcers.closed],
    open,
    restore: () => wasOpen.get() && reveal(false),
    reset() {
      setDraft("");
      dialog.close();
      for (const announcer of Object.values(announcers)) announcer.replaceChildren();
    },
    /** @param {ChatState} state */
    show(state) {
      transcript.show(state);
      const notice = state.trouble ? texts[state.trouble] : "";
      if (trouble.textContent !== notice) trouble.textContent = notice;
      replies = state.messages.slice(state.messages.findLastIndex(({ role }) => role === "customer") + 1);
      showUnseen();
      clearTimeout(announcing);
      announcing = setTimeout(announce, GATHER_ANNOUNCEMENTS);
    },
  };
}
