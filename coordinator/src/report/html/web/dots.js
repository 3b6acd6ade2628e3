// Plots a short series of times in order, such as a case's samples.

import { svg } from "./dom.js";
import { time } from "./words.js";

const [HEIGHT, LEFT, MARGIN] = [320, 170, 28];
// The plots' own colours, which the page's styles know how to darken.
const [PAPER, INK, RULE, BLUE] = ["#FFFFFF", "#5B6472", "#E4E7EC", "#2563EB"];

/**
 * @param {{value: number, label: string}[]} points
 * @param {Estimate} [band] A median with its interval, to draw behind them.
 */
export function dots(points, band) {
  // Two units are one pixel of the dialog, so the text keeps its size on any screen.
  const width = 2 * Math.min(720, innerWidth - 56);
  const values = [...points.map((point) => point.value), ...(band ?? [])];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const slack = Math.max((most - least) * 0.08, most * 0.002);
  /** @type {(value: number) => number} */
  const y = (value) => MARGIN + ((HEIGHT - 2 * MARGIN) * (most + slack - value)) / (most - least + 2 * slack);
  const across = { x1: LEFT, x2: width - MARGIN };
  const span = across.x2 - LEFT;

  const rules = [...new Set([least, (least + most) / 2, most])].map((value) => [
    svg("line", { ...across, y1: y(value), y2: y(value), stroke: RULE, "stroke-width": 2 }),
    svg("text", { x: LEFT - 16, y: y(value) + 8, "text-anchor": "end", "font-size": 24, fill: INK }, time(value)),
  ]);
  const behind = band && [
    svg("rect", { x: LEFT, width: span, y: y(band[2]), height: y(band[0]) - y(band[2]), fill: BLUE, opacity: 0.12 }),
    svg("line", { ...across, y1: y(band[1]), y2: y(band[1]), stroke: BLUE, "stroke-width": 2 }),
  ];
  const marks = points.map(({ value, label }, index) => {
    const cx = LEFT + (span * (index + 0.5)) / points.length;
    return svg("circle", { cx, cy: y(value), r: points.length > 80 ? 4 : 7, fill: BLUE }, svg("title", {}, label));
  });
  const size = { width, height: HEIGHT };
  const whole = { ...size, viewBox: `0 0 ${width} ${HEIGHT}`, "font-family": "sans-serif" };
  return svg("svg", whole, svg("rect", { ...size, fill: PAPER }), rules, behind, marks);
}
