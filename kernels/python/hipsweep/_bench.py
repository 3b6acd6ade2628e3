"""The decorator that makes a bench of a function."""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from types import FrameType
from typing import Any, Generic, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

# A module's benches are kept among its globals, since one that is made in a loop has no variable.
REGISTRY = "__hipsweep_benches__"

# IPython keeps the source of every cell that has run among a notebook's globals.
CELLS = "_ih"


class Bench(Generic[Arguments, Returned]):
    """A function with its inputs, reference, shapes and params. Calling it calls the function."""

    def __init__(
        self,
        function: Callable[Arguments, Returned],
        inputs: Callable[..., Any],
        reference: Callable[..., Any] | None,
        keys: dict[str, Any],
    ) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function, self._inputs, self._reference, self._keys = function, inputs, reference, keys
        self.name = str(keys.get("name", getattr(function, "__name__", type(function).__name__))).strip()
        frame = running_module()
        self._globals: dict[str, Any] = frame.f_globals if frame else {}
        self._line = frame.f_lineno if frame else 1
        self._cell = len(self._globals.get(CELLS, ())) - 1
        self._file: str = os.path.abspath(self._globals.get("__file__", ""))
        # A notebook may have a `__file__` that its cells do not come from.
        if frame and self._cell >= 0 and os.path.abspath(frame.f_code.co_filename) != self._file:
            self._file = ""
        self._globals.setdefault(REGISTRY, []).append(self)

    def __call__(self, *arguments: Arguments.args, **params: Arguments.kwargs) -> Returned:
        return self._function(*arguments, **params)


def running_module() -> FrameType | None:
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame


def bench(
    *, inputs: Callable[..., Any], reference: Callable[..., Any] | None = None, **keys: Any
) -> Callable[[Callable[Arguments, Returned]], Bench[Arguments, Returned]]:
    """Makes a bench of `function(*inputs(**shape), **params)`, which `reference(*inputs(**shape))` checks.

    The other keywords are a manifest's keys, such as `shapes`, `params`, `require`, `flops` and `tolerance`.
    """
    if not callable(inputs):
        raise TypeError("`inputs` must be a function that takes a shape's keys and returns the arguments")
    if reference is not None and not callable(reference):
        raise TypeError("`reference` must be a function that takes the same arguments")
    return lambda function: Bench(function, inputs, reference, keys)
