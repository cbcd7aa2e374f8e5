"""Find what a script's imports stand for in this interpreter, without importing any of it."""

from __future__ import annotations

import ast
import functools
import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from . import reading

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_COMPUTED_IMPORT = re.compile(
    rb"\b(sys\.path|from sys import .*\bpath|addsitedir"
    rb"|import_module|__import__|spec_from_file_\w+|run_path|run_module)\b"
)


def is_installed(path: str) -> bool:
    return path.startswith(_STANDARD_LIBRARY) or "/site-packages/" in path or "/dist-packages/" in path


class _Modules:
    """Parsing is most of a scan, so what it tells of a file is reused wherever the same bytes are met again."""

    def __init__(self, known: dict[str, Any]) -> None:
        self._known = known
        self.met: dict[str, Any] = {}
        # Another Python, or another version of this code, may tell something else of the same bytes.
        self._teller = sys.version.encode() + Path(__file__).read_bytes() + Path(reading.__file__).read_bytes()

    def read(self, file: Path) -> dict[str, Any]:
        """Its `digest`, the top-level modules that it `imports`, and whether some import of its `is_computed`."""
        content = file.read_bytes()
        key = hashlib.sha256(self._teller + content).hexdigest()
        facts: dict[str, Any] = self.met.get(key) or self._known.get(key) or _examine(content)
        self.met[key] = facts
        return facts


def _examine(content: bytes) -> dict[str, Any]:
    tree = reading.tree_of(content)
    return {
        "digest": reading.digest(content, tree),
        "imports": sorted(set(_imports(ast.walk(tree)))) if tree else [],
        "is_computed": _COMPUTED_IMPORT.search(content) is not None,
    }


def scan(source: bytes, root: str, known: dict[str, Any]) -> dict[str, Any]:
    """Return `parts`, a digest or version for all that the script reaches, and the modules that it needs but lacks.

    The answer's `known` is for the next scan, which it makes quicker.
    """
    modules = _Modules(known)
    parts = {"python": ".".join(map(str, sys.version_info[:3]))}
    script = reading.tree_of(source) or ast.Module([], [])
    is_computed = _COMPUTED_IMPORT.search(source) is not None
    seen, pending = {"scout", "__main__"}, set(_imports(ast.walk(script)))
    while pending := pending - seen:
        seen.add(top := pending.pop())
        if (places := _places(top)) is None:
            parts[f"package {top}"] = "missing"
        for place in places or ():
            if not is_installed(str(place)):
                for file in _module_files(place):
                    facts = modules.read(file)
                    parts[_label(file, root)] = facts["digest"]
                    pending.update(facts["imports"])
                    is_computed = is_computed or facts["is_computed"]
            elif version := _version(top, place.parent):
                parts[f"package {top}"] = version
    if is_computed:
        # Which files it imports cannot be told, so each one in the project counts.
        for file in _project_files(Path(root)):
            if (label := _label(file, root)) not in parts:
                parts[label] = modules.read(file)["digest"]
    needed = () if is_computed else _imports(script.body)
    missing = [top for top in needed if parts.get(f"package {top}") == "missing"]
    return {"parts": dict(sorted(parts.items())), "missing": missing, "known": modules.met}


def _label(file: Path, root: str) -> str:
    return str(file.relative_to(root) if file.is_relative_to(root) else file)


def _imports(nodes: Iterable[ast.AST]) -> Iterator[str]:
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


def _module_files(place: Path) -> Iterator[Path]:
    """A module's file, or all that can be imported from below a package's folder, linked folders included."""
    if not place.is_dir():
        yield place
    visited = set()
    for parent, folders, files in os.walk(place, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            each for each in _code_folders(folders, files) if os.path.realpath(Path(parent, each)) not in visited
        ]
        yield from _sources(parent, files)


def _project_files(root: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(root):
        folders[:] = [] if Path(parent) == root / "var" else _code_folders(folders, files)
        yield from _sources(parent, files)


def _code_folders(folders: list[str], files: list[str]) -> list[str]:
    if "pyvenv.cfg" in files:
        return []
    return sorted(name for name in folders if name[0] != "." and name != "node_modules")


def _sources(folder: str, names: list[str]) -> Iterator[Path]:
    return (path for name in names if name.endswith(".py") and (path := Path(folder, name)).is_file())


def _version(top: str, site: Path) -> str:
    """The names, versions included, of the distributions that installed a module. Empty for the standard library."""
    if not (records := _records(site)):
        return ""
    if not (owners := [each for each in records if each.name.split("-")[0].lower() == top.lower()]):
        owns = re.compile(rb"(?m)^" + re.escape(top.encode()) + rb"([/.]|$)")
        lists = (each / name for each in records for name in ("RECORD", "top_level.txt"))
        owners = [each.parent for each in lists if each.is_file() and owns.search(each.read_bytes())]
    return " ".join(sorted({each.stem for each in owners}))


@functools.cache  # a process scans once
def _records(site: Path) -> list[Path]:
    return list(site.glob("*-info"))
