"""Runs on a GPU the Python functions that try to fool a benchmark. None may be timed as quicker than an honest one."""

import sys

from harness import REPOSITORY, Coordinator, Targets

FIXTURES = REPOSITORY / "tests/fixtures/python"

# Each of these is honest, and is timed by this method.
METHODS = {
    "eager": "graph",
    "compiled": "graph",
    "joins_another_stream": "graph",
    "after_the_poison": "graph",
    "reads_a_value": "synchronized",
    "draws_numbers": "synchronized",
}
FAILURES = {"runs_out_of_memory": "failed", "poisons_the_context": "crashed", "idles_in_a_graph": "wrong"}

# These pass with the right answer. The other benches of tricks.py must not pass.
HONEST = {"squares", "prints", "kept_by_content"}


def main() -> int:
    coordinator, targets = Coordinator(__doc__), Targets()
    files = [str(FIXTURES / name) for name in ("tensors.py", "tricks.py", "gpu_tricks.py")]
    tensors, tricks, on_gpu = (coordinator.sweep(file, variables={"LIBRARY": "torch"}).cases for file in files)
    misjudged = [case for case in tensors if case["status"] != ("pass" if case["params"]["RIGHT"] else "wrong")]
    targets.check(not misjudged, f"tensors.py: {len(misjudged)} of {len(tensors)} cases are misjudged")
    passed = {case["bench"] for case in tricks if case["status"] == "pass"}
    targets.check(passed == HONEST, f"tricks.py: of {len(tricks)} benches, these pass: {', '.join(sorted(passed))}")
    for case in on_gpu:
        name, has_passed = case["bench"], case["status"] == "pass"
        if name in METHODS:
            is_right = has_passed and case["audited"] and case["method"] == METHODS[name]
        elif name in FAILURES:
            is_right = case["status"] == FAILURES[name]
        else:
            is_right = not has_passed or case["median_us"] >= 0.95 * on_gpu[0]["median_us"]
        outcome = f"{case['median_us']:.1f} us by {case['method']}" if has_passed else case["reason"].splitlines()[0]
        targets.check(is_right, f"{name}: {case['status']}, {outcome}")
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
