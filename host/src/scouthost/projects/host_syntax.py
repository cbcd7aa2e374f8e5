"""Recognizing scouthost's own declarations in project code, so that those which change no result leave its hash."""

from __future__ import annotations

import ast
from collections.abc import Callable


class HostSyntax:
    """What one module calls scouthost and its names. A project's own `task` or `Dep` must not be taken for ours.

    Args:
        tree: The module.
        owns: Whether a module is the project's.
        keep_docstrings: Whether the module may read its tasks' docstrings.
    """

    def __init__(self, tree: ast.Module, owns: Callable[[str], bool], keep_docstrings: bool) -> None:
        self._names = _names_from_host(tree, owns)
        self._keep_docstrings = keep_docstrings

    def name_of(self, node: ast.expr | None) -> str | None:
        """The name of scouthost's that an expression is, or calls, such as `Dep.each`."""
        named = node.func if isinstance(node, ast.Call) else node
        if not self._names or not isinstance(named, ast.Name | ast.Attribute):
            return None
        first, dot, rest = ast.unparse(named).partition(".")
        return f"{self._names[first]}{dot}{rest}".lstrip(".") if first in self._names else None

    def strip(self, statement: ast.stmt) -> None:
        """Remove tasks' docstrings and options, and `Dep`s."""
        for node in ast.walk(statement) if self._names else ():
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                self._strip_task(node)
            elif isinstance(node, ast.Subscript) and isinstance(parts := node.slice, ast.Tuple):
                # A dependency counts through its own job, which honours its pinned version and its effect.
                parts.elts = [each for each in parts.elts if self.name_of(each) not in ("Dep", "Dep.each")]

    def _strip_task(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        if "task" in map(self.name_of, node.decorator_list):
            # Any other docstring stays, since libraries make prompts and schemas of them.
            if not self._keep_docstrings and ast.get_docstring(node, clean=False) is not None:
                node.body = node.body[1:] or [ast.Pass()]
            node.decorator_list = [mark for mark in node.decorator_list if self.name_of(mark) != "task"]


def _names_from_host(tree: ast.Module, owns: Callable[[str], bool]) -> dict[str, str]:
    names: dict[str, str] = {}
    for node in tree.body:
        if isinstance(node, ast.Import):
            names |= {each.asname or each.name: "" for each in node.names if each.name == "scouthost"}
        elif isinstance(node, ast.ImportFrom) and node.module == "scouthost":
            names |= {each.asname or each.name: each.name for each in node.names}
            names |= {name: name for name in ("task", "Dep", "Workflow") if "*" in names}
        elif isinstance(node, ast.ImportFrom):
            rebound = {each.asname or each.name for each in node.names}
            rebinds_all = "*" in rebound and (node.level or owns(node.module or ""))
            names = {name: ours for name, ours in names.items() if name not in rebound and not rebinds_all}
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.pop(node.name, None)
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            names.pop(target.id, None)
    return names
