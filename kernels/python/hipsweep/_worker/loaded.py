"""A bench's inputs, reference or function, ready to be launched on the worker's buffers."""

from __future__ import annotations

import contextlib
import random
import sys
from collections.abc import Callable
from typing import Any

from .._call import Call
from . import results
from .arguments import Arguments, draw
from .memory import HostMemory

Addresses = tuple[int, ...]


class LoadedInputs:
    def __init__(self, call: Call, own: Arguments, memory: HostMemory) -> None:
        self._call, self._own, self._memory, self.seed = call, own, memory, 0

    def launch(self, addresses: Addresses) -> None:
        self._call.file.enter()
        drawn = draw(self._call, self.seed, self._memory) if self.seed else self._own
        if self.seed and drawn.layout == self._own.layout and any(self._own.changed_at(drawn.addresses)):
            return drawn.write_to(addresses)
        self._own.write_to(addresses)
        # The draw has other sizes, or ignores its seed. Other data must still show an answer that was kept.
        if self.seed:
            self._own.scale_at(addresses, random.Random(self.seed).uniform(0.5, 0.9))


class LoadedFunction:
    """A function allocates its own results. They are kept until `collect`, so that copying them is never timed."""

    def __init__(
        self,
        call: Call,
        is_reference: bool,
        own: Arguments,
        form: results.Form,
        reshapes_arguments: bool,
        memory: HostMemory,
    ) -> None:
        self._needs_new_views = reshapes_arguments or is_reference
        self._float_type = "float64" if is_reference else own.float_type
        self._function: Callable[..., Any] = call.reference if is_reference and call.reference else call.function
        self._file, self._is_reference, self._is_checked = call.file, is_reference, call.reference is not None
        self._arguments, self._form, self._memory = own.without_data(), form, memory
        self._views: dict[Addresses, list[Any]] = {}
        self._returned: dict[Addresses, Any] = {}
        self._capture = contextlib.ExitStack()
        # For each graph, the results that its replays write, and the pool that holds them and its temporaries.
        self._graphs: dict[int, tuple[dict[Addresses, Any], Any]] = {}
        results.scrub(form, memory)

    def launch(self, addresses: Addresses) -> None:
        self._file.enter()
        views = self._views.get(addresses)
        if views is None or self._needs_new_views:
            views = self._views[addresses] = self._arguments.at(addresses)
        self._returned[addresses] = self._function(*views), views

    def collect(self, graph: int | None) -> None:
        """Copies the results into their buffers. `graph` is the one that was replayed last, if any."""
        if self._is_checked:
            self._write(self._returned if graph is None else self._graphs[graph][0])
        self._returned = {}
        if self._is_reference:
            results.scrub(self._form, self._memory)

    def _write(self, returned: dict[Addresses, Any]) -> None:
        count = len(self._arguments.storages)
        launches = [
            (
                at,
                results.tensors_of(value, self._memory, self._float_type)
                | results.added_to(views, at[:count], self._memory),
            )
            for at, (value, views) in reversed(returned.items())
        ]
        for addresses, tensors in launches:
            form = results.form_of(tensors)
            if self._is_reference:
                results.require_alike(self._form, form, "a later call", may_be_wider=True)
            else:
                results.require_alike(form, self._form, "its first call", may_be_wider=False)
            results.write(tensors, self._form, addresses[count:], self._memory)
        # A function may return the same buffer from every launch, so all are read before any is spoiled.
        for addresses, tensors in [] if self._is_reference else launches:
            results.spoil(tensors, addresses[:count])

    def begin_capture(self, graph: int) -> None:
        """A graph's memory is set apart, since PyTorch would give what the capture frees to others."""
        cuda = sys.modules["torch"].cuda
        self._returned = {}
        self._graphs[graph] = self._returned, cuda.MemPool()
        self._capture.enter_context(cuda.use_mem_pool(self._graphs[graph][1]))

    def end_capture(self) -> None:
        self._returned = {}
        self._capture.close()
        # A failed capture leaves an error in the runtime, which PyTorch's next launch reports and so clears.
        with contextlib.suppress(RuntimeError):
            sys.modules["torch"].full((1,), 1, device=self._memory.device)

    def forget(self, graph: int) -> None:
        returned, _pool = self._graphs.pop(graph)
        returned.clear()
