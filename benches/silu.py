"""The SiLU sweep on an NVIDIA GPU: its wall time, its error against the profiler, and its share of the bandwidth.

Needs PyTorch, CuPy and cuda-bindings.
"""

import statistics
import sys

from harness import REPOSITORY, Coordinator, Targets, copy_bandwidth
from profiler import profiled_microseconds

RUNS = 10
FAULT_OUTCOMES = ["pass", "compile_error", *["wrong"] * 4, "crashed", "timeout", "wrong", "pass"]


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    sweeps = [coordinator.sweep("silu") for _ in range(RUNS)]
    seconds = [sweep.seconds for sweep in sweeps]
    passed = min(len(sweep.passed()) for sweep in sweeps)
    targets.check(passed == 300, f"{passed} of 300 cases checked and passing, in the worst of {RUNS} runs")
    spread = f"median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s"
    targets.check(max(seconds) < 4, f"start to exit with empty caches: {spread} (under 4 s)")

    truths = profiled_microseconds(sweeps[0].winners(), "rotating")
    for profiled, *winners in zip(truths, *(sweep.winners() for sweep in sweeps), strict=True):
        case, times = winners[0], [winner["median_us"] for winner in winners]
        shape, reported = "{B}x{H}".format(**case["shape"]), times[0]
        figures = f"{reported:.2f} us against the profiler's {profiled:.2f} ({reported / profiled - 1:+.1%})"
        is_close = abs(reported - profiled) <= max(0.05 * profiled, 0.3)
        targets.check(is_close, f"{shape} {case['variant']}: {figures} (within 5% or 0.3 us)")
        variation = statistics.stdev(times) / statistics.mean(times)
        targets.check(variation < 0.01, f"{shape}: the winner's time has a CV of {variation:.2%} (under 1%)")

    largest = next(case for case in sweeps[0].winners() if case["shape"] == {"B": 4096, "H": 6400})
    ceiling = copy_bandwidth()
    share = f"{largest['gbps']:.0f} GB/s, {largest['gbps'] / ceiling:.1%} of the copy's {ceiling:.0f}"
    targets.check(largest["gbps"] >= 0.95 * ceiling, f"4096x6400: {share} (95%)")

    faults = coordinator.sweep(str(REPOSITORY / "examples/faults/kernel.toml"), "--timeout", "3")
    outcomes = [case["status"] for case in faults.cases]
    targets.check(outcomes == FAULT_OUTCOMES, f"the faults example: {', '.join(outcomes)}")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
