// The reader's place, which outlasts a redraw, a reload and a visit to another page.

const earlier = history.state ?? {};

/**
 * Tables' filters, orders and pages, open folds and the chosen plots, each under a name.
 * @type {Map<string, any>}
 */
export const remembered = new Map(earlier.remembered);

const savePlace = () => history.replaceState({ remembered, scrollY }, "");
addEventListener("beforeunload", savePlace);
addEventListener("pagehide", savePlace);

/** A browser looks for the place too early, since the page is drawn after it has loaded. */
export function returnToPlace() {
  if (earlier.scrollY === undefined) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  else scrollTo(0, earlier.scrollY);
}
