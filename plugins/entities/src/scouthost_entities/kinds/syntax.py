"""What a file's syntax tree shows of its entity types and properties."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from typing import NamedTuple

BASES = ("Entity", "EntityWorkflow")


class Declaration(NamedTuple):
    """A function under `@<owner>.property` or `@<owner>.task`."""

    function: ast.FunctionDef
    owner: str
    decorator: ast.expr


def declarations(tree: ast.Module) -> Iterator[Declaration]:
    for function in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
        for decorator in function.decorator_list:
            target = decorator.func if isinstance(decorator, ast.Call) else decorator
            owner, _, method = ast.unparse(target).rpartition(".")
            if method in ("property", "task") and owner not in ("", "scouthost"):
                yield Declaration(function, owner, decorator)


def imported_names(tree: ast.Module) -> dict[str, str]:
    """Return each name that the file imports, with the dotted path that it stands for."""
    names: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names |= {alias.asname or alias.name: f"{node.module or ''}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Import):
            names |= {alias.asname: alias.name for alias in node.names if alias.asname}
            packages = [alias.name.partition(".")[0] for alias in node.names if not alias.asname]
            names |= {package: package for package in packages}
    return names


def _origin(base: str, imported: dict[str, str]) -> str | None:
    first, dot, rest = base.partition(".")
    return imported[first] + dot + rest if first in imported else None


def entity_bases(node: ast.ClassDef, tree: ast.Module) -> list[str]:
    origins = (_origin(ast.unparse(base), imported_names(tree)) or "" for base in node.bases)
    return [origin for origin in origins if origin.startswith(("scouthost_entities.Entity", "entities."))]


def may_be_entity(base: str, imported: dict[str, str], tree: ast.Module) -> bool:
    """Return whether a base class could be an entity type from a plugin, a helper or this same file."""
    if origin := _origin(base, imported):
        return origin.partition(".")[0] not in sys.stdlib_module_names
    local = (node for node in tree.body if isinstance(node, ast.ClassDef) and node.name == base)
    return any(entity_bases(node, tree) for node in local) or (base in BASES and "*" in imported)
