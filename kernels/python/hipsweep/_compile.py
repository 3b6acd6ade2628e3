"""Compiles the Triton kernels that a case launches, with no GPU, and carries them to a worker's cache."""

from __future__ import annotations

import io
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


def build(call: dict[str, Any], gpu: dict[str, Any], folder: str) -> dict[str, Any]:
    import triton

    triton.runtime.driver.set_active(NamedGpu(**gpu))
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
        with _tracing.without_gpu(compile_only):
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
        "kernels": [_summary(kernel, gpu["runtime"], Path(folder, key)) for key, kernel in kernels.items()],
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


def preload() -> None:
    """Does the slow work that comes before any kernel is compiled or found in the cache."""
    from triton.runtime.cache import triton_key

    triton_key()


def install(built: bytes) -> None:
    """Puts a build's kernels where Triton's JIT looks for them."""
    from triton.runtime.cache import get_cache_manager

    with zipfile.ZipFile(io.BytesIO(built)) as archive:
        for kernel in zipfile.Path(archive).iterdir():
            cache, files = get_cache_manager(kernel.name), list(kernel.iterdir())
            metadata = next(file.name for file in files if file.name.endswith(".json"))
            if metadata not in (cache.get_group(metadata) or {}):
                cache.put_group(metadata, {file.name: cache.put(file.read_bytes(), file.name) for file in files})
