"""Learns a case's buffers, by calling its inputs, its reference and then its function once."""

from __future__ import annotations

import dataclasses
import json
from typing import Any

from .._call import Call
from .._failure import Failure
from . import results
from .arguments import draw
from .memory import HostMemory, View
from .nesting import outline


class Problem:
    """What all the variants of one bench and shape share."""

    def __init__(self, call: Call, memory: HostMemory) -> None:
        self._memory = memory
        try:
            self.arguments = draw(call, 0, memory)
        except Exception as error:
            raise _within("`inputs`", error) from error
        self._expected: results.Form | None = None
        # With no reference to say what is changed, any argument may be.
        self._roles = ["Consumed"] * len(self.arguments.storages)
        if call.reference is not None:
            try:
                self._expected, changed, _ = self._try(call.reference, "float64")
            except BaseException as error:
                raise _within("the reference", error) from error
            self._roles = ["InOut" if is_changed else "Input" for is_changed in changed]
            if not self._expected and not any(changed):
                raise Failure("Failed", "the reference returns nothing, and changes none of its arguments")

    def _try(self, function: Any, float_type: str | None) -> tuple[results.Form, list[bool], bool]:
        """Returns the results' form, which buffers have changed, and whether the arguments' own form has."""
        _owners, addresses = self.arguments.private_copy()
        arguments = self.arguments.at(addresses)
        before = outline(arguments)
        returned = function(*arguments)
        self._memory.wait()
        tensors = {}
        if float_type:
            tensors = results.tensors_of(returned, self._memory, float_type)
            tensors |= results.added_to(arguments, addresses, self._memory)
        return results.form_of(tensors), self.arguments.changed_at(addresses), outline(arguments) != before

    def describe(self, call: Call) -> dict[str, Any]:
        float_type = None if self._expected is None else self.arguments.float_type
        form, changed, reshapes_arguments = self._try(call.function, float_type)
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
        views = {path: dataclasses.astuple(view)[:4] for path, view in form.items()}
        return {"buffers": buffers, "results": json.dumps([views, reshapes_arguments])}


def read_description(text: str) -> tuple[results.Form, bool]:
    """Reads the `results` that `describe` gave."""
    views, reshapes_arguments = json.loads(text)
    form = {path: View(library, dtype, size, tuple(shape), ()) for path, (library, dtype, size, shape) in views.items()}
    return {path: view.packed() for path, view in form.items()}, reshapes_arguments


def _within(context: str, error: BaseException) -> Failure:
    failure = Failure.of(error)
    return Failure(failure.kind, f"{context}: {failure.reason}", failure.never_ran)
