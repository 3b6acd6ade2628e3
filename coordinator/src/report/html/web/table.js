// A table that sorts and filters. Only one page of it is ever in the document.

import { button, html, put } from "./dom.js";
import { whole } from "./words.js";

const PAGE_ROWS = 15;
const byText = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Each table's filter, order and page, by name, so that a live page is redrawn without losing the reader's place.
 * @type {Map<string, {filter: string, sort: string, sign: number, page: number}>}
 */
const views = new Map();

/**
 * Sorts rows by a column. Rows with no value come last in either direction.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>} column
 * @param {number} sign
 */
function sorted(rows, column, sign) {
  const keyed = rows.map((row) => ({ row, key: column.value(row) ?? null }));
  // Collating is slow and few texts are distinct, so only the distinct ones are collated.
  const texts = [...new Set(keyed.map(({ key }) => key))].filter((key) => typeof key === "string").sort(byText);
  const ranks = new Map(texts.map((text, rank) => [text, rank]));
  const ranked = keyed.map(({ row, key }) => ({ row, rank: typeof key === "string" ? ranks.get(key) : key }));
  const known = ranked.filter(({ rank }) => rank != null).sort((a, b) => sign * (Number(a.rank) - Number(b.rank)));
  return known.concat(ranked.filter(({ rank }) => rank == null)).map(({ row }) => row);
}

/**
 * Keeps the rows that have each word of the filter in some text column. A word after a minus must be in none.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @param {string} filter
 */
function filtered(rows, columns, filter) {
  const searched = columns.filter((column) => column.kind !== "number");
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return words.reduce((kept, word) => {
    const isBarred = word.length > 1 && word.startsWith("-");
    const sought = isBarred ? word.slice(1) : word;
    /** @type {(text: unknown) => boolean} */
    const has = (text) => typeof text === "string" && text.toLowerCase().includes(sought);
    return kept.filter((row) => searched.some((column) => has(column.value(row))) !== isBarred);
  }, rows);
}

/**
 * @template T
 * @param {Column<T>} column
 * @param {T[]} rows
 */
function isUsed({ value, ifVaries }, rows) {
  const first = ifVaries && rows[0] ? value(rows[0]) : null;
  return rows.some((row) => (value(row) ?? "") !== (first ?? ""));
}

/**
 * @template T
 * @param {string} name
 * @param {T[]} rows
 * @param {Column<T>[]} offered
 * @param {(row: T) => void} [open]
 */
export function table(name, rows, offered, open) {
  const view = views.get(name) ?? { filter: "", sort: "", sign: 1, page: 0 };
  views.set(name, view);
  const columns = offered.filter((column) => isUsed(column, rows));
  const [grid, pager] = [html("table", { "aria-label": name }), html("div", { class: "pager" })];
  let shown = rows;

  /** @param {Column<T>} column */
  const heading = ({ title, kind }) => {
    const order = view.sort === title && (view.sign > 0 ? "ascending" : "descending");
    const sort = () => arrange({ sort: title, sign: order ? -view.sign : 1, page: 0 });
    return html("th", { class: kind, "aria-sort": order }, button(title, sort));
  };
  /** @param {T} row */
  const line = (row) => {
    const cells = columns.map(({ kind, show, value }) => html("td", { class: kind }, (show ?? value)(row)));
    if (!open) return html("tr", {}, cells);
    const keydown = (/** @type {KeyboardEvent} */ event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      open(row);
    };
    return html("tr", { tabindex: 0, click: () => open(row), keydown }, cells);
  };
  /** @param {number} page */
  const turnTo = (page) => {
    const last = Math.max(0, Math.ceil(shown.length / PAGE_ROWS) - 1);
    view.page = Math.min(page, last);
    const start = view.page * PAGE_ROWS;
    const part = shown.slice(start, start + PAGE_ROWS);
    put(grid, html("thead", {}, html("tr", {}, columns.map(heading))), html("tbody", {}, part.map(line)));
    /** @type {(text: string, to: number) => Child} */
    const step = (text, to) =>
      last > 0 && html("button", { type: "button", disabled: to < 0 || to > last, click: () => turnTo(to) }, text);
    const range = `${whole(start + 1)}–${whole(start + part.length)} of ${whole(shown.length)}`;
    put(pager, part.length ? range : "Nothing matches", step("Previous", view.page - 1), step("Next", view.page + 1));
  };
  /** @param {Partial<typeof view>} change */
  const arrange = (change) => {
    Object.assign(view, change);
    const by = columns.find((column) => column.title === view.sort);
    shown = filtered(rows, offered, view.filter);
    if (by) shown = sorted(shown, by, view.sign);
    turnTo(view.page);
  };

  arrange({});
  const search = html("input", {
    type: "search",
    value: view.filter,
    placeholder: "Filter by words; -word leaves out",
    "aria-label": `Filter ${name}`,
    input: () => arrange({ filter: search.value, page: 0 }),
  });
  const tools = (rows.length > 5 || view.filter !== "") && html("div", { class: "tools" }, search, pager);
  return html("div", { class: "card table" }, tools, html("div", { class: "scroll" }, grid));
}
