// Says what came of a command whose own card or button has gone by then.

import { fill, h } from "../dom.js";
import { button, prose } from "./widgets.js";

const GOOD_NEWS_MILLISECONDS = 6000;

export const announcements = h("div", { class: "announcements", role: "status" });

export const dismissAnnouncement = () => fill(announcements);

/** @param {string} text */
export function announceSuccess(text) {
  const element = h("p", { class: "good" }, prose(text));
  fill(announcements, element);
  setTimeout(() => element.remove(), GOOD_NEWS_MILLISECONDS);
}

/** @param {string} text It stays until it is dismissed. */
export const announceFailure = (text) =>
  fill(
    announcements,
    h("p", { class: "bad", role: "alert" }, h("span", {}, prose(text)), button("Dismiss", dismissAnnouncement)),
  );
