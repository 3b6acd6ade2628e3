"""The layout of a function's arguments, by which they are made again over any copy of their buffers."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._failure import Failure
from .memory import HostMemory, View, is_numpy, storage_of


@dataclass(frozen=True)
class Slot:
    """Stands for a tensor among the arguments."""

    buffer: int
    view: View


@dataclass(frozen=True)
class Storage:
    name: str
    dtype: str
    size: int


def mapped(value: Any, change: Callable[[Any, str], Any], path: str) -> Any:
    """Rebuilds tuples, lists and dicts around the changed leaves."""
    if type(value) is dict:
        return {key: mapped(item, change, f"{path}[{key!r}]") for key, item in value.items()}
    if type(value) in (tuple, list) or isinstance(value, tuple) and hasattr(value, "_make"):
        items = [mapped(item, change, f"{path}[{index}]") for index, item in enumerate(value)]
        return getattr(value, "_make", type(value))(items)
    return change(value, path)


class Arguments:
    """What `inputs` gave. Tensors that share a storage share a buffer, so aliases stay aliases."""

    def __init__(self, made: tuple[Any, ...], function: Callable[..., Any], memory: HostMemory) -> None:
        self._made, self._memory = made, memory
        self.addresses: list[int] = []
        self.storages: list[Storage] = []
        # Two draws of the inputs can stand in for each other if these are equal.
        self.layout: list[Any] = []
        names = [*_parameter_names(function), *(f"argument {index}" for index in range(len(made)))]
        self._template = [mapped(value, self._note, name) for value, name in zip(made, names, strict=False)]
        if not self.storages and self.layout.count("numpy"):
            raise Failure("Skipped", "NumPy's arrays are on the host, so they need --runtime cpu")

    def _note(self, value: Any, path: str) -> Any:
        if not self._memory.holds(value):
            is_plain = isinstance(value, bool | int | float | str)
            self.layout.append(repr(value) if is_plain else "numpy" if is_numpy(value) else type(value))
            return value
        (address, size), view = storage_of(value), View.of(value)
        if address not in self.addresses or size == 0:
            self.addresses.append(address)
            self.storages.append(Storage(path, view.dtype, size))
        slot = Slot(self.addresses.index(address) if size else len(self.addresses) - 1, view)
        self.layout.append((slot, size))
        return slot

    def without_data(self) -> Arguments:
        blank = object.__new__(Arguments)
        vars(blank).update(vars(self), _made=(), addresses=[])
        return blank

    def at(self, addresses: Sequence[int]) -> list[Any]:
        def tensor(value: Any, _path: str) -> Any:
            if not isinstance(value, Slot):
                return value
            return self._memory.tensor(value.view, addresses[value.buffer], self.storages[value.buffer].size)

        return [mapped(value, tensor, "") for value in self._template]

    def write_to(self, addresses: Sequence[int]) -> None:
        for target, source, storage in zip(addresses, self.addresses, self.storages, strict=False):
            self._memory.copy(target, source, storage.size)

    def private_copy(self) -> tuple[list[Any], list[int]]:
        """Returns the owners of a new copy of the buffers, and its addresses."""
        allocated = [self._memory.allocate(storage.size) for storage in self.storages]
        addresses = [address for _, address in allocated]
        self.write_to(addresses)
        return [owner for owner, _ in allocated], addresses

    def changed_at(self, addresses: Sequence[int]) -> list[bool]:
        pairs = zip(addresses, self.addresses, self.storages, strict=True)
        return [not self._memory.are_equal(copy, own, storage.size) for copy, own, storage in pairs]


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [one.name for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
