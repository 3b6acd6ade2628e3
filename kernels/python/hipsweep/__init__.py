"""Checks, times and ranks the variants of a Python function, on one GPU or on a fleet."""

from ._bench import Bench, bench
from ._client import Error, report, sweep
from ._result import Case, Result

__all__ = ["Bench", "Case", "Error", "Result", "bench", "report", "sweep"]
