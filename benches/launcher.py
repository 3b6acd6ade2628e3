"""Sets the times of the example that tunes CUB's block sort beside CUPTI's record of the same launches."""

import itertools
import statistics
import sys
import tempfile

from harness import REPOSITORY, Coordinator, Targets
from kernel_trace import read_trace, tracing

MANIFEST = str(REPOSITORY / "examples/block_sort/kernel.toml")


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as caches:
        sweep = coordinator.sweep(MANIFEST, caches=caches)
        targets.check(
            len(sweep.passed()) == len(sweep.cases), f"{len(sweep.passed())} of {len(sweep.cases)} cases pass"
        )
        for _, cases in itertools.groupby(sweep.passed(), key=lambda case: case["shape"]):
            errors = []
            for case in cases:
                shape = f"ROWS={case['shape']['ROWS']}"
                with tempfile.TemporaryDirectory() as folder:
                    chosen = ["--case", "block_sort", case["variant"], shape, "--samples", "30"]
                    coordinator.sweep(MANIFEST, *chosen, caches=caches, variables=tracing(folder))
                    launches = [launch for launch in read_trace(folder) if "sort_row" in launch.name]
                profiled = statistics.median((launch.end - launch.start) / 1e3 for launch in launches)
                errors.append(case["median_us"] / profiled - 1)
                print(
                    f"{shape} {case['variant']}: {case['median_us']:.2f} us by {case['method']}, {profiled:.2f} profiled"
                )
            targets.check(
                max(map(abs, errors)) <= 0.05, f"errors from {min(errors):+.1%} to {max(errors):+.1%}, within 5%"
            )
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
