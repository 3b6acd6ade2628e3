"""Calls a function on tensors with no storage, to learn which Triton kernels it launches. No GPU is needed."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock


@contextlib.contextmanager
def without_storage(on_launch: Callable[..., Any]) -> Iterator[None]:
    """`on_launch` stands in for every launch of a `@triton.jit` kernel."""
    with contextlib.ExitStack() as changes:
        changes.enter_context(mock.patch.object(sys.modules["triton"].runtime.jit.JITFunction, "run", on_launch))
        if torch := sys.modules.get("torch"):
            changes.enter_context(torch.device("meta"))
            changes.enter_context(_redirecting(torch))
            # Wrappers often assert this, and choose the device or ask for the stream.
            changes.enter_context(mock.patch.object(torch.Tensor, "is_cuda", property(lambda tensor: tensor.is_meta)))
            changes.enter_context(mock.patch.object(torch.cuda, "device", lambda _: contextlib.nullcontext()))
        yield


def _redirecting(torch: Any) -> Any:
    """Sends tensors that name a GPU to the `meta` device too."""

    def redirected(value: Any) -> Any:
        return "meta" if isinstance(value, str | torch.device) and str(value).startswith("cuda") else value

    def call(_mode: Any, function: Any, _types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        if function is torch.Tensor.cuda:
            return arguments[0].to("meta")
        if function is torch.Tensor.to:
            arguments = map(redirected, arguments)
        return function(*arguments, **{key: redirected(value) for key, value in (keywords or {}).items()})

    return type("Redirecting", (torch.overrides.TorchFunctionMode,), {"__torch_function__": call})()
