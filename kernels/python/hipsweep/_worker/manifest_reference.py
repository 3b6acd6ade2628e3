"""A Python function as the reference of a manifest's kernel."""

from __future__ import annotations

import importlib
import inspect
import sys
from typing import Any

from .._failure import Failure
from .._files import BenchFile
from . import results
from .memory import HostMemory, View

# The libraries' names for a manifest's types. Any other type, such as packed fp4, is given as its bytes.
DTYPES = {
    **{f"{short}{bits}": f"{name}{bits}" for short, name in (("i", "int"), ("u", "uint")) for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bool": "bool",
    "bf16": "bfloat16",
    "e4m3": "float8_e4m3fn",
    "e4m3fnuz": "float8_e4m3fnuz",
    "e5m2": "float8_e5m2",
    "e8m0": "float8_e8m0fnu",
}


class ManifestReference:
    """Gets the buffers and the shape's keys that it names. It writes the outputs, or returns them in order."""

    def __init__(self, call: dict[str, Any], buffers: list[tuple[str, str, int, bool]], memory: HostMemory) -> None:
        self._file, self._memory = BenchFile.at(call["path"]), memory
        self._function = vars(self._file.module).get(call["bench"])
        if not callable(self._function):
            raise Failure("Failed", f"{self._file.path.name} has no function `{call['bench']}`")
        self._parameters = inspect.signature(self._function).parameters
        self._shape = {key: tuple(size) if isinstance(size, list) else size for key, size in call["shape"].items()}
        imports_torch = any(value is sys.modules.get("torch", ...) for value in vars(self._file.module).values())
        library = "torch" if imports_torch or memory.device != "cpu" else "numpy"
        self._views = {name: _flat(library, name, dtype, size) for name, dtype, size, _ in buffers}
        self._outputs = [name for name, *_, is_output in buffers if is_output]

    def launch(self, addresses: tuple[int, ...]) -> None:
        self._file.enter()
        at = dict(zip(self._views, addresses, strict=True))
        offered = {name: self._memory.tensor(view, at[name], view.packed_bytes) for name, view in self._views.items()}
        takes_all = any(one.kind is one.VAR_KEYWORD for one in self._parameters.values())
        given = {
            name: value for name, value in (self._shape | offered).items() if takes_all or name in self._parameters
        }
        returned = results.tensors_of(self._function(**given), self._memory)  # type: ignore[misc]
        if not returned:
            return
        if len(returned) != len(self._outputs):
            raise Failure("Failed", f"it returns {len(returned)} results, for the outputs {', '.join(self._outputs)}")
        answers = {name: tensor.reshape(-1) for name, tensor in zip(self._outputs, returned.values(), strict=True)}
        for name, answer in answers.items():
            if answer.shape != offered[name].shape:
                raise Failure(
                    "Failed", f"it returns {len(answer)} elements for `{name}`, which has {len(offered[name])}"
                )
        results.write(
            answers, {name: self._views[name] for name in answers}, [at[name] for name in answers], self._memory
        )

    def collect(self, graph: int | None) -> None:
        """A reference is never timed, so its launch has already written the outputs."""


def _flat(library: str, name: str, dtype: str, size: int) -> View:
    module, known = importlib.import_module(library), DTYPES.get(dtype, "uint8")
    if library == "numpy" and known.startswith(("bfloat", "float8")):
        raise Failure("Failed", f"`{name}` is {dtype}, which NumPy lacks; import torch in the file to get its tensors")
    itemsize = (module.dtype(known) if library == "numpy" else getattr(module, known)).itemsize
    return View(library, known, itemsize, (size // itemsize,), (itemsize,))
