"""Compiles the built-in SiLU kernel with NVRTC, and launches it on PyTorch's tensors."""

import functools
import math
from collections.abc import Callable
from typing import Any

import cupy
import numpy
import torch
from cuda.bindings import nvrtc
from harness import Case
from silu_source import OPTIONS, SOURCE


@functools.cache
def compiled(**params: int) -> Any:
    options = [*OPTIONS, *(f"-D{name}={value}" for name, value in params.items())]
    options.append("--gpu-architecture=sm_{}{}".format(*torch.cuda.get_device_capability()))
    _, program = nvrtc.nvrtcCreateProgram(SOURCE.encode(), b"silu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    if status != nvrtc.nvrtcResult.NVRTC_SUCCESS:
        raise RuntimeError(status)
    cubin = bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetCUBIN(program, cubin)
    module = cupy.cuda.Module()
    module.load(bytes(cubin))
    return module.get_function("silu")


def buffers(shape: dict[str, int]) -> tuple[torch.Tensor, torch.Tensor]:
    """The output, and an input with the manifest's distribution."""
    output = torch.empty(shape["B"], shape["H"], device="cuda", dtype=torch.bfloat16)
    return output, (6 * torch.rand(shape["B"], 2 * shape["H"], device="cuda") - 3).bfloat16()


def launcher(case: Case, tensors: tuple[torch.Tensor, torch.Tensor]) -> Callable[[], None]:
    rows, columns, params = case["shape"]["B"], case["shape"]["H"], case["params"]
    blocks = math.ceil(rows * math.ceil(columns / params["VEC"]) / (params["BLOCK"] * params["UNROLL"]))
    arguments = (*(numpy.uint64(tensor.data_ptr()) for tensor in tensors), numpy.int64(rows), numpy.int64(columns))
    return functools.partial(compiled(**params), (blocks,), (params["BLOCK"],), arguments)
