"""What a function returns: its form, its way into the worker's buffers, and the memory that it leaves behind."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from .._failure import Failure
from .memory import POISON, HostMemory, View, is_numpy, is_torch, storage_of

# An allocator hands out the blocks that were freed last, so this many of a result's size are spoiled, within a limit.
SCRUBBED_BLOCKS = 16
SCRUBBED_BYTES = 256 << 20

Form = dict[str, View]


def tensors_of(returned: Any, memory: HostMemory, float_type: str = "float64") -> dict[str, Any]:
    return {path: _tensor(leaf, path, memory, float_type) for path, leaf in _leaves(returned, "result")}


def added_to(arguments: list[Any], addresses: Sequence[int], memory: HostMemory) -> dict[str, Any]:
    """The tensors that a call has put into its arguments' lists and dicts. They are results too."""
    tensors = ((path, leaf) for path, leaf in _leaves(arguments, "arguments") if memory.holds(leaf))
    added = ((path, leaf) for path, leaf in tensors if not _is_among(leaf, addresses) and storage_of(leaf)[1])
    return {path: _tensor(leaf, path, memory, "float64") for path, leaf in added}


def _is_among(tensor: Any, addresses: Sequence[int]) -> bool:
    start, size = storage_of(tensor)
    return any(start <= address < start + size or start == address for address in addresses)


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    # The base types' own methods are used, since a subclass could do its work in an override, off the clock.
    items: Any
    if issubclass(type(value), dict):
        items = dict.items(value)
    elif issubclass(type(value), tuple | list):
        items = enumerate(tuple.__iter__(value) if isinstance(value, tuple) else list.__iter__(value))
    else:
        yield from [] if value is None else [(path, value)]
        return
    for key, item in items:
        yield from _leaves(item, f"{path}[{key!r}]")


def _tensor(leaf: Any, path: str, memory: HostMemory, float_type: str) -> Any:
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and type(leaf) in (torch.Tensor, torch.nn.Parameter) and leaf.layout == torch.strided:
        return torch.Tensor.detach(leaf)
    is_array = numpy and (type(leaf) is numpy.ndarray or type(leaf) in numpy.sctypeDict.values())
    if not (is_array and leaf.dtype.kind in "biufc" or type(leaf) in (bool, int, float, complex)):
        wanted = "only plain tensors, arrays and numbers can be checked, since any other type could put its work off"
        raise Failure("Wrong", f"`{path}` is a {type(leaf).__name__}; {wanted}")
    dtype = float_type if type(leaf) is float else None
    if torch and (memory.device != "cpu" or numpy is None or dtype == "bfloat16"):
        return torch.as_tensor(leaf, dtype=dtype and getattr(torch, dtype), device="cpu")
    return importlib.import_module("numpy").asarray(leaf, dtype)


def form_of(tensors: dict[str, Any]) -> Form:
    return {path: View.of(tensor).packed() for path, tensor in tensors.items()}


def require_alike(own: Form, expected: Form, expected_by: str, may_be_wider: bool) -> None:
    if own.keys() != expected.keys():
        got, wanted = (", ".join(form) or "nothing" for form in (own, expected))
        raise Failure("Wrong", f"it returns {got}, and {expected_by} returns {wanted}")
    for path, view in own.items():
        other = expected[path]
        if view.shape != other.shape:
            raise Failure("Wrong", f"`{path}` has the shape {view.shape}, and {expected_by} gives {other.shape}")
        is_wider = _kind(view) == _kind(other) != "" and other.itemsize > view.itemsize
        if view.dtype != other.dtype and not (may_be_wider and is_wider):
            raise Failure("Wrong", f"`{path}` is {view.dtype}, and {expected_by} gives {other.dtype}")


def _kind(view: View) -> str:
    return next((kind for kind in ("float", "complex") if kind in view.dtype), "")


def _unrecorded() -> Any:
    """Tensors that were made in inference mode can be written only in it."""
    return sys.modules["torch"].inference_mode() if "torch" in sys.modules else contextlib.nullcontext()


def write(tensors: dict[str, Any], form: Form, addresses: Sequence[int], memory: HostMemory) -> None:
    """Copies each result into its buffer, and rounds a reference's wider float to the function's type."""
    with _unrecorded():
        for (path, view), address in zip(form.items(), addresses, strict=True):
            source, target = tensors[path], memory.tensor(view, address, view.packed_bytes)
            if is_torch(target):
                target.copy_(sys.modules["torch"].as_tensor(source.copy() if is_numpy(source) else source))
            else:
                target[...] = source.numpy(force=True) if is_torch(source) else source


def spoil(tensors: dict[str, Any], arguments: Sequence[int]) -> None:
    """Overwrites results once they are read, so that neither a cache nor `empty` can hand them back."""
    with _unrecorded():
        for tensor in tensors.values():
            if _is_among(tensor, arguments):
                continue
            value = float("nan") if _kind(View.of(tensor)) else 91
            if is_torch(tensor):
                tensor.fill_(value)
            elif tensor.flags.writeable:
                tensor.fill(value)


def scrub(form: Form, memory: HostMemory) -> None:
    """Spoils the free blocks that a result is likely to get. A temporary of the reference may have held the answer."""
    for view in form.values():
        library, size = sys.modules[view.library], view.packed_bytes
        place = {"device": memory.device} if view.library == "torch" else {}
        count = max(2, min(SCRUBBED_BLOCKS, SCRUBBED_BYTES // max(size, 1)))
        blocks = [library.full((size,), POISON, dtype=library.uint8, **place) for _ in range(count)]
        blocks.clear()
