// The parts of a report, in order.

import { caseTable, regressions, tiles, winners } from "./answers.js";
import { COLUMNS } from "./columns.js";
import { devices } from "./devices.js";
import { hint, html, section } from "./dom.js";
import { failures } from "./failures.js";
import { plots } from "./plots.js";
import { provenance } from "./provenance.js";
import { chip, date, maybe } from "./words.js";

/** @param {Results} results */
function allCases(results) {
  const { variant, time, gbps, flops, speedup, judgement, round, device, status } = COLUMNS;
  const columns = [variant, time, gbps, flops, speedup, judgement, round, device, status];
  return section(
    "Cases",
    hint("Each shape’s finalists come first. Compare times only within one round and device. A row opens its case."),
    caseTable("cases", results, results.cases, columns),
  );
}

/** @param {Results} results */
export function reportParts(results) {
  const { sweep, summary, notices } = results;
  const models = [...new Set(results.devices.map((device) => device.model))];
  const about = [summary, ...(models.length < 3 ? models : []), maybe(sweep.started, date)].filter(Boolean);
  const state = sweep.id === null && sweep.state === "queued" ? "plan" : sweep.state;
  const head = [
    html("h1", {}, sweep.name, sweep.label && html("small", {}, sweep.label), chip(state)),
    hint(about.join(" · ")),
    notices.length > 0 &&
      html(
        "ul",
        { class: "notices" },
        notices.map((notice) => html("li", {}, notice)),
      ),
    tiles(results),
  ];
  const sections = [regressions, winners, failures, plots, devices, allCases, provenance].map((part) => part(results));
  return { head, sections: sections.filter((part) => part !== null) };
}
