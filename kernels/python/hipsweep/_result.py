"""A sweep's report, as Python objects."""

from __future__ import annotations

import html
from types import SimpleNamespace
from typing import Any

HEADINGS = ("bench", "shape", "variant", "model", "time (µs)", "status")

MOST_ROWS = 50


class Case(SimpleNamespace):
    """One variant on one shape. Its attributes are the fields of a case in the JSON report."""


class Result:
    """A sweep's `cases`, and its `winners`: one for each group, shape and model."""

    def __init__(self, report: dict[str, Any]) -> None:
        self.id: str = report["sweep"]["id"]
        self.cases = [Case(**fields) for fields in report["cases"]]
        self.winners = [case for case in self.cases if case.best]

    def to_pandas(self) -> Any:
        """Gives a row for each case. Shapes, params and tags become columns such as `shape.M`."""
        import pandas

        return pandas.json_normalize([vars(case) for case in self.cases], max_level=1)

    def _summary(self) -> str:
        outcome = f"{len(self.winners)} won and {len(self._failures())} failed"
        return f"sweep {self.id}: {len(self.cases)} cases, of which {outcome}"

    def _failures(self) -> list[Case]:
        return [case for case in self.cases if case.status not in ("pass", "skipped", "pending")]

    def _rows(self) -> list[tuple[str, ...]]:
        return [_row(case) for case in [*self.winners, *self._failures()][:MOST_ROWS]]

    def __repr__(self) -> str:
        rows = [HEADINGS, *self._rows()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([self._summary(), *lines])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: tuple[str, ...]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = line("th", HEADINGS) + "".join(line("td", row) for row in self._rows())
        return f"<table><caption>{html.escape(self._summary())}</caption>{rows}</table>"


def _row(case: Case) -> tuple[str, ...]:
    shape = ",".join(f"{key}={value}" for key, value in case.shape.items())
    if case.best:
        time, status = f"{case.median_us:,.2f}", "winner" if case.checked else "winner, NOT CHECKED"
    else:
        time, status = "", f"{case.status}: {case.reason.splitlines()[0]}"
    return case.bench, shape, case.variant, case.model or "", time, status
