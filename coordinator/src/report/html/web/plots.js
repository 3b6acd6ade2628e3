// The embedded plots, a panel at a time. A point names its case, and opens it.

import { standing } from "./columns.js";
import { showCase } from "./detail.js";
import { hint, html, put, section, select } from "./dom.js";
import { framed } from "./figure.js";
import { shapeName, variantName } from "./model.js";
import { chip, maybe, time } from "./words.js";

/** How far above or below a point the mouse still picks it, in the drawing's own units. */
const REACH = 23;

let chosenPanel = "";

/**
 * @param {Results} results
 * @param {Plot} plot
 */
export function plotted(results, { svg: source, spots, name, caption, kind, wide }) {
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
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 16}px`;
  });
  drawing.addEventListener("mouseleave", () => tip.toggleAttribute("hidden", true));
  drawing.addEventListener("click", (event) => maybe(nearest(event), (one) => showCase(results, one)));
  const frame = framed(drawing, name, caption);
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
    chosenPanel = key;
    put(
      area,
      byPanel.get(key)?.map((plot) => plotted(results, plot)),
    );
  };
  show(byPanel.has(chosenPanel) ? chosenPanel : (options[0]?.[0] ?? ""));
  return section("Plots", byPanel.size > 1 && html("p", {}, select("Group", options, chosenPanel, show)), area);
}
