// The front page: the queue, the devices and the sweeps that have ended.

import { tile } from "../../../report/html/web/answers.js";
import { numberColumn, wrapping } from "../../../report/html/web/columns.js";
import { ceilingColumns } from "../../../report/html/web/devices.js";
import { hint, html, section } from "../../../report/html/web/dom.js";
import { table } from "../../../report/html/web/table.js";
import { chip, date, isBad, maybe, stateWords, whole } from "../../../report/html/web/words.js";
import { compareForm, isOpen, progress, startedWords, sweepLink, total } from "./controls.js";

/** @type {Column<Summary>[]} */
const SWEEP_COLUMNS = [
  { title: "Sweep", value: (sweep) => sweep.name, show: (sweep) => sweepLink(sweep.id, sweep.name) },
  { title: "Label", value: (sweep) => sweep.label },
  { title: "Id", kind: "code", value: (sweep) => sweep.id },
  { title: "User", value: (sweep) => sweep.user },
  {
    title: "Started",
    value: (sweep) => sweep.started,
    show: (sweep) => maybe(sweep.started, date),
    search: startedWords,
  },
  {
    title: "State",
    value: (sweep) => sweep.state,
    show: (sweep) => chip(sweep.state),
    search: ({ state, counts }) => stateWords([state, total(counts, isBad) > 0 && "failed"]),
  },
];

/** @param {Summary[]} open */
function queue(open) {
  const listed = table("queue", open.toReversed(), [
    ...SWEEP_COLUMNS,
    { title: "Cases", kind: "number", value: ({ counts }) => total(counts) || null, show: progress },
    { title: "Waits for", value: (sweep) => sweep.waits_for },
  ]);
  const advice = ["Nothing is queued. Try ", html("code", {}, "coordinator sweep quick --access client.access"), "."];
  return section("Queue", open.length ? listed : hint(advice));
}

/** @param {FleetDevice[]} devices */
function fleet(devices) {
  const listed = table("devices", devices, [
    { title: "Device", kind: "code", value: (device) => device.id },
    { title: "Model", value: (device) => device.model },
    {
      title: "State",
      value: (device) => device.state + (device.slow ? " slow" : ""),
      search: (device) => stateWords([device.state, device.slow && "slow"]),
      show: (device) => [chip(device.state), device.slow && chip("slow", "warn")],
    },
    {
      title: "Working on",
      kind: "code",
      value: (device) => device.work.map((work) => `${work.sweep} ${work.case}`).join(" "),
      show: (device) => device.work.map((work) => html("div", {}, sweepLink(work.sweep), " ", wrapping(work.case))),
    },
    ...ceilingColumns(devices),
    { title: "Note", value: (device) => [device.set_aside, device.slow, device.note].filter(Boolean).join("; ") },
  ]);
  const advice = ["No agent is connected. Run ", html("code", {}, "agent --access agent.access"), " on each GPU node."];
  return section("Devices", devices.length ? listed : hint(advice));
}

/** @param {Summary[]} ended */
function finished(ended) {
  /** @type {(title: string, test: (status: string) => boolean, show?: (count: number) => Child) => Column<Summary>} */
  const count = (title, test, show = whole) =>
    numberColumn(title, (/** @type {Summary} */ { counts }) => total(counts, test) || null, show);
  const listed = table("sweeps", ended, [
    ...SWEEP_COLUMNS,
    count("Pass", (status) => status === "pass"),
    count("Failed", isBad, (failed) => chip(whole(failed), "bad")),
    count("Skipped", (status) => status === "skipped"),
    count("Pending", (status) => status === "pending"),
    numberColumn(
      "Took",
      (/** @type {Summary} */ sweep) => sweep.elapsed_seconds,
      (seconds) => (seconds < 600 ? `${seconds.toFixed(1)} s` : `${whole(Math.round(seconds / 60))} min`),
    ),
  ]);
  return ended.length ? section("Sweeps", listed) : null;
}

/** @param {Overview} overview */
export function overviewParts({ devices, sweeps }) {
  const [open, ended] = [sweeps.filter(isOpen), sweeps.filter((sweep) => !isOpen(sweep))];
  const busy = devices.filter((device) => device.state === "busy").length;
  const suspect = devices.filter((device) => device.set_aside || device.slow).length;
  const pending = open.reduce((sum, sweep) => sum + (sweep.counts.pending ?? 0), 0);
  const counts = [
    tile("sweeps in the queue", whole(open.length), "plain", "#queue"),
    tile("cases to go", whole(pending), "plain", "#queue"),
    tile("devices busy", `${whole(busy)} of ${whole(devices.length)}`, "plain", "#devices"),
    tile("slow or quarantined", whole(suspect), suspect ? "warn" : "plain", "#devices"),
  ];
  const inUse = document.activeElement?.closest("#compare");
  const compare =
    inUse instanceof HTMLElement ? inUse : sweeps.length > 1 ? section("Compare", compareForm(sweeps)) : null;
  return {
    head: [html("h1", {}, "Dashboard", html("small", {}, location.host)), html("div", { class: "tiles" }, counts)],
    sections: [queue(open), fleet(devices), finished(ended), compare].filter((part) => part !== null),
  };
}
