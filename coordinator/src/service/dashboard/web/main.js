// Starts the dashboard: the front page, or with `?sweep=` that sweep's report, kept up to date.

import { folded, html, put } from "../../../report/html/web/dom.js";
import { bar } from "../../../report/html/web/frame.js";
import { unpack } from "../../../report/html/web/model.js";
import { returnToPlace } from "../../../report/html/web/place.js";
import { reportParts } from "../../../report/html/web/report.js";
import { compareForm, described, downloads } from "./controls.js";
import { pastOf } from "./history.js";
import { overviewParts } from "./overview.js";
import { keepingPlace, putAround } from "./redraw.js";
import { ask, follow, trouble } from "./server.js";

const [barArea, mainArea] = [html("div", { class: "unboxed" }), html("main")];

/** @param {{head: Child, sections: HTMLElement[]}} parts */
function present({ head, sections }) {
  const leave = html("form", { method: "post", action: "/sign-out" }, html("button", { type: "submit" }, "Sign out"));
  const wasLoading = mainArea.querySelector(".loading");
  keepingPlace(() => {
    const top = bar(html("a", { href: "/" }, "hipsweep"), sections, leave);
    top.append(trouble);
    put(barArea, top);
    putAround(mainArea, head, sections);
  });
  if (wasLoading) returnToPlace();
}

/** @param {URLSearchParams} address */
function followSweep(address) {
  /** @type {(name: string) => Promise<Summary>} */
  const summaryOf = async (name) => {
    /** @type {Summary} */
    const summary = JSON.parse(await ask(`summaries/${encodeURIComponent(address.get(name) ?? "")}`));
    // A label may pass to a later sweep, and the page and its downloads must stay with this one.
    address.set(name, summary.id ?? "");
    return summary;
  };
  const poll = async () =>
    JSON.stringify(await Promise.all(["sweep", "baseline"].filter((name) => address.get(name)).map(summaryOf)));
  /** @type {{sweeps: Summary[], compare: Child} | undefined} */
  let others;
  follow(poll, async (answer) => {
    const comparison = [...address].filter(
      ([name, value]) => value && ["baseline", "threshold", "allow-unlike"].includes(name),
    );
    const path = `sweeps/${address.get("sweep")}?${new URLSearchParams(comparison)}`;
    if (!others) {
      /** @type {Overview} */
      const { sweeps } = JSON.parse(await ask("overview"));
      others = { sweeps, compare: sweeps.length > 1 && folded("Compare with another sweep", compareForm(sweeps)) };
    }
    /** @type {[Data, Summary[]]} */
    const [data, [summary]] = [JSON.parse(await ask(path)), JSON.parse(answer)];
    const { sweeps, compare } = others;
    const baseline = sweeps.find(({ id }) => id === data.baseline?.name);
    if (data.baseline && baseline) data.baseline.name = described(baseline);
    if (summary?.waits_for) data.notices.unshift(`It waits for ${summary.waits_for}.`);
    return () => {
      document.title = `${data.sweep.name} · hipsweep`;
      const { head, sections } = reportParts({ ...unpack(data), more: pastOf });
      present({ head: [head, downloads(path, data.formats), compare], sections });
    };
  });
}

document.documentElement.style.colorScheme = sessionStorage.getItem("theme") ?? "";
addEventListener("pagehide", () => sessionStorage.setItem("theme", document.documentElement.style.colorScheme));
put(document.body, barArea, mainArea);
present({ head: html("p", { class: "hint loading" }, "Loading…"), sections: [] });
const asked = new URLSearchParams(location.search);
if (asked.get("sweep")) {
  followSweep(asked);
} else {
  follow(
    () => ask("overview"),
    async (answer) => () => present(overviewParts(JSON.parse(answer))),
  );
}
