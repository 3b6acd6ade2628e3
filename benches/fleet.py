"""How often 8 agents that share no cache compile each variant of the SiLU sweep. They take turns on the first GPU."""

import sys
import tempfile
from pathlib import Path

from harness import Coordinator, Targets, cached_in

AGENTS = 8


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as folder:
        logging = {"HIPSWEEP_LOG": "info,hipsweep_agent::compile=debug"}
        agents = [{**cached_in(f"{folder}/{agent}"), **logging} for agent in range(AGENTS)]
        with coordinator.serving(folder, agents) as flags:
            sweep = coordinator.timed(["silu", *flags])
        builds = [line for line in Path(folder, "log").read_text().splitlines() if "silu.hip" in line]
    compiled, received = (sum(word in line.split() for line in builds) for word in ("compiled", "received"))
    variants, devices = (len({case[field] for case in sweep.passed()}) for field in ("variant", "device"))
    targets.check(
        devices == AGENTS, f"{len(sweep.passed())} cases checked and passing, on {devices} of {AGENTS} agents"
    )
    figures = f"{compiled} compiles of {variants} variants, and {received} builds received from other agents"
    targets.check(variants <= compiled <= 1.2 * variants, f"{figures}: {compiled / variants:.2f} a variant (1.2)")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
