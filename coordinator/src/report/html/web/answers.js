// What a report leads with: the counts, the regressions and the winners.

import { COLUMNS, numberColumn, wrapping } from "./columns.js";
import { showCase } from "./detail.js";
import { folded, hint, html, section } from "./dom.js";
import { variantName } from "./model.js";
import { table } from "./table.js";
import { chip, counted, isBad, times, whole } from "./words.js";

/** @type {(name: string, results: Results, cases: Case[], columns: Column<Case>[]) => HTMLElement} */
export const caseTable = (name, results, cases, columns) =>
  table(name, cases, [COLUMNS.group, COLUMNS.target, COLUMNS.shape, ...columns], (one) => showCase(results, one));

/** @type {(label: string, value: Child, tone?: Tone, target?: string) => HTMLElement} */
export const tile = (label, value, tone = "plain", target) =>
  html(
    target ? "a" : "div",
    { class: `card tile ${tone}`, href: target },
    html("span", {}, label),
    html("strong", {}, value),
  );

/** @param {Results} results */
export function tiles({ cases, contests, baseline }) {
  /** @type {(test: (one: Case) => boolean) => number} */
  const count = (test) => cases.reduce((sum, one) => sum + Number(test(one)), 0);
  /** @type {(status: string) => Child} */
  const ifAny = (status) => {
    const number = count((one) => one.status === status);
    return number > 0 && tile(status, whole(number), status === "pass" ? "good" : "plain", "#cases");
  };
  /** @type {(label: string, number: number) => Child} */
  const alarm = (label, number) => tile(label, whole(number), number ? "bad" : "plain", `#${number ? label : "cases"}`);
  const [failures, regressions] = [count((one) => isBad(one.status)), count((one) => isBad(one.judgement))];
  return html(
    "div",
    { class: "tiles" },
    tile(
      "shapes with a winner",
      `${whole(count((one) => one.best))} of ${whole(contests.length)}`,
      "plain",
      "#winners",
    ),
    ["pass", "built", "planned"].map(ifAny),
    alarm("failures", failures),
    ["skipped", "pending"].map(ifAny),
    cases.some((one) => one.judgement) && alarm("regressions", regressions),
    baseline?.mean != null && tile("mean speed-up", times(baseline.mean), "plain", "#regressions"),
  );
}

/** @param {Results} results */
export function regressions(results) {
  const { baseline, cases } = results;
  const judged = cases.filter((one) => one.judgement);
  if (!baseline && !judged.length) return null;
  const { variant, judgement, before, now, speedup, interval, marks, note } = COLUMNS;
  const columns = [variant, judgement, before, now, speedup, interval, marks, note];
  /** @type {(test: (word: string | null) => boolean) => Case[]} */
  const worstFirst = (test) =>
    judged
      .filter((one) => test(one.judgement))
      .sort((a, b) => (a.extra.speedup?.[1] ?? 0) - (b.extra.speedup?.[1] ?? 0));
  const [worse, others] = [worstFirst(isBad), worstFirst((word) => !isBad(word) && word !== "same")];
  const tally = [...Map.groupBy(judged, (one) => one.judgement ?? "")];
  const missing = baseline?.missing ?? [];
  return section(
    "Regressions",
    hint([
      baseline && `Against ${baseline.name}, with a threshold of ${baseline.threshold}%: `,
      tally.map(([word, some]) => `${whole(some.length)} ${word.replace("_", " ")}`).join(", ") || "no case was paired",
      ".",
    ]),
    baseline?.notes.map(hint),
    worse.length > 0 && caseTable("regressions", results, worse, columns),
    others.length > 0 && folded(counted(others.length, "other change"), caseTable("changes", results, others, columns)),
    missing.length > 0 &&
      folded(
        `${counted(missing.length, "case")} only in the baseline`,
        table("missing", missing, [{ title: "Case", kind: "code", value: (name) => name }]),
      ),
  );
}

/** @param {Panel[]} panels */
function bestOverall(panels) {
  const led = panels.flatMap(({ overall, ...panel }) => (overall ? [{ ...panel, ...overall }] : []));
  const [only] = led;
  if (!only) return null;
  /** @type {(row: Overall) => Child} */
  const record = ({ summary, marks }) => [summary, " ", marks.map((mark) => chip(mark))];
  if (panels.length === 1) {
    const name = html("strong", {}, wrapping(only.variant));
    return html("div", { class: "card tile lead" }, html("span", {}, "best overall"), name, hint(record(only)));
  }
  return [
    html("h3", {}, "Best overall"),
    table("best overall", led, [
      { title: "Group", value: (row) => row.group },
      { title: "On", value: (row) => row.target, ifVaries: true },
      { title: "Variant", kind: "code", value: (row) => row.variant, show: (row) => wrapping(row.variant) },
      { title: "Record", value: (row) => row.summary, show: record },
    ]),
  ];
}

/** @param {Results} results */
export function winners(results) {
  const best = results.cases.filter((one) => one.best);
  const open = results.contests.length - best.length;
  const { variant, time, gbps, flops, share, speedup, judgement, marks } = COLUMNS;
  const ties = Map.groupBy(
    results.cases.filter((one) => one.marks.includes("tied")),
    (one) => one.contest,
  );
  const tied = numberColumn(
    "Tied with",
    (/** @type {Case} */ one) => ties.get(one.contest)?.length,
    (count, one) =>
      html("span", { title: ties.get(one.contest)?.map(variantName).join("\n") }, counted(count, "other")),
  );
  return section(
    "Winners",
    bestOverall(results.panels),
    best.length > 0 && [
      html("h3", {}, "Best for each shape"),
      caseTable("winners", results, best, [variant, tied, time, gbps, flops, share, speedup, judgement, marks]),
    ],
    open > 0 && hint(`No winner for ${counted(open, "shape")}: no variant passed, or no final has been run.`),
  );
}
