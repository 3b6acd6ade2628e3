// Where a sweep came from, and what it ran on.

import { facts, folded, html, section, worded } from "./dom.js";
import { table } from "./table.js";
import { counted } from "./words.js";

/** @param {Provenance["benches"]} benches */
function sources(benches) {
  const files = benches.flatMap(({ name, library, files: hashes }) =>
    Object.entries(hashes).map(([path, hash]) => ({ name, library, path, hash })),
  );
  const listed = table("sources", files, [
    { title: "Bench", value: (file) => file.name },
    { title: "Library", kind: "code", value: (file) => file.library },
    { title: "File", kind: "code", value: (file) => file.path },
    { title: "BLAKE3", kind: "code", value: (file) => file.hash },
  ]);
  return files.length > 0 && folded(`The hashes of ${counted(files.length, "source file")}`, listed);
}

/** @param {Results} results */
export function provenance({ sweep, provenance: given, command, devices: all }) {
  if (!given) return null;
  const { benches, spec, arguments: _words, targets: _targets, git_dirty: isDirty, ...origin } = given;
  const own = {
    sweep: sweep.id,
    started: sweep.started,
    command,
    ...worded(origin),
    "uncommitted changes": isDirty && "yes",
  };
  // Devices that differ only in their ids and measured speeds share a card.
  const machines = [...Map.groupBy(all, (device) => JSON.stringify(device.facts)).values()].map((same) => ({
    devices: same.map((device) => device.id).join(", "),
    ...worded(same[0]?.facts),
  }));
  const cards = [own, ...machines].map((card) => html("div", { class: "card padded" }, facts(card)));
  return section(
    "Provenance",
    html("div", { class: "halves" }, cards),
    Object.entries(spec).map(([name, text]) => folded(`The text of ${name}`, html("pre", { class: "card" }, text))),
    sources(benches),
  );
}
