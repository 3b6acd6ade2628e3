"""A loop of Triton's `do_bench` over the SiLU cases that standard input lists, compiling each variant once.

Prints the seconds spent in the loop, and each case's time.
"""

import itertools
import json
import sys
import time

from silu_launch import buffers, launcher
from triton.testing import do_bench


def main() -> None:
    cases, microseconds = json.load(sys.stdin), []
    started = time.perf_counter()
    for shape, alike in itertools.groupby(cases, key=lambda case: case["shape"]):
        tensors = buffers(shape)
        microseconds += [1e3 * do_bench(launcher(case, tensors), return_mode="median") for case in alike]
    print(json.dumps({"seconds": time.perf_counter() - started, "microseconds": microseconds}))


if __name__ == "__main__":
    main()
