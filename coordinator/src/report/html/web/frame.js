// The bar at the top of every page.

import { button, html } from "./dom.js";

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/**
 * @param {Child} home
 * @param {HTMLElement[]} sections
 * @param {Child} [extra]
 */
export function bar(home, sections, extra) {
  const links = sections.map(({ id, firstChild }) => html("a", { href: `#${id}` }, firstChild?.textContent));
  const theme = html("span", { title: "Light or dark" }, button("Theme", switchTheme));
  return html("header", { class: "bar" }, html("nav", {}, html("b", {}, home), links), extra, theme);
}
