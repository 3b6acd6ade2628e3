"""Writes a manifest for each bench of a file, for the coordinator to plan from."""

from __future__ import annotations

import functools
import inspect
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _autotune, _tracing
from ._bench import Bench
from ._call import arguments_of
from ._driver import NamedGpu, OwnGpu, standing_in
from ._failure import Failure, outcome
from ._files import BenchFile
from ._values import clash, first_row, toml


def main(request: str, reply: str) -> None:
    _tracing.prepare_process()
    Path(reply).write_text(json.dumps(describe(**json.loads(request))))


def describe(path: str, bench: str | None, gpu: dict[str, Any] | None) -> dict[str, Any]:
    """The modules are listed even if the import fails, so that another machine can try it."""
    list_modules = functools.cache(_modules)
    with standing_in(driver := NamedGpu(**gpu) if gpu else OwnGpu()):
        described = outcome(lambda: manifests(BenchFile.at(path), bench, list_modules))
    modules = list_modules(BenchFile.current) if BenchFile.current else []
    return {"manifests": described, "modules": modules, "asks_about_gpu": driver.was_asked}


def _modules(file: BenchFile) -> list[str]:
    return sorted(os.path.relpath(module, file.path.parent) for module in file.local_files())


def manifests(file: BenchFile, wanted: str | None, list_modules: Callable[[BenchFile], list[str]]) -> list[str]:
    names = [bench.name for bench in file.benches]
    if not names:
        raise Failure(
            "Failed", "it has no bench; decorate a function with `@hipsweep.bench(...)`, outside any function"
        )
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise Failure("Failed", f"two benches are named `{repeated}`; give each a `name`")
    chosen = [bench for bench in file.benches if wanted in (None, bench.name)]
    chosen = chosen or [bench for name, bench in file.variables() if name == wanted and bench in file.benches]
    if not chosen:
        raise Failure("Failed", f"it has no bench named `{wanted}`, only {', '.join(names)}")
    uses_triton = _uses_triton(file)
    keys = [_keys(file, bench, uses_triton) for bench in chosen]
    of_file = {"file": file.path.name, "modules": list_modules(file)}
    return [_manifest(bench, own, of_file, uses_triton) for bench, own in zip(chosen, keys, strict=True)]


def _manifest(bench: Bench[..., Any], keys: dict[str, Any], of_file: dict[str, Any], uses_triton: bool) -> str:
    found = {
        **of_file,
        "has_reference": bench._reference is not None,
        "uses_triton": uses_triton,
        "is_autotuned": "params" in keys and "params" not in bench._keys,
    }
    # The keys stand on the decorator's line, so that an error in one names that line.
    return "\n" * (bench._line - 1) + f"keys = {toml(keys)}\nfound = {toml(found)}\n"


def _uses_triton(file: BenchFile) -> bool:
    """That Triton is loaded does not show it, since a node's interpreter imports Triton before any file."""
    if not _autotune.is_triton_loaded():
        return False
    values = (value for module in file.local_modules().values() for value in list(vars(module).values()))
    return any(value is sys.modules["triton"] for value in values) or any(True for _ in _autotune.reachable_kernels())


def _keys(file: BenchFile, bench: Bench[..., Any], uses_triton: bool) -> dict[str, Any]:
    bench._keys = {key: value for key, value in bench._keys.items() if value is not None}
    keys = {**bench._keys, "name": bench.name}
    if alike := clash(keys.get("params")) or clash(keys.get("shapes")):
        raise Failure("Failed", "two values of `{}` are both spelled `{}`; give them different names".format(*alike))
    keys.setdefault("sizes", _sizes(bench))
    if "params" not in keys and uses_triton and (kernel := _autotuned_kernel(file, bench)):
        keys["params"] = _autotune.rows_of(kernel)
    return keys


def _sizes(bench: Bench[..., Any]) -> list[str]:
    """The whole numbers of the first shape, or with no shapes, whatever `inputs` must be given."""
    if shape := first_row(bench._keys.get("shapes")):
        sizes = {key: value if isinstance(value, tuple) else (value,) for key, value in shape.items()}
        return [key for key, parts in sizes.items() if all(type(part) is int and part >= 0 for part in parts)]
    parameters = inspect.signature(bench._inputs).parameters.values()
    named = (one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    return [one.name for one in named if one.default is one.empty]


def _autotuned_kernel(file: BenchFile, bench: Bench[..., Any]) -> Any:
    launched: dict[int, Any] = {}

    def note(kernel: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        launched[id(kernel)] = kernel
        return _autotune.pruned_configs(kernel, arguments, keywords)[0]

    def trace(device: str) -> str | None:
        """Returns why the call has failed, if it has."""
        shape = first_row(bench._keys.get("shape_defaults")) | first_row(bench._keys.get("shapes"))
        try:
            with _tracing.without_gpu(lambda *_, **__: None, device), _autotune.watching(note):
                bench._function(*arguments_of(bench._inputs, dict.fromkeys(_sizes(bench), 1024) | shape, 0))
        except Exception as error:
            return Failure.of(error).reason.splitlines()[0]
        return None

    if failure := trace("meta"):
        # The function needs real data or a GPU. If its modules have only one such kernel, that must be the one.
        nearby = _kernels_nearby(file, bench)
        is_unclear = not launched and len(nearby) != 1
        may_be_elsewhere = is_unclear and any(map(_autotune.is_autotuned, _autotune.reachable_kernels()))
        if not may_be_elsewhere or trace("cpu"):
            launched = launched or nearby
        if launched or may_be_elsewhere:
            print(f"{bench.name}: it cannot be called on tensors with no storage ({failure})", file=sys.stderr)
    if len(launched) > 1:
        names = ", ".join(kernel.base_fn.__name__ for kernel in launched.values())
        advice = "bench each one's wrapper by itself, or give `params={}` to leave the choice to Triton"
        raise Failure("Failed", f"`{bench.name}` may launch several autotuned kernels ({names}); {advice}")
    return next(iter(launched.values()), None)


def _kernels_nearby(file: BenchFile, bench: Bench[..., Any]) -> dict[int, Any]:
    known = [*map(vars, file.local_modules().values()), getattr(bench._function, "__globals__", {})]
    return {id(value): value for names in known for value in list(names.values()) if _autotune.is_autotuned(value)}
