"""The gate on `silu`: false alarms when nothing has changed, and whether a slowdown in one variant is caught.

The slow variant is the built-in kernel with some of its blocks run twice. Their share is first tuned for each shape,
with --against, until the variant takes 10% longer. Other flags go to each sweep. Needs PyTorch.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import REPOSITORY, Case, Targets

SLOWDOWN = 1.10
TUNING_STEPS = 9
PLANTED = {"BLOCK": 256, "VEC": 8, "UNROLL": 1}
VARIANT = ",".join(f"{name}={value}" for name, value in PLANTED.items())
IS_PLANTED = " and ".join(f"{name} == {value}" for name, value in PLANTED.items())
BLOCKS = "ceil_div(B * ceil_div(H, VEC), BLOCK * UNROLL)"
SILU = REPOSITORY / "kernels/builtin/silu"

Shape = tuple[int, int]


def shape_of(case: Case) -> Shape:
    return case["shape"]["B"], case["shape"]["H"]


def replace_once(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    if text.count(old) != 1:
        raise RuntimeError(f"{path.name} no longer has `{old}` once")
    path.write_text(text.replace(old, new))


class Trial:
    """Sweeps that share one state folder, and so their builds and their baselines."""

    def __init__(self, binary: str, flags: list[str], folder: Path) -> None:
        self.command = [binary, "sweep", "--state", str(folder / "state"), "--format", "json", *flags]
        self.slow = folder / "slow"

    def sweep(self, *arguments: str) -> tuple[int, dict[str, Any]]:
        ran = subprocess.run([*self.command, *arguments], capture_output=True, text=True, check=False)
        if ran.returncode not in (0, 1):
            raise RuntimeError(ran.stderr)
        return ran.returncode, json.loads(ran.stdout)

    def plant(self, shares: dict[Shape, float]) -> str:
        """Gives the manifest."""
        shutil.copytree(SILU, self.slow, dirs_exist_ok=True)
        repeated = "blockIdx.x % unsigned((packs - 1) / (BLOCK * UNROLL) + 1)"
        replace_once(self.slow / "silu.hip", "first = blockIdx.x", f"first = ({IS_PLANTED} ? {repeated} : blockIdx.x)")
        millionths = " + ".join(f"({round(1e6 * s)} if B == {b} and H == {h} else 0)" for (b, h), s in shares.items())
        extra = f"({BLOCKS} * ({millionths}) // 1000000 if {IS_PLANTED} else 0)"
        replace_once(self.slow / "kernel.toml", BLOCKS, f"{BLOCKS} + {extra}")
        return str(self.slow / "kernel.toml")

    def tune(self, shapes: set[Shape]) -> dict[Shape, tuple[float, float]]:
        """Each shape's share and its slowdown, by bisection: the nearest to the goal of those tried."""
        bounds = {shape: (0.01, 4.0) for shape in shapes}
        tried: dict[Shape, list[tuple[float, float]]] = {shape: [] for shape in shapes}
        for _ in range(TUNING_STEPS):
            shares = {shape: math.sqrt(low * high) for shape, (low, high) in bounds.items()}
            _, report = self.sweep(self.plant(shares), "--only", VARIANT, "--against", str(SILU / "kernel.toml"))
            for case in (case for case in report["cases"] if case["base"]):
                shape, slowdown = shape_of(case), 1 / case["speedup"]
                (low, high), share = bounds[shape], shares[shape]
                bounds[shape] = (share, high) if slowdown < SLOWDOWN else (low, share)
                tried[shape].append((share, slowdown))
        return {shape: min(tries, key=lambda one: abs(one[1] - SLOWDOWN)) for shape, tries in tried.items()}


def count(reports: list[dict[str, Any]], field: str, value: str) -> int:
    return sum(case[field] == value for report in reports for case in report["cases"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coordinator", nargs="?", default=REPOSITORY / "target/release/coordinator")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--runtime", default="cuda")
    options, flags = parser.parse_known_args()
    runs, targets = options.runs, Targets()
    with tempfile.TemporaryDirectory() as folder:
        trial = Trial(str(options.coordinator), ["--runtime", options.runtime, "--device", "0", *flags], Path(folder))
        _, first = trial.sweep("silu", "--label", "0")
        started = time.perf_counter()
        unchanged = [trial.sweep("silu", "--baseline", str(run), "--label", str(run + 1)) for run in range(runs)]
        seconds, reports = (time.perf_counter() - started) / runs, [report for _, report in unchanged]
        alarms = sum(status != 0 for status, _ in unchanged)
        targets.check(alarms <= 1, f"{alarms} false alarms in {runs} runs, each against the one before (at most 1)")
        tally = ", ".join(
            f"{count(reports, 'verdict', word)} {word}" for word in ["same", "unsure", "faster", "slower"]
        )
        print(f"       {tally}; {count(reports, 'verdict_basis', 'rerun')} were rerun; {seconds:.1f} s a run")

        tuned = trial.tune({shape_of(case) for case in first["cases"]})
        print(f"       {VARIANT}:", ", ".join(f"{b}x{h} {by - 1:+.1%}" for (b, h), (_, by) in sorted(tuned.items())))
        manifest = trial.plant({shape: share for shape, (share, _) in tuned.items()})
        planted = [trial.sweep(manifest, "--baseline", str(run)) for run in range(runs)]
    slower = [[case["variant"] for case in report["cases"] if case["verdict"] == "slower"] for _, report in planted]
    caught = sum(status == 1 and VARIANT in variants for (status, _), variants in zip(planted, slower, strict=True))
    targets.check(caught == runs, f"the slow variant was caught in {caught} of {runs} runs (all)")
    found = sum(variants.count(VARIANT) for variants in slower)
    print(f"       {found} of its {runs * len(tuned)} cases were slower, and {sum(map(len, slower)) - found} others")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
