"""Finding and mending the Python builds that `var/` gets into.

git ignores scouthost's folders by files inside them, which neither hatchling nor setuptools reads.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomlkit
from pathspec import GitIgnoreSpec
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from scouthost import Check
from scouthost_exec.sandbox.paths import read_pointer

if TYPE_CHECKING:
    from scouthost import Host

_RECORDS = ("var/journal/1/0.before", "var/jobs/W/python/x.files/script.py", "var/cache/x.json")
_NO_PACKAGES = {"test", "tests", "doc", "docs", "example", "examples", "scripts", "tools", "benchmarks", "tasks", "var"}
_NO_MODULES = {"setup", "conftest", "test", "tests", "noxfile", "toxfile", "tasks", "manage", "workflow", "build"}
_CURE = "`scouthost doctor --fix` mends pyproject.toml."


def check_builds(host: Host) -> Iterator[Check]:
    file = host.root / "pyproject.toml"
    try:
        document = tomlkit.parse(text := read_pointer(str(file)))
    except TOMLKitError:
        return  # the build itself will say so

    def fixing(edit: Callable[[], object]) -> Callable[[], None]:
        def fix() -> None:
            edit()
            mended = tomlkit.dumps(document)
            with host.change("doctor --fix") as change:
                change.write(file, os.fsencode(re.sub(r"\r?\n", "\r\n", mended) if "\r\n" in text else mended))

        return fix

    backend = str(_table(document, "build-system").get("build-backend", "setuptools"))
    if backend.startswith("hatchling") and _is_in_hatchling_sdist(host.root, document):
        message = f"hatchling puts var/ into the sdist, with old copies of files such as .env. {_CURE}"
        yield Check("warning", message, fixing(lambda: _exclude_from_sdist(host, document)))
    elif backend.startswith("setuptools") and "project" in document and _is_found_by_setuptools(host.root, document):
        fault = "setuptools takes var/ for a package, so an install fails or holds the wrong files."
        if edit := _setuptools_edit(host.root, document):
            yield Check("warning", f"{fault} {_CURE}", fixing(edit))
        else:
            yield Check("warning", f"{fault} List your own as `packages` under [tool.setuptools] in pyproject.toml.")


def _is_in_hatchling_sdist(root: Path, document: Any) -> bool:
    build = _table(document, "tool", "hatch", "build")
    options = {**build, **_table(build, "targets", "sdist")}
    only = options.get("only-include") or options.get("packages")
    if only and not any(os.path.normpath(path).strip("/") in (".", "var") for path in only):
        return False
    ignored = [] if options.get("ignore-vcs") else _nearest_gitignore(root).splitlines()
    excluded = GitIgnoreSpec.from_lines([*ignored, *options.get("exclude", ())])
    included = GitIgnoreSpec.from_lines(options.get("include") or ["*"])
    return any(included.match_file(path) and not excluded.match_file(path) for path in _RECORDS)


def _nearest_gitignore(root: Path) -> str:
    """Return the one file that hatchling reads."""
    for folder in (root, *root.parents):
        if (folder / ".gitignore").is_file() or (folder / ".git").exists():
            return read_pointer(f"{folder}/.gitignore")
    return ""


def _exclude_from_sdist(host: Host, document: Any) -> None:
    ours = {each.path for each in host.access.protected}
    entries = sorted(host.root.glob("var/*"))
    theirs = [entry for entry in entries if entry not in ours and read_pointer(f"{entry}/.gitignore") != "*\n"]
    patterns = ["/var/*", *(f"!/var/{entry.name}" for entry in theirs)] if theirs else ["/var"]
    build = _table(document, "tool", "hatch", "build")
    # The target's list takes the place of the general one, so a new one would drop what that excludes.
    has_only_general = "exclude" in build and "exclude" not in _table(build, "targets", "sdist")
    table = build if has_only_general else _made_table(document, "tool", "hatch", "build", "targets", "sdist")
    table.setdefault("exclude", [])
    table["exclude"].extend(patterns)


def _is_found_by_setuptools(root: Path, document: Any) -> bool:
    options = _table(document, "tool", "setuptools")
    if "find" in _table(options, "packages"):
        find = options["packages"]["find"]
        is_excluded = any(pattern.startswith("var") for pattern in find.get("exclude", ()))
        is_open = find.get("include", ["*"]) == ["*"] and "." in find.get("where", ["."])
        return bool(is_open and find.get("namespaces", True) and not is_excluded)
    scripts = read_pointer(f"{root}/setup.py") + read_pointer(f"{root}/setup.cfg")
    is_explicit = {"packages", "py-modules", "package-dir", "ext-modules"} & set(options)
    return not (
        is_explicit or re.search(r"\b(packages|py_modules|package_dir)\s*=", scripts) or (root / "src").is_dir()
    )


def _setuptools_edit(root: Path, document: Any) -> Callable[[], object] | None:
    """Return an edit that makes setuptools find what it would without `var/`, if that is plain."""
    if "find" in _table(document, "tool", "setuptools", "packages"):
        find = document["tool"]["setuptools"]["packages"]["find"]
        return lambda: find.update(exclude=[*find.get("exclude", ()), "var", "var.*"])
    own = re.sub(r"[-.]", "_", str(document["project"].get("name"))).lower()
    packages = {file.parent.name for file in root.glob("[!._]*/__init__.py")} - _NO_PACKAGES
    modules = {file.stem for file in root.glob("[!._]*.py") if file.stem.isidentifier()} - _NO_MODULES
    if (root / own).is_dir() or len(packages) == 1:
        name = own if (root / own).is_dir() else min(packages)
        patterns = [name, f"{name}.*"]
        return lambda: _made_table(document, "tool", "setuptools", "packages", "find").update(include=patterns)
    if not packages and (own in modules or len(modules) == 1):
        names = [own] if own in modules else [*modules]
        return lambda: _made_table(document, "tool", "setuptools").update({"py-modules": names})
    return None


def _table(table: Any, *keys: str) -> Any:
    """Return a table within another, or an empty one."""
    for key in keys:
        table = table.get(key)
        if not isinstance(table, dict):
            return {}
    return table


def _made_table(table: Any, *keys: str) -> Any:
    for position, key in enumerate(keys, start=1):
        if key not in table:
            table[key] = {} if isinstance(table, InlineTable) else tomlkit.table(is_super_table=position < len(keys))
        table = table[key]
    return table
