// Decisions, packets and other records, laid out for reading.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, percent, words } from "../format.js";
import { bars } from "./charts.js";
import { badge, disclosure, problemBox } from "./widgets.js";

/** @import {Children} from "../dom.js" */

/** @param {unknown} value */
const isBlank = (value) =>
  value === null ||
  value === undefined ||
  value === "" ||
  value === false ||
  ["[]", "{}"].includes(JSON.stringify(value));

/**
 * @param {unknown} value
 * @returns {Children}
 */
function shown(value) {
  if (value instanceof Node) return value;
  if (Array.isArray(value))
    return h(
      "ul",
      {},
      value.map((item) => h("li", {}, shown(item))),
    );
  return value && typeof value === "object" ? pairs({ ...value }) : value === true ? "Yes" : String(value);
}

/** @param {Record<string, unknown>} values Blank ones are left out. */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value instanceof Node || !isBlank(value));
  const rows = known.flatMap(([name, value]) => [h("dt", {}, words(name)), h("dd", { dir: "auto" }, shown(value))]);
  return known.length > 0 && h("dl", { class: "facts" }, rows);
}

/** @param {Record<string, unknown>} values */
export const pairs = (values) =>
  h(
    "span",
    { class: "pairs" },
    Object.entries(values).map(([name, value]) =>
      h(
        "code",
        {},
        h("span", { class: "muted" }, `${name}: `),
        typeof value === "string" ? value : JSON.stringify(value),
      ),
    ),
  );

/** @param {unknown} value Exactly, with characters that could hide or reorder text spelled out. */
export function json(value) {
  const spelled = (/** @type {string} */ mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`;
  return h("pre", { tabindex: 0 }, JSON.stringify(value, null, 2).replace(/\p{Cf}/gu, spelled));
}

/** @param {Api.ArtifactRef} reference */
export const artifact = ({ id, name, bytes }) =>
  disclosure(`The whole ${name} (${count(bytes)} bytes)`, async () => {
    /** @type {{content: string}} */
    const { content } = await get(`v1/artifacts/${encodeURIComponent(id)}`);
    return h("pre", { tabindex: 0 }, content);
  });

/** @param {Api.AttachedFile} file It is only ever saved: a stranger's file must not open as a page of the console. */
export function attachedFile({ name, bytes, artifact_id }) {
  const [label, problem] = [`${name} (${count(bytes)} bytes)`, problemBox()];
  if (!artifact_id) return h("p", { class: "muted" }, `${label} is past a limit, and is only in the mailbox.`);
  const save = async () => {
    /** @type {{content: string}} */
    const { content } = await get(`v1/artifacts/${encodeURIComponent(artifact_id)}`);
    const data = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
    const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
    h("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  };
  const onclick = () => problem.attempt(save);
  return h("div", {}, h("button", { class: "button", type: "button", onclick }, `Save ${label}`), problem.element);
}

/** @param {Api.OpenRequest[]} requests */
export const requestLines = (requests) =>
  requests.map(({ category, text }) => (category ? `${text} (${category})` : text));

/** @param {Api.TriageDecision} decision */
export function decisionDetails({ candidates, reasoning, extracted_info, other_requests, source }) {
  const scores = candidates.slice(0, 5).map(({ category, score }) => ({ label: category, value: score }));
  return [
    bars(scores, percent, 1),
    facts({ extracted: extracted_info, also_asked: requestLines(other_requests) }),
    disclosure("Why this route", () =>
      facts({ reasoning, decided_by: source === "local" ? "Examples" : words(source) }),
    ),
  ];
}

/** @param {Api.Handoff} handoff */
export function handoffDetails({ message, summary, reason, packet, withheld_keys }) {
  const withheld = withheld_keys.map((key) => h("code", { class: "withheld" }, key));
  const constraints = packet.constraints.map(({ level, text }) => `${level.toUpperCase()}: ${text}`);
  return [
    facts({
      task: message,
      summary,
      crossed: packet.context,
      withheld: withheld.length > 0 && h("span", { class: "pairs" }, withheld),
    }),
    disclosure("The handoff packet", () => [
      facts({ reason, ...packet, constraints, artifacts: null }),
      ...packet.artifacts.map(artifact),
    ]),
  ];
}

/** @param {Api.ReturnPacket} packet */
export function returnDetails({
  reply,
  summary,
  findings,
  evidence,
  actions,
  refused_calls = [],
  next_actions,
  open_questions,
  remaining_work,
}) {
  const calls = actions.map(({ tool, state }) => h("code", {}, state === "succeeded" ? tool : `${tool} (${state})`));
  return [
    ...summary.map((point) => h("p", {}, point)),
    ...findings.map(({ severity, text }) => h("p", {}, badge(severity), " ", text)),
    disclosure("The return packet", () =>
      facts({
        reply,
        actions: calls.length > 0 ? h("span", { class: "pairs" }, calls) : "None",
        refused_calls: refused_calls.map(({ tool, reason }) => `${tool}: ${reason}`),
        evidence: evidence.map(({ kind, title }) => `${title} (${kind})`),
        next_actions,
        open_questions,
        remaining_work,
      }),
    ),
  ];
}
