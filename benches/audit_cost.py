"""What audits add to a sweep's wall time, and whether they raise a false alarm on the suites or the examples."""

import statistics
import sys
import tempfile

from harness import REPOSITORY, Coordinator, Targets

RUNS = 5
SUITES = ["silu", "gemm", "gemm-tune", "reduce", "fft-short"]
EXAMPLES = "saxpy softmax whole_file two_pass split_k blur numpy_reference paged_gather launcher block_sort".split()


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    with tempfile.TemporaryDirectory() as caches:
        for name in SUITES + [str(REPOSITORY / "examples" / name / "kernel.toml") for name in EXAMPLES]:
            cases = coordinator.sweep(name, "--audit", "all", caches=caches).cases
            ran = [case for case in cases if case["status"] != "skipped"]
            alarms = [case["reason"] or case["warnings"] for case in ran if case["warnings"] or not case["checked"]]
            launches = [case["audit_launches"] for case in ran if case["audited"]] or [0]
            counts = f"{len(ran)} cases, audited with {min(launches)} to {max(launches)} launches"
            targets.check(not alarms, f"{name}: {counts}, {len(alarms)} alarms {alarms[:2]}")
        for name in ("silu", "gemm-tune"):
            runs = [
                [coordinator.sweep(name, "--audit", audit, caches=caches).seconds for audit in ("none", "winners")]
                for _ in range(RUNS)
            ]
            plain, audited = (statistics.median(column) for column in zip(*runs, strict=True))
            targets.check(audited <= 1.15 * plain, f"{name}: {audited:.2f} s, and {plain:.2f} s unaudited (15% more)")
    return targets.missed


if __name__ == "__main__":
    sys.exit(main())
