"""Runs the `coordinator` command, and reads its JSON report."""

from __future__ import annotations

import codecs
import collections
import contextlib
import hashlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from . import _files
from ._bench import CELLS, Bench, running_module
from ._notebook import CellLine, NotTravelling, source_of
from ._result import Result
from ._values import word

# Under either of these statuses the sweep has run, and its report says which cases failed.
FINISHED = (0, 1)


class Error(RuntimeError):
    """A sweep was refused or could not be finished. `status` is the command's exit status, if it ran."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


Target = Bench[..., Any] | str | os.PathLike[str]


def sweep(target: Target, *more: Target, **flags: Any) -> Result:
    """Runs `coordinator sweep` on benches, files or suites. `no_early_stop=True` is `--no-early-stop`, and so on.

    A list repeats its flag, and a dict gives `KEY=VALUES` for each key, as in `set={"BLOCK": [64, 128]}`.
    """
    _files.stop_if_loading()
    flags = {"python": os.environ.get("HIPSWEEP_PYTHON", sys.executable), **flags}
    if flags.get("detach"):
        raise Error("`sweep` waits for its result; to leave a sweep with `serve`, use the command's --detach")
    with contextlib.ExitStack() as files:
        return _run("sweep", flags, [_named(one, files) for one in (target, *more)])


def report(id: str | None = None, **flags: Any) -> Result:
    """Reads a stored sweep by its id or label. The default is the latest."""
    return _run("report", flags, [] if id is None else [id])


def _named(target: Target, files: contextlib.ExitStack) -> str:
    if not isinstance(target, Bench):
        return os.fspath(target)
    variables = (name for name, value in target._globals.items() if value is target and target.name == "<lambda>")
    file = target._file if os.path.isfile(target._file) else files.enter_context(_written_out(target))
    return f"{file}:{next(variables, target.name)}"


@contextlib.contextmanager
def _written_out(bench: Bench[..., Any]) -> Iterator[Path]:
    """The file is in the current folder, from which the notebook imports its own modules."""
    cells, frame = bench._globals.get(CELLS, ()), running_module()
    now = CellLine(len(cells) - 1, frame.f_lineno if frame else 1)
    try:
        source = source_of(bench._globals, CellLine(bench._cell, bench._line), now)
    except NotTravelling as why:
        raise Error(f"the source of the bench `{bench.name}` {why}") from None
    path = Path(f"notebook_{hashlib.sha256(source.encode()).hexdigest()[:8]}.py")
    try:
        path.write_text(source, encoding="utf-8")
    except OSError as error:
        raise Error(f"cannot write the notebook's bench to the current folder: {error}") from error
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _words(flags: Mapping[str, Any]) -> Iterator[str]:
    for name, value in flags.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        if value is True:
            yield flag
        elif name == "case":
            yield from (flag, *map(str, value))
        elif name == "device" and isinstance(value, list | tuple | range):
            yield f"{flag}={_listed(value)}"
        elif value is not None and value is not False:
            for one in value if isinstance(value, list) else [value]:
                yield from (f"{flag}={text}" for text in _texts(name, one))


def _texts(name: str, value: Any) -> list[str]:
    if not isinstance(value, Mapping):
        return [word(value)]
    if name == "shape":
        return [",".join(f"{key}={word(size)}" for key, size in value.items())]
    return [f"{key}={_listed(values)}" for key, values in value.items()]


def _listed(values: Any) -> str:
    return ",".join(map(word, values)) if isinstance(values, list | tuple | range) else word(values)


def _coordinator() -> str:
    """The binary that was installed with this module comes first, even if its environment is not activated."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    folders = [*(sysconfig.get_path("scripts", scheme) for scheme in schemes), os.environ.get("PATH", "")]
    found = shutil.which("coordinator", path=os.pathsep.join(folders))
    if found is None:
        raise Error("the `coordinator` command is not on the PATH; `pip install` of hipsweep's checkout installs it")
    return found


def _run(command: str, flags: Mapping[str, Any], targets: list[str]) -> Result:
    if "format" in flags:
        raise Error("`format` does not apply; `out` writes a file in the format of its extension")
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "report.json")
        status, said = _follow([_coordinator(), command, *_words(flags), f"--out={path}", "--", *targets])
        if status not in FINISHED or not os.path.exists(path):
            message = said[said.rfind("error: ") :] if "error: " in said else said
            raise Error(message.removeprefix("error: ").strip() or f"coordinator exited with status {status}", status)
        with open(path, encoding="utf-8") as file:
            return Result(json.load(file))


def _follow(words: list[str]) -> tuple[int, str]:
    """Runs a command, and passes its progress on to `sys.stderr`, which is where a notebook looks for it."""
    last: collections.deque[str] = collections.deque(maxlen=64)
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    # In a group of its own it gets Ctrl-C once, from here. A second one would skip its cleaning up.
    silent = subprocess.DEVNULL
    with subprocess.Popen(words, stdin=silent, stdout=silent, stderr=subprocess.PIPE, start_new_session=True) as child:
        assert isinstance(stderr := child.stderr, io.BufferedReader)

        def relay() -> None:
            for chunk in iter(stderr.read1, b""):
                last.append(decoder.decode(chunk))
                print(last[-1], end="", file=sys.stderr, flush=True)

        try:
            relay()
        except BaseException:
            child.send_signal(signal.SIGINT)
            relay()
            child.wait()
            raise
    return child.returncode, "".join(last)
