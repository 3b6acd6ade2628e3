"""A Triton softmax, with its own autotuning configs, against PyTorch's: `coordinator sweep softmax.py`."""

import torch
import triton
import triton.language as tl

import hipsweep


@triton.autotune([triton.Config({"BLOCK": block}, num_warps=warps) for block in (256, 1024) for warps in (2, 8)], ["n"])
@triton.jit
def softmax_rows(x: tl.tensor, out: tl.tensor, n: tl.int32, BLOCK: tl.constexpr) -> None:
    row = tl.program_id(0) * n
    peak, total = -float("inf"), 0.0
    for start in range(0, n, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        part = tl.load(x + row + columns, columns < n, other=-float("inf"))
        higher = tl.maximum(peak, tl.max(part))
        peak, total = higher, total * tl.exp(peak - higher) + tl.sum(tl.exp(part - higher))
    for start in range(0, n, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        tl.store(out + row + columns, tl.exp(tl.load(x + row + columns, columns < n) - peak) / total, columns < n)


# Benches of one group compete on each shape.
softmax = hipsweep.bench(
    group="softmax",
    inputs=lambda ROWS, COLUMNS: torch.randn(ROWS, COLUMNS),
    reference=lambda x: torch.softmax(x.double(), 1),
    shapes={"ROWS": 4, "COLUMNS": 1000},
    bytes="8 * ROWS * COLUMNS",
)


@softmax
def with_triton(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    softmax_rows[(len(x),)](x, out, x.shape[1])
    return out


@softmax
def eager(x: torch.Tensor) -> torch.Tensor:
    return torch.softmax(x, 1)
