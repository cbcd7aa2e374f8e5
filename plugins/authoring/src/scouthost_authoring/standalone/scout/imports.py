"""Find what a script's imports stand for in this interpreter, without importing any of it."""

from __future__ import annotations

import ast
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .reading import digest, parse

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_COMPUTED_IMPORT = re.compile(rb"\bsys\.path\b|\baddsitedir\b|\bimport_module\b|\b__import__\b|\bspec_from_file_")


def is_installed(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or "/site-packages/" in path or "/dist-packages/" in path


def scan(source: bytes, root: str) -> dict[str, Any]:
    """Return `parts`, a digest or version for all that the script reaches, and the modules that it needs but lacks."""
    parts = {"python": ".".join(map(str, sys.version_info[:3]))}
    seen, sources, is_computed = {"scout", "__main__"}, [source], False
    for content in sources:
        is_computed = is_computed or _COMPUTED_IMPORT.search(content) is not None
        for top in sorted(set(_imports(ast.walk(_parse(content)))) - seen):
            seen.add(top)
            if (places := _places(top)) is None:
                parts[f"package {top}"] = "missing"
            for place in places or ():
                if not is_installed(str(place)):
                    for each in _python_files(place) if place.is_dir() else [place]:
                        sources.append(each.read_bytes())
                        parts[_label(each, root)] = digest(sources[-1])
                elif version := _version(top, place.parent):
                    parts[f"package {top}"] = version
    if is_computed:
        # Which files it imports cannot be told, so each one in the project counts.
        parts.update({_label(each, root): digest(each.read_bytes()) for each in _python_files(Path(root))})
    needed = () if is_computed else _imports(iter(_parse(source).body))
    missing = [top for top in needed if parts.get(f"package {top}") == "missing"]
    return {"parts": dict(sorted(parts.items())), "missing": missing}


def _parse(source: bytes) -> ast.Module:
    return ast.Module([], []) if isinstance(tree := parse(source), str) else tree


def _label(file: Path, root: str) -> str:
    return str(file.relative_to(root) if file.is_relative_to(root) else file)


def _imports(nodes: Iterator[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _places(top: str) -> list[Path] | None:
    """A top-level module's file or folders: none for a built-in one, and None if it cannot be imported."""
    if (spec := importlib.util.find_spec(top)) is None:
        return None
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin and spec.has_location else [])
    return [Path(each) for each in places if os.path.exists(each)]


def _python_files(top: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(top):
        is_foreign = "pyvenv.cfg" in files or Path(parent) == top / "var"
        folders[:] = [] if is_foreign else [name for name in folders if name[0] != "." and name != "node_modules"]
        yield from (path for name in files if name.endswith(".py") and (path := Path(parent, name)).is_file())


def _version(top: str, site: Path) -> str:
    """The names, versions included, of the distributions that installed a module. Empty for the standard library."""
    records = sorted(site.glob("*-info"))
    if not (owners := [each for each in records if each.name.split("-")[0].lower() == top.lower()]):
        owns = re.compile(rb"(?m)^" + re.escape(top.encode()) + rb"([/.]|$)")
        lists = (each / name for each in records for name in ("RECORD", "top_level.txt"))
        owners = [each.parent for each in lists if each.is_file() and owns.search(each.read_bytes())]
    return " ".join(sorted({each.stem for each in owners}))
