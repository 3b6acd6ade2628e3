// Asks the coordinator, once or for as long as something changes.

import { html } from "../../../report/html/web/dom.js";

const PAUSE_MS = 1500;

/** Says why the page is not up to date. */
export const trouble = html("p", { class: "notices", role: "alert", hidden: true });

/** @type {(path: string) => Promise<string>} */
export async function ask(path) {
  const answer = await fetch(`/data/${path}`).catch(() => {
    throw new Error("The coordinator does not answer, so this page may be out of date.");
  });
  // The token has been rotated, and the same address now shows the form.
  if (answer.status === 401) location.reload();
  if (!answer.ok) throw new Error(await answer.text());
  return answer.text();
}

/** Drawing again would take a control, a selection or a hover away from the reader. */
const isInUse = () =>
  (document.hasFocus() && document.activeElement?.matches("form input, select")) ||
  getSelection()?.type === "Range" ||
  document.querySelector(".tip:not([hidden]), :active") !== null;

/**
 * @param {string} path
 * @param {(answer: any) => boolean} show Returns whether there may be more to come.
 */
export async function follow(path, show) {
  for (let [shown, isLive] = ["", true]; isLive; ) {
    const start = performance.now();
    try {
      const text = shown && document.hidden ? shown : await ask(path);
      trouble.hidden = true;
      if (text !== shown && !(shown && isInUse())) [shown, isLive] = [text, show(JSON.parse(text))];
    } catch (error) {
      trouble.textContent = error instanceof Error ? error.message : String(error);
      trouble.hidden = false;
    }
    // A large sweep is asked for less often, so that a page never takes more than a fifth of a core.
    await new Promise((resume) => setTimeout(resume, Math.max(PAUSE_MS, 4 * (performance.now() - start))));
  }
}
