"""The values of shapes and params: Python's objects on the way to a manifest, and on the way back."""

from __future__ import annotations

import json
import numbers
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any


def word(value: Any) -> str:
    """Spells a value as the command line does. A type is spelled without its library, as in `float16`."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, tuple | list):
        return "x".join(map(word, value))
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def _is_series(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1 and not isinstance(value, type)


def toml(value: Any, is_item: bool = False) -> str:
    """Writes a value on one line. A sequence is a list, and a sequence within it is a tuple such as `32x7`."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{toml(str(key))} = {toml(item)}" for key, item in value.items()) + "}"
    if _is_series(value) and not is_item:
        return "[" + ", ".join(toml(item, is_item=True) for item in value) + "]"
    if isinstance(value, bool):
        return word(value)
    if isinstance(value, numbers.Real):
        return str(int(value) if isinstance(value, numbers.Integral) else float(value))
    return json.dumps(word(value), ensure_ascii=False)


def _written(tables: Any) -> Iterator[tuple[str, Any]]:
    for table in tables if _is_series(tables) else [tables]:
        for key, values in table.items() if isinstance(table, Mapping) else []:
            yield from ((key, value) for value in (values if _is_series(values) else [values]))


def clash(tables: Any) -> tuple[str, str] | None:
    """A key and a word that stands for two of its values, as `<lambda>` would."""
    known: dict[tuple[str, str], Any] = {}
    for key, value in _written(tables):
        if repr(known.setdefault((key, word(value)), value)) != repr(value):
            return key, word(value)
    return None


def restored(row: Mapping[str, Any], *tables: Any) -> dict[str, Any]:
    """Gives back the objects that the tables hold, such as `torch.float16`, in place of their words."""
    written = [pair for table in tables for pair in _written(table)]

    def original(key: str, value: Any) -> Any:
        own = [known for name, known in written if name == key]
        for known in own:
            if word(known) == word(value):
                return known
        # A flag may name a type that the file does not list.
        library = sys.modules.get(type(own[0]).__module__) if own and isinstance(value, str) else None
        if library and isinstance(named := getattr(library, value, None), type(own[0])):
            return named
        return tuple(value) if isinstance(value, list) else value

    return {key: original(key, value) for key, value in row.items()}


def first_row(tables: Any) -> dict[str, Any]:
    """The first value of each key. A range is given as `{"from": …}`, and a table's `name` is no key."""
    row: dict[str, Any] = {}
    for key, value in _written(tables):
        row.setdefault(key, value.get("from") if isinstance(value, Mapping) else value)
    return {key: value for key, value in row.items() if key != "name"}
