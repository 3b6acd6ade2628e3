// A table that sorts and filters. Only one page of it is ever in the document.

import { button, html, put } from "./dom.js";
import { filtered } from "./filter.js";
import { remembered } from "./place.js";
import { whole } from "./words.js";

const PAGE_ROWS = 15;
const byText = new Intl.Collator("en", { numeric: true }).compare;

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
  /** @type {{filter: string, sort: string, sign: number, page: number}} */
  const view = remembered.get(name) ?? { filter: "", sort: "", sign: 1, page: 0 };
  remembered.set(name, view);
  const columns = offered.filter((column) => isUsed(column, rows));
  const [body, range] = [html("tbody"), html("span")];
  let shown = rows;

  // The headings and the pager are made once, so that they keep the keyboard's focus.
  const headings = columns.map(({ title, kind }) => {
    const sort = () => arrange({ sort: title, sign: view.sort === title ? -view.sign : 1, page: 0 });
    return html("th", { class: kind }, button(title, sort));
  });
  const [previous, next] = [
    button("Previous", () => turnTo(view.page - 1)),
    button("Next", () => turnTo(view.page + 1)),
  ];
  /** @param {T} row */
  const line = (row) => {
    const cells = columns.map(({ title, kind, show, value }) =>
      html("td", { class: kind, "data-title": title }, (show ?? value)(row)),
    );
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
    put(body, part.map(line));
    put(
      range,
      part.length ? `${whole(start + 1)}–${whole(start + part.length)} of ${whole(shown.length)}` : "Nothing matches",
    );
    const focused = [previous, next].find((step) => step === document.activeElement);
    Object.assign(previous, { hidden: last === 0, disabled: view.page === 0 });
    Object.assign(next, { hidden: last === 0, disabled: view.page === last });
    if (focused?.disabled) (focused === next ? previous : next).focus();
  };
  /** @param {Partial<typeof view>} change */
  const arrange = (change) => {
    Object.assign(view, change);
    const by = columns.find((column) => column.title === view.sort);
    headings.forEach((heading, at) => {
      heading.ariaSort = columns[at] === by ? (view.sign > 0 ? "ascending" : "descending") : null;
    });
    shown = filtered(rows, columns, view.filter);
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
  const pager = html("div", { class: "pager" }, range, previous, next);
  const grid = html("table", { "aria-label": name }, html("thead", {}, html("tr", {}, headings)), body);
  const tools = (rows.length > 5 || view.filter !== "") && html("div", { class: "tools" }, search, pager);
  return html("div", { class: "card table" }, tools, html("div", { class: "scroll" }, grid));
}
