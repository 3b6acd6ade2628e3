// Starts the dashboard: the front page, or with `?sweep=` that sweep's report, kept up to date.

import { folded, html, put } from "../../../report/html/web/dom.js";
import { bar } from "../../../report/html/web/frame.js";
import { unpack } from "../../../report/html/web/model.js";
import { reportParts } from "../../../report/html/web/report.js";
import { compareForm, downloads, isOpen } from "./controls.js";
import { pastOf } from "./history.js";
import { overviewParts } from "./overview.js";
import { ask, follow, trouble } from "./server.js";

const [barArea, mainArea] = [html("div", { class: "unboxed" }), html("main")];

/** @param {{head: Child, sections: HTMLElement[]}} parts */
function present({ head, sections }) {
  const leave = html("form", { method: "post", action: "/sign-out" }, html("button", { type: "submit" }, "Sign out"));
  const filter = document.activeElement;
  put(barArea, bar(html("a", { href: "/" }, "hipsweep"), sections, leave));
  put(mainArea, trouble, head, sections);
  if (!(filter instanceof HTMLInputElement && filter.type === "search" && !filter.isConnected)) return;
  // The reader was typing in a table's filter, which has just been replaced.
  const successor = [...mainArea.querySelectorAll("input")].find((input) => input.ariaLabel === filter.ariaLabel);
  successor?.focus({ preventScroll: true });
  successor?.setSelectionRange(filter.selectionStart, filter.selectionEnd);
}

/**
 * @param {string} sweep
 * @param {URLSearchParams} comparison
 */
async function followSweep(sweep, comparison) {
  const path = `sweeps/${encodeURIComponent(sweep)}?${comparison}`;
  /** @type {Overview} */
  const { sweeps, formats } = await ask("overview").then(JSON.parse, () => ({ sweeps: [], formats: [] }));
  const compare = sweeps.length > 1 && folded("Compare with another sweep", compareForm(sweeps));
  await follow(path, (/** @type {Data} */ data) => {
    document.title = `${data.sweep.name} · hipsweep`;
    const { head, sections } = reportParts({ ...unpack(data), more: pastOf });
    present({ head: [head, downloads(path, formats), compare], sections });
    return isOpen(data.sweep);
  });
}

document.documentElement.style.colorScheme = sessionStorage.getItem("theme") ?? "";
addEventListener("pagehide", () => sessionStorage.setItem("theme", document.documentElement.style.colorScheme));
put(document.body, barArea, mainArea);
present({ head: html("p", { class: "hint loading" }, "Loading…"), sections: [] });
const address = new URLSearchParams(location.search);
const askedSweep = address.get("sweep");
address.delete("sweep");
if (askedSweep) {
  followSweep(askedSweep, address);
} else {
  follow("overview", (overview) => {
    present(overviewParts(overview));
    return true;
  });
}
