"""What every validation shares. A file is parsed and compiled, and never run."""

import ast
import re
from typing import Any

import attrs

from scouthost import Resource, parse_python
from scouthost_authoring.standalone.scout import reading


@attrs.define
class Findings:
    """A validation's faults and advice. Each message says how to mend what it found."""

    reasons: list[str] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)

    def parse(self, resource: Resource) -> ast.Module | None:
        """Return a resource's syntax tree; or None, and a reason."""
        found = reading.parse(resource.read_bytes(), parse_python)
        if isinstance(found, str):
            self.reasons.append(f"{resource.shown}:{found}")
            return None
        return found

    def verdict(self) -> dict[str, Any]:
        return {"ok": not self.reasons, "reasons": self.reasons, "warnings": self.warnings}


def check_plain_name(resource: Resource, findings: Findings) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", resource.name):
        findings.reasons.append(
            f"The name {resource.name} must match [a-z][a-z0-9_]*. "
            f"Choose one such as my_{resource.kind.name}; path_rename renames a file."
        )


def imported_as(tree: ast.Module, module: str, name: str) -> set[str]:
    """Return the expressions that stand for `module.name`, given a file's imports."""
    spellings = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            spellings |= {f"{alias.asname or module}.{name}" for alias in node.names if alias.name == module}
        elif isinstance(node, ast.ImportFrom) and node.module == module:
            spellings |= {alias.asname or name for alias in node.names if alias.name in (name, "*")}
    return spellings


def module_level(node: ast.AST) -> list[ast.stmt]:
    """Return the statements that run when a file loads.

    That includes those inside `if`, `try` and the like, but no function's body.
    """
    found: list[ast.stmt] = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found.append(child)
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
            found += module_level(child)
    return found


def callee(node: ast.expr) -> str:
    """Return what an expression calls: `task` for each of `task`, `task(f)` and `task(name="x")(f)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return ast.unparse(node)
