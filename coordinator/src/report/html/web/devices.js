// Device against device: their ceilings, and their winners side by side.

import { COLUMNS, numberColumn, wrapping } from "./columns.js";
import { showCase } from "./detail.js";
import { hint, html, section } from "./dom.js";
import { shapeName, variantName } from "./model.js";
import { plotted } from "./plots.js";
import { table } from "./table.js";
import { chip, figure, flops, maybe, time, whole } from "./words.js";

/**
 * Makes the columns of measured ceilings. Each figure has a bar as long as its share of the largest.
 * @param {Device[]} all
 * @returns {Column<Device>[]}
 */
export function ceilingColumns(all) {
  /** @type {(title: string, measure: (device: Device) => number | null, format: typeof figure) => Column<Device>} */
  const barred = (title, measure, format) => {
    const max = all.reduce((most, device) => Math.max(most, measure(device) ?? 0), 0);
    return numberColumn(title, measure, (value) => [format(value), all.length > 1 && html("progress", { value, max })]);
  };
  return [
    barred("Copy GB/s", (device) => device.copy_gbps, figure),
    barred("fp32 arithmetic", (device) => device.fp32_tflops, flops),
    numberColumn("Launch gap", (/** @type {Device} */ device) => device.launch_gap_us, time),
  ];
}

/** @param {Results} results */
function sideBySide(results) {
  const best = results.cases.filter((one) => one.best);
  const byShape = Map.groupBy(best, (one) => JSON.stringify([one.panel.group, one.contest.shape]));
  const rows = [...byShape.values()].filter((row) => row.length > 1);
  if (!rows.length) return null;
  /** @type {(one: Case) => Child} */
  const cell = (one) => [
    html("button", { class: "link", type: "button", click: () => showCase(results, one) }, maybe(one.time?.[1], time)),
    one.marks.map((mark) => [" ", chip(mark)]),
    hint(wrapping(variantName(one))),
  ];
  const targets = [...new Set(best.map((one) => one.panel.target ?? ""))].map((target) => {
    const on = (/** @type {Case[]} */ row) => row.find((one) => one.panel.target === target);
    return numberColumn(
      target,
      (/** @type {Case[]} */ row) => on(row)?.time?.[1],
      (_, row) => maybe(on(row), cell),
    );
  });
  return [
    html("h3", {}, "Each one’s winner"),
    table("device against device", rows, [
      { title: "Group", value: ([one]) => one?.panel.group, ifVaries: true },
      { title: COLUMNS.shape.title, kind: "code", value: ([one]) => one && shapeName(one.contest) },
      ...targets,
    ]),
  ];
}

/** @param {Results} results */
export function devices(results) {
  const all = results.devices;
  if (!all.length) return null;
  const byDevice = Map.groupBy(results.cases, (one) => one.device);
  /** @type {(title: string, test: (one: Case) => boolean) => Column<Device>} */
  const count = (title, test) =>
    numberColumn(title, (/** @type {Device} */ { id }) => byDevice.get(id)?.filter(test).length || null, whole);
  const compared = sideBySide(results);
  const overlaid = results.plots.filter((plot) => plot.panel === null).map((plot) => plotted(results, plot));
  return section(
    "Devices",
    table("devices", all, [
      { title: "Device", kind: "code", value: (device) => device.id },
      { title: "Model", value: (device) => device.model },
      { title: "PCI address", kind: "code", value: (device) => device.pci_address },
      ...ceilingColumns(all),
      { title: "Quarantined", value: (device) => device.set_aside },
      count("Cases", () => true),
      ...["noisy", "throttled", "shared"].map((mark) =>
        count(
          mark.replace(/^./, (letter) => letter.toUpperCase()),
          (one) => one.marks.includes(mark),
        ),
      ),
    ]),
    overlaid.length > 0 && html("div", { class: "plots" }, overlaid),
    compared ?? (all.length > 1 && hint("Each case ran on one device. With --each-device, every case runs on all.")),
  );
}
