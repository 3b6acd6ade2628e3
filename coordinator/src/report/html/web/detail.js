// Everything about one case, in a dialog.

import { ratioRange, standing, wrapping } from "./columns.js";
import { button, facts, html } from "./dom.js";
import { dots } from "./dots.js";
import { framed } from "./figure.js";
import { shapeName, variantName } from "./model.js";
import { chip, counted, figure, flops, maybe, time, times } from "./words.js";

/** @type {Record<string, string>} */
const BASES = {
  stored: "the figures of two separate runs",
  rerun: "turns taken with the baseline’s source",
  base: "turns taken with its base",
};

/** @param {string} text */
function copyable(text) {
  const code = html("pre", {}, text);
  const copy = button("Copy", async () => {
    getSelection()?.selectAllChildren(code);
    await navigator.clipboard.writeText(text);
    copy.textContent = "Copied";
  });
  return html("div", { class: "copyable" }, code, copy);
}

/** @param {Case} one */
function samplePlot({ time: estimate, samples, count }) {
  if (!estimate || !samples || !count) return null;
  const lastDigit = 10 ** (Number(estimate[1].toExponential().split("e")[1]) - 3);
  const values = samples.map((sample) => estimate[1] + sample * lastDigit);
  const which =
    samples.length < count
      ? `The ${samples.length} highs and lows of ${counted(count, "sample")}`
      : counted(count, "sample");
  const points = values.map((value) => ({ value, label: time(value) }));
  if (estimate[0] === null) return framed(dots(points), "samples", `${which} in order.`);
  return framed(dots(points, estimate), "samples", `${which} in order, over the median and its 95% interval.`);
}

/** @param {Case} one */
function resultFacts({ time: estimate, extra, ...one }) {
  return facts({
    median: maybe(estimate?.[1], time),
    "95% interval": maybe(estimate, ([low, , high]) =>
      low === null ? "not known, since it ran in too few processes" : `${time(low)} to ${time(high)}`,
    ),
    bandwidth: maybe(one.gbps, (gbps) => `${figure(gbps)} GB/s`),
    arithmetic: maybe(one.tflops, flops),
    "of the vendor’s": maybe(extra.share, (share) => `${(100 * share).toFixed(1)}%`),
    "largest error": maybe(one.error, (error) => (error === 0 ? 0 : error.toExponential(1))),
    baseline: maybe(extra.baseline, time),
    "in a rerun": maybe(extra.turns, ([theirs, own]) => `${time(own)}, against ${time(theirs)}`),
    base: extra.base,
    "speed-up": maybe(extra.speedup, (speedup) => `${times(speedup[1])} (${ratioRange(speedup)})`),
    "judged by": maybe(extra.basis, (basis) => BASES[basis]),
    note: extra.note,
    audit: extra.audit,
    round: one.round,
    device: one.device,
    conditions: extra.conditions,
  });
}

/**
 * @param {Results} results
 * @param {Case} one
 */
export function showCase(results, one) {
  const { variant, contest, panel, extra } = one;
  /** @type {(title: string, content: Child) => Child} */
  const part = (title, content) => content && html("div", {}, html("h3", {}, title), content);
  /** @type {(title: string, text?: string | null) => Child} */
  const log = (title, text) => part(title, text && html("pre", {}, text));
  const params = variant.params !== variant.name && variant.params.replaceAll(",", ", ");
  const build = facts({ ...one.launch, ...one.build, "same code as": extra.twin, params, tags: extra.tags });
  const result = resultFacts(one);
  const heading = [
    html("h2", {}, wrapping(variantName(one))),
    html("p", { class: "hint" }, [panel.group, shapeName(contest), panel.target].filter(Boolean).join(" · ")),
    [...standing(one), one.judgement, one.footing].map((word) => word && chip(word)),
  ];
  showDialog(heading, [
    log("Reason", one.reason),
    log("Warnings", extra.warnings),
    samplePlot(one),
    html(
      "div",
      { class: "halves" },
      part("Result", result.hasChildNodes() && result),
      part("Build and method", build.hasChildNodes() && build),
    ),
    log("Command", extra.command),
    log("Output", extra.output),
    part("Run just this case again", results.rerun && copyable(`${results.rerun} ${variant.words} ${contest.words}`)),
    results.more?.(one),
  ]);
}

/** @type {(heading: Child, body: Child) => void} */
export function showDialog(heading, body) {
  const close = button("Close", () => dialog.close());
  const content = html("div", {}, html("header", {}, html("div", {}, heading), close), body);
  const click = (/** @type {Event} */ event) => event.target === dialog && dialog.close();
  /** @type {HTMLDialogElement} */
  const dialog = html("dialog", { click, close: () => dialog.remove() }, content);
  document.body.append(dialog);
  dialog.showModal();
}
