// A plot on the page, with its caption and its downloads.

import { button, html } from "./dom.js";

/** @type {(blob: Blob, name: string) => void} */
export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @type {(source: Blob) => Promise<Blob | null>} */
async function rasterised(source) {
  const image = html("img", { src: URL.createObjectURL(source) });
  await image.decode();
  const canvas = html("canvas", { width: image.naturalWidth, height: image.naturalHeight });
  canvas.getContext("2d")?.drawImage(image, 0, 0);
  URL.revokeObjectURL(image.src);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/**
 * Frames a plot with its caption and downloads. The files are always light: only the page's styles make a plot dark.
 * @param {SVGSVGElement} drawing
 * @param {string} name
 * @param {Child} caption
 * @param {string} [file] The SVG that is saved, if that is not the drawing itself.
 */
export function framed(drawing, name, caption, file) {
  const source = () => new Blob([file ?? new XMLSerializer().serializeToString(drawing)], { type: "image/svg+xml" });
  const asPng = () => rasterised(source()).then((png) => png && save(png, `${name}.png`));
  const saves = [button("SVG", () => save(source(), `${name}.svg`)), button("PNG", asPng)];
  drawing.setAttribute("role", "img");
  drawing.setAttribute("aria-label", name);
  return html("figure", { class: "card plot" }, drawing, html("figcaption", {}, html("span", {}, caption), saves));
}
