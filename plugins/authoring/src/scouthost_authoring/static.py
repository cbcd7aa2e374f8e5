"""What every validation shares. A file is parsed and compiled, and never run."""

import ast
import re
import warnings
from typing import Any

import attrs

from scouthost import ParameterError, Resource


@attrs.define
class Findings:
    """A validation's faults and advice. Each message says how to mend what it found."""

    reasons: list[str] = attrs.Factory(list)
    warnings: list[str] = attrs.Factory(list)

    def parse(self, resource: Resource) -> ast.Module | None:
        """A resource's syntax tree; or None, and a reason."""
        try:
            return parse(resource.read_bytes(), resource.shown)
        except ParameterError as error:
            self.reasons.append(str(error))
            return None

    def verdict(self) -> dict[str, Any]:
        return {"ok": not self.reasons, "reasons": self.reasons, "warnings": self.warnings}


def parse(source: bytes, shown: str) -> ast.Module:
    """The syntax tree of bytes that Python would accept, or a `ParameterError` with the file and line."""
    if b"\0" in source:
        raise ParameterError(f"{shown}:1: it holds NUL bytes, as UTF-16 does. Save the file as UTF-8.")
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only the compiler notices such faults as a `return` outside a function.
            compile(source, shown, "exec", dont_inherit=True)
            return ast.parse(source)
    except SyntaxError as error:
        cure = "Save the file as UTF-8." if "can't decode" in error.msg else "Mend the syntax there."
        raise ParameterError(f"{shown}:{error.lineno or 1}: {type(error).__name__}: {error.msg}. {cure}") from None
    except (RecursionError, MemoryError):
        raise ParameterError(f"{shown}:1: it is nested too deeply for Python. Split the long expression.") from None


def check_plain_name(resource: Resource, findings: Findings) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", resource.name):
        findings.reasons.append(
            f"The name {resource.name} must match [a-z][a-z0-9_]*. "
            f"Choose one such as my_{resource.kind.name}; path_rename renames a file."
        )


def imported_as(tree: ast.Module, module: str, name: str) -> set[str]:
    """The expressions that stand for `module.name`, given a file's imports."""
    spellings = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            spellings |= {f"{each.asname or module}.{name}" for each in node.names if each.name == module}
        elif isinstance(node, ast.ImportFrom) and node.module == module:
            spellings |= {each.asname or name for each in node.names if each.name in (name, "*")}
    return spellings


def module_level(node: ast.AST) -> list[ast.stmt]:
    """The statements that run when a file loads: those inside `if`, `try` and the like too, but no function's body."""
    found: list[ast.stmt] = []
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            found.append(child)
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
            found += module_level(child)
    return found


def callee(node: ast.expr) -> str:
    """What an expression calls: `task` for each of `task`, `task(f)` and `task(name="x")(f)`."""
    while isinstance(node, ast.Call):
        node = node.func
    return ast.unparse(node)
