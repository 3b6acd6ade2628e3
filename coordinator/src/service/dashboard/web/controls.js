// Links to sweeps, their progress, and the forms that compare and download them.

import { html, select } from "../../../report/html/web/dom.js";
import { save } from "../../../report/html/web/figure.js";
import { date, isBad, maybe, whole } from "../../../report/html/web/words.js";
import { request } from "./server.js";

/** What the address asks for, and then what the reader has chosen since. */
const chosen = new URLSearchParams(location.search);

/** @type {(sweep: Sweep) => boolean} */
export const isOpen = ({ state }) => state === "running" || state === "queued";

/** @type {(id: string | null, text?: Child) => HTMLElement} */
export const sweepLink = (id, text = id) => html("a", { href: `/?${new URLSearchParams({ sweep: id ?? "" })}` }, text);

/** @type {(counts: Record<string, number>, test?: (status: string) => boolean) => number} */
export const total = (counts, test = () => true) =>
  Object.entries(counts).reduce((sum, [status, count]) => sum + (test(status) ? count : 0), 0);

/** @param {Summary} summary */
export function progress({ counts }) {
  const [max, failed] = [total(counts), total(counts, isBad)];
  const value = max - (counts.pending ?? 0);
  const text = `${whole(value)} of ${whole(max)}${failed ? `, ${whole(failed)} failed` : ""}`;
  return max > 0 && [text, html("progress", { value, max })];
}

/** @type {(sweep: Sweep) => string} */
export const described = ({ id, name, label, started }) =>
  [name, label, id, maybe(started, date)].filter(Boolean).join(" · ");

/** @type {(sweep: Sweep) => string} */
export const startedWords = ({ started }) => (started ? `${date(started)} ${started}` : "");

/** @param {Summary[]} sweeps */
export function compareForm(sweeps) {
  /** @type {[string, string][]} */
  const options = sweeps.map((sweep) => [sweep.id ?? "", described(sweep)]);
  /** @type {(name: string, fallback?: Summary) => HTMLSelectElement} */
  const picker = (name, fallback) => {
    const given = chosen.get(name);
    const { id } =
      sweeps.find((one) => one.id === given) ?? sweeps.find((one) => given && one.label === given) ?? fallback ?? {};
    const element = select(name, options, id ?? "", (value) => chosen.set(name, value));
    return Object.assign(element, { name });
  };
  const newer = picker(
    "sweep",
    sweeps.find((one) => !isOpen(one)),
  );
  const earlier = sweeps.slice(newer.selectedIndex + 1).filter((one) => !isOpen(one));
  const older = picker("baseline", earlier.find((one) => one.name === sweeps[newer.selectedIndex]?.name) ?? earlier[0]);
  const threshold = html("input", { name: "threshold", type: "number", min: 0, step: "any", required: true });
  threshold.value = chosen.get("threshold") ?? "5";
  threshold.addEventListener("input", () => chosen.set("threshold", threshold.value));
  const unlike = html("input", { name: "allow-unlike", type: "checkbox", value: "true" });
  unlike.checked = chosen.get("allow-unlike") === "true";
  unlike.addEventListener("input", () => chosen.set("allow-unlike", String(unlike.checked)));
  return html(
    "form",
    { class: "card padded row", action: "/" },
    newer,
    html("label", {}, "against", older),
    html("label", {}, "threshold", threshold, "%"),
    html("label", { title: "Other models, cache modes and timing methods" }, unlike, "unlike cases too"),
    html("button", { type: "submit" }, "Compare"),
  );
}

/** It outlasts a redraw, so that a reader has the time to read it. */
const downloadTrouble = html("span", { role: "alert" });

/**
 * The page fetches the file itself, since a browser would show a refusal in the page's place.
 * @param {string} href
 */
async function download(href) {
  downloadTrouble.textContent = "";
  try {
    const answer = await request(href);
    save(await answer.blob(), answer.headers.get("content-disposition")?.split('"')[1] ?? "report");
  } catch (error) {
    downloadTrouble.textContent = `The download failed. ${error instanceof Error ? error.message : error}`;
  }
}

/**
 * @param {string} path Of the sweep, with the query of its comparison.
 * @param {string[]} formats
 */
export function downloads(path, formats) {
  const links = formats.map((format) => {
    const href = `/${path}&format=${format}`;
    const click = (/** @type {Event} */ event) => {
      event.preventDefault();
      download(href);
    };
    return html("a", { href, click }, format);
  });
  return html("p", { class: "hint row" }, "Download", links, downloadTrouble);
}
