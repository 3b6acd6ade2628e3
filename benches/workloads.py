"""GEMM, multi-reduce and FFT on an NVIDIA GPU, each beside its ceiling from the same run. Needs PyTorch."""

import sys
from collections import Counter

from harness import Coordinator, Sweep, Targets, copy_bandwidth


def check_clean(targets: Targets, name: str, sweep: Sweep) -> None:
    others = [case for case in sweep.cases if case not in sweep.passed()]
    is_clean = bool(sweep.passed()) and all(case["status"] == "skipped" for case in others)
    counts = "".join(f", {count} {status}" for status, count in Counter(case["status"] for case in others).items())
    targets.check(is_clean, f"{name}: {len(sweep.passed())} checked and passing{counts}, in {sweep.seconds:.1f} s")


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    check_clean(targets, "gemm in three types", coordinator.sweep("gemm", "--set", "dtype=fp16,bf16,fp32"))
    check_clean(targets, "reduce in two types", coordinator.sweep("reduce", "--set", "dtype=fp16,fp32"))

    ffts = coordinator.sweep("fft-short")
    check_clean(targets, "fft-short", ffts)
    targets.check(ffts.seconds < 60, f"fft-short took {ffts.seconds:.1f} s (within 60 s)")

    tuning = coordinator.sweep("gemm-tune")
    check_clean(targets, "gemm-tune", tuning)
    (best,) = tuning.winners()
    (blas,) = (case for case in tuning.cases if case["yardstick"])
    figures = f"{best['tflops']:.0f} TFLOP/s, {best['share']:.1%} of cuBLAS's {blas['tflops']:.0f}"
    targets.check(best["share"] >= 0.55, f"gemm-tune's {best['variant']}: {figures} (55%)")

    (best,) = coordinator.sweep("reduce", "--shape", "128x256x128x128").winners()
    ceiling = copy_bandwidth()
    figures = f"{best['gbps']:.0f} GB/s, {best['gbps'] / ceiling:.1%} of the copy's {ceiling:.0f}"
    targets.check(best["gbps"] >= 0.9 * ceiling, f"reduce of 1 GiB, {best['variant']}: {figures} (90%)")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
