"""What stopping clear losers early saves on over 1,000 GEMM variants, and whether the winners change. Needs PyTorch."""

import sys
import tempfile

from harness import REPOSITORY, Case, Coordinator, Sweep, Targets

GRID = str(REPOSITORY / "benches/early_stop.toml")

# Heats on one device drift by this much, which is why all within it race.
NOISE = 0.02


def summary(sweep: Sweep) -> str:
    samples = sum(len(case["samples_us"]) for case in sweep.cases)
    stopped = sum(case["stopped_early"] for case in sweep.cases)
    return f"{sweep.seconds:.1f} s, {samples} samples, {stopped} of {len(sweep.passed())} cases stopped early"


def equal_in(sweep: Sweep, case: Case) -> Case:
    return next(its for its in sweep.cases if (its["shape"], its["variant"]) == (case["shape"], case["variant"]))


def lag(sweep: Sweep, case: Case) -> float:
    """The share by which it is slower than its shape's winner."""
    best = next(winner for winner in sweep.winners() if winner["shape"] == case["shape"])
    return float(case["median_us"] / best["median_us"] - 1)


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as caches:
        # This fills the cache, so that only sampling differs between the other two.
        coordinator.sweep(GRID, "--shape", "256x256x256", "--samples", "1", caches=caches)
        full, early = coordinator.sweep(GRID, "--no-early-stop", caches=caches), coordinator.sweep(GRID, caches=caches)

    variants = len({case["variant"] for case in early.passed() if not case["yardstick"]})
    targets.check(variants >= 1000, f"{variants} variants checked and passing (1,000)")
    saving = f"in full: {summary(full)}; by default: {summary(early)}; {full.seconds / early.seconds:.2f} times as fast"
    targets.check(early.seconds < full.seconds, saving)
    for best, pick in zip(full.winners(), early.winners(), strict=True):
        name, judged = "{M}x{N}x{K}".format(**best["shape"]), equal_in(full, pick)
        behind = lag(full, judged)
        outcome = "the same winner" if judged is best else f"its winner is {behind:.2%} behind in the full sweep"
        targets.check(judged["round"] == "final" and behind <= NOISE, f"{name}: {outcome}, in its {judged['round']}")
    # A heat at a low clock can bring a variant to the final that then proves well behind.
    finalists = [case for case in full.cases if case["round"] == "final" and not case["yardstick"]]
    lost = [lag(full, case) for case in finalists if equal_in(early, case)["stopped_early"]]
    lags = "".join(f", {behind:.1%} behind its winner" for behind in lost)
    stopped = f"{len(lost)} of the full sweep's {len(finalists)} finalists were stopped early{lags}"
    targets.check(all(behind > NOISE for behind in lost), f"{stopped} (none within {NOISE:.0%})")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
