"""Which project code counts in a task's hash, and so which edits must recompute it.

That is what the task reaches by name, and what may alter those values while modules load: the bare statements of each
module that it imports, and any statement elsewhere that calls into state which it uses, such as a decorator that fills
a registry.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from scouthost.jobs.digests import digest_json
from scouthost.projects.finder import ModuleFinder
from scouthost.projects.opens import project_files
from scouthost.projects.packages import Code, imported_tops, package_versions
from scouthost.projects.parsed import ParsedModules
from scouthost.projects.reach import CodeGraph, Name, Reach, UsedImport, Vertex
from scouthost.projects.statement import Statement
from scouthost.projects.watch import Watch

_WORKFLOW = "workflow"


class CodeIndex:
    """The code of one revision. `loaded` has the modules that ran as it loaded, in order, and what they read."""

    def __init__(
        self, finder: ModuleFinder, watch: Watch, loaded: Mapping[str, Sequence[Path]], cache_root: Path
    ) -> None:
        self._finder = finder
        self._watch = watch
        self._loaded = loaded
        self._modules = ParsedModules(finder, cache_root)
        self._graph = CodeGraph(finder, self._modules)

    def code(self, module: str, name: str | None) -> Code:
        """The code behind a module's global; with no name, behind the whole module."""
        try:
            return self._reached_code(module, name)
        except (RecursionError, SyntaxError, ValueError):
            # Some valid programs are more than `ast` can write back, such as a sum of 400 terms.
            return self._all_code()

    def keep(self) -> None:
        self._modules.keep()

    def _all_code(self) -> Code:
        names, files = [*self._loaded, *self._finder.top_names()], {}
        for name in names:
            if name not in files and (source := self._finder.locate(name)):
                files[name] = source.file
                names += self._finder.submodules(name) if source.is_package else []
        read = (file for module in self._loaded for file in self._loaded[module])
        sources = [file for file in files.values() if file]
        imported = (top for file in sources for top in self._watch.ask(file, imported_tops))
        return self._with_files({}, [*sources, *read], [top for top in imported if not self._finder.owns(top)])

    def _reached_code(self, module: str, name: str | None) -> Code:
        reach = Reach(self._graph).follow([Name(module, (name,) if name else ())])
        called_while_loading = Reach(self._graph)
        while more := self._altering(reach, called_while_loading):
            reach.follow(more)
        parts = self._order_of_modules(reach)
        for each in reach.modules:
            parts |= self._parts_of(each, reach)
        return self._with_files(parts, self._data_files(reach), reach.packages)

    def _with_files(self, parts: dict[str, str], files: Iterable[Path], packages: Iterable[str]) -> Code:
        for file in files:
            parts[f"file {file.relative_to(self._finder.root)}"] = self._watch.digest(file) or "missing"
        versions = package_versions(packages, self._watch)
        parts |= {f"package {top}": version.text for top, version in versions.items()}
        sources = (file for each in versions.values() for file in each.sources)
        return Code.of(parts, any(each.outdated for each in versions.values()), sources)

    def _altering(self, reach: Reach, called: Reach) -> list[Statement]:
        """The statements that run while modules load, and may alter what has been reached.

        Each question is put to the graph once, backward: a closure for each statement would take quadratic time.
        """
        running = [
            each
            for module in {*self._loaded, *reach.modules}
            for each in self._modules[module].statements
            if each not in reach.statements and _acts(each)
        ]
        called.follow(name for each in running for name in _calls(each))
        shared = called.statements & reach.statements
        to_shared = self._graph.leading_to(shared)
        to_mutable = self._graph.leading_to(each for each in shared if not each.facts.is_fixed)
        to_rebinding = self._graph.leading_to(each for each in called.statements if each.facts.rebinds)
        to_set_up = self._graph.leading_to(self._setting_up_libraries(called.statements))

        used = reach.packages - {"scouthost"}
        to_used = self._graph.leading_to(used)
        to_used_libraries = self._graph.leading_to(used - sys.stdlib_module_names)
        setting_up = set(self._setting_up_libraries(set(running)))

        def may_alter(each: Statement) -> bool:
            is_imported = each.module in reach.modules
            if is_imported and each.facts.role == "effect":
                return True
            # A library's settings hold for the whole process, and workflow.py is where they are made for all tasks.
            sets_up = _calls_any(each, to_set_up) or (each in setting_up and not each.facts.is_declaration)
            if sets_up and (is_imported or each.module == _WORKFLOW or _calls_any(each, to_used)):
                return True
            # A library's decorator or base class may register it there.
            if each.facts.is_declaration and _calls_any(each, to_used_libraries):
                return True
            rebinds = each.facts.rebinds or _calls_any(each, to_rebinding)
            return _calls_any(each, to_shared if rebinds else to_mutable)

        return list(filter(may_alter, running))

    def _setting_up_libraries(self, statements: set[Statement]) -> Iterator[Statement]:
        """Those that change state which is not the project's, as by setting a variable or seeding a generator."""
        for module in {each.module for each in statements if each.facts.altered}:
            present = self._modules[module].statements
            imports = (imported for each in present for imported in each.facts.imports)
            foreign = {imported.name for imported in imports if not self._finder.owns(imported.module)}
            yield from (each for each in present if each in statements and foreign.intersection(each.facts.altered))

    def _order_of_modules(self, reach: Reach) -> dict[str, str]:
        """Where several modules do something while they load, as when each adds to one list, their order counts."""
        acting = {each.module for each in reach.statements if _acts(each)}
        if len(acting) < 2:
            return {}
        later = sorted(reach.modules - set(self._loaded))
        imports = [each.facts.imports for module in later for each in self._modules[module].statements]
        order = [[module for module in self._loaded if module in acting], list(filter(None, imports))]
        return {"<order of modules>": digest_json(order)[:16]}

    def _parts_of(self, module: str, reach: Reach) -> dict[str, str]:
        items: list[tuple[str, str]] = []
        is_stepwise = sum(_acts(each) for each in self._modules[module].statements if each in reach.statements) > 1
        for each in self._modules[module].statements:
            for imported in (name for name in each.facts.imports if UsedImport(each, name) in reach.imports):
                is_stepwise |= imported.name == "*" and imported.module != "scouthost"
                items.append((imported.name, f"<{'.'.join(imported.target)}>"))
            if each in reach.statements:
                is_stepwise |= each.facts.role == "effect"
                items.append((",".join(each.facts.binds) or "<statement>", each.facts.digest))
        parts: dict[str, str] = {}
        for label, digest in items:
            parts[f"{module}:{label}"] = parts.get(f"{module}:{label}", "") + digest
        # Order matters only where several statements act, a value is built in steps, or a name is bound more than once.
        if is_stepwise or len(parts) < len(items):
            parts[f"{module}:<order>"] = digest_json([label for label, _ in items])[:16]
        return parts

    def _data_files(self, reach: Reach) -> list[Path]:
        """The project files that reached modules read while they load."""
        modules = {each.module for each in reach.statements} & set(self._loaded)
        opened = [file for module in modules for file in self._loaded[module]]
        to_libraries = self._graph.leading_to(reach.packages - {"scouthost", *sys.stdlib_module_names})
        unheard = [each for each in reach.statements if each.facts.runs_a_file or _calls_any(each, to_libraries)]
        return [*opened, *project_files(self._files_named_by(unheard), self._finder.root)]

    def _files_named_by(self, statements: list[Statement]) -> set[str]:
        """Native libraries and importlib open files unheard, so the literals behind the calls stand in for that."""
        called = Reach(self._graph).follow(name for each in statements for name in _calls(each))
        behind = [each.facts for each in (*statements, *called.statements)]
        sources = (self._finder.locate(module) for module in {each.module for each in statements})
        starts = {str(self._finder.root), *(str(each.file.parent) for each in sources if each and each.file)}
        below = {os.path.join(start, each.folder_name) for start in starts for each in behind if each.folder_name}
        folders = {os.path.normpath(each) for each in (*starts, *filter(os.path.isdir, below))}
        names = {name for each in behind for name in each.file_names}
        paths = (os.path.join(folder, name) for folder in folders for name in names)
        return {os.path.normpath(path) for path in paths if os.path.isfile(path)}


def _acts(statement: Statement) -> bool:
    return statement.facts.role == "effect" or bool(statement.facts.runs)


def _calls(statement: Statement) -> Iterator[Name]:
    return (Name(statement.module, chain) for chain in statement.facts.runs)


def _calls_any(statement: Statement, vertices: set[Vertex]) -> bool:
    return not vertices.isdisjoint(_calls(statement))
