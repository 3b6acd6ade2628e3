// The entry point of the standalone HTML report.

import { html, put } from "./dom.js";
import { bar } from "./frame.js";
import { unpack } from "./model.js";
import { returnToPlace } from "./place.js";
import { reportParts } from "./report.js";

const parts = reportParts(unpack(JSON.parse(document.getElementById("data")?.textContent ?? "")));
put(document.body, bar("hipsweep", parts.sections), html("main", {}, parts.head, parts.sections));
returnToPlace();
