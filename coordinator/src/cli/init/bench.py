"""A bench to start from. With no GPU, run it with `coordinator sweep bench.py --runtime cpu`."""

from typing import Any

import hipsweep

try:
    import torch as arrays
except ImportError:
    import numpy as arrays  # type: ignore[no-redef, unused-ignore]


def inputs(ROWS: int, COLUMNS: int) -> tuple[Any]:
    """Makes the arguments for one shape. hipsweep has seeded the generators, and chosen PyTorch's device."""
    uniform = arrays.rand if arrays.__name__ == "torch" else arrays.random.rand
    return (uniform(ROWS, COLUMNS) - 0.5,)


@hipsweep.bench(
    inputs=inputs,
    reference=lambda x: (x * x).sum(1),
    shapes={"ROWS": [64, 512], "COLUMNS": 1024},
    params={"STEP": [16, 128, 1024]},
    require=["STEP <= COLUMNS"],
    flops="2 * ROWS * COLUMNS",
)
def sums_of_squares(x: Any, *, STEP: int) -> Any:
    """Replace this with your own function. It may launch Triton kernels, or call PyTorch or an extension."""
    return sum((x[:, start : start + STEP] ** 2).sum(1) for start in range(0, x.shape[1], STEP))


if __name__ == "__main__":
    print(hipsweep.sweep(sums_of_squares))
