"""Makes variants of the configs of a `@triton.autotune` kernel, and runs it with one of them."""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unittest import mock

from ._failure import Failure
from ._values import restored

# These are arguments of `triton.Config` itself. Any other param, `waves_per_eu` among them, is one of its `kwargs`.
CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg", "ir_override")


def is_triton_loaded() -> bool:
    return "triton" in sys.modules


def reachable_kernels() -> Iterator[Any]:
    """Leaves out Triton's and PyTorch's own kernels, and those of the other bench files that this process has seen."""
    triton = sys.modules["triton"]
    for kernel in (one for one in gc.get_objects() if issubclass(type(one), triton.runtime.KernelInterface)):
        function = kernel
        while hasattr(function, "fn"):
            function = function.fn
        module = getattr(function, "__module__", "")
        is_loaded = getattr(sys.modules.get(module), "__dict__", None) is getattr(function, "__globals__", ())
        if is_loaded and module.partition(".")[0] not in ("triton", "torch"):
            yield kernel


def _autotuner_type() -> Any:
    return sys.modules["triton"].runtime.autotuner.Autotuner


def is_autotuned(value: Any) -> bool:
    return is_triton_loaded() and issubclass(type(value), _autotuner_type()) and len(value.configs) > 1


def rows_of(kernel: Any) -> list[dict[str, Any]]:
    """A row of params for each config. An option is left out if it only ever has its default."""
    rows = [config.all_kwargs() for config in kernel.configs]
    defaults = sys.modules["triton"].Config({}).all_kwargs()
    unused = {key for key, value in defaults.items() if all(row.get(key) == value for row in rows)}
    # A config's tuple is one value, and would otherwise be read as a list of values.
    return [{key: [value] for key, value in row.items() if key not in unused} for row in rows]


@contextlib.contextmanager
def watching(on_launch: Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]) -> Iterator[None]:
    """Has each autotuned kernel run with the config that `on_launch` gives, so that Triton times nothing."""
    run = _autotuner_type().run

    def watched(kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        configs = [on_launch(kernel, arguments, keywords)] if is_autotuned(kernel) else kernel.configs
        with mock.patch.object(kernel, "configs", configs):
            return run(kernel, *arguments, **keywords)

    with mock.patch.object(_autotuner_type(), "run", watched):
        yield


def pruned_configs(kernel: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
    with mock.patch.object(kernel, "nargs", dict(zip(kernel.arg_names, arguments, strict=False)), create=True):
        return list(kernel.prune_configs(keywords))


class Pinned:
    """Calls a function with its autotuned kernel held to the config that `params` describe."""

    def __init__(self, function: Callable[..., Any], params: Mapping[str, Any]) -> None:
        self._function, self._params = function, params
        self._kernel: Any = None
        self._configs: list[Any] = []

    def __call__(self, *arguments: Any) -> Any:
        if self._kernel is None:
            with watching(self._choose):
                returned = self._function(*arguments)
            if self._kernel is None:
                raise Failure("Skipped", "on this shape, the function launches no autotuned kernel")
            return returned
        # A lone config is used at once, with its `pre_hook`. The reference may launch the same kernel.
        own, self._kernel.configs = self._kernel.configs, self._configs
        try:
            return self._function(*arguments)
        finally:
            self._kernel.configs = own

    def _choose(self, kernel: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if self._kernel not in (None, kernel):
            raise Failure("Failed", "the function launches several autotuned kernels; give the bench `params`")
        triton = sys.modules["triton"]
        params = restored(self._params, rows_of(kernel))
        options = {key: params.pop(key) for key in CONFIG_OPTIONS if key in params}
        config = triton.Config(params, **options)
        listed = next((own for own in kernel.configs if own.all_kwargs() == config.all_kwargs()), None)
        if listed is None:
            # A flag has made this config, which gets the hook that all the others share.
            hooks = {own.pre_hook for own in kernel.configs}
            config.pre_hook = hooks.pop() if len(hooks) == 1 else None
        with mock.patch.object(kernel, "configs", [*kernel.configs] + [config] * (listed is None)):
            kept = pruned_configs(kernel, arguments, keywords)
        if all(one.all_kwargs() != config.all_kwargs() for one in kept):
            raise Failure("Skipped", "the kernel's `prune_configs_by` removes this config on this shape")
        self._kernel, self._configs = kernel, [listed or config]
        return self._configs[0]
