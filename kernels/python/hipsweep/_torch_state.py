"""PyTorch's global state, which must not carry one bench's history over to another."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

Settings = dict[str, Any]


def _accessors(torch: Any) -> dict[str, tuple[Any, Any, Any]]:
    """Each setting's getter, setter and default."""
    cudnn = torch.backends.cudnn
    return {
        "grad": (torch.is_grad_enabled, torch.set_grad_enabled, True),
        "dtype": (torch.get_default_dtype, torch.set_default_dtype, torch.float32),
        "device": (lambda: _default_device(torch), torch.set_default_device, None),
        "matmul": (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "highest"),
        "deterministic": (torch.are_deterministic_algorithms_enabled, torch.use_deterministic_algorithms, False),
        "cudnn_tf32": (lambda: cudnn.allow_tf32, lambda allows: setattr(cudnn, "allow_tf32", allows), True),
        "cudnn_benchmark": (lambda: cudnn.benchmark, lambda tries: setattr(cudnn, "benchmark", tries), False),
    }


def _default_device(torch: Any) -> Any:
    """`torch.get_default_device` makes a tensor, which fails where that device is absent."""
    context = getattr(torch._GLOBAL_DEVICE_CONTEXT, "device_context", None)
    return context and context.device


def exchange(wanted: Settings) -> Settings:
    """Applies these settings, and the default of any other. Returns those that were in force."""
    former = {}
    for name, (get, put, default) in _accessors(sys.modules["torch"]).items() if "torch" in sys.modules else []:
        # A getter raises if the user has mixed PyTorch's two ways of choosing TF32.
        with contextlib.suppress(RuntimeError):
            former[name] = get()
            if former[name] != wanted.get(name, default):
                put(wanted.get(name, default))
    return former


def compile_each_case_alike() -> None:
    """By default, `torch.compile` makes slower code for a second shape or param, and runs eagerly after the eighth."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.config.automatic_dynamic_shapes = False
        dynamo.config.cache_size_limit = dynamo.config.accumulated_cache_size_limit = 1 << 20


def forget_compiled_code() -> None:
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.reset()
