// Plots, as inline SVG. Lengths are percentages, so they fit any width and their text keeps its size.

import { h, svg } from "../dom.js";
import { sum } from "../format.js";

/** As many as there are `.series-N` colours. */
export const MOST_SERIES = 6;

/** @typedef {(value: number) => string} Format */
/** @typedef {{name: string, values: number[]}} Series */

/**
 * @param {{label: string, value: number}[]} rows
 * @param {Format} format
 * @param {number} full The value of a whole bar.
 */
export const bars = (rows, format, full = Math.max(...rows.map(({ value }) => value))) =>
  h(
    "dl",
    { class: "bars" },
    rows.flatMap(({ label, value }) => [
      h("dt", { title: label }, label),
      h(
        "dd",
        {},
        svg(
          "svg",
          { "aria-hidden": "true" },
          svg("rect", { class: "track", width: "100%", height: "100%", rx: 3 }),
          svg("rect", { class: "series-0", width: `${(100 * value) / (full || 1)}%`, height: "100%", rx: 3 }),
        ),
        h("span", {}, format(value)),
      ),
    ]),
  );

/** @param {number} highest Gives a round number at or above it, whose half is round too. */
function axisTop(highest) {
  const magnitude = 10 ** Math.floor(Math.log10(highest || 1));
  return magnitude * ([1, 2, 4, 6, 8].find((step) => step * magnitude >= highest) ?? 10);
}

/**
 * Stacked columns over time, with the same figures as a table for screen readers.
 * @param {string[]} periods
 * @param {Series[]} series
 * @param {Format} format
 * @param {number} lowestTop
 */
export function columns(periods, series, format, lowestTop = 0) {
  const stacks = periods.map((_, index) => series.map(({ values }) => values[index] ?? 0));
  const top = axisTop(Math.max(lowestTop, ...stacks.map(sum)));
  const slot = 100 / periods.length;
  const grid = [0, 50, 100].flatMap((y) => [
    svg("line", { x2: "100%", y1: `${y}%`, y2: `${y}%` }),
    svg("text", { x: -8, y: `${y}%`, dy: 4, "text-anchor": "end" }, format(top * (1 - y / 100))),
  ]);
  const drawn = stacks.map((stack, index) => {
    const parts = stack.map((value, layer) =>
      svg("rect", {
        class: `series-${layer}`,
        x: `${slot * (index + 0.15)}%`,
        width: `${slot * 0.7}%`,
        y: `${100 * (1 - sum(stack.slice(0, layer + 1)) / top)}%`,
        height: `${(100 * value) / top}%`,
      }),
    );
    const tip = [periods[index], ...series.map(({ name }, layer) => `${name}: ${format(stack[layer] ?? 0)}`)].join(
      "\n",
    );
    const backdrop = svg("rect", { class: "backdrop", x: `${slot * index}%`, width: `${slot}%`, height: "100%" });
    return svg("g", {}, svg("title", {}, tip), backdrop, parts);
  });
  const ticks = [
    svg("text", { y: "100%", dy: 18 }, periods[0]),
    svg(
      "text",
      { x: `${slot * (Math.floor(periods.length / 2) + 0.5)}%`, y: "100%", dy: 18, "text-anchor": "middle" },
      periods[Math.floor(periods.length / 2)],
    ),
    svg("text", { x: "100%", y: "100%", dy: 18, "text-anchor": "end" }, periods.at(-1)),
  ];
  const legend = series.map(({ name }, layer) => h("li", {}, h("span", { class: `swatch series-${layer}` }), name));
  const table = h(
    "table",
    {},
    h(
      "tr",
      {},
      h("th", {}, "Period"),
      series.map(({ name }) => h("th", {}, name)),
    ),
    stacks.map(
      (stack, index) =>
        sum(stack) > 0 &&
        h(
          "tr",
          {},
          h("td", {}, periods[index]),
          stack.map((value) => h("td", {}, format(value))),
        ),
    ),
  );
  return [
    h("div", { class: "columns", "aria-hidden": "true" }, svg("svg", {}, grid, drawn, ticks)),
    series.length > 1 && h("ul", { class: "legend", "aria-hidden": "true" }, legend),
    h("div", { class: "unseen" }, table),
  ];
}
