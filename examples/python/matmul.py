"""A Triton matmul as users have it, and the lines that put it under hipsweep: `coordinator sweep matmul.py`."""

import itertools

import torch
import triton
import triton.language as tl

import hipsweep

CONFIGS = [
    triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=w, num_stages=s)
    for m, n, k, w, s in itertools.product([16, 64, 128], [64, 128, 256], [32, 64], [4, 8], [3, 4])
]


@triton.autotune(CONFIGS, key=["M", "N", "K"])
@triton.jit
def kernel(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    sam: tl.tensor,
    sak: tl.tensor,
    sbk: tl.tensor,
    sbn: tl.tensor,
    scm: tl.tensor,
    scn: tl.tensor,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    tiles_m, tiles_n = tl.cdiv(M, BM), tl.cdiv(N, BN)
    band, within = tl.program_id(0) // (8 * tiles_n), tl.program_id(0) % (8 * tiles_n)
    height = min(tiles_m - band * 8, 8)
    rows = (band * 8 + within % height) * BM + tl.arange(0, BM)
    columns = (within // height) * BN + tl.arange(0, BN)
    depth = tl.arange(0, BK)
    left = a + (rows % M)[:, None] * sam + depth[None, :] * sak
    right = b + depth[:, None] * sbk + (columns % N)[None, :] * sbn
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, tl.cdiv(K, BK)):
        x = tl.load(left, mask=depth[None, :] < K - k * BK, other=0.0)
        y = tl.load(right, mask=depth[:, None] < K - k * BK, other=0.0)
        total = tl.dot(x, y, total)
        left += BK * sak
        right += BK * sbk
    inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(c + rows[:, None] * scm + columns[None, :] * scn, total.to(tl.float16), mask=inside)


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    (M, K), N = a.shape, b.shape[1]
    c = torch.empty(M, N, device=a.device, dtype=a.dtype)

    def grid(meta: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(M, meta["BM"]) * triton.cdiv(N, meta["BN"]),)

    kernel[grid](a, b, c, M, N, K, *a.stride(), *b.stride(), *c.stride())
    return c


def inputs(M: int, N: int, K: int) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.randn(M, K, dtype=torch.float16) / 10, torch.randn(K, N, dtype=torch.float16) / 10


# With no `params`, the variants are the configs of the autotuned kernel that the function launches.
bench = hipsweep.bench(
    inputs=inputs,
    reference=torch.matmul,
    shapes=[{"M": [16, 256, 4096], "N": 4096, "K": 4096}, {"M": 1024, "N": 1024, "K": 1024}],
    flops="2 * M * N * K",
)(matmul)
