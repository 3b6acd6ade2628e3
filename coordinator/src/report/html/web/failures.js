// Failures and skips, once for each cause.

import { caseTable } from "./answers.js";
import { COLUMNS, wrapping } from "./columns.js";
import { showCase, showDialog } from "./detail.js";
import { hint, html, section } from "./dom.js";
import { causeOf, shapeName } from "./model.js";
import { remembered } from "./place.js";
import { table } from "./table.js";
import { chip, counted, isBad } from "./words.js";

/**
 * What the cases' reasons have in common. A figure that differs between them becomes an ellipsis.
 * @param {Case[]} cases
 */
function commonCause(cases) {
  const [first = [], ...others] = [...new Set(cases.map(causeOf))].map((cause) =>
    cause.split(/(-?\d[\d.]*(?:e-?\d+)?)/),
  );
  const parts = first.map((part, at) => (others.every((other) => other[at] === part) ? part : "…"));
  return parts.join("").replace(/…+/g, "…").slice(0, 300);
}

/** @param {Results} results */
export function failures(results) {
  const failed = results.cases.filter((one) => one.cause !== null);
  const causes = [...Map.groupBy(failed, (one) => one.cause).values()]
    .flatMap((cases) => cases.slice(0, 1).map((first) => ({ first, cases, text: commonCause(cases) })))
    .sort((a, b) => Number(isBad(b.first.status)) - Number(isBad(a.first.status)) || b.cases.length - a.cases.length);
  if (!causes.length) return null;
  /** @typedef {(typeof causes)[number]} Cause */
  /** @type {(cause: Cause) => string} */
  const example = ({ first }) => `${first.variant.bench} ${first.variant.name} ${shapeName(first.contest)}`;
  /** @type {Column<Cause>[]} */
  const columns = [
    {
      title: "Status",
      value: ({ first }) => first.status,
      show: ({ first }) => chip(first.status),
      search: ({ first }) => COLUMNS.status.search(first),
    },
    { title: "Cases", kind: "number", value: ({ cases }) => cases.length },
    { title: "Cause", value: ({ text }) => text },
    { title: "First in", kind: "code", value: example, show: (cause) => wrapping(example(cause)) },
  ];
  /** @param {Cause} cause */
  const open = ({ first, cases, text }) => {
    if (cases.length === 1) return showCase(results, first);
    const name = "cases with this cause";
    remembered.delete(name);
    const heading = [html("h2", {}, counted(cases.length, "case")), hint(text), chip(first.status)];
    showDialog(heading, caseTable(name, results, cases, [COLUMNS.variant, COLUMNS.note]));
  };
  return section(
    failed.some((one) => isBad(one.status)) ? "Failures" : "Skips",
    table("failures", causes, columns, open),
  );
}
