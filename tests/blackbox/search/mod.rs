//! Sweeps with a budget.

mod budgets;
mod gated;
mod recovery;
mod spaces;

use itertools::Itertools;
use serde_json::Value as Json;

use crate::support::{Ran, Sandbox, words};

/// A program's time has its least, 100 µs, at A=3 and B=7. It logs each run, fails with C=9, and waits for the file `go`
/// once the log has `$STALL_AT` lines.
const BOWL: &str = r#"echo "$@" >> "$LOG/runs"
if [ "$(wc -l < "$LOG/runs")" -ge "${STALL_AT:-999999}" ] && [ ! -e "$LOG/go" ]; then touch "$LOG/stalled"; sleep 100; fi
[ "$3" = 9 ] && exit 1
echo "Perf: $(( (100 + 10 * ($1 - 3) * ($1 - 3) + 10 * ($2 - 7) * ($2 - 7)) * SCALE )) us"; echo PASS"#;

const GRID: &str = "{ A = { from = 0, to = 9 }, B = { from = 0, to = 9 }, C = { from = 0, to = 8 } }";

fn sweep_file(params: &str, keys: &str) -> String {
    let command = "command = ['sh', 'bowl.sh', '{{ A }}', '{{ B }}', '{{ C }}', '{{ N }}']\nwarmup = 0";
    let shapes = if keys.contains("shapes") { "" } else { "shapes = { N = 1 }" };
    format!("[[bench]]\nname = 'bowl'\n{command}\nparams = {params}\n{shapes}\n{keys}\n")
}

fn bowl(params: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("bowl.sh", BOWL.replace("SCALE", "1"));
    sandbox.write("s.toml", sweep_file(params, keys));
    let folder = sandbox.path("");
    sandbox.with("LOG", folder)
}

fn search(sandbox: &Sandbox, flags: &str) -> Ran {
    sandbox.sweep_on("cpu", &words(&format!("s.toml --samples 1 {flags}")))
}

fn variants(cases: &[Json]) -> Vec<&str> {
    crate::support::column(cases, "variant").into_iter().unique().collect()
}

fn winner(cases: &[Json]) -> &Json {
    cases.iter().find(|case| case["best"] == true).unwrap()
}
