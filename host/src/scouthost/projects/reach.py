"""The closure of some names in a project: the statements that bind them, through imports, to any depth."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from scouthost.projects.namespace import Namespace
from scouthost.projects.syntax import Chain, Imported, Statement


class Reach:
    """What has been reached so far.

    Attributes:
        statements: Definitions and effects.
        imports: For each top-level import statement, those of its names that were used.
        modules: The project modules that are imported on the way.
        packages: The installed top-level modules that are used.
    """

    def __init__(self, namespace: Namespace, statements_of: Callable[[str], list[Statement]]) -> None:
        self.statements: set[Statement] = set()
        self.imports: dict[Statement, set[Imported]] = {}
        self.modules: set[str] = set()
        self.packages: set[str] = set()
        self._namespace = namespace
        self._statements_of = statements_of
        self._followed: set[tuple[str, Chain]] = set()
        self._pending: list[tuple[str, Chain]] = []

    def follow(self, module: str, chains: Iterable[Chain]) -> Reach:
        """Add what these names of a module stand for. The empty chain is the whole module."""
        self._pending += ((module, chain) for chain in chains)
        while self._pending:
            if (step := self._pending.pop()) not in self._followed:
                self._followed.add(step)
                self._look_up(*step)
        return self

    def add(self, statements: Iterable[Statement]) -> None:
        for statement in statements:
            self._include(statement)
        self.follow("", ())

    def _look_up(self, module: str, chain: Chain) -> None:
        self._enter(module)
        if self._is_package(module):
            if not chain or chain[0] in ("__path__", "__name__", "__dict__"):
                self._pending += ((child, ()) for child in self._namespace.submodules(module))
            elif self._namespace.locate(child := f"{module}.{chain[0]}"):
                self._pending.append((child, chain[1:]))
        is_whole = not chain or chain[0] == "__dict__"
        for statement in self._statements_of(module):
            if statement.role == "import":
                for imported in statement.imports:
                    if is_whole or imported.name in (chain[0], "*"):
                        self.imports.setdefault(statement, set()).add(imported)
                        self._follow_import(imported, chain if imported.name == "*" else chain[1:])
            elif is_whole or chain[0] in statement.binds or "__getattr__" in statement.binds:
                self._include(statement)

    def _include(self, statement: Statement) -> None:
        if statement in self.statements:
            return
        self.statements.add(statement)
        self._pending += ((statement.module, chain) for chain in statement.uses)
        for imported in statement.imports:
            # A name imported at the top level, as under `try:`, is there for other statements to use as they like.
            is_private = statement.role == "definition" and not statement.is_dynamic
            for chain in statement.uses_of(imported.name) or [("", "__file__")] if is_private else [()]:
                self._follow_import(imported, chain[1:])
        if statement.is_dynamic:
            self._pending.append((statement.module, ()))
        if (names := statement.imported_by_text) is not None:
            self._pending += ((name, ()) for name in filter(self._namespace.owns, names or self._namespace.top_names()))
            self.packages.update(name.partition(".")[0] for name in names if not self._namespace.owns(name))

    def _follow_import(self, imported: Imported, rest: Chain) -> None:
        top, *path = tuple(part for part in imported.target if part != "*") or ("",)
        if not top or not self._namespace.owns(top):
            self.packages.add(top)
            return
        self._enter(imported.module)
        self._pending.append((top, (*path, *rest)))
        if imported.name == "*":
            self._pending.append((top, (*path, "__all__")))

    def _enter(self, module: str) -> None:
        """Note that a module is imported, and with it its parents and all that it imports."""
        pending = [module]
        for name in pending:
            if name and name not in self.modules and self._namespace.locate(name):
                self.modules.add(name)
                pending.append(name.rpartition(".")[0])
                for statement in self._statements_of(name):
                    for imported in statement.imports if statement.role != "definition" else ():
                        pending += self._modules_loaded_by(imported)

    def _modules_loaded_by(self, imported: Imported) -> list[str]:
        if not imported.module or not self._namespace.owns(imported.module):
            return []
        return [imported.module, ".".join(imported.target)] if self._is_package(imported.module) else [imported.module]

    def _is_package(self, module: str) -> bool:
        source = self._namespace.locate(module)
        return source is not None and source.is_package
