"""Which project code counts in a task's hash, and so which edits must recompute it.

That is what the task reaches by name, and what may alter those values while modules load: the bare statements of each
module that it imports, and any statement elsewhere that calls into state which it uses, such as a decorator that fills
a registry.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from scouthost.jobs.digests import digest_json
from scouthost.projects.namespace import Namespace
from scouthost.projects.opens import project_files
from scouthost.projects.packages import Code, imported_tops, package_versions
from scouthost.projects.reach import Reach
from scouthost.projects.syntax import Statement, read_statements
from scouthost.projects.watch import Watch

_MOST_PATH_PARTS = 4


class CodeIndex:
    """The parsed modules of one revision."""

    def __init__(self, namespace: Namespace, watch: Watch, loaded: Sequence[str]) -> None:
        self._namespace = namespace
        self._watch = watch
        self._loaded = loaded
        self._parsed: dict[str, list[Statement]] = {}
        self._called: dict[Statement, Reach] = {}

    def code(self, module: str, name: str | None) -> Code:
        """The code behind a module's global; with no name, behind the whole module."""
        try:
            return self._reached_code(module, name)
        except (RecursionError, SyntaxError, ValueError):
            # Some valid programs are more than `ast` can write back, such as a sum of 400 terms.
            return self._all_code()

    def _all_code(self) -> Code:
        names, files = [*self._loaded, *self._namespace.top_names()], {}
        for name in names:
            if name not in files and (source := self._namespace.locate(name)):
                files[name] = source.file
                names += self._namespace.submodules(name) if source.is_package else []
        read = (file for module in self._loaded for file in self._namespace.data_files.get(module, ()))
        sources = [file for file in files.values() if file]
        imported = (top for file in sources for top in self._watch.ask(file, imported_tops))
        return self._with_files({}, [*sources, *read], [top for top in imported if not self._namespace.owns(top)])

    def _reached_code(self, module: str, name: str | None) -> Code:
        reach = Reach(self._namespace, self._statements).follow(module, [(name,) if name else ()])
        while more := [each for each in self._run_while_loading(reach) if self._may_alter(each, reach)]:
            reach.add(more)
        parts: dict[str, str] = {}
        for each in reach.modules:
            parts |= self._parts_of(each, reach)
        return self._with_files(parts, self._data_files(reach), reach.packages)

    def _with_files(self, parts: dict[str, str], files: Iterable[Path], packages: Iterable[str]) -> Code:
        for file in files:
            parts[f"file {file.relative_to(self._namespace.root)}"] = self._watch.digest(file) or "missing"
        versions = package_versions(packages, self._watch)
        parts |= {f"package {top}": version.text for top, version in versions.items()}
        return Code.of(parts, outdated=any(version.outdated for version in versions.values()))

    def _statements(self, module: str) -> list[Statement]:
        if module not in self._parsed:
            source = self._namespace.locate(module)
            found = read_statements(source.content, module, source.is_package, self._namespace.owns) if source else []
            self._parsed[module] = found
        return self._parsed[module]

    def _run_while_loading(self, reach: Reach) -> Iterator[Statement]:
        for module in {*self._loaded, *reach.modules}:
            others = (each for each in self._statements(module) if each not in reach.statements)
            yield from (each for each in others if each.role == "effect" or each.runs)

    def _called_by(self, statement: Statement) -> Reach:
        if statement not in self._called:
            self._called[statement] = Reach(self._namespace, self._statements).follow(statement.module, statement.runs)
        return self._called[statement]

    def _may_alter(self, statement: Statement, reach: Reach) -> bool:
        called = self._called_by(statement).statements
        if statement.module in reach.modules and (
            statement.role == "effect" or any(map(self._sets_up_library, called))
        ):
            return True
        shared = called & reach.statements
        rebinds = any(each.rebinds for each in (statement, *called))
        return bool(shared) and (rebinds or any(not each.is_fixed for each in shared))

    def _sets_up_library(self, statement: Statement) -> bool:
        """Whether it changes state that is not the project's, as by setting a variable or seeding a generator."""
        imports = (each for other in self._statements(statement.module) for each in other.imports)
        return any(each.name in statement.altered and not self._namespace.owns(each.module) for each in imports)

    def _parts_of(self, module: str, reach: Reach) -> dict[str, str]:
        items: list[tuple[str, str]] = []
        is_stepwise = False
        for each in self._statements(module):
            for imported in (name for name in each.imports if name in reach.imports.get(each, ())):
                is_stepwise |= imported.name == "*" and imported.module != "scouthost"
                items.append((imported.name, f"<{'.'.join(imported.target)}>"))
            if each in reach.statements:
                is_stepwise |= each.role == "effect"
                items.append((",".join(each.binds) or "<statement>", each.digest))
        parts: dict[str, str] = {}
        for label, digest in items:
            parts[f"{module}:{label}"] = parts.get(f"{module}:{label}", "") + digest
        # Order matters only where a value is built in several steps, or a name is bound more than once.
        if is_stepwise or len(parts) < len(items):
            parts[f"{module}:<order>"] = digest_json([label for label, _ in items])[:16]
        return parts

    def _data_files(self, reach: Reach) -> list[Path]:
        """The project files that reached modules read while they load."""
        modules = {each.module for each in reach.statements} & set(self._loaded)
        opened = [file for module in modules for file in self._namespace.data_files.get(module, ())]
        unheard = (each for each in reach.statements if each.runs_a_file or self._calls_a_library(each))
        named = {path for each in unheard for path in self._files_named_by(each)}
        return [*opened, *project_files(named, self._namespace.root)]

    def _calls_a_library(self, statement: Statement) -> bool:
        return bool(statement.runs and self._called_by(statement).packages - {"scouthost", *sys.stdlib_module_names})

    def _files_named_by(self, statement: Statement) -> Iterator[str]:
        """Native libraries and importlib open files unheard, so the literals behind the call stand in for that."""
        called = self._called_by(statement)
        source = self._namespace.locate(statement.module)
        if not source or not source.file:
            return
        stretches = [each.texts for each in (*called.statements, statement)]
        folders = [self._namespace.root, source.file.parent]
        folders += [folder.joinpath(*texts) for folder in folders for texts in stretches if _is_path(texts)]
        for parts in (run for texts in stretches for run in _runs_to_a_file_name(texts)):
            paths = (folder.joinpath(*parts) for folder in folders if _is_path(parts))
            yield from (os.path.normpath(path) for path in paths if os.path.isfile(path))


def _runs_to_a_file_name(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    """Each way in which neighbouring literals could spell a path, as in `root / "data" / "a.csv"`."""
    for end in (index + 1 for index, text in enumerate(texts) if os.path.splitext(text)[1][1:2].isalpha()):
        yield from (texts[start:end] for start in range(max(0, end - _MOST_PATH_PARTS), end))


def _is_path(parts: Sequence[str]) -> bool:
    return 0 < len(parts) <= _MOST_PATH_PARTS and all(0 < len(part) < 200 and part.isprintable() for part in parts)
