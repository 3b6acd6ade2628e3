// Elements are only ever built from nodes and text, so that no name or log can become markup.

import { remembered } from "./place.js";

/**
 * @template {Element} E
 * @param {E} element
 * @param {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  put(element, children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {Child[]} children
 */
export function put(element, ...children) {
  const flat = /** @type {unknown[]} */ (children).flat(Number.POSITIVE_INFINITY);
  const present = flat.filter((child) => child !== false && child != null);
  element.replaceChildren(...present.map((child) => (child instanceof Node ? child : String(child))));
}

/**
 * Creates an HTML element. An attribute that is a function listens for the event of that name.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Parameters<typeof fill>[1]} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Parameters<typeof fill>[1]} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {(text: Child, click: () => void) => HTMLButtonElement} */
export const button = (text, click) => html("button", { type: "button", click }, text);

/** @type {(text: Child) => HTMLElement} */
export const hint = (text) => html("p", { class: "hint" }, text);

/** @type {(title: string, ...children: Child[]) => HTMLElement} */
export const section = (title, ...children) =>
  html("section", { id: title.toLowerCase() }, html("h2", {}, title), children);

/** @type {(title: string, content: Child) => HTMLElement} */
export function folded(title, content) {
  // A live page changes the count in a title.
  const key = `fold: ${title.replace(/[\d,]+/, "")}`;
  const toggle = (/** @type {ToggleEvent} */ event) => remembered.set(key, event.newState === "open");
  return html("details", { open: remembered.get(key), toggle }, html("summary", {}, title), content);
}

/**
 * @param {string} label
 * @param {[string, string][]} options Values with their texts.
 * @param {string} chosen
 * @param {(value: string) => void} change
 */
export function select(label, options, chosen, change) {
  const items = options.map(([value, text]) => html("option", { value, selected: value === chosen }, text));
  return html("select", { "aria-label": label, change: (event) => change(event.target.value) }, items);
}

/**
 * Lists names beside their values, and leaves out names that have no value.
 * @param {Record<string, unknown>} given
 * @returns {HTMLElement}
 */
export function facts(given) {
  const known = Object.entries(given).filter(([, value]) => value != null && value !== "" && value !== false);
  const pairs = known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, String(value))]);
  return html("dl", {}, pairs);
}

/**
 * Turns a JSON report's field names into words.
 * @param {Record<string, unknown> | null | undefined} fields
 */
export const worded = (fields) =>
  Object.fromEntries(Object.entries(fields ?? {}).map(([name, value]) => [name.replaceAll("_", " "), value]));
