"""The part of a Python file that some of its names rest on, told by parsing alone.

A replay goes by the worker's finer analysis. This one lets `status` check a stored result without running any code.
"""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Collection
from typing import NamedTuple

from scouthost.base.digests import digest_json
from scouthost.base.parsing import parse_python

_MOST_NAMES = 50


class _Part(NamedTuple):
    """A top-level statement. One that binds no name may do anything, so it always counts."""

    binds: set[str]
    text: str


class Outlines:
    """Remembers the statements of the latest source of each file."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[bytes, list[_Part]]] = {}

    def fact_for(self, path: str, source: bytes, names: Collection[str]) -> tuple[str, str]:
        """Return the fact `code NAME,NAME PATH` and its state; or, for very many names, the fact `file PATH`."""
        if len(names) > _MOST_NAMES:
            return f"file {path}", hashlib.sha256(source).hexdigest()
        return f"code {','.join(sorted(names))} {path}", self._digest(path, source, set(names))

    def state(self, path: str, names: Collection[str]) -> str | None:
        """Return the present state of such a fact, or None if the file is missing."""
        try:
            with open(path, "rb") as file:
                return self._digest(path, file.read(), set(names))
        except OSError:
            return None

    def _digest(self, path: str, source: bytes, names: set[str]) -> str:
        known = self._known.get(path)
        if known is None or known[0] != source:
            known = self._known[path] = source, _parts_of(source)
        return digest_json([part.text for part in known[1] if not part.binds or part.binds & names])[:32]


def _parts_of(source: bytes) -> list[_Part]:
    lines = [line.decode(errors="replace").rstrip() for line in source.splitlines()]
    try:
        body = parse_python(source).body
    except (SyntaxError, ValueError, RecursionError):
        return [_Part(set(), "\n".join(lines))]
    parts = []
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                name = alias.asname or alias.name.partition(".")[0]
                parts.append(_Part({name}, f"{getattr(node, 'module', '')} {alias.name} {name}"))
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):  # a docstring does nothing
            # The text, unlike the tree, is the same in every version of Python.
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            parts.append(_Part(_bound_by(node), "\n".join(lines[first - 1 : node.end_lineno])))
    return parts


def _bound_by(node: ast.stmt) -> set[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return {name}
    return set()
