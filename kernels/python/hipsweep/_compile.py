"""Compiles the Triton kernels that a case launches, with no GPU, and carries them to a worker's cache."""

from __future__ import annotations

import functools
import io
import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

from . import _tracing
from ._call import Call
from ._driver import NamedGpu
from ._failure import Failure, outcome


def main() -> None:
    """Answers each line of standard input with a line. Whatever users' code prints goes to standard error."""
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.environ.pop("TRITON_INTERPRET", None)
    for line in requests:
        reply = outcome(functools.partial(build, **json.loads(line)))
        print(json.dumps(reply), file=replies, flush=True)


def build(call: dict[str, Any], runtime: str, arch: str, warp_size: int, folder: str) -> dict[str, Any]:
    import triton

    NamedGpu(runtime, arch, warp_size).activate()
    kernels, run = {}, triton.runtime.jit.JITFunction.run

    def compile_only(kernel: Any, *arguments: Any, warmup: bool, **keywords: Any) -> Any:
        try:
            compiled = run(kernel, *arguments, warmup=True, **keywords)
        except Exception as error:
            failure = Failure.of(error)
            raise Failure("Skipped" if failure.kind == "Skipped" else "CompileError", failure.reason) from error
        kernels[compiled.hash] = compiled
        return compiled

    def trace() -> None:
        case = Call(**call)
        with _tracing.without_storage(compile_only):
            case.function(*case.inputs(0))

    # Any other failure may be for want of storage or of a GPU, and is left for the worker to find.
    failure = outcome(trace).get("Err")
    if failure and failure["kind"] == "CompileError":
        raise Failure("CompileError", failure["reason"])
    with zipfile.ZipFile(Path(folder, "cache.zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        for key, kernel in kernels.items():
            for name, path in kernel.metadata_group.items():
                archive.write(path, f"{key}/{name}")
    return {
        "kernels": [_summary(kernel, runtime, Path(folder, key)) for key, kernel in kernels.items()],
        "stop": failure,
    }


def _summary(kernel: Any, runtime: str, code_object: Path) -> dict[str, Any]:
    code_object.write_bytes(kernel.kernel)
    summary = {"symbol": kernel.name, "code_object": str(code_object), "shared_bytes": kernel.metadata.shared}
    summary["block_threads"] = kernel.metadata.num_warps * kernel.metadata.target.warp_size
    if runtime == "cuda":
        command = [sys.modules["triton"].knobs.nvidia.cuobjdump.path, "--dump-resource-usage", str(code_object)]
        usage = re.search(r"REG:(\d+) STACK:(\d+)", subprocess.run(command, capture_output=True, text=True).stdout)
        summary["registers"], summary["stack_bytes"] = map(int, usage.groups()) if usage else (None, None)
    return summary


def install(built: bytes) -> None:
    """Puts a build's kernels where Triton's JIT looks for them."""
    from triton.runtime.cache import get_cache_manager

    with zipfile.ZipFile(io.BytesIO(built)) as archive:
        for kernel in zipfile.Path(archive).iterdir():
            cache, files = get_cache_manager(kernel.name), list(kernel.iterdir())
            metadata = next(file.name for file in files if file.name.endswith(".json"))
            if metadata not in (cache.get_group(metadata) or {}):
                cache.put_group(metadata, {file.name: cache.put(file.read_bytes(), file.name) for file in files})
