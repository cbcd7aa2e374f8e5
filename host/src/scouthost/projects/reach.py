"""Which of a project's loaded code counts for a task.

All of it does, but for the functions, classes and literal constants that nothing which counts names. What syntax cannot
show is not guessed at: a job that is seen to look code up in another way rests on all of it.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from scouthost.base.digests import digest_json
from scouthost.projects.statements import Module, Statement

_MOST_NAMED = 50
_FILE_TIMES = {"st_mtime", "st_mtime_ns", "st_ctime", "st_ctime_ns", "getmtime", "getctime"}
_CLOCK_AND_CHANCE = {
    *("now", "utcnow", "today", "time", "time_ns", "strftime", "localtime", "gmtime", "ctime"),
    *("uuid1", "uuid4", "urandom", "token_hex", "random", "randint", "randrange", "getrandbits", "choice", "mkdtemp"),
}


class Declaring(NamedTuple):
    """What the code behind tasks' defaults and dependencies does that no observer can see.

    Attributes:
        asks_clock: Whether it calls one of the usual functions for the time or for chance.
        with_times: Whether it may use the time of a file.
    """

    asks_clock: bool
    with_times: bool


class Reach:
    """The modules of one load, in the order in which they began to run.

    Attributes:
        imports: The top-level names of all that they import.
    """

    def __init__(self, modules: Mapping[str, Module]) -> None:
        self.imports = {top for module in modules.values() for top in module.imports}
        self._modules = modules
        self._visible: dict[str, list[Module]] = {}

    def behind(self, module: str, name: str | None) -> set[Statement]:
        """Return the statements that count for one of a module's globals. Without a name, all do."""
        if name is None or module not in self._modules:
            return self._everything
        return self._follow(self._definitions(module, name), self._always)

    def behind_declarations(self, tasks: Iterable[tuple[str, str | None]]) -> Declaring:
        """Tell what decides some tasks' defaults and dependencies. The tasks' own bodies and classes are left out."""
        visited: set[Statement] = set()
        for module, name in tasks:
            visited.update(self._modules[module].definitions.get(name or "", ()) if module in self._modules else ())
        pending = [(task.module, task.module.declaration_of(task)) for task in visited]

        all_names: set[str] = set()
        called: set[str] = set()
        for user, parts in pending:
            nodes = [node for part in parts for node in ast.walk(part)]
            names = set(map(_name_in, nodes))
            all_names |= names
            called.update(_name_in(node.func) for node in nodes if isinstance(node, ast.Call))
            for visible in self._visible_from(user):
                for name in names & visible.definitions.keys():
                    for statement in set(visible.definitions[name]) - visited:
                        visited.add(statement)
                        if not isinstance(statement.node, ast.ClassDef):
                            pending.append((visible, [statement.node]))
        return Declaring(asks_clock=bool(called & _CLOCK_AND_CHANCE), with_times=bool(all_names & _FILE_TIMES))

    def parts(self, statements: set[Statement]) -> dict[str, str]:
        """Return a digest for each of them, under a name that `job why` can show."""
        parts: dict[str, str] = {}
        acting = []
        for module in self._modules.values():
            counting = [statement for statement in module.statements if statement in statements]
            own: dict[str, str] = {}
            for statement in counting:
                label = f"{module.name}:{','.join(statement.binds) or '<statement>'}"
                own[label] = own.get(label, "") + statement.digest
            # Where statements do more than define names, their order counts too, and that of their modules.
            if any(map(_depends_on_order, counting)):
                acting.append(module.name)
                own[f"{module.name}:<order>"] = digest_json(list(_order_of(module, statements)))[:16]
            # Every record repeats these, so a large module gets one digest for all.
            parts |= own if len(own) <= _MOST_NAMED else {f"{module.name}:<module>": digest_json(own)[:16]}

        if len(acting) > 1:
            parts["<order of modules>"] = digest_json(acting)[:16]
        return parts

    @cached_property
    def _everything(self) -> set[Statement]:
        return {statement for module in self._modules.values() for statement in module.statements}

    @cached_property
    def _always(self) -> set[Statement]:
        return self._follow((statement for statement in self._everything if statement.always_counts), set())

    def _follow(self, starts: Iterable[Statement], known: set[Statement]) -> set[Statement]:
        """Return the known statements, the starts, and all that those name, directly or not."""
        reached, pending = set(known), list(starts)
        for statement in pending:
            if statement in reached:
                continue
            reached.add(statement)
            uses = statement.uses
            if uses.is_reflective:
                return self._everything
            for module, name in uses.names:
                pending += self._definitions(module, name)
            # An attribute or a word in a string may name a global of any module that the statement can get at.
            for visible in self._visible_from(statement.module):
                for word in uses.words & visible.definitions.keys():
                    pending += visible.definitions[word]
        return reached

    def _definitions(self, module: str, name: str) -> list[Statement]:
        """Return the statements that may define a name.

        A name may also have come from `import *`, which then takes all that its module has.
        """
        definitions = self._modules[module].definitions if module in self._modules else {}
        if name == "*":
            return [statement for statements in definitions.values() for statement in statements]
        return [*definitions.get(name, ()), *definitions.get("*", ())]

    def _visible_from(self, module: Module) -> list[Module]:
        """Return the module itself, and every package that it imports from, directly or not."""
        if module.name not in self._visible:
            visible, tops = [module], set[str]()
            for importer in visible:
                if new := importer.imports - tops:
                    tops |= new
                    visible += (other for other in self._modules.values() if other.name.partition(".")[0] in new)
            self._visible[module.name] = visible
        return self._visible[module.name]


def asks_for_file_times(statements: Iterable[Statement]) -> bool:
    """Return whether the code may use the time of a file.

    A system call does not show which of its metadata was wanted.
    """
    for statement in statements:
        if not _FILE_TIMES.isdisjoint([*statement.uses.words, *(name for _, name in statement.uses.names)]):
            return True
    return False


def _name_in(node: ast.AST) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name) if name != "*":
            return name
    return ""


def _depends_on_order(statement: Statement) -> bool:
    return statement.always_counts or ("*" in statement.binds and _foreign_import(statement) is not None)


def _order_of(module: Module, statements: set[Statement]) -> Iterator[object]:
    for statement in module.statements:
        if not isinstance(statement.node, ast.Import | ast.ImportFrom):
            if statement in statements:
                yield statement.binds
        elif name := _foreign_import(statement):
            yield name


def _foreign_import(statement: Statement) -> str | None:
    """Return the module that an import runs, unless it is one whose loading cannot matter."""
    node = statement.node
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return None
    name = statement.module.origin_of(node) if isinstance(node, ast.ImportFrom) else node.names[0].name
    top = name.partition(".")[0]
    return None if top in sys.stdlib_module_names or top == "scouthost" else name
