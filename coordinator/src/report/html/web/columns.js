// The columns that tables of cases choose from.

import { html } from "./dom.js";
import { causeOf, shapeName, variantName } from "./model.js";
import { chip, figure, flops, isBad, maybe, stateWords, time, times } from "./words.js";

/**
 * Lets a long list of keys and values wrap at its commas.
 * @param {string} text
 */
export const wrapping = (text) => text.split(/(?<=,)/).map((part) => [part, html("wbr")]);

/** @type {(title: string, value: (one: Case) => string) => Column<Case>} */
const codeColumn = (title, value) => ({ title, kind: "code", value, show: (one) => wrapping(value(one)) });

/**
 * @template T
 * @param {string} title
 * @param {(row: T) => number | null | undefined} value
 * @param {(value: number, row: T) => Child} format
 * @returns {Column<T>}
 */
export function numberColumn(title, value, format) {
  return { title, kind: "number", value, show: (row) => maybe(value(row), (number) => format(number, row)) };
}

/** @type {(title: string, words: (one: Case) => (string | false | null)[]) => Column<Case>} */
const chipColumn = (title, words) => ({
  title,
  value: (one) => words(one).filter(Boolean).join(" "),
  show: (one) => words(one).map((word) => word && chip(word)),
  search: (one) => stateWords(words(one)),
});

/** @type {(one: Case) => (string | false)[]} */
export const standing = (one) => [one.best ? "winner" : one.status, ...one.marks];

/** @type {(estimate: Estimate) => string} */
export const ratioRange = ([low, , high]) => `${low.toFixed(3)}–${high.toFixed(3)}`;

/** @satisfies {Record<string, Column<Case>>} */
export const COLUMNS = {
  group: { title: "Group", value: (one) => one.panel.group, ifVaries: true },
  target: { title: "On", value: (one) => one.panel.target, ifVaries: true },
  shape: codeColumn("Shape", (one) => shapeName(one.contest)),
  variant: codeColumn("Variant", variantName),
  time: numberColumn("Time", (/** @type {Case} */ one) => one.time?.[1], time),
  gbps: numberColumn("GB/s", (/** @type {Case} */ one) => one.gbps, figure),
  flops: numberColumn("FLOP/s", (/** @type {Case} */ one) => one.tflops, flops),
  share: numberColumn(
    "Of vendor’s",
    (/** @type {Case} */ one) => one.extra.share,
    (share) => `${(100 * share).toFixed(1)}%`,
  ),
  // The stored times of a case that was rerun may contradict its speed-up, so those of a rerun stand in for them.
  before: numberColumn(
    "Baseline",
    (/** @type {Case} */ one) => (one.footing === "rerun" ? one.extra.turns?.[0] : one.extra.baseline),
    time,
  ),
  now: numberColumn(
    "Time",
    (/** @type {Case} */ one) => (one.footing === "rerun" ? one.extra.turns?.[1] : one.time?.[1]),
    time,
  ),
  speedup: numberColumn("Speed-up", (/** @type {Case} */ one) => one.extra.speedup?.[1], times),
  interval: numberColumn(
    "95% interval",
    (/** @type {Case} */ one) => one.extra.speedup?.[0],
    (_, one) => maybe(one.extra.speedup, ratioRange),
  ),
  judgement: chipColumn("Change", (one) => [one.judgement, one.footing]),
  note: { title: "Note", value: (one) => [causeOf(one), one.extra.note].filter(Boolean).join("; ") },
  round: { title: "Round", value: (one) => one.round },
  device: { title: "Device", value: (one) => one.device, ifVaries: true },
  status: {
    ...chipColumn("Status", standing),
    search: (/** @type {Case} */ one) =>
      `${stateWords([...standing(one), one.status, isBad(one.status) && "failed"])} ${causeOf(one)}`,
  },
  marks: chipColumn("Notes", (one) => one.marks),
};
