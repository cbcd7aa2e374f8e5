"""A loaded module as its top-level statements: what each binds and names, and whether running it can matter."""

from __future__ import annotations

import ast
import copy
import hashlib
import importlib.util
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

from scouthost.base.parsing import parse_python

_TASK = "scouthost.tasks.declare.task"
_DEPENDENCIES = ("scouthost_hookspecs.tasks.Dep", "scouthost_hookspecs.tasks.Dep.each")
# Calling one of these changes nothing but what it returns.
_INERT = {
    *(_TASK, *_DEPENDENCIES, "scouthost.tasks.declare.alias", "scouthost.tasks.declare.PathUse"),
    *("scouthost_hookspecs.tasks.Workflow", "scouthost_hookspecs.tasks.Workflow.include"),
    *("builtins.property", "builtins.staticmethod", "builtins.classmethod", "contextlib.contextmanager"),
    *("functools.cache", "functools.lru_cache", "functools.cached_property", "pathlib.Path", "pathlib._local.Path"),
    *("dataclasses.dataclass", "dataclasses.field", "attr._next_gen.define", "attr._next_gen.field", "enum.auto"),
}
# Python's own ways to reach a module's globals without naming them.
_REFLECTIVE_NAMES = {"globals", "eval", "exec", "__import__", "getmodule", "modules"}
_REFLECTIVE_ATTRIBUTES = {"__globals__", "f_globals", "getmodule", "modules", "__subclasses__"}
_Function = ast.FunctionDef | ast.AsyncFunctionDef
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.comprehension)


class Uses(NamedTuple):
    """What a statement may refer to.

    Attributes:
        names: Globals, each with the module that holds it.
        words: Attributes and the words in its strings, any of which may be a global of a module that it can see.
        is_reflective: Whether it may take anything at all from a module.
    """

    names: set[tuple[str, str]]
    words: set[str]
    is_reflective: bool


class Statement:
    """One top-level statement, or one name of an import.

    Attributes:
        binds: The globals that it defines. `*` stands for any.
        always_counts: False only where it is known to do nothing but define those.
    """

    def __init__(self, module: Module, node: ast.stmt, binds: Sequence[str], always_counts: bool) -> None:
        self.module = module
        self.node = node
        self.binds = binds
        self.always_counts = always_counts

    @cached_property
    def digest(self) -> str:
        """A digest of its syntax, in which comments and formatting have no part."""
        try:
            text = ast.dump(self.node)
        except RecursionError:  # as for a sum of 500 terms
            text = repr(self.module.source)
        # What it finds from its own place changes when the file is promoted.
        place = self.module.file if "'__file__'" in text else ""
        # An import inside it may be optional, and then it matters whether the project has that module.
        found = ",".join(self.module.project_imports_in(self.node))
        return hashlib.sha256(f"{text}{place}{found}".encode(errors="surrogatepass")).hexdigest()[:16]

    @cached_property
    def uses(self) -> Uses:
        module, nodes = self.module, list(ast.walk(self.node))
        inside_chains = {node.value for node in nodes if isinstance(node, ast.Attribute)}
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        local_uses = _local_uses(self.node, nodes)
        names, words, is_reflective = set(), set(), False
        for node in nodes:
            if isinstance(node, ast.Name) and node not in local_uses:
                names.add((module.name, node.id))
                is_reflective |= node.id in _REFLECTIVE_NAMES or (self.always_counts and node.id in ("vars", "locals"))
            elif isinstance(node, ast.Attribute):
                words.add("__doc__" if node.attr == "getdoc" else node.attr)
                is_reflective |= node.attr in _REFLECTIVE_ATTRIBUTES
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                words.update(re.findall(r"[^\W\d]\w*", node.value))
            elif isinstance(node, ast.ImportFrom):
                names.update((module.origin_of(node), alias.name) for alias in node.names)
            if isinstance(node, ast.Name | ast.Attribute) and node not in inside_chains:
                is_reflective |= module.is_project_module(node)
        return Uses(names, words, is_reflective)


