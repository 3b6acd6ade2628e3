"""Imports users' files, and keeps each one's local modules apart from another's of the same name."""

from __future__ import annotations

import ast
import contextlib
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

from . import _torch_state
from ._bench import REGISTRY, Bench
from ._failure import Failure


class _SweepOnImport(BaseException):
    pass


class BenchFile:
    """A file that has been imported. Only the current one has its folders, modules and variables in force."""

    current: ClassVar[BenchFile | None] = None
    is_loading: ClassVar[bool] = False
    _loaded: ClassVar[dict[str, BenchFile]] = {}

    def __init__(self, path: str) -> None:
        self.path, self.folders = Path(path), [os.path.dirname(path)]
        self._installed_folders: list[str] = []
        self._modules: dict[str, ModuleType] = {}
        self._settings: _torch_state.Settings = {}
        self._environment: dict[str, str] | None = None
        self._outer_environment: dict[str, str] = {}
        self.enter()
        # A file such as `random.py` must not take the place of a module that is in use.
        name = self.path.stem if self.path.stem not in sys.modules else "__hipsweep_bench__"
        loader = importlib.machinery.SourceFileLoader(name, path)
        self.module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(name, loader, origin=path))
        self.module.__file__, sys.modules[name], sys.argv[:] = path, self.module, [path]
        try:
            BenchFile.is_loading = True
            with contextlib.suppress(_SweepOnImport):
                loader.exec_module(self.module)
        finally:
            BenchFile.is_loading = False
        self.benches: list[Bench[..., Any]] = vars(self.module).get(REGISTRY, [])
        for variable, bench in self.variables():
            bench.name = variable if bench.name == "<lambda>" else bench.name

    @classmethod
    def at(cls, path: str) -> BenchFile:
        path = os.path.abspath(path)
        if path not in cls._loaded:
            # The files of a sweep are removed when it ends.
            cls._loaded = {known: file for known, file in cls._loaded.items() if os.path.exists(known)}
            cls._loaded[path] = cls(path)
        cls._loaded[path].enter()
        return cls._loaded[path]

    def variables(self) -> list[tuple[str, Bench[..., Any]]]:
        return [(name, value) for name, value in vars(self.module).items() if type(value) is Bench]

    def bench(self, name: str) -> Bench[..., Any]:
        for bench in self.benches:
            if bench.name == name:
                return bench
        raise Failure("Failed", f"on this node, importing {self.path.name} makes no bench named `{name}`", True)

    def enter(self) -> None:
        if BenchFile.current is self:
            return
        former_settings = _torch_state.exchange(self._settings)
        if BenchFile.current:
            BenchFile.current._leave(former_settings)
        BenchFile.current, self._installed_folders = self, list(sys.path)
        sys.path[:0] = self.folders
        sys.modules.update(self._modules)
        self._outer_environment = _exchange_environment(self._environment or dict(os.environ))

    def _leave(self, settings: _torch_state.Settings) -> None:
        self._modules, self._settings = self.local_modules(), settings
        for name in self._modules:
            del sys.modules[name]
        sys.path[:] = self._installed_folders
        self._environment = _exchange_environment(self._outer_environment)

    def local_modules(self) -> dict[str, ModuleType]:
        """The modules from the file's own folder, and from those that it has added to `sys.path`."""
        installed = [Path(os.path.abspath(folder)) for folder in self._installed_folders]
        added = (os.path.abspath(folder) for folder in sys.path if folder not in self._installed_folders)
        # Some installed packages add folders of their own.
        added = (folder for folder in added if not any(known in Path(folder).parents for known in installed))
        self.folders = list(dict.fromkeys([*added, str(self.path.parent)]))

        def is_local(name: str, module: ModuleType) -> bool:
            known = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
            place = known.get("__file__") or next(iter(known.get("__path__", ())), None)
            if not isinstance(place, str) or name.partition(".")[0] == __package__:
                return False
            # A virtual environment may lie in the folder, and its modules' names do not start from there.
            stems = (os.path.join(folder, name.partition(".")[0]) for folder in self.folders)
            return place == str(self.path) or os.path.normpath(place).startswith(
                tuple(stem + ending for stem in stems for ending in (".", "/"))
            )

        return {name: module for name, module in list(sys.modules.items()) if is_local(name, module)}

    def local_files(self) -> set[Path]:
        """The files of the local modules, with those that only a function would import."""
        files = (getattr(module, "__file__", None) for module in self.local_modules().values())
        pending, found = [Path(file) for file in files if file], set()
        while pending:
            file = Path(os.path.abspath(pending.pop()))
            if file not in found and file.is_file():
                found.add(file)
                pending.extend(self._imported_by(file) if file.suffix == ".py" else [])
        return found

    def _imported_by(self, file: Path) -> Iterator[Path]:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        except (SyntaxError, ValueError):
            return
        for node in nodes:
            roots = [Path(folder) for folder in self.folders]
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                names = [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names]
                roots = list(file.parents)[node.level - 1 : node.level] if node.level else roots
            else:
                continue
            for root, parts in ((root, name.split(".")) for root in roots for name in names):
                for module in (root.joinpath(*parts[: depth + 1]) for depth in range(len(parts))):
                    yield module / "__init__.py"
                    yield from (Path(f"{module}{ending}") for ending in importlib.machinery.all_suffixes())


def _exchange_environment(wanted: dict[str, str]) -> dict[str, str]:
    """Only what differs is written, since another thread may be reading the rest."""
    former = dict(os.environ)
    for name in former.keys() - wanted.keys():
        del os.environ[name]
    os.environ.update(wanted.items() - former.items())
    return former


def stop_if_loading() -> None:
    """Ends the import of a script that starts its sweep with no `__main__` guard. Its benches come before that."""
    if BenchFile.is_loading:
        raise _SweepOnImport
