// Draws a live page again under its reader, who keeps the focus and what was scrolled sideways.

import { put } from "../../../report/html/web/dom.js";

/** @type {(element: Element) => string} */
const areaOf = (element) => element.closest("section")?.id ?? (element.closest(".bar") ? "bar" : "");

/** @type {(selector: string, area: string) => HTMLElement[]} */
const within = (selector, area) =>
  [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll(`:is(.bar, main) ${selector}`))].filter(
    (found) => areaOf(found) === area,
  );

/** @type {(element: Element) => string | null} */
const wording = (element) => element.ariaLabel ?? element.getAttribute("href") ?? element.textContent;

/**
 * Returns a function that finds the element's successor: one with its wording, or else the one in its position.
 * @param {Element} element
 * @param {string} selector
 */
function successorOf(element, selector) {
  const [area, words] = [areaOf(element), wording(element)];
  const position = within(selector, area).indexOf(/** @type {HTMLElement} */ (element));
  return () => {
    const all = within(selector, area);
    const same = all[position];
    return same && wording(same) === words ? same : (all.find((found) => wording(found) === words) ?? same);
  };
}

/** @param {() => void} draw */
export function keepingPlace(draw) {
  const focused = document.activeElement;
  const toFocus = focused?.closest(".bar, main") && successorOf(focused, focused.localName);
  const scrolled = [...document.querySelectorAll(":is(.bar, main) :is(.scroll, nav, pre)")]
    .filter((area) => area.scrollLeft || area.scrollTop)
    .map((area) => ({ find: successorOf(area, ":is(.scroll, nav, pre)"), left: area.scrollLeft, top: area.scrollTop }));
  const top = scrollY;
  draw();
  for (const { find, ...offsets } of scrolled) find()?.scrollTo(offsets);
  if (toFocus && !focused?.isConnected) {
    const successor = toFocus();
    successor?.focus({ preventScroll: true });
    if (successor instanceof HTMLInputElement && focused instanceof HTMLInputElement && focused.type === "search") {
      successor.setSelectionRange(focused.selectionStart, focused.selectionEnd);
    }
  }
  if (scrollY !== top) scrollTo(0, top);
}

/**
 * Like `put`, but a child that stays is never taken out, which would close a menu that is open in it.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function putAround(parent, ...children) {
  const flat = /** @type {unknown[]} */ (children).flat(Number.POSITIVE_INFINITY);
  const wanted = flat.filter((child) => child instanceof Element);
  const staying = wanted.find((child) => child.parentNode === parent);
  if (!staying) return put(parent, wanted);
  for (const child of [...parent.children].filter((other) => other !== staying)) child.remove();
  staying.before(...wanted.slice(0, wanted.indexOf(staying)));
  staying.after(...wanted.slice(wanted.indexOf(staying) + 1));
}
