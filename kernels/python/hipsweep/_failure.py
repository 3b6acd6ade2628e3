"""Why a case fails, in the terms that a worker reports."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable
from typing import Any, Literal

Kind = Literal["Wrong", "Failed", "Skipped", "CompileError"]

OWN_FOLDER = os.path.dirname(__file__)
LAST_FRAMES = 4
MOST_CHARACTERS = 2000


class Failure(BaseException):
    """It is no `Exception`, so that it passes through a user's `except Exception`."""

    def __init__(self, kind: Kind, reason: str, never_ran: bool = False) -> None:
        super().__init__(reason)
        self.kind, self.reason, self.never_ran = kind, reason, never_ran

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        if isinstance(error, Failure):
            return error
        said = traceback.format_exception_only(error)
        # A syntax error's own line comes after the source that it quotes.
        said = said[-1:] + said[:-1] if isinstance(error, SyntaxError) else said
        headline = "".join(said).strip()[:MOST_CHARACTERS]
        if type(error).__name__ == "OutOfResources":
            return cls("Skipped", headline)
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users(frame.filename)]
        reason = "\n".join([headline, "".join(traceback.format_list(frames[-LAST_FRAMES:]))[-MOST_CHARACTERS:]])
        is_tritons = type(error).__module__.startswith("triton.compiler")
        # Another node may have the package.
        is_missing = isinstance(error, ImportError) and error.name is not None
        return cls("CompileError" if is_tritons else "Failed", reason.rstrip(), is_missing)


def _is_users(file: str) -> bool:
    return not file.startswith((OWN_FOLDER, "<frozen"))


def outcome(work: Callable[[], Any]) -> dict[str, Any]:
    """Runs `work`, and gives its result or its failure as Rust's serde reads a `Result`."""
    try:
        return {"Ok": work()}
    except BaseException as error:
        return failed(error)


def failed(error: BaseException) -> dict[str, Any]:
    failure = Failure.of(error)
    reason = failure.reason.encode(errors="replace").decode()
    return {"Err": {"kind": failure.kind, "reason": reason, "never_ran": failure.never_ran}}
