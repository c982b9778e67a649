import { svg } from "../dom.js";

/** Outlines on a grid of 24. */
const OUTLINES = {
  alert: "M12 4 3 19h18zM12 10v4M12 16.5v.1",
  approvals: "M12 3 5 6v6c0 4 3 7.5 7 9 4-1.5 7-5 7-9V6zM9 12l2 2 4-4",
  back: "M9 6 4 11l5 5M4 11h11a5 5 0 0 1 5 5v2",
  book: "M5 19V6a2 2 0 0 1 2-2h12v13H7a2 2 0 0 0 0 4h12M9 8h6",
  chat: "M4 5h16v11h-9l-4 4v-4H4z",
  check: "m5 12 5 5 9-10",
  dot: "M12 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
  handoff: "M4 12h15M13 6l6 6-6 6",
  inbox: "M4 13 6 5h12l2 8v6H4zM4 13h5l1 2.5h4l1-2.5h5",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  overview: "M4 4v16h16M9 16v-4M13.5 16V7M18 16v-6",
  person: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8M5 20c1-3 3.5-4.5 7-4.5s6 1.5 7 4.5",
  question: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 16.5v.1",
  route: "M12 20v-8L6 6M12 12l6-6M5 10V5h5M19 10V5h-5",
  theme: "M19.5 14.5A8 8 0 0 1 9.5 4.5a8 8 0 1 0 10 10",
  tool: "M13 3 5 14h6l-1 7 9-11h-6z",
};

/** @typedef {keyof typeof OUTLINES} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: OUTLINES[name] }));
