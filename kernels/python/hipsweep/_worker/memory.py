"""Tensors as bytes at an address, and bytes at an address as tensors."""

from __future__ import annotations

import contextlib
import ctypes
import math
import sys
from dataclasses import dataclass
from typing import Any

# As floats of any width these bytes are a NaN.
POISON = 0xFF

ALIGNMENT = 256


def is_torch(value: Any) -> bool:
    return "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor)


def is_numpy(value: Any) -> bool:
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


@dataclass(frozen=True)
class View:
    """How a tensor lies in its storage. The offset and the strides are in bytes."""

    library: str
    dtype: str
    itemsize: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0
    requires_grad: bool = False
    is_conjugate: bool = False

    @classmethod
    def of(cls, tensor: Any) -> View:
        dtype, size, shape = str(tensor.dtype).removeprefix("torch."), tensor.itemsize, tuple(tensor.shape)
        if is_numpy(tensor):
            return cls("numpy", dtype, size, shape, tensor.strides, tensor.ctypes.data - storage_of(tensor)[0])
        strides = tuple(size * stride for stride in tensor.stride())
        offset = size * tensor.storage_offset()
        return cls("torch", dtype, size, shape, strides, offset, tensor.requires_grad, tensor.is_conj())

    @property
    def packed_bytes(self) -> int:
        return self.itemsize * math.prod(self.shape)

    def packed(self) -> View:
        strides = tuple(self.itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))
        return View(self.library, self.dtype, self.itemsize, self.shape, strides)


def storage_of(tensor: Any) -> tuple[int, int]:
    """The address and the size of all the memory that a tensor is a view of."""
    if is_torch(tensor):
        return tensor.untyped_storage().data_ptr(), tensor.untyped_storage().nbytes()
    whole = tensor
    # `as_strided` leaves an object that is no array in the chain.
    while (tensor := getattr(tensor, "base", None)) is not None:
        whole = tensor if is_numpy(tensor) else whole
        # The worker's own buffers are given to NumPy in this form.
        if isinstance(tensor, ctypes.Array):
            return ctypes.addressof(tensor), ctypes.sizeof(tensor)
    reaches = [(length - 1) * stride for length, stride in zip(whole.shape, whole.strides, strict=True)]
    size = sum(map(abs, reaches)) + whole.itemsize if whole.size else 0
    return whole.ctypes.data + sum(reach for reach in reaches if reach < 0), size


class HostMemory:
    """The memory of the `cpu` runtime."""

    device = "cpu"

    def holds(self, value: Any) -> bool:
        if is_torch(value):
            return bool(
                value.device == sys.modules["torch"].device(self.device) and str(value.layout) == "torch.strided"
            )
        return is_numpy(value) and self.device == "cpu" and value.dtype.kind in "biufc"

    def tensor(self, view: View, address: int, size: int) -> Any:
        library = sys.modules[view.library]
        if view.library == "numpy":
            memory = (ctypes.c_char * size).from_address(address)
            return library.ndarray(view.shape, view.dtype, memory, view.offset, view.strides)
        # This makes no call to the driver, which the capture of a graph might refuse.
        storage = library._C._construct_storage_from_data_pointer(address, library.device(self.device), size)
        strides = [stride // view.itemsize for stride in view.strides]
        empty = library.empty(0, dtype=getattr(library, view.dtype), device=self.device)
        tensor = empty.set_(storage, view.offset // view.itemsize, view.shape, strides)
        return (tensor.conj() if view.is_conjugate else tensor).requires_grad_(view.requires_grad)

    def allocate(self, size: int) -> tuple[Any, int]:
        """Returns an owner, and the address of its memory."""
        owner = ctypes.create_string_buffer(size + ALIGNMENT)
        return owner, -(-ctypes.addressof(owner) // ALIGNMENT) * ALIGNMENT

    def copy(self, target: int, source: int, size: int) -> None:
        ctypes.memmove(target, source, size)

    def are_equal(self, one: int, other: int, size: int) -> bool:
        return ctypes.string_at(one, size) == ctypes.string_at(other, size)

    def wait(self) -> None:
        pass

    def reclaim_stream(self) -> None:
        """Sends PyTorch's work to the worker's stream, wherever an earlier case has left it."""

    def as_default(self) -> Any:
        """A context in which new tensors are on this device. It slows every call, so nothing is timed in it."""
        return contextlib.nullcontext()


class GpuMemory(HostMemory):
    """A GPU's memory, through PyTorch, whose work then goes to the worker's stream."""

    def __init__(self, index: int, stream: int) -> None:
        self.device, self._torch = f"cuda:{index}", sys.modules["torch"]
        self._stream = self._torch.cuda.ExternalStream(stream, index)
        # A backward pass on another thread would allocate outside a graph's pool.
        self._torch.autograd.set_multithreading_enabled(False)

    def reclaim_stream(self) -> None:
        self._torch.cuda.set_stream(self._stream)

    def as_default(self) -> Any:
        return self._torch.device(self.device)

    def _bytes(self, address: int, size: int) -> Any:
        return self.tensor(View("torch", "uint8", 1, (size,), (1,)), address, size)

    def allocate(self, size: int) -> tuple[Any, int]:
        owner = self._torch.empty(size, dtype=self._torch.uint8, device=self.device)
        return owner, owner.data_ptr()

    def copy(self, target: int, source: int, size: int) -> None:
        self._bytes(target, size).copy_(self._bytes(source, size))

    def are_equal(self, one: int, other: int, size: int) -> bool:
        return bool(self._torch.equal(self._bytes(one, size), self._bytes(other, size)))

    def wait(self) -> None:
        self._torch.cuda.synchronize()
