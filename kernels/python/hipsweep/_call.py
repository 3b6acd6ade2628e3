"""One case of a bench, as the agent names it, and the three functions that it stands for."""

from __future__ import annotations

import functools
import random
import sys
from collections.abc import Callable
from typing import Any

from ._autotune import Pinned
from ._files import BenchFile
from ._torch_state import compile_each_case_alike
from ._values import restored


class Call:
    def __init__(self, path: str, bench: str, shape: dict[str, Any], params: dict[str, Any], autotuned: bool) -> None:
        self.file = BenchFile.at(path)
        self.bench = self.file.bench(bench)
        compile_each_case_alike()
        keys = self.bench._keys
        self.shape = restored(shape, keys.get("shapes"), keys.get("shape_defaults"))
        self.reference = self.bench._reference
        self.function: Callable[..., Any] = (
            Pinned(self.bench._function, params)
            if autotuned
            else functools.partial(self.bench._function, **restored(params, keys.get("params")))
        )

    def inputs(self, seed: int) -> tuple[Any, ...]:
        return arguments_of(self.bench._inputs, self.shape, seed)


def arguments_of(inputs: Callable[..., Any], shape: dict[str, Any], seed: int) -> tuple[Any, ...]:
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed % 2**32)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    made = inputs(**shape)
    return tuple(made) if isinstance(made, tuple | list) else (made,)