class Module:
    """A module of the project, from the source that it ran and the globals that it has now.

    Args:
        loaded: All of the project's modules that have loaded.

    Attributes:
        imports: The top-level names of all that it imports, anywhere.
    """

    def __init__(self, name: str, file: str, source: bytes, loaded: Mapping[str, ModuleType]) -> None:
        self.name = name
        self.file = file
        self.source = source
        self.imports: set[str] = set()
        # A module that failed is gone from Python, but what it did until then has been done.
        self._values: Mapping[str, Any] = getattr(loaded.get(name), "__dict__", {})
        self._loaded = loaded
        self._aliases: dict[str, set[str]] = {}
        self._removed_deps: dict[ast.AST, list[ast.expr]] = {}
        tree = parse_python(source)
        for node in _imports_in(tree.body):
            self._note_import(node)
        self.statements = [statement for node in tree.body for statement in self._statements_of(node)]
        self.definitions: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for bound in statement.binds:
                self.definitions.setdefault(bound, []).append(statement)

    def origin_of(self, node: ast.ImportFrom) -> str:
        package = self.name if self.file.endswith("__init__.py") else self.name.rpartition(".")[0]
        try:
            return importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:
            return ""

    def is_project_module(self, node: ast.Name | ast.Attribute) -> bool:
        """Return whether an expression is a module of the project as a whole, or its dictionary."""
        first, *rest = [name for name in _chain(node) if name != "__dict__"] or [""]
        # It may be a global, or imported inside a function; and another module may have passed it on.
        meanings = [_attribute_of(self._values.get(first), rest)]
        for target in self._aliases.get(first, ()):
            top, *below = target.split(".")
            meanings.append(_attribute_of(self._loaded.get(top), [*below, *rest]))
            meanings.append(self._loaded.get(".".join((target, *rest))))
        return any(type(meaning) is ModuleType and meaning.__name__ in self._loaded for meaning in meanings)

    def declaration_of(self, task: Statement) -> list[ast.AST]:
        """Return the parts of a task that run before any job does: its defaults and its `Dep`s."""
        if isinstance(task.node, _Function):
            return [task.node.args, *self._removed_deps.get(task.node, ())]
        return [task.node]

    def project_imports_in(self, statement: ast.stmt) -> Iterator[str]:
        """Yield the project's loaded modules that are imported within a compound statement."""
        if isinstance(statement, ast.Import | ast.ImportFrom):
            return
        for node in _imports_in([statement]):
            for alias in node.names:
                target = self._target_of(node, alias)
                for name in (target.rpartition(".")[0], target):
                    if name in self._loaded:
                        yield name

    def _target_of(self, node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
        return f"{self.origin_of(node)}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name

    def _note_import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            target = self._target_of(node, alias)
            top = target.partition(".")[0]
            self.imports.add(top)
            # `import a.b` binds `a` to the package, whereas the other forms bind their name to the target itself.
            is_whole = alias.asname or isinstance(node, ast.ImportFrom)
            self._aliases.setdefault(_name_bound_by(alias), set()).add(target if is_whole else top)

    def _statements_of(self, node: ast.stmt) -> Iterator[Statement]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                is_future = getattr(node, "module", None) == "__future__"  # which changes what any name means
                yield Statement(self, single, ["*" if is_future else _name_bound_by(alias)], always_counts=False)
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            yield Statement(self, node, ["__doc__"], always_counts=False)
        elif not _is_only_for_scripts(node):
            binds = _bound_by(node)
            is_definition = self._only_defines(node) and not any(name.startswith("__") for name in binds)
            if is_definition and isinstance(node, _Function):
                yield from self._strip_task(node)
            yield Statement(self, node, binds, always_counts=not is_definition)

    def _only_defines(self, node: ast.stmt) -> bool:
        """Return whether it is a function, a class or a literal constant, and nothing else happens when it runs."""
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr):
            is_plain = node.value is None or isinstance(node.value, ast.Call) or _is_literal(node.value)
        else:
            is_plain = isinstance(node, _Function | ast.ClassDef)
        return is_plain and not any(map(self._may_act, _evaluated_at_once(node)))

    def _may_act(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return self._meaning(node.func) not in _INERT
        if isinstance(node, ast.Attribute | ast.Subscript):
            return not isinstance(node.ctx, ast.Load)
        if isinstance(node, ast.ClassDef):
            # A base class hears of its subclasses, but those of the standard library keep no register of them.
            bases = (self._meaning(base).partition(".")[0] for base in node.bases)
            if node.keywords or not all(base in ("builtins", "typing", "enum") for base in bases):
                return True
        decorators = getattr(node, "decorator_list", ())
        is_decorated = any(
            self._meaning(decorator) not in _INERT for decorator in decorators if not isinstance(decorator, ast.Call)
        )
        return is_decorated or isinstance(node, ast.NamedExpr | ast.Global | ast.AugAssign)

    def _strip_task(self, node: _Function) -> Iterator[Statement]:
        """Take from a task what cannot change its result: its options, its `Dep`s, and its docstring unless used."""
        others = [
            decorator
            for decorator in node.decorator_list
            if self._meaning(getattr(decorator, "func", decorator)) != _TASK
        ]
        if len(others) == len(node.decorator_list):
            return
        node.decorator_list = others
        for annotation in ast.walk(node.args):
            if isinstance(annotation, ast.Tuple):
                for item in list(annotation.elts):
                    if self._meaning(getattr(item, "func", item)) in _DEPENDENCIES:
                        annotation.elts.remove(item)
                        self._removed_deps.setdefault(node, []).append(item)
        if ast.get_docstring(node) is not None:
            yield Statement(self, node.body.pop(0), ["__doc__"], always_counts=False)

    def _meaning(self, node: ast.expr) -> str:
        """Return the qualified name of the function or class that a dotted name stands for. No code is run."""
        first, *rest = _chain(node) or [""]
        value = _attribute_of(self._values.get(first, self._values.get("__builtins__", {}).get(first)), rest)
        value = getattr(value, "func", value) if type(value).__name__ == "partial" else value  # as attrs.frozen
        if not (inspect.isfunction(value) or isinstance(value, type | staticmethod)):
            return ""
        return f"{value.__module__}.{getattr(value, '__qualname__', '')}"


def _is_only_for_scripts(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"


def _attribute_of(value: Any, names: Sequence[str]) -> Any:
    """Follow some attributes without running any code, and return None if one is missing."""
    for name in names:
        if value is None:
            break
        value = inspect.getattr_static(value, name, None)
    return value


def _chain(node: ast.expr) -> list[str]:
    """Return `a.b.c` as its three names, and nothing for any other kind of expression."""
    names: list[str] = []
    while isinstance(node, ast.Attribute):
        names.insert(0, node.attr)
        node = node.value
    return [node.id, *names] if isinstance(node, ast.Name) else []


def _name_bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _bound_by(node: ast.stmt) -> list[str]:
    if isinstance(node, _Function | ast.ClassDef):
        return [node.name]
    targets = []
    if isinstance(node, ast.Assign):
        targets = node.targets
    elif isinstance(node, ast.AnnAssign):
        targets = [node.target]

    names = []
    for target in targets:
        for part in ast.walk(target):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                names.append(part.id)
    return names


def _is_literal(node: ast.expr) -> bool:
    try:
        ast.literal_eval(node)
    except (ValueError, TypeError, RecursionError):
        return False
    return True


def _imports_in(statements: Sequence[ast.stmt]) -> Iterator[ast.Import | ast.ImportFrom]:
    pending: list[ast.AST] = list(statements)
    for node in pending:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, field, ())


def _evaluated_at_once(statement: ast.stmt) -> Iterator[ast.AST]:
    """Yield the parts that run with the statement itself, which the bodies of its functions do not."""
    pending: list[ast.AST] = [statement]
    for node in pending:
        yield node
        later: Sequence[ast.AST] = ()
        if isinstance(node, _Function):
            later = node.body
        elif isinstance(node, ast.Lambda):
            later = [node.body]
        pending += (child for child in ast.iter_child_nodes(node) if child not in later)


def _local_uses(statement: ast.stmt, nodes: Sequence[ast.AST]) -> set[ast.AST]:
    """Return the names in a function's body that are certainly its own parameters and variables."""
    if not isinstance(statement, _Function) or any(isinstance(node, ast.Global) for node in nodes):
        return set()
    arguments = statement.args
    own = {argument.arg for argument in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)}
    pending: list[ast.AST] = list(statement.body)
    for node in pending:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            own.add(node.id)
        elif not isinstance(node, _SCOPES):
            pending += ast.iter_child_nodes(node)
    body = (node for part in statement.body for node in ast.walk(part))
    return {node for node in body if isinstance(node, ast.Name) and node.id in own}
