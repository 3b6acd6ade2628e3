// One case in every sweep that had it.

import { numberColumn } from "../../../report/html/web/columns.js";
import { hint, html, put } from "../../../report/html/web/dom.js";
import { dots } from "../../../report/html/web/dots.js";
import { framed } from "../../../report/html/web/figure.js";
import { remembered } from "../../../report/html/web/place.js";
import { table } from "../../../report/html/web/table.js";
import { chip, date, isBad, maybe, stateWords, time } from "../../../report/html/web/words.js";
import { startedWords, sweepLink } from "./controls.js";
import { ask } from "./server.js";

/** @type {Column<Past>[]} */
const PAST_COLUMNS = [
  { title: "Sweep", kind: "code", value: ({ sweep }) => sweep.id, show: ({ sweep }) => sweepLink(sweep.id) },
  { title: "Label", value: ({ sweep }) => sweep.label },
  {
    title: "Started",
    value: ({ sweep }) => sweep.started,
    show: ({ sweep }) => maybe(sweep.started, date),
    search: ({ sweep }) => startedWords(sweep),
  },
  numberColumn("Time", (/** @type {Past} */ past) => past.median, time),
  { title: "Timing", value: (past) => past.timing, ifVaries: true },
  { title: "Round", value: (past) => past.round },
  { title: "Device", value: (past) => past.device },
  {
    title: "Status",
    value: ({ status, marks }) => [status, ...marks].join(" "),
    search: ({ status, marks }) => stateWords([status, ...marks, isBad(status) && "failed"]),
    show: ({ status, marks }) => [status, ...marks].map((word) => chip(word)),
  },
];

/**
 * @param {Case} one
 * @param {Past[]} everywhere The newest first.
 */
function pastParts({ panel, build }, everywhere) {
  const runs = everywhere.filter((past) => past.model === panel.model);
  const timing = build.cache ? `${build.cache}, ${build.method}` : runs.find((past) => past.timing)?.timing;
  const points = runs
    .toReversed()
    .flatMap(({ sweep, median: value, timing: own }) =>
      value !== null && own === timing ? [{ value, label: `${sweep.label ?? sweep.id}: ${time(value)}` }] : [],
    );
  remembered.delete("history");
  const caption = "Medians, the oldest first. Runs differ by device and round: compare two sweeps for a verdict.";
  return [points.length > 1 && framed(dots(points), "history", caption), table("history", runs, PAST_COLUMNS)];
}

/** @param {Case} one */
export function pastOf(one) {
  const area = html("div", { class: "stack" }, hint("Loading…"));
  const query = new URLSearchParams({ bench: one.variant.bench, variant: one.variant.name, shape: one.contest.shape });
  ask(`history?${query}`).then(
    (text) => put(area, pastParts(one, JSON.parse(text))),
    (error) => put(area, hint(error.message)),
  );
  return [html("h3", {}, "History"), area];
}
