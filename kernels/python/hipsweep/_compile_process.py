"""The interpreter of a compile process. It lasts from sweep to sweep, since importing PyTorch takes seconds."""

from __future__ import annotations

import functools
import importlib
import json
import os
from collections.abc import Callable
from typing import Any

from . import _compile, _describe, _tracing
from ._failure import outcome


def preload() -> None:
    _compile.preload()
    # PyTorch imports this for the first arithmetic on a tensor with no storage.
    importlib.import_module("torch._dynamo")


REQUESTS: dict[str, Callable[..., Any]] = {"build": _compile.build, "describe": _describe.describe, "preload": preload}


def main() -> None:
    """Answers each line of standard input with a line. Whatever users' code prints goes to standard error."""
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    _tracing.prepare_process()
    for request in map(json.loads, requests):
        reply = outcome(functools.partial(REQUESTS[request.pop("do")], **request))
        print(json.dumps(reply), file=replies, flush=True)
