"""Finds a shape's params in a table that `coordinator report --template json` wrote.

table = json.loads(pathlib.Path("table.json").read_text())
row = lookup(table, "gemm", "gfx942", {"M": 100, "N": 4096, "K": 4096, "dtype": "bf16"})

Of the rows whose words, flags and fractions equal the shape's, and of those with the nearest number of compute units,
it returns the one with the nearest sizes: the smallest product of each size's ratio, the larger over the smaller. The
earlier row wins a tie. A size under 1 must match exactly. A key that the shape leaves out matches any row.

A variant was checked only on its rows' shapes, so apply the kernel's own rules before using it on another.
"""

import math
from collections.abc import Mapping
from typing import Any


def _ratio(a: Any, b: Any) -> float:
    """A ratio of 0 means that the two cannot stand for each other."""
    if isinstance(a, (list, tuple)) or isinstance(b, (list, tuple)):
        ours, theirs = (sizes if isinstance(sizes, (list, tuple)) else [sizes] for sizes in (a, b))
        return math.prod(map(_ratio, ours, theirs)) if len(ours) == len(theirs) else 0
    if a == b:
        return 1
    return float(max(a, b) / min(a, b)) if type(a) is type(b) is int and min(a, b) > 0 else 0


def lookup(
    table: Mapping[str, Any], group: str, arch: str, shape: Mapping[str, Any], compute_units: int = 0
) -> dict[str, Any] | None:
    """Returns the nearest row, whose `params` are the ones to use, or `None` if no row fits."""
    fitting = []
    for row in table["rows"]:
        if (row["group"], row["arch"]) == (group, arch.split(":")[0]):
            sizes = math.prod(_ratio(own, shape.get(key, own)) for key, own in row["shape"].items())
            if sizes > 0 and shape.keys() <= row["shape"].keys():
                fitting.append(((_ratio(row["compute_units"], compute_units or row["compute_units"]), sizes), row))
    return min(fitting, key=lambda pair: pair[0])[1] if fitting else None
