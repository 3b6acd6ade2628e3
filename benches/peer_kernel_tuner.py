"""Kernel Tuner on the SiLU cases that standard input lists, with its defaults and no answer check.

It uses nvcuda, the faster of its two NVRTC back ends. Prints the seconds spent in `tune_kernel`, and each case's time.
"""

import itertools
import json
import sys
import time

import numpy
from kernel_tuner import tune_kernel
from silu_source import OPTIONS, SOURCE


def main() -> None:
    seconds, microseconds = 0.0, []
    for shape, group in itertools.groupby(json.load(sys.stdin), key=lambda case: case["shape"]):
        variants = [case["params"] for case in group]
        params = {name: sorted({variant[name] for variant in variants}) for name in variants[0]}
        rows, columns = shape["B"], shape["H"]
        values = 6 * numpy.random.default_rng(0).random(2 * rows * columns, dtype=numpy.float32) - 3
        bf16 = (values.view(numpy.uint32) >> 16).astype(numpy.uint16)
        arguments = [numpy.zeros(rows * columns, numpy.uint16), bf16, numpy.int64(rows), numpy.int64(columns)]
        started = time.perf_counter()
        results, _ = tune_kernel(
            "silu",
            SOURCE,
            rows * columns,
            arguments,
            params,
            grid_div_x=["BLOCK", "VEC", "UNROLL"],
            block_size_names=["BLOCK"],
            compiler_options=OPTIONS,
            lang="nvcuda",
            quiet=True,
        )
        seconds += time.perf_counter() - started
        by_variant = {tuple(result[name] for name in params): 1e3 * result["time"] for result in results}
        microseconds += [by_variant[tuple(variant.values())] for variant in variants]
    print(json.dumps({"seconds": seconds, "microseconds": microseconds}))


if __name__ == "__main__":
    main()
