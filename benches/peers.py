"""hipsweep beside Kernel Tuner and Triton's do_bench on the 300 SiLU cases: wall time, and error against the profiler.

Needs PyTorch, CuPy, cuda-bindings, Triton and Kernel Tuner.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass

from harness import REPOSITORY, Case, Coordinator, Sweep, Targets, cached_in
from profiler import profiled_microseconds

RUNS = 5


@dataclass
class Entrant:
    name: str
    seconds: float
    microseconds: list[float]
    # Each is judged against the profiler in the state that its own method leaves the L2 in.
    is_cold: bool


def identity(case: Case) -> tuple[str, str]:
    return json.dumps(case["shape"]), case["variant"]


def ours(name: str, sweeps: list[Sweep]) -> Entrant:
    """The run with the median wall time."""
    sweep = sorted(sweeps, key=lambda sweep: sweep.seconds)[len(sweeps) // 2]
    return Entrant(name, sweep.seconds, [case["median_us"] for case in sorted(sweep.cases, key=identity)], True)


def peer(name: str, script: str, cases: list[Case], is_cold: bool) -> Entrant:
    """In a new process with empty caches. Its time leaves out Python's start and imports."""
    with tempfile.TemporaryDirectory() as caches:
        command, cold = [sys.executable, script], cached_in(caches)
        printed = subprocess.check_output(
            command, input=json.dumps(cases), text=True, env=cold, cwd=REPOSITORY / "benches"
        )
    return Entrant(name, is_cold=is_cold, **json.loads(printed.splitlines()[-1]))


def row(entrant: Entrant, cases: list[Case], truths: list[float]) -> str:
    errors = [abs(reported / true - 1) for reported, true in zip(entrant.microseconds, truths, strict=True)]
    regrets = []
    for _, group in itertools.groupby(range(len(cases)), key=lambda index: cases[index]["shape"]):
        rivals = list(group)
        picked = min(rivals, key=entrant.microseconds.__getitem__)
        regrets.append(truths[picked] / min(truths[index] for index in rivals) - 1)
    figures = [statistics.median(errors), statistics.quantiles(errors, n=20)[-1], max(errors), max(regrets)]
    return f"{entrant.name:32}{entrant.seconds:8.2f} s" + "".join(f"{figure:16.1%}" for figure in figures)


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as caches:
        # This also reads CUDA's libraries from disk, for everyone.
        cases = sorted(coordinator.sweep("silu", caches=caches).cases, key=identity)
        warm_sweeps = [coordinator.sweep("silu", caches=caches) for _ in range(RUNS)]
        full_sweep = coordinator.sweep("silu", "--no-early-stop", caches=caches)
    cold_sweeps = [coordinator.sweep("silu") for _ in range(RUNS)]
    cold, warm = ours("hipsweep, empty caches", cold_sweeps), ours("hipsweep, warm cache", warm_sweeps)
    tuner = peer("Kernel Tuner", "peer_kernel_tuner.py", cases, is_cold=False)
    do_bench = peer("do_bench", "peer_do_bench.py", cases, is_cold=True)

    truths = {is_cold: profiled_microseconds(cases, is_cold) for is_cold in (True, False)}
    columns = ["median error", "95th centile", "worst error", "its pick loses"]
    print(f"{'':32}{'wall time':>10}" + "".join(f"{column:>16}" for column in columns))
    for entrant in (cold, warm, ours("hipsweep, warm, --no-early-stop", [full_sweep]), tuner, do_bench):
        print(row(entrant, cases, truths[entrant.is_cold]))

    passed = min(len(sweep.passed()) for sweep in cold_sweeps + warm_sweeps)
    targets.check(passed == len(cases), f"{passed} of {len(cases)} cases checked and passing, in our worst run")
    for entrant, target in ((cold, 5), (warm, 7)):
        ratio = tuner.seconds / entrant.seconds
        targets.check(ratio >= target, f"{entrant.name}: {ratio:.1f} times as fast as {tuner.name} ({target})")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
