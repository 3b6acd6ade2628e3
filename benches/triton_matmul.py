"""The example matmul under hipsweep and under `triton.autotune`: wall time, and error against the profiler.

Both start with empty caches, and their times include Python's imports. Needs PyTorch and Triton.
"""

import importlib
import itertools
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from typing import Any
from unittest import mock

import torch
from harness import REPOSITORY, Case, Coordinator, Sweep, Targets, cached_in, recorded_microseconds
from kernel_trace import read_trace, tracing

EXAMPLE = REPOSITORY / "examples/python/matmul.py"
FOLDERS = [str(EXAMPLE.parent), str(REPOSITORY / "kernels/python")]

LAUNCHES = 10
# After a first look at every config, this many of the quickest take this many turns, with both tools' picks.
FINALISTS, ROUNDS = 6, 20


def autotune(shapes: list[dict[str, int]]) -> tuple[float, list[tuple[int, float]]]:
    """Gives the wall time, and each shape's pick as its index and its time."""
    with tempfile.TemporaryDirectory() as caches:
        command = [sys.executable, str(REPOSITORY / "benches/peer_autotune.py")]
        environment, started = {**cached_in(caches), "PYTHONPATH": os.pathsep.join(FOLDERS)}, time.perf_counter()
        printed = subprocess.check_output(command, input=json.dumps(shapes), text=True, env=environment)
    return time.perf_counter() - started, json.loads(printed)


def served(coordinator: Coordinator, client_has_torch: bool) -> Sweep:
    """A sweep of other configs has started the agent's interpreters, so none of the example's kernels is cached."""
    with tempfile.TemporaryDirectory() as folder, coordinator.serving(folder, [cached_in(folder)]) as flags:
        venv.create(f"{folder}/bare", symlinks=True)
        on_a_node = [str(EXAMPLE), *flags, "--python", f"{folder}/bare/bin/python"]
        coordinator.timed([*on_a_node, "--set", "num_stages=2", "--shape", "256x256x256"])
        return coordinator.timed([str(EXAMPLE), *flags] if client_has_torch else on_a_node)


def traced(coordinator: Coordinator, case: Case, caches: str) -> tuple[float, float]:
    """Runs the case again, and gives its time beside the profiler's record of those very launches."""
    chosen = ["--case", case["bench"], case["variant"], "M={M},N={N},K={K}".format(**case["shape"]), "--samples", "30"]
    with tempfile.TemporaryDirectory() as folder:
        (again,) = coordinator.sweep(
            str(EXAMPLE), *chosen, "--audit", "none", caches=caches, variables=tracing(folder)
        ).cases
        durations = [(one.end - one.start) / 1e3 for one in read_trace(folder) if one.name == "kernel"]
    return again["median_us"], statistics.median(durations)


def profiled(example: Any, shape: dict[str, int], turns: list[int]) -> dict[int, float]:
    """Each config's median duration, on tensors that rotate through three times the L2."""
    size = 2 * (shape["M"] * shape["K"] + shape["K"] * shape["N"] + shape["M"] * shape["N"])
    with torch.device("cuda"):
        copies = math.ceil(3 * torch.cuda.get_device_properties(0).L2_cache_size / size)
        tensors = [[*example.inputs(**shape), None] for _ in range(copies)]
    rotation = itertools.cycle(tensors)

    def launch(config: int, count: int) -> None:
        with mock.patch.object(example.kernel, "configs", [example.CONFIGS[config]]):
            for held in itertools.islice(rotation, count):
                held[2] = example.matmul(*held[:2])

    for config in set(turns):
        launch(config, 1)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for config in turns:
            launch(config, LAUNCHES)
        torch.cuda.synchronize()
    durations: dict[int, list[float]] = {config: [] for config in turns}
    launched = (config for config in turns for _ in range(LAUNCHES))
    for config, duration in zip(launched, recorded_microseconds(profile, "kernel"), strict=True):
        durations[config].append(duration)
    return {config: statistics.median(own) for config, own in durations.items()}


def config_of(example: Any, case: Case) -> int:
    return next(
        at for at, config in enumerate(example.CONFIGS) if case["params"].items() <= config.all_kwargs().items()
    )


def check_winner(targets: Targets, example: Any, sweep: Sweep, winner: Case, peer: tuple[int, float]) -> None:
    shape, own, (pick, peer_us) = winner["shape"], config_of(example, winner), peer
    first = profiled(example, shape, [config_of(example, case) for case in sweep.passed() if case["shape"] == shape])
    truths = profiled(example, shape, list({*sorted(first, key=first.__getitem__)[:FINALISTS], own, pick}) * ROUNDS)
    name, best, error = "{M}x{N}x{K}".format(**shape), min(truths.values()), winner["median_us"] / truths[own] - 1
    figures = f"{winner['median_us']:.2f} us against the profiler's {truths[own]:.2f} ({error:+.1%})"
    targets.check(abs(error) <= 0.05, f"{name} {winner['variant']}: {figures} (within 5%)")
    targets.check(truths[own] <= 1.02 * best, f"{name}: it is {truths[own] / best - 1:.1%} behind the best (2%)")
    print(
        f"       autotune's time is {peer_us / truths[pick] - 1:+.1%} out, and its pick {truths[pick] / best - 1:.1%} behind"
    )


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    # Importing the example also reads PyTorch and Triton from disk, for everyone.
    sys.path[:0] = FOLDERS
    example = importlib.import_module(EXAMPLE.stem)
    with tempfile.TemporaryDirectory() as caches:
        sweep = coordinator.sweep(str(EXAMPLE), caches=caches)
        runs = [
            ("one command", sweep, 0.25),
            ("through serve", served(coordinator, client_has_torch=True), 0.1),
            ("through serve, with no PyTorch on the client", served(coordinator, client_has_torch=False), 0.1),
        ]
        seconds, picks = autotune([winner["shape"] for winner in sweep.winners()])
        for name, run, share in runs:
            passed, ratio = len(run.passed()), run.seconds / seconds
            targets.check(passed == len(run.cases), f"{name}: {passed} of {len(run.cases)} cases checked and passing")
            targets.check(
                ratio <= share, f"{name}: {run.seconds:.1f} s, {ratio:.2f} of autotune's {seconds:.1f} s ({share})"
            )
        for winner in sweep.winners():
            own, recorded = traced(coordinator, winner, caches)
            figures = f"{own:.2f} us against {recorded:.2f} for the same launches ({own / recorded - 1:+.1%})"
            targets.check(
                abs(own / recorded - 1) <= 0.05, "{M}x{N}x{K}: ".format(**winner["shape"]) + f"{figures} (within 5%)"
            )
        os.environ.update(cached_in(caches))
        for winner, pick in zip(sweep.winners(), picks, strict=True):
            check_winner(targets, example, sweep, winner, pick)
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
