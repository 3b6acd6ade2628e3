"""How much of a warm gemm-tune sweep's wall time the GPU spends running kernels, as CUPTI records them.

Needs PyTorch, g++, and CUDA's headers in CUDA_HOME or /usr/local/cuda.
"""

import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TextIO

from harness import Coordinator, Sweep, Targets, cached_in
from kernel_trace import build_tracer

RUNS = 3


def milliseconds_by_kind(lines: list[str]) -> Counter[str]:
    """A worker has one stream, so no two kernels overlap."""
    nanoseconds: Counter[str] = Counter()
    for line in lines:
        start, end, name = line.split(maxsplit=2)
        kind = "inputs, checks and warm-up" if name.startswith("hipsweep_") else "variants and cuBLAS"
        nanoseconds["the reference" if name.strip() == "gemm_reference" else kind] += int(end) - int(start)
    return Counter({kind: round(total / 1e6) for kind, total in nanoseconds.items()})


def check_share(targets: Targets, name: str, trace: TextIO, traced: Callable[[], Sweep]) -> float:
    """Of the run with the median share, whose kernels' seconds it gives. The first run only fills the cache."""
    runs = []
    for _ in range(1 + RUNS):
        seconds = traced().seconds
        # The last records are still on their way.
        time.sleep(0.05)
        kinds = milliseconds_by_kind(trace.readlines())
        runs.append((kinds.total() / 1e3 / seconds, seconds, kinds))
    share, seconds, kinds = sorted(runs[1:], key=lambda run: run[0])[RUNS // 2]
    parts = ", ".join(f"{kind} {milliseconds} ms" for kind, milliseconds in kinds.most_common())
    targets.check(share >= 0.8, f"{name}: kernels ran for {share:.0%} of {seconds:.2f} s (80%): {parts}")
    return share * seconds


def print_untraced(busy_seconds: float, untraced: Callable[[], Sweep]) -> None:
    """Tracing slows the host's side of a sweep."""
    seconds = statistics.median(untraced().seconds for _ in range(RUNS))
    print(f"       untraced, it takes {seconds:.2f} s, of which those kernels would be {busy_seconds / seconds:.0%}")


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/trace", "w+") as trace:
        tracing = {"CUDA_INJECTION64_PATH": build_tracer(folder), "KERNEL_TRACE": trace.name}
        local = partial(coordinator.sweep, "gemm-tune", caches=folder)
        print_untraced(check_share(targets, "one command", trace, partial(local, variables=tracing)), local)
        with coordinator.serving(f"{folder}/traced", [{**cached_in(folder), **tracing}]) as flags:
            busy = check_share(targets, "through serve", trace, partial(coordinator.timed, ["gemm-tune", *flags]))
        with coordinator.serving(f"{folder}/untraced", [cached_in(folder)]) as flags:
            print_untraced(busy, partial(coordinator.timed, ["gemm-tune", *flags]))
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
