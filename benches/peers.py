"""hipsweep beside Kernel Tuner and Triton's do_bench on the 300 SiLU cases: wall time, and error against the profiler.

Needs PyTorch, CuPy, cuda-bindings, Triton and Kernel Tuner.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field

from harness import REPOSITORY, Case, Coordinator, Sweep, Targets, cached_in
from profiler import Cache, profiled_microseconds

RUNS = 5


@dataclass
class Entrant:
    name: str
    seconds: float
    microseconds: list[float]
    # The state that its own method leaves the L2 in, and so the one that it is judged in.
    cache: Cache
    # By index. A peer names none, so its pick is its shortest time.
    winners: set[int] = field(default_factory=set)


def identity(case: Case) -> tuple[str, str]:
    return json.dumps(case["shape"]), case["variant"]


def ours(name: str, sweeps: list[Sweep]) -> Entrant:
    """The run with the median wall time."""
    sweep = sorted(sweeps, key=lambda sweep: sweep.seconds)[len(sweeps) // 2]
    cases = sorted(sweep.cases, key=identity)
    winners = {index for index, case in enumerate(cases) if case["best"]}
    return Entrant(name, sweep.seconds, [case["median_us"] for case in cases], "rotating", winners)


def peer(name: str, script: str, cases: list[Case], cache: Cache) -> Entrant:
    """One run, in a new process with empty caches. Its time leaves out Python's start and imports."""
    with tempfile.TemporaryDirectory() as caches:
        command = [sys.executable, str(REPOSITORY / "benches" / script)]
        printed = subprocess.check_output(command, input=json.dumps(cases), text=True, env=cached_in(caches))
    return Entrant(name, cache=cache, **json.loads(printed.splitlines()[-1]))


def accuracy(entrant: Entrant, cases: list[Case], truths: list[float]) -> dict[str, float]:
    errors = [abs(reported / true - 1) for reported, true in zip(entrant.microseconds, truths, strict=True)]
    picks, losses = [], []
    for _, group in itertools.groupby(range(len(cases)), key=lambda index: cases[index]["shape"]):
        rivals = list(group)
        picks.append(min(rivals, key=lambda index: (index not in entrant.winners, entrant.microseconds[index])))
        losses.append(truths[picks[-1]] / min(truths[index] for index in rivals) - 1)
    return {
        "median error": statistics.median(errors),
        "95th centile": statistics.quantiles(errors, n=20)[-1],
        "worst winner's": max(errors[pick] for pick in picks),
        "its pick loses": max(losses),
    }


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as caches:
        # This also reads CUDA's libraries from disk, for everyone.
        cases = sorted(coordinator.sweep("silu", caches=caches).cases, key=identity)
        warm_sweeps = [coordinator.sweep("silu", caches=caches) for _ in range(RUNS)]
        full = ours("hipsweep, warm, --no-early-stop", [coordinator.sweep("silu", "--no-early-stop", caches=caches)])
    cold_sweeps = [coordinator.sweep("silu") for _ in range(RUNS)]
    passed = min(len(sweep.passed()) for sweep in cold_sweeps + warm_sweeps)
    targets.check(passed == len(cases), f"{passed} of {len(cases)} cases checked and passing, in our worst run")
    cold, warm = ours("hipsweep, empty caches", cold_sweeps), ours("hipsweep, warm cache", warm_sweeps)

    tuner = peer("Kernel Tuner", "peer_kernel_tuner.py", cases, "warm")
    for entrant, target in ((cold, 7), (warm, 7)):
        ratio = tuner.seconds / entrant.seconds
        figures = f"{entrant.seconds:.2f} s, {ratio:.1f} times as fast as Kernel Tuner's {tuner.seconds:.1f} s"
        targets.check(ratio >= target, f"{entrant.name}: {figures} ({target} times)")

    entrants = [cold, warm, full, tuner, peer("do_bench", "peer_do_bench.py", cases, "zeroed")]
    truths = {cache: profiled_microseconds(cases, cache) for cache in {entrant.cache for entrant in entrants}}
    rows = {entrant.name: accuracy(entrant, cases, truths[entrant.cache]) for entrant in entrants}
    print(f"{'':32}{'wall time':>10}" + "".join(f"{column:>16}" for column in rows[cold.name]))
    for entrant in entrants:
        print(
            f"{entrant.name:32}{entrant.seconds:8.2f} s", *(f"{share:15.1%}" for share in rows[entrant.name].values())
        )
    growth = max(rows[run.name][column] - share for run in (cold, warm) for column, share in rows[full.name].items())
    targets.check(growth <= 0.01, f"no error is over {100 * growth:.1f} points above that of --no-early-stop (1)")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
