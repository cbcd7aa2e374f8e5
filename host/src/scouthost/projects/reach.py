"""Which project code a task can reach, and so which edits must recompute it.

A task reaches the statements that bind the names it uses, through imports, to any depth. It also reaches what may
alter those values while modules load: the bare statements of each module that it imports, and any statement elsewhere
that calls into state which it uses, such as a decorator that fills a registry.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence

from scouthost.projects.namespace import Namespace
from scouthost.projects.packages import Code, package_version
from scouthost.projects.syntax import Chain, Imported, Statement, read_statements
from scouthost.projects.watch import Watch


class CodeIndex:
    """The parsed modules of one revision."""

    def __init__(self, namespace: Namespace, watch: Watch, loaded: Sequence[str]) -> None:
        self.namespace = namespace
        self._watch = watch
        self._loaded = loaded
        self._statements: dict[str, list[Statement]] = {}
        self._run_at_load: dict[Statement, set[Statement]] = {}

    def code(self, module: str, name: str | None) -> Code:
        """The code behind a module's global; with no name, behind the whole module."""
        reach = _Reach(self)
        reach.follow(module, [(name,) if name else ()])
        while more := [each for each in self._candidates(reach) if self._may_alter(each, reach)]:
            reach.add(more)
        return self._describe(reach)

    def statements(self, module: str) -> list[Statement]:
        if module not in self._statements:
            source = self.namespace.locate(module)
            found = read_statements(source.content, module, source.is_package) if source else []
            self._statements.setdefault(module, found)
        return self._statements[module]

    def _candidates(self, reach: _Reach) -> Iterable[Statement]:
        for module in {*self._loaded, *reach.modules}:
            others = (each for each in self.statements(module) if each not in reach.statements)
            yield from (each for each in others if each.role == "effect" or each.runs)

    def _may_alter(self, statement: Statement, reach: _Reach) -> bool:
        if statement.role == "effect" and statement.module in reach.modules:
            return True
        if statement not in self._run_at_load:
            called = _Reach(self)
            called.follow(statement.module, statement.runs)
            self._run_at_load[statement] = called.statements | {statement}
        run = self._run_at_load[statement]
        shared = run & reach.statements
        return bool(shared) and (any(not each.is_fixed for each in shared) or any(each.rebinds for each in run))

    def _describe(self, reach: _Reach) -> Code:
        parts: dict[str, str] = {}
        for module, name, target in sorted(reach.aliases):
            parts[f"{module}:{name}"] = f"{parts.get(f'{module}:{name}', '')}<{'.'.join(target)}>"
        for module in reach.modules:
            reached = [each for each in self.statements(module) if each in reach.statements]
            labels = [",".join(each.binds) or "<statement>" for each in reached]
            for label, each in zip(labels, reached, strict=True):
                parts[f"{module}:{label}"] = parts.get(f"{module}:{label}", "") + each.digest
            # Order matters only where a value is built in several steps.
            if len(set(labels)) < len(labels) or any(each.role == "effect" for each in reached):
                parts[f"{module}:<order>"] = hashlib.sha256(" ".join(labels).encode()).hexdigest()[:16]
            for file in self.namespace.data_files.get(module, ()) if reached and module in self._loaded else ():
                parts[f"file {file.relative_to(self.namespace.root)}"] = self._watch.digest(file) or "missing"
        versions = {f"package {top}": package_version(top, self._watch) for top in reach.packages}
        parts |= {label: version.text for label, version in versions.items() if version}
        return Code.of(parts, outdated=any(version.outdated for version in versions.values() if version))


class _Reach:
    """The closure of some names: statements, imported names, project modules and installed packages."""

    def __init__(self, index: CodeIndex) -> None:
        self.statements: set[Statement] = set()
        self.aliases: set[tuple[str, str, Chain]] = set()
        self.modules: set[str] = set()
        self.packages: set[str] = set()
        self._index = index
        self._followed: set[tuple[str, Chain]] = set()
        self._pending: list[tuple[str, Chain]] = []

    def follow(self, module: str, chains: Iterable[Chain]) -> None:
        self._pending += ((module, chain) for chain in chains)
        while self._pending:
            if (step := self._pending.pop()) not in self._followed:
                self._followed.add(step)
                self._look_up(*step)

    def add(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self._include(statement)
        self.follow("", ())

    def _look_up(self, module: str, chain: Chain) -> None:
        self._enter(module)
        if chain and self._is_package(module) and self._index.namespace.locate(child := f"{module}.{chain[0]}"):
            self._pending.append((child, chain[1:]))
        for statement in self._index.statements(module):
            if statement.role == "import":
                for imported in statement.imports:
                    if not chain or imported.name in (chain[0], "*"):
                        self._follow_import(module, imported, chain if imported.name == "*" else chain[1:])
            elif not chain or chain[0] in statement.binds or "__getattr__" in statement.binds:
                self._include(statement)

    def _is_package(self, module: str) -> bool:
        source = self._index.namespace.locate(module)
        return source is not None and source.is_package

    def _include(self, statement: Statement) -> None:
        if statement not in self.statements:
            self.statements.add(statement)
            self._pending += ((statement.module, chain) for chain in statement.uses)
            for imported in statement.imports:
                self._follow_import(statement.module, imported, ())
            if statement.is_dynamic:
                self._pending.append((statement.module, ()))

    def _follow_import(self, module: str, imported: Imported, rest: Chain) -> None:
        top, *path = (*(part for part in imported.target if part != "*"), *rest) or ("",)
        self.aliases.add((module, imported.name if imported.name != "*" else f"*{imported.module}", imported.target))
        if not top or not self._index.namespace.owns(top):
            self.packages.add(top)
            return
        self._enter(imported.module)
        self._pending.append((top, tuple(path)))
        if imported.module.startswith(".".join((top, *path, ""))):  # `import a.b`, with `a` then used as a whole
            self._pending.append((imported.module, ()))

    def _enter(self, module: str) -> None:
        """Note that a module is imported, and with it its parents and all that it imports."""
        pending = [module]
        for name in pending:
            if name and name not in self.modules and self._index.namespace.locate(name):
                self.modules.add(name)
                pending.append(name.rpartition(".")[0])
                imports = (
                    found for each in self._index.statements(name) if each.role == "import" for found in each.imports
                )
                for imported in imports:
                    if imported.module and self._index.namespace.owns(imported.module):
                        is_package = self._is_package(imported.module)
                        pending += [imported.module, ".".join(imported.target)] if is_package else [imported.module]
