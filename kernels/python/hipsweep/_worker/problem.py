"""Learns a case's buffers, by calling its inputs, its reference and then its function once."""

from __future__ import annotations

import dataclasses
import json
from typing import Any

from .._call import Call
from .._failure import Failure
from . import results
from .arguments import Arguments
from .memory import HostMemory, View


class Problem:
    """What all the variants of one bench and shape share."""

    def __init__(self, call: Call, memory: HostMemory) -> None:
        self._memory = memory
        try:
            self.arguments = Arguments(call.inputs(0), call.bench._function, memory)
        except Exception as error:
            raise _within("`inputs`", error) from error
        self._expected: results.Form | None = None
        # With no reference to say what is changed, any argument may be.
        self._roles = ["Consumed"] * len(self.arguments.storages)
        if call.reference is not None:
            try:
                self._expected, changed = self._try(call.reference)
            except BaseException as error:
                raise _within("the reference", error) from error
            self._roles = ["InOut" if is_changed else "Input" for is_changed in changed]
            if not self._expected and not any(changed):
                raise Failure("Failed", "the reference returns nothing, and changes none of its arguments")

    def _try(self, function: Any, is_checked: bool = True) -> tuple[results.Form, list[bool]]:
        _owners, addresses = self.arguments.private_copy()
        returned = function(*self.arguments.at(addresses))
        self._memory.wait()
        tensors = results.tensors_of(returned, self._memory) if is_checked else {}
        return results.form_of(tensors), self.arguments.changed_at(addresses)

    def describe(self, call: Call) -> dict[str, Any]:
        form, changed = self._try(call.function, is_checked=self._expected is not None)
        if self._expected is not None:
            results.require_alike(form, self._expected, "the reference", may_be_wider=True)
            # Two dicts may have their keys in different orders.
            form = {path: form[path] for path in self._expected}
        inputs = list(zip(self.arguments.storages, self._roles, strict=True))
        for (storage, role), is_changed in zip(inputs, changed, strict=True):
            if is_changed and role == "Input":
                raise Failure("Wrong", f"it changes its argument `{storage.name}`, and the reference does not")
        buffers = [(storage.name, storage.dtype, storage.size, role) for storage, role in inputs]
        buffers += [(path, view.dtype, view.packed_bytes, "Output") for path, view in form.items()]
        return {
            "buffers": buffers,
            "results": json.dumps({path: dataclasses.astuple(view) for path, view in form.items()}),
        }


def read_form(text: str) -> results.Form:
    """Reads the `results` that `describe` gave."""
    views = json.loads(text or "{}").items()
    return {path: View(*view[:3], tuple(view[3]), tuple(view[4])) for path, view in views}  # type: ignore[call-arg]


def _within(context: str, error: BaseException) -> Failure:
    failure = Failure.of(error)
    return Failure(failure.kind, f"{context}: {failure.reason}", failure.never_ran)
