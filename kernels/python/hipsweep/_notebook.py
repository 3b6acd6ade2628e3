"""Makes a file of a notebook's bench, from the statements that it depends on."""

from __future__ import annotations

import ast
import dis
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import CodeType

# A statement that only calls such a method is taken to change the method's object. PyTorch's end in `_`.
CHANGING_METHOD = re.compile(r"append|extend|insert|update|add|remove|pop|sort|reverse|clear|set\w+|use_\w+|\w+_")


@dataclass(frozen=True)
class CellLine:
    """`cell` is an index into IPython's history of inputs."""

    cell: int
    line: int


class _Statement:
    def __init__(self, node: ast.stmt, cell: int) -> None:
        self.node, self.end = node, (cell, node.end_lineno or node.lineno)
        self.assigns: set[str] = set()
        self.reads: set[str] = set()
        # A function reads these when it is called, by when they may have been assigned again.
        self.reads_later: set[str] = set()
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._note(compile(ast.Module([node], []), "<cell>", "exec", flags, dont_inherit=True), self.reads, is_top=True)
        self.changes = set(_changed_by(node))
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


def _changed_by(node: ast.AST) -> Iterator[str]:
    target: ast.AST | None = None
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            target = node
        case ast.Expr(value=ast.Call(func=ast.Attribute() as method)) if CHANGING_METHOD.fullmatch(method.attr):
            target = method
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    if isinstance(target, ast.Name):
        yield target.id
    for child in ast.iter_child_nodes(node):
        yield from _changed_by(child)


def _statements(cells: Sequence[str], until: CellLine) -> Iterator[_Statement]:
    for number, cell in enumerate(cells):
        try:
            statements = [_Statement(node, number) for node in ast.parse(cell).body]
        except SyntaxError:
            continue
        yield from (one for one in statements if one.end < (until.cell, until.line))


def source_of(cells: Sequence[str], bench: CellLine, now: CellLine) -> str | None:
    """Returns `None` if the bench was made by the very statement that is now running."""
    statements = list(_statements(cells, now))
    made_at = next((at for at, one in enumerate(statements) if one.end >= (bench.cell, bench.line)), None)
    if made_at is None:
        return None

    def sources(name: str, before: int) -> Iterator[int]:
        for at in reversed(range(before)):
            if name in statements[at].assigns | statements[at].changes:
                yield at
            if name in statements[at].assigns and statements[at].replaces:
                return

    imports_all = [at for at, one in enumerate(statements) if ast.unparse(one.node).endswith(" import *")]
    # Imports depend on `sys.path`.
    pending = [made_at, *imports_all, *sources("sys", len(statements))]
    kept: set[int] = set()
    while pending:
        if (at := pending.pop()) not in kept:
            kept.add(at)
            pending += (source for name in statements[at].reads for source in sources(name, at))
            pending += (source for name in statements[at].reads_later for source in sources(name, len(statements)))
    return "".join(ast.unparse(statements[at].node) + "\n" for at in sorted(kept))
