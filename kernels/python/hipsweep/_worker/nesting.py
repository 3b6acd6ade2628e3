"""Finds the tensors within tuples, lists, dicts and objects such as dataclasses and modules."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

from .memory import View, is_numpy, is_torch


@dataclasses.dataclass(frozen=True)
class Slot:
    """Stands for a tensor among the arguments."""

    buffer: int
    view: View


def _is_tensor(value: Any) -> bool:
    return is_torch(value) or is_numpy(value) or isinstance(value, Slot)


def _attributes(value: Any) -> dict[str, Any]:
    if _is_tensor(value) or inspect.isclass(value) or inspect.ismodule(value) or inspect.isroutine(value):
        return {}
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    return {field.name: getattr(value, field.name, None) for field in fields} | getattr(value, "__dict__", {})


def _holds_a_tensor(value: Any) -> bool:
    pending, seen = [value], set()
    while pending:
        if _is_tensor(one := pending.pop()):
            return True
        if id(one) not in seen:
            seen.add(id(one))
            pending += one.values() if isinstance(one, dict) else one if isinstance(one, tuple | list) else ()
            pending += _attributes(one).values()
    return False


def mapped(value: Any, change: Callable[[Any, str], Any], path: str, within: tuple[int, ...] = ()) -> Any:
    """Copies the containers, and the objects that hold tensors, around the changed leaves."""

    def inner(item: Any, step: str) -> Any:
        return mapped(item, change, path + step, (*within, id(value)))

    if id(value) in within:
        return value
    if type(value) in (tuple, list) or isinstance(value, tuple) and hasattr(value, "_make"):
        return getattr(value, "_make", type(value))([inner(item, f"[{at}]") for at, item in enumerate(value)])
    if isinstance(value, dict):
        copied = copy.copy(value)
        copied.update({key: inner(item, f"[{key!r}]") for key, item in value.items()})
        return copied
    if _attributes(value) and _holds_a_tensor(value):
        copied = copy.copy(value)
        for name, item in _attributes(value).items():
            object.__setattr__(copied, name, inner(item, f".{name}"))
        return copied
    return change(value, path)


def outline(arguments: list[Any]) -> list[Any]:
    """All that a call could change about its arguments, besides their data."""
    leaves = []

    def note(leaf: Any, path: str) -> None:
        is_dense = is_numpy(leaf) or is_torch(leaf) and str(leaf.layout) == "torch.strided"
        form = (View.of(leaf), is_numpy(leaf) or not leaf.is_leaf or leaf.grad is None) if is_dense else None
        leaves.append((path, id(leaf), form))

    mapped(arguments, note, "")
    return leaves
