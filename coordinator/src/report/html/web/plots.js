// The embedded plots, a panel at a time. A point names its case, and opens it.

import { standing } from "./columns.js";
import { showCase } from "./detail.js";
import { hint, html, put, section, select } from "./dom.js";
import { framed } from "./figure.js";
import { shapeName, variantName } from "./model.js";
import { remembered } from "./place.js";
import { chip, maybe, time } from "./words.js";

/** How far above or below a point the mouse still picks it, in the drawing's own units. */
const REACH = 23;

/** On screens this narrow, the text of a wide plot and of a half-page one would be too small to read. */
const [TOO_NARROW_FOR_WIDE, TOO_NARROW_FOR_HALF] = [matchMedia("(width < 1050px)"), matchMedia("(width < 560px)")];

/** @type {WeakMap<Element, () => Child>} */
const redrawings = new WeakMap();
for (const screen of [TOO_NARROW_FOR_WIDE, TOO_NARROW_FOR_HALF]) {
  screen.addEventListener("change", () => {
    for (const frame of document.querySelectorAll(".plots > .plot")) {
      const fresh = redrawings.get(frame)?.();
      if (fresh instanceof Node) frame.replaceWith(fresh);
    }
  });
}

/** @type {(tip: HTMLElement, event: MouseEvent) => void} */
function placeTip(tip, { clientX, clientY }) {
  const { clientWidth, clientHeight } = document.documentElement;
  const isBelow = clientY + 24 + tip.offsetHeight <= clientHeight;
  tip.style.left = `${Math.max(8, Math.min(clientX + 14, clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${isBelow ? clientY + 16 : Math.max(8, clientY - 16 - tip.offsetHeight)}px`;
}

/**
 * @param {Results} results
 * @param {Plot} plot
 */
export function plotted(results, plot) {
  const { name, caption, kind, wide } = plot;
  const isNarrow = (wide ? TOO_NARROW_FOR_WIDE : TOO_NARROW_FOR_HALF).matches;
  const { svg: source, spots } = isNarrow ? plot.narrow : plot.full;
  const parsed = new DOMParser().parseFromString(source, "image/svg+xml").querySelector("svg");
  if (!parsed) return null;
  const drawing = document.importNode(parsed, true);
  const tip = html("div", { class: "card tip", hidden: true });
  /** @param {MouseEvent} event */
  const nearest = ({ clientX, clientY }) => {
    const at = new DOMPoint(clientX, clientY).matrixTransform(drawing.getScreenCTM()?.inverse());
    let [found, least] = [-1, 1];
    for (const [x, y, across, index] of spots) {
      const distance = Math.max(Math.abs(x - at.x) / across, Math.abs(y - at.y) / REACH);
      if (distance <= least) [found, least] = [index, distance];
    }
    return results.cases[found];
  };
  drawing.addEventListener("mousemove", (event) => {
    const one = nearest(event);
    tip.hidden = !one;
    if (!one) return;
    const chips = standing(one).map((word) => word && chip(word));
    put(tip, html("b", {}, variantName(one)), hint(shapeName(one.contest)), maybe(one.time?.[1], time), " ", chips);
    placeTip(tip, event);
  });
  drawing.addEventListener("mouseleave", () => tip.toggleAttribute("hidden", true));
  drawing.addEventListener("click", (event) => maybe(nearest(event), (one) => showCase(results, one)));
  const frame = framed(drawing, name, caption, plot.full.svg);
  redrawings.set(frame, () => plotted(results, plot));
  frame.classList.toggle("slim", isNarrow);
  frame.classList.add(kind);
  frame.classList.toggle("wide", wide);
  frame.append(tip);
  return frame;
}

/** @param {Results} results */
export function plots(results) {
  const drawn = results.plots.filter((plot) => plot.panel !== null);
  const byPanel = Map.groupBy(drawn, (plot) => String(plot.panel));
  if (!byPanel.size) return null;
  const isOneTarget = new Set(results.panels.map((panel) => panel.target)).size === 1;
  /** @type {[string, string][]} */
  const options = [...byPanel.keys()].map((key) => {
    const panel = results.panels[Number(key)];
    return [key, `${panel?.group}${isOneTarget ? "" : ` on ${panel?.target}`}`];
  });
  const area = html("div", { class: "plots" });
  /** @param {string} key */
  const show = (key) => {
    remembered.set("plots", key);
    put(
      area,
      byPanel.get(key)?.map((plot) => plotted(results, plot)),
    );
  };
  show(byPanel.has(remembered.get("plots")) ? remembered.get("plots") : (options[0]?.[0] ?? ""));
  return section(
    "Plots",
    byPanel.size > 1 && html("p", {}, select("Group", options, remembered.get("plots"), show)),
    area,
  );
}
