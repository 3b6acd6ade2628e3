"""The layout of a function's arguments, by which they are made again over any copy of their buffers."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._call import Call
from .._failure import Failure
from .memory import HostMemory, View, is_numpy, storage_of
from .nesting import Slot, mapped


@dataclass(frozen=True)
class Storage:
    name: str
    dtype: str
    size: int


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
            # Other tensors may depend on an integer, such as a longest row. A float can simply be kept.
            is_plain = isinstance(value, bool | int | str)
            self.layout.append(repr(value) if is_plain else "numpy" if is_numpy(value) else type(value))
            return value
        (address, size), view = storage_of(value), View.of(value)
        if address not in self.addresses or size == 0:
            self.addresses.append(address)
            self.storages.append(Storage(path, view.dtype, size))
        slot = Slot(self.addresses.index(address) if size else len(self.addresses) - 1, view)
        self.layout.append((slot, size))
        return slot

    @property
    def float_type(self) -> str:
        """The type that a Python float among the results is taken to have been worked out in."""
        widest_first = ("float64", "float32", "float16", "bfloat16")
        return next((name for name in widest_first if any(one.dtype == name for one in self.storages)), "float64")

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

    def scale_at(self, addresses: Sequence[int], factor: float) -> None:
        """Scales the floats in a copy of the buffers. Whole numbers may be a mask or an index, and are left alone."""
        views = {slot.buffer: slot.view for slot, _ in (one for one in self.layout if isinstance(one, tuple))}
        for buffer, view in views.items():
            if view.itemsize > 1 and "float" in view.dtype:
                size = self.storages[buffer].size
                flat = View(view.library, view.dtype, view.itemsize, (size // view.itemsize,), (view.itemsize,))
                values = self._memory.tensor(flat, addresses[buffer], size)
                if (values != values.round()).any():
                    values *= factor

    def changed_at(self, addresses: Sequence[int]) -> list[bool]:
        pairs = zip(addresses, self.addresses, self.storages, strict=True)
        return [not self._memory.are_equal(copy, own, storage.size) for copy, own, storage in pairs]


def draw(call: Call, seed: int, memory: HostMemory) -> Arguments:
    with memory.as_default():
        made = call.inputs(seed)
    return Arguments(made, call.bench._function, memory)


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [one.name for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
