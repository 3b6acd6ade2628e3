// Asks the coordinator, once or for as long as the page is open, and says when the page is not up to date.

import { button, html, put } from "../../../report/html/web/dom.js";

const [SHORTEST_PAUSE_MS, LONGEST_PAUSE_MS] = [1500, 30_000];
const OVERDUE_MS = 5000;
/** A connection can die without a word, and only a new request finds that out. */
const GIVE_UP_MS = 120_000;

export const trouble = html("p", { class: "notices", role: "alert", hidden: true });

/** @type {(...why: Child[]) => void} */
function warn(...why) {
  put(trouble, why);
  trouble.hidden = !trouble.hasChildNodes();
}

/** @type {(path: string, signal?: AbortSignal) => Promise<Response>} */
export async function request(path, signal) {
  const answer = await fetch(path, { signal }).catch(() => {
    throw new Error(
      "The coordinator does not answer, so this page may be out of date. If it is up and its certificate has been " +
        "replaced, reload the page, accept the new one, and sign in with the new token.",
    );
  });
  // The token has been rotated, and the same address now shows the form.
  if (answer.status === 401) location.reload();
  if (!answer.ok) throw new Error(await answer.text());
  return answer;
}

/** @type {(path: string) => Promise<string>} */
export const ask = async (path) => (await request(`/data/${path}`, AbortSignal.timeout(GIVE_UP_MS))).text();

/** Why drawing again would take something away from the reader. */
function hindrance() {
  if (
    getSelection()?.type === "Range" &&
    getSelection()?.anchorNode?.parentElement?.closest("main") &&
    String(getSelection()) &&
    !document.activeElement?.matches("input")
  )
    return "text is selected";
  if (document.querySelector(".tip:not([hidden])")) return "the pointer is on a plot";
  return document.querySelector("#plots select:focus") && document.hasFocus()
    ? "a group of plots is being chosen"
    : null;
}

/**
 * @param {() => Promise<string>} poll Its answer changes whenever there is something new to show.
 * @param {(answer: string) => Promise<() => void>} prepare Gets all that it takes to show that, and returns how to.
 */
export async function follow(poll, prepare) {
  // One slow round may have been a stall, so the pace follows the quicker of the last two.
  for (let [shown, lastTook, usual] = ["", 0, 0]; ; ) {
    const start = performance.now();
    const overdue = setTimeout(
      () => warn(`The coordinator has not answered for a while${shown && ", so this page may be out of date"}.`),
      OVERDUE_MS + 2 * usual,
    );
    try {
      const answer = shown && document.hidden ? shown : await poll();
      const draw = answer !== shown && !(shown && hindrance()) && (await prepare(answer));
      // A button that is drawn again while it is pressed would lose its click.
      if (draw && !(shown && (hindrance() || document.querySelector(":active")))) {
        draw();
        shown = answer;
      }
      warn(answer !== shown && hindrance() && `There is news, but updates are paused while ${hindrance()}.`);
    } catch (error) {
      warn(
        error instanceof Error ? error.message : String(error),
        button("Reload", () => location.reload()),
      );
    }
    clearTimeout(overdue);
    const took = performance.now() - start;
    [lastTook, usual] = [took, Math.min(took, lastTook)];
    // A large sweep is asked for less often, so that a page takes only about a fifth of a core.
    await new Promise((resume) =>
      setTimeout(resume, Math.min(Math.max(SHORTEST_PAUSE_MS, 4 * usual), LONGEST_PAUSE_MS)),
    );
  }
}
