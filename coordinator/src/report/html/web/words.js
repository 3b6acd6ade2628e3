// Numbers and states as a person reads them.

import { html } from "./dom.js";

/** @type {Record<string, Tone>} */
const TONES = {
  pass: "good",
  done: "good",
  winner: "good",
  audited: "good",
  faster: "good",
  mended: "good",
  tied: "info",
  running: "info",
  busy: "info",
  added: "info",
  wrong: "bad",
  crashed: "bad",
  timeout: "bad",
  compile_error: "bad",
  failed: "bad",
  set_aside: "bad",
  slower: "bad",
  newly_failing: "bad",
  "not checked": "warn",
  noisy: "warn",
  throttled: "warn",
  shared: "warn",
  "with warnings": "warn",
  unsure: "warn",
  interrupted: "warn",
  cancelled: "warn",
  draining: "warn",
  drained: "warn",
  unconfirmed: "warn",
};

/** @type {(word: string | null) => boolean} */
export const isBad = (word) => TONES[word ?? ""] === "bad";

/** @type {(word: string) => boolean} */
export const isState = (word) => Object.hasOwn(TONES, word);

/** @type {(word: string) => string} */
const spelled = (word) => word.replace("set_aside", "quarantined").replace("_", " ");

/**
 * States as a filter finds them: both as they are shown, and as the JSON report spells them.
 * @param {(string | false | null)[]} words
 */
export const stateWords = (words) => words.flatMap((word) => (word ? [word, spelled(word)] : [])).join(" ");

/** @type {(word: string, tone?: Tone) => HTMLElement} */
export const chip = (word, tone = TONES[word] ?? "plain") => html("span", { class: `chip ${tone}` }, spelled(word));

/** @type {(count: number) => string} */
export const whole = (count) => count.toLocaleString("en");

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: number) => string} */
export const figure = (value) => (value >= 1000 ? whole(Math.round(value)) : value.toPrecision(4));

/** @param {number} microseconds */
export function time(microseconds) {
  if (microseconds < 1e3) return `${figure(microseconds)} µs`;
  return microseconds < 1e6 ? `${figure(microseconds / 1e3)} ms` : `${figure(microseconds / 1e6)} s`;
}

/** @type {(tflops: number) => string} */
export const flops = (tflops) => (tflops < 1 ? `${figure(tflops * 1e3)} GFLOP/s` : `${figure(tflops)} TFLOP/s`);

/** @type {(ratio: number) => string} */
export const times = (ratio) => `${ratio.toFixed(3)}×`;

/** @type {(stamp: string) => string} */
export const date = (stamp) => new Date(stamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/**
 * Formats a value that may be missing.
 * @template T, U
 * @param {T | null | undefined} value
 * @param {(value: T) => U} format
 */
export const maybe = (value, format) => (value == null ? null : format(value));
