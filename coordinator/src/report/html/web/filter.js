// Which rows of a table a filter keeps.

import { isState } from "./words.js";

/**
 * A `key=value` or a state must stand whole, so that `T=1` finds neither `T=16` nor `tile_t=1`.
 * @param {string} word
 */
function matcher(word) {
  const text = word.replace(/[^\w\s]/g, (sign) => (sign < "\x80" ? `\\${sign}` : sign));
  if (!word.includes("=") && !isState(word)) return new RegExp(text, "i");
  const [before, after] = [word.startsWith("=") ? "" : "(?<![^\\s,(])", /[=,]$/.test(word) ? "" : "(?![^\\s,;:)])"];
  return new RegExp(before + text + after, "i");
}

/**
 * Keeps the rows that have each word of the filter in some column. A word after a minus must be in none.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>[]} columns
 * @param {string} filter
 */
export function filtered(rows, columns, filter) {
  const texts = columns.flatMap(({ kind, search, value }) => search ?? (kind === "number" ? [] : value));
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return words.reduce((kept, word) => {
    const isBarred = word.length > 1 && word.startsWith("-");
    const sought = matcher(isBarred ? word.slice(1) : word);
    return kept.filter((row) => texts.some((text) => sought.test(String(text(row) ?? ""))) !== isBarred);
  }, rows);
}
