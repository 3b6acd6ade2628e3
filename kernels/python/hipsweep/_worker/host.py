"""Hands the process back to the worker, and answers its requests through two C callbacks."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import itertools
import json
import os
import sys
import threading
from typing import Any

from .. import _compile
from .._call import Call
from .._failure import Failure, failed, outcome
from .._torch_state import forget_compiled_code
from .loaded import LoadedFunction, LoadedInputs
from .manifest_reference import ManifestReference
from .memory import GpuMemory, HostMemory
from .problem import Problem, read_description

ASK = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p)
LAUNCH = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint64, ctypes.POINTER(ctypes.c_uint64), ctypes.c_size_t)
# The worker keeps the interpreter's lock, so a thread cannot do a function's work between its return and its check.
SERVE = ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ASK, LAUNCH)


class Host:
    """Each public method but `launch` is a request, as agent/src/worker/launch/python.rs lists them."""

    def __init__(self) -> None:
        self._memory = HostMemory()
        self._problems: dict[tuple[str, str], Problem] = {}
        self._shape: dict[str, Any] = {}
        self._loaded: dict[int, Any] = {}
        self._handles = itertools.count()
        self._reply = ctypes.create_string_buffer(1)

    def use_gpu(self, index: int, stream: int) -> None:
        try:
            if not importlib.import_module("torch").cuda.is_available():
                raise ImportError("this build of PyTorch sees no GPU")
            self._memory = GpuMemory(index, stream)
        except Exception as error:
            raise Failure(
                "Failed", f"a Python bench needs PyTorch on a GPU, or --runtime cpu: {error}", True
            ) from error

    def preload(self) -> None:
        """Triton builds a module for its driver when it is first asked about the GPU."""
        if isinstance(self._memory, GpuMemory):
            _compile.preload()
            sys.modules["triton"].runtime.driver.active.get_current_target()

    def _problem(self, call: dict[str, Any]) -> Problem:
        if call["shape"] != self._shape:
            self._shape, self._problems = call["shape"], {}
            forget_compiled_code()
        key = (call["path"], call["bench"])
        if key not in self._problems:
            self._problems[key] = Problem(Call(**call), self._memory)
        return self._problems[key]

    def prepare(self, call: dict[str, Any]) -> None:
        self._problem(call)

    def install(self, address: int, size: int) -> None:
        _compile.install(ctypes.string_at(address, size))

    def describe(self, call: dict[str, Any]) -> dict[str, Any]:
        return self._problem(call).describe(Call(**call))

    def load(self, call: dict[str, Any], part: str, results: str) -> int:
        own, handle = self._problem(call).arguments, next(self._handles)
        self._loaded[handle] = (
            LoadedInputs(Call(**call), own, self._memory)
            if part == "Inputs"
            else LoadedFunction(Call(**call), part == "Reference", own, *read_description(results), self._memory)
        )
        return handle

    def load_reference(self, call: dict[str, Any], buffers: list[tuple[str, str, int, bool]]) -> int:
        self._loaded[handle := next(self._handles)] = ManifestReference(call, buffers, self._memory)
        return handle

    def seed(self, handle: int, seed: int) -> None:
        self._loaded[handle].seed = seed

    def collect(self, handle: int, graph: int | None) -> None:
        self._loaded[handle].collect(graph)

    def begin_capture(self, handle: int) -> int:
        self._loaded[handle].begin_capture(graph := next(self._handles))
        return graph

    def end_capture(self, handle: int) -> None:
        self._loaded[handle].end_capture()

    def forget(self, handle: int, graph: int) -> None:
        self._loaded[handle].forget(graph)

    def unload(self, handle: int) -> None:
        del self._loaded[handle]

    def release_memory(self) -> None:
        """Gives the driver back what PyTorch has cached, since the worker allocates beside it."""
        if isinstance(self._memory, GpuMemory):
            sys.modules["torch"].cuda.empty_cache()

    def has_threads(self) -> bool:
        return any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread())

    def ask(self, request: bytes) -> int:
        return self._kept(outcome(lambda: self._answer(**json.loads(request))))

    def _answer(self, do: str, **arguments: Any) -> Any:
        self._memory.reclaim_stream()
        return getattr(self, do)(**arguments)

    def launch(self, handle: int, addresses: Any, count: int) -> int | None:
        try:
            self._loaded[handle].launch(tuple(addresses[:count]))
        except BaseException as error:
            return self._kept(failed(error))
        return None

    def _kept(self, reply: dict[str, Any]) -> int:
        self._reply = ctypes.create_string_buffer(json.dumps(reply).encode())
        return ctypes.addressof(self._reply)


def main(serve: str, worker: str, runtime: str) -> None:
    # The real standard input is the worker's socket.
    sys.stdin = open(os.devnull)
    if runtime == "cpu":
        os.environ.setdefault("TRITON_INTERPRET", "1")
    else:
        # PyTorch may carry its own GPU runtime, which must be loaded before the worker looks for one.
        with contextlib.suppress(Exception):
            importlib.import_module("torch")
    host = Host()
    SERVE(int(serve))(int(worker), ASK(host.ask), LAUNCH(host.launch))
    os._exit(1)
