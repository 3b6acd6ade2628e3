"""Makes a file of a notebook's bench, from the statements that it depends on."""

from __future__ import annotations

import ast
import dis
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType, ModuleType, NoneType
from typing import Any

from ._bench import CELLS

Variables = Mapping[str, Any]

# A statement that only calls a method is taken to change its object. Most of a module's functions change nothing.
CHANGES_A_MODULE = re.compile(r"append|extend|insert|update|add|remove|pop|sort|reverse|clear|set\w+|use_\w+|\w+_")


@dataclass(frozen=True)
class CellLine:
    """`cell` is an index into IPython's history of inputs."""

    cell: int
    line: int


class _Statement:
    def __init__(self, node: ast.stmt, cell: int, variables: Variables) -> None:
        self.source, self.end = ast.unparse(node), (cell, node.end_lineno or node.lineno)
        self.assigns: set[str] = set()
        self.reads: set[str] = set()
        # A function reads these when it is called, by when they may have been assigned again.
        self.reads_later: set[str] = set()
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._note(compile(ast.Module([node], []), "<cell>", "exec", flags, dont_inherit=True), self.reads, is_top=True)
        self.changes = set(_changed_by(node, variables))
        self.only_defines = isinstance(node, ast.FunctionDef | ast.ClassDef)
        self.runs_a_sweep = not self.only_defines and "hipsweep.sweep(" in self.source
        self.replaces = isinstance(node, ast.Assign | ast.AnnAssign | ast.FunctionDef | ast.ClassDef | ast.ImportFrom)

    def _note(self, code: CodeType, reads: set[str], is_top: bool = False) -> None:
        for instruction in dis.get_instructions(code):
            if instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
                reads.add(instruction.argval)
            elif instruction.opname == "STORE_NAME" and is_top:
                self.assigns.add(instruction.argval)
        for inner in (one for one in code.co_consts if isinstance(one, CodeType)):
            is_comprehension = inner.co_name.startswith("<") and inner.co_name != "<lambda>"
            self._note(inner, reads if is_comprehension else self.reads_later)


def _changed_by(node: ast.AST, variables: Variables) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            yield _root(node)
        case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
            if not isinstance(variables.get(_root(method)), ModuleType) or CHANGES_A_MODULE.fullmatch(method.attr):
                yield _root(method)
    for child in ast.iter_child_nodes(node):
        yield from _changed_by(child, variables)


def _root(node: ast.expr) -> str:
    """The name that starts an expression such as `model.cuda().layers[0]`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _unwrapped(nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Takes statements out of the wrappers that would not run them in a file."""
    for node in nodes:
        match node:
            case ast.If() if ast.unparse(node.test) == "__name__ == '__main__'":
                yield from node.body
            case ast.Expr(
                ast.Call(ast.Attribute(attr="run_cell_magic"), [ast.Constant("time"), _, ast.Constant(str(body))])
            ):
                yield from _unwrapped(ast.parse(body).body)
            case _:
                yield node


def _statements(variables: Variables, until: CellLine) -> Iterator[_Statement]:
    for number, cell in enumerate(variables.get(CELLS, ())):
        try:
            statements = [_Statement(node, number, variables) for node in _unwrapped(ast.parse(cell).body)]
        except SyntaxError:
            continue
        yield from (one for one in statements if one.end < (until.cell, until.line))


def _is_literal(value: Any) -> bool:
    if type(value) in (tuple, list, dict):
        return all(map(_is_literal, value.items() if isinstance(value, dict) else value))
    return type(value) in (int, bool, str, bytes, NoneType) or (type(value) is float and math.isfinite(value))


class NotTravelling(Exception):
    """Says why a bench cannot be made into a file."""


def source_of(variables: Variables, bench: CellLine, now: CellLine) -> str:
    statements = list(_statements(variables, now))
    made_at = next((at for at, one in enumerate(statements) if one.end >= (bench.cell, bench.line)), None)
    if made_at is None:
        advice = "put it in a file, or in a notebook make it in a statement of its own, outside any function"
        raise NotTravelling(f"cannot be found, so it cannot travel; {advice}")
    kept, literals = _needed(statements, made_at, variables)
    if any(statement.runs_a_sweep for statement in kept):
        raise NotTravelling("would run an earlier sweep again; write out the value that it takes from that sweep")
    lines = [statement.source for statement in kept]
    return "\n".join([*lines, *(f"{name} = {variables[name]!r}" for name in sorted(literals)), ""])


def _needed(statements: list[_Statement], made_at: int, variables: Variables) -> tuple[list[_Statement], set[str]]:
    """Also names the variables that travel as their present values, which no reading of the cells can get wrong."""

    def sources(name: str, before: int) -> Iterator[int]:
        for at in reversed(range(before)):
            if name in statements[at].assigns | statements[at].changes:
                yield at
            if name in statements[at].assigns and statements[at].replaces:
                return

    end = len(statements)
    imports_all = [at for at, one in enumerate(statements) if one.source.endswith(" import *")]
    # A statement is paired with each time at which its functions may be called. Imports depend on `sys.path`.
    pending = [(at, end) for at in (made_at, *imports_all, *sources("sys", end))]
    seen: set[tuple[int, int]] = set()
    literals: set[str] = set()
    while pending:
        at, called_at = visit = pending.pop()
        if visit in seen:
            continue
        seen.add(visit)
        statement = statements[at]
        pending += (
            (source, when) for name in statement.reads for source in sources(name, at) for when in (at, called_at)
        )
        if at != made_at and not statement.only_defines:
            pending.append((at, at))
        for name in statement.reads_later:
            if called_at == end and _is_literal(variables.get(name, ...)):
                literals.add(name)
            else:
                pending += ((source, called_at) for source in sources(name, called_at))
    return [statements[at] for at in sorted({at for at, _ in seen})], literals
