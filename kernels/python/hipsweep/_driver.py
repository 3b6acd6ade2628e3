"""Stands in for Triton's driver, so that a file sees the GPU that it is built for on a machine that may have none."""

from __future__ import annotations

import importlib
import re
from typing import Any


class NamedGpu:
    """It answers what Triton asks while it compiles. Any other question goes to this machine's own driver."""

    def __init__(self, runtime: str, arch: str, warp_size: int) -> None:
        self._triton, self._arch = importlib.import_module("triton"), arch
        triton_arch = arch if runtime == "hip" else int(re.sub(r"\D", "", arch))
        self._target = self._triton.backends.compiler.GPUTarget(runtime, triton_arch, warp_size)

    def activate(self) -> None:
        self._triton.runtime.driver.set_active(self)

    def get_current_target(self) -> Any:
        return self._target

    def get_current_device(self) -> str:
        """Triton keeps each device's kernels apart, so the architecture serves as the device."""
        return self._arch

    def get_current_stream(self, _device: Any) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._triton.runtime.driver.default, name)
