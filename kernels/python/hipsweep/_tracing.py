"""Calls a function with its Triton kernels left out, to learn which it launches. No GPU is needed."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock


def prepare_process() -> None:
    """Triton's interpreter and `torch.compile` would each need real tensors. Both are chosen as they are imported."""
    os.environ.pop("TRITON_INTERPRET", None)
    os.environ["TORCHDYNAMO_DISABLE"] = "1"


@contextlib.contextmanager
def without_gpu(on_launch: Callable[..., Any], device: str = "meta") -> Iterator[None]:
    """`on_launch` stands in for every launch of a `@triton.jit` kernel. Tensors on `meta` have no storage."""
    with contextlib.ExitStack() as changes:
        changes.enter_context(mock.patch.object(sys.modules["triton"].runtime.jit.JITFunction, "run", on_launch))
        if torch := sys.modules.get("torch"):
            changes.enter_context(torch.device(device))
            changes.enter_context(_redirecting(torch, device))
            # Wrappers often assert this, and choose the device.
            changes.enter_context(mock.patch.object(torch.Tensor, "is_cuda", True))
            for method in ("__init__", "__enter__", "__exit__"):
                changes.enter_context(mock.patch.object(torch.cuda.device, method, lambda *_, **__: None))
        yield


def _redirecting(torch: Any, device: str) -> Any:
    """Sends tensors that name a GPU to `device` too."""

    def redirected(value: Any) -> Any:
        return device if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value

    def call(_mode: Any, function: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if function is torch.Tensor.cuda:
            return arguments[0].to(device)
        if function is torch.Tensor.to:
            arguments = map(redirected, arguments)
        return function(*arguments, **{key: redirected(value) for key, value in (keywords or {}).items()})

    return type("Redirecting", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call})()
