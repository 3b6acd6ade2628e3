"""Stands in for Triton's driver, which many files ask about the GPU before they choose their configs."""

from __future__ import annotations

import contextlib
import importlib
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class OwnGpu:
    """Passes every question on to this machine's own driver, which raises an error if there is no GPU."""

    was_asked = False

    def __getattr__(self, name: str) -> Any:
        self.was_asked = True
        return getattr(sys.modules["triton"].runtime.driver.default, name)


class NamedGpu(OwnGpu):
    """Answers for a GPU that need not be here, as far as compiling requires."""

    def __init__(self, runtime: str, arch: str, warp_size: int) -> None:
        self._runtime, self._arch, self._warp_size = runtime, arch, warp_size

    def get_current_target(self) -> Any:
        arch = self._arch if self._runtime == "hip" else int(re.sub(r"\D", "", self._arch))
        return sys.modules["triton"].backends.compiler.GPUTarget(self._runtime, arch, self._warp_size)

    def get_current_device(self) -> str:
        """Triton keeps each device's kernels apart, so the architecture serves as the device."""
        return self._arch

    def get_current_stream(self, _device: Any) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda")


class _OnImport:
    """Activates a driver as soon as Triton is imported. Importing it here would slow down files that never use it."""

    def __init__(self, driver: OwnGpu) -> None:
        self._driver = driver

    def find_spec(self, name: str, *place: Any) -> ModuleSpec | None:
        finders = (finder for finder in sys.meta_path if finder is not self and name == "triton")
        spec = next(filter(None, (finder.find_spec(name, *place) for finder in finders)), None)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_activate(module: ModuleType) -> None:
                run(module)
                module.runtime.driver.set_active(self._driver)

            vars(spec.loader)["exec_module"] = run_and_activate
        return spec


@contextlib.contextmanager
def standing_in(driver: OwnGpu) -> Iterator[None]:
    if triton := sys.modules.get("triton"):
        triton.runtime.driver.set_active(driver)
    sys.meta_path.insert(0, finder := _OnImport(driver))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
