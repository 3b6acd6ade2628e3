"""How near a search of a tenth of a GEMM grid's wall time comes to that grid's winners. Needs PyTorch."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from harness import REPOSITORY, Case, Coordinator, Targets

GRID = str(REPOSITORY / "benches/search.toml")
SEEDS = ["1", "2", "3"]

# A budget does not count starting and ending the command, which the wall time does.
START_AND_EXIT_SECONDS = 1.0


def inline(values: dict[str, object]) -> str:
    return "{ " + ", ".join(f"{key} = {json.dumps(value)}" for key, value in values.items()) + " }"


def race(coordinator: Coordinator, best: Case, found: Case, folder: str) -> float:
    """The grid's winner's time over the search's, from one final."""
    if best["variant"] == found["variant"]:
        return 1.0
    path = Path(folder, "race.toml")
    params = f"[{inline(best['params'])}, {inline(found['params'])}]"
    path.write_text(f'[[bench]]\nkernel = "gemm"\nshapes = {inline(best["shape"])}\nparams = {params}\n')
    times = {case["variant"]: case["median_us"] for case in coordinator.sweep(str(path), caches=folder).passed()}
    return float(times[best["variant"]] / times[found["variant"]])


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    grid = coordinator.sweep(GRID)
    variants = len({case["variant"] for case in grid.passed() if not case["yardstick"]})
    targets.check(variants >= 2000, f"the grid: {variants} passing variants (2,000) in {grid.seconds:.0f} s")
    scores = []
    with tempfile.TemporaryDirectory() as folder:
        for seed in SEEDS:
            budget = f"{grid.seconds / 10 - START_AND_EXIT_SECONDS:.1f}s"
            search = coordinator.sweep(GRID, "--budget", budget, "--seed", seed)
            pairs = zip(grid.winners(), search.winners(), strict=True)
            scores.append(statistics.geometric_mean(race(coordinator, best, found, folder) for best, found in pairs))
            tried = len({case["variant"] for case in search.cases if not case["yardstick"]})
            outcome = f"seed {seed}: {scores[-1]:.3f} from {tried} variants in {search.seconds:.1f} s"
            targets.check(search.seconds <= grid.seconds / 10, outcome)
    score = statistics.geometric_mean(scores)
    targets.check(score >= 0.97, f"{score:.3f} of the grid's winners (0.97)")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
