"""What leads to what in a project's code, through names and imports, and the closure of some names in that graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scouthost.projects.finder import ModuleFinder
from scouthost.projects.parsed import ParsedModules
from scouthost.projects.statement import ANY_MODULE, Chain, Imported, Statement


class Name(NamedTuple):
    """What a chain stands for in a module. The empty chain is the whole module."""

    module: str
    chain: Chain


class Loaded(NamedTuple):
    """That a module is imported, and with it its parents and all that it imports."""

    module: str


class UsedImport(NamedTuple):
    """One name of a top-level import statement."""

    statement: Statement
    imported: Imported


Vertex = Name | Loaded | UsedImport | Statement | str
"""A plain string is an installed top-level module."""


class CodeGraph:
    """The edges of each vertex are found once, however many closures pass through it."""

    def __init__(self, finder: ModuleFinder, modules: ParsedModules) -> None:
        self._finder = finder
        self._modules = modules
        self._forward: dict[Vertex, list[Vertex]] = {}
        self._backward: dict[Vertex, list[Vertex]] = defaultdict(list)

    def after(self, vertex: Vertex) -> list[Vertex]:
        if vertex not in self._forward:
            self._forward[vertex] = list(self._edges(vertex))
            for each in self._forward[vertex]:
                self._backward[each].append(vertex)
        return self._forward[vertex]

    def leading_to(self, targets: Iterable[Vertex]) -> set[Vertex]:
        """Of the vertices that some `Reach` has passed through, those from which a target is reached."""
        found = set(pending := list(targets))
        for vertex in pending:
            for each in self._backward.get(vertex, ()):
                if each not in found:
                    found.add(each)
                    pending.append(each)
        return found

    def _edges(self, vertex: Vertex) -> Iterable[Vertex]:
        if isinstance(vertex, Name):
            return self._meanings(*vertex)
        if isinstance(vertex, Statement):
            return self._needs(vertex)
        return self._loaded_with(vertex.module) if isinstance(vertex, Loaded) else ()

    def _meanings(self, module: str, chain: Chain) -> Iterator[Vertex]:
        yield from self._loading(module)
        if self._is_package(module):
            if not chain or chain[0] in ("__path__", "__dict__"):
                yield from (Name(child, ()) for child in self._finder.submodules(module))
            elif self._finder.locate(child := f"{module}.{chain[0]}"):
                yield Name(child, chain[1:])
        parsed = self._modules[module]
        if not chain or chain[0] == "__dict__":
            imports = [each for same_name in parsed.imports.values() for each in same_name]
            yield from (each for each in parsed.statements if each.facts.role != "import")
        else:
            imports = [*parsed.imports.get(chain[0], ()), *parsed.imports.get("*", ())]
            yield from (*parsed.definitions.get(chain[0], ()), *parsed.definitions.get("__getattr__", ()))
        for statement, imported in imports:
            yield UsedImport(statement, imported)
            yield from self._behind_import(imported, chain if imported.name == "*" else chain[1:])

    def _needs(self, statement: Statement) -> Iterator[Vertex]:
        module, facts, owns = statement.module, statement.facts, self._finder.owns
        yield from (Name(module, chain) for chain in facts.uses)
        # A name imported at the top level, as under `try:`, is there for other statements to use as they like.
        is_private = facts.role == "definition" and not facts.is_dynamic
        for imported in facts.imports:
            rests = [chain[1:] for chain in facts.import_uses if chain[0] == imported.name]
            # An import that is never used reaches no name, but still loads its module.
            for rest in rests or [("__file__",)] if is_private else [()]:
                yield from self._behind_import(imported, rest)
        if facts.is_dynamic:
            yield Name(module, ())
        for name in facts.imported_by_text:
            if name == ANY_MODULE:
                yield from self._everything()
            else:
                yield Name(name, ()) if owns(name) else name.partition(".")[0]

    def _everything(self) -> Iterator[Vertex]:
        return (Name(name, ()) for name in self._finder.top_names())

    def _behind_import(self, imported: Imported, rest: Chain) -> Iterator[Vertex]:
        *holder, name = imported.target
        top = holder[0] if holder else name.strip("*")
        if not top or not self._finder.owns(top):
            yield top
            if imported.target == ("importlib", "import_module") and imported.name != name:
                yield from self._everything()  # under another name, its calls are not recognized
            return
        yield from self._loading(imported.module)
        # The name is looked up in the module that holds it, not from the top package down: that package may import it
        # in turn, and the chain would grow for ever.
        if not holder:
            yield Name(name, rest)
        elif name == "*":
            yield from (Name(imported.module, rest), Name(imported.module, ("__all__",)))
        else:
            yield Name(".".join(holder), (name, *rest))

    def _loaded_with(self, module: str) -> Iterator[Vertex]:
        yield from self._loading(module.rpartition(".")[0])
        for statement in self._modules[module].statements:
            for imported in statement.facts.imports if statement.facts.role != "definition" else ():
                if imported.module and self._finder.owns(imported.module):
                    yield from self._loading(imported.module)
                    if self._is_package(imported.module):
                        yield from self._loading(".".join(imported.target))

    def _loading(self, module: str) -> list[Loaded]:
        return [Loaded(module)] if module and self._finder.locate(module) else []

    def _is_package(self, module: str) -> bool:
        source = self._finder.locate(module)
        return source is not None and source.is_package


class Reach:
    """What has been reached so far.

    Attributes:
        statements: Definitions and effects.
        imports: The top-level imports that were used.
        modules: The project modules that are imported on the way.
        packages: The installed top-level modules that are used.
    """

    def __init__(self, graph: CodeGraph) -> None:
        self.statements: set[Statement] = set()
        self.imports: set[UsedImport] = set()
        self.modules: set[str] = set()
        self.packages: set[str] = set()
        self._graph = graph
        self._seen: set[Vertex] = set()

    def follow(self, starts: Iterable[Vertex]) -> Reach:
        pending = list(starts)
        while pending:
            if (vertex := pending.pop()) in self._seen:
                continue
            pending += self._graph.after(vertex)
            self._seen.add(vertex)
            if isinstance(vertex, Statement):
                self.statements.add(vertex)
            elif isinstance(vertex, UsedImport):
                self.imports.add(vertex)
            elif isinstance(vertex, Loaded):
                self.modules.add(vertex.module)
            elif isinstance(vertex, str):
                self.packages.add(vertex)
        return self
