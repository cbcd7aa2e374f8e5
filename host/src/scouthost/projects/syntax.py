"""A module as a list of top-level statements, each with the names that it binds and uses."""

from __future__ import annotations

import ast
import hashlib
import re
import symtable
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from scouthost.projects.parsing import parse_python

Chain = tuple[str, ...]
"""A global name and the attributes taken from it: `helpers.text.clean` is three long."""

Role = Literal["import", "definition", "effect", "inert"]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_LOOKS_UP_BY_TEXT = (
    r"(?<![\w.])(?<!def )(globals\(|eval\(|exec\(|vars\(\)|locals\(\))"
    r"|\b(__import__|import_module|sys\.modules|__globals__)\b"
)


class Imported(NamedTuple):
    """One name that an import binds, the module that it loads, and the chain that the name stands for."""

    name: str
    module: str
    target: Chain


class Statement:
    """A top-level statement, without what cannot change a result: a task's docstring and options, and `Dep`s."""

    def __init__(self, node: ast.stmt, module: str, package: str, stripper: _Stripper) -> None:
        self.module = module
        self.role = _role(node, stripper)
        self._package = package
        self._node: ast.stmt = stripper.visit(node)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self._text.encode(errors="surrogatepass")).hexdigest()[:16]

    @cached_property
    def binds(self) -> list[str]:
        """The globals that it gives a value, now or when it is called."""
        declared = [name for node in ast.walk(self._node) if isinstance(node, ast.Global) for name in node.names]
        if isinstance(self._node, _DEFINITIONS):
            return [self._node.name, *declared]
        if isinstance(self._node, ast.Expr) and isinstance(self._node.value, ast.Constant):
            return ["__doc__"]
        symbols = self._symbols.get_symbols()
        return sorted({*declared, *(each.get_name() for each in symbols if each.is_assigned() or each.is_imported())})

    @cached_property
    def uses(self) -> set[Chain]:
        return self._chains([self._node]) | {(name,) for name in _quoted_annotation_names(self._node)}

    @cached_property
    def runs(self) -> set[Chain]:
        """What it may call, and so change, while the module loads."""
        node = self._node
        if self.role != "definition":
            return self.uses if self.role == "effect" else set()
        if isinstance(node, ast.ClassDef):
            body = (each for each in node.body if not isinstance(each, _FUNCTIONS) and _has_call(each))
            methods = (mark for each in node.body if isinstance(each, _FUNCTIONS) for mark in each.decorator_list)
            return self._chains([*node.decorator_list, *node.bases, *node.keywords, *body, *methods])
        if isinstance(node, _FUNCTIONS):
            return self._chains([*node.decorator_list, *filter(_has_call, node.args.defaults)])
        return self.uses if _has_call(node) else set()

    @cached_property
    def imports(self) -> list[Imported]:
        """Its imports, at any depth."""
        found = []
        for node in ast.walk(self._node):
            if isinstance(node, ast.Import):
                for each in node.names:
                    path = tuple(each.name.split("."))
                    found.append(Imported(each.asname or path[0], each.name, path if each.asname else path[:1]))
            elif isinstance(node, ast.ImportFrom):
                base = self._package.split(".")[: self._package.count(".") + 2 - node.level] if node.level else []
                path = tuple(filter(None, (*base, *(node.module or "").split("."))))
                found += [Imported(each.asname or each.name, ".".join(path), (*path, each.name)) for each in node.names]
        return found

    @cached_property
    def is_fixed(self) -> bool:
        """Whether the value that it binds is one that other statements cannot alter: a plain function or a literal."""
        if isinstance(self._node, _FUNCTIONS):
            return not self._node.decorator_list
        value = getattr(self._node, "value", None) if self.role == "definition" else None
        literal = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.operator, ast.unaryop, ast.Load)
        return value is not None and all(isinstance(node, literal) for node in ast.walk(value))

    @cached_property
    def rebinds(self) -> bool:
        """Whether it may give a new value to a name elsewhere, by `global` or through a module's attribute."""
        return any(
            isinstance(node, ast.Global)
            or (isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load))
            or (isinstance(node, ast.Name) and node.id == "setattr")
            for node in ast.walk(self._node)
        )

    @cached_property
    def altered(self) -> set[str]:
        """The globals that it stores into, or calls a method of only for the effect: `os.environ`, `random.seed`."""
        targets: list[ast.AST] = []
        for node in ast.walk(self._node):
            if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
                targets.append(node.value)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                targets.append(node.value.func)
        return {chain[0] for chain in self._chains(targets, self._globals | {each.name for each in self.imports})}

    @cached_property
    def texts(self) -> list[str]:
        """Its string literals, in order."""
        found = [each for each in ast.walk(self._node) if isinstance(each, ast.Constant) and type(each.value) is str]
        return [str(each.value) for each in sorted(found, key=lambda each: (each.lineno, each.col_offset))]

    def uses_of(self, name: str) -> set[Chain]:
        """How it uses a name that it imports for itself."""
        return self._chains([self._node], {name})

    @cached_property
    def is_dynamic(self) -> bool:
        """Whether it looks names up in a way that its syntax does not show."""
        return re.search(_LOOKS_UP_BY_TEXT, self._text) is not None

    @property
    def runs_a_file(self) -> bool:
        return re.search("spec_from_file_location|SourceFileLoader|run_path", self._text) is not None

    @property
    def imported_by_text(self) -> list[str] | None:
        """Its own package and the names in its literals, if it imports by text."""
        if not re.search("__import__|import_module", self._text):
            return None
        return [name for text in (self._package, *self.texts) if re.fullmatch(r"\w+(\.\w+)*", name := text.strip("."))]

    @cached_property
    def _text(self) -> str:
        return ast.unparse(self._node)

    @cached_property
    def _symbols(self) -> symtable.SymbolTable:
        return symtable.symtable(self._text, self.module, "exec")

    @cached_property
    def _globals(self) -> set[str]:
        names, tables = set(), [self._symbols]
        for table in tables:
            # A class body falls back on a global even for a name that it also assigns.
            sees_all = not isinstance(table, symtable.Function)
            names |= {each.get_name() for each in table.get_symbols() if sees_all or each.is_global()}
            tables += table.get_children()
        return names

    def _chains(self, nodes: Iterable[ast.AST], names: set[str] | None = None) -> set[Chain]:
        chains, pending = set(), list(nodes)
        for node in pending:
            attributes: Chain = ()
            while isinstance(node, ast.Attribute):
                attributes, node = (node.attr, *attributes), node.value
            if isinstance(node, ast.Name) and node.id in (self._globals if names is None else names):
                chains.add((node.id, *attributes))
            pending += ast.iter_child_nodes(node)
        return chains


def read_statements(source: bytes, module: str, is_package: bool, owns: Callable[[str], bool]) -> list[Statement]:
    try:
        tree = parse_python(source)
    except (SyntaxError, ValueError):
        # Importing it fails, and a task may catch that: all that is known of it is its bytes.
        tree = parse_python(f"print({hashlib.sha256(source).hexdigest()!r})")
    for node in tree.body:
        _shrink_data(node, source)
    package = module if is_package else module.rpartition(".")[0]
    stripper = _Stripper(_names_from_host(tree, owns), keep_docstrings=b"__doc__" in source or b"getdoc" in source)
    return [Statement(node, module, package, stripper) for node in tree.body if not _is_main_guard(node)]


def _shrink_data(node: ast.stmt, source: bytes) -> None:
    """A huge literal counts by its text, since analysing it would take longer than most jobs."""
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and (end := node.end_lineno):
        is_huge = end - node.lineno > 1000 or (node.end_col_offset or 0) > 20_000
        if is_huge and not any(isinstance(each, ast.Name) for each in ast.walk(node.value)):
            digest = hashlib.sha256(b"".join(source.splitlines(keepends=True)[node.lineno - 1 : end])).hexdigest()
            node.value = ast.fix_missing_locations(ast.List([ast.Constant(digest)], ast.Load()))


def _role(node: ast.stmt, stripper: _Stripper) -> Role:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "import"
    if isinstance(node, _DEFINITIONS):
        return "definition"
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if any(isinstance(each, ast.Attribute | ast.Subscript) for target in targets for each in ast.walk(target)):
            return "effect"
        return "inert" if stripper.host_name(node.value) == "Workflow" else "definition"
    if isinstance(node, ast.Expr):
        wires = _called(node.value).endswith(".include") and ast.unparse(node).endswith(".py')")
        return "inert" if wires or isinstance(node.value, ast.Constant) else "effect"
    return "definition" if type(node).__name__ == "TypeAlias" else "effect"


def _called(node: ast.AST | None) -> str:
    return ast.unparse(node.func) if isinstance(node, ast.Call) else ""


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"


def _quoted_annotation_names(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        for each in ast.walk(annotation) if annotation else ():
            if isinstance(each, ast.Constant) and isinstance(each.value, str):
                yield from re.findall(r"\w+", each.value)


def _names_from_host(tree: ast.Module, owns: Callable[[str], bool]) -> dict[str, str]:
    """What a module calls scouthost and its names. A project's own `task` or `Dep` must not be taken for ours."""
    names: dict[str, str] = {}
    for node in tree.body:
        if isinstance(node, ast.Import):
            names |= {each.asname or each.name: "" for each in node.names if each.name == "scouthost"}
        elif isinstance(node, ast.ImportFrom) and node.module == "scouthost":
            names |= {each.asname or each.name: each.name for each in node.names}
            names |= {name: name for name in ("task", "Dep", "Workflow") if "*" in names}
        elif isinstance(node, ast.ImportFrom):
            rebound = {each.asname or each.name for each in node.names}
            rebinds_all = "*" in rebound and (node.level or owns(node.module or ""))
            names = {name: ours for name, ours in names.items() if name not in rebound and not rebinds_all}
        elif isinstance(node, (*_DEFINITIONS, ast.Assign)):
            names.pop(ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name, None)
    return names


class _Stripper(ast.NodeTransformer):
    def __init__(self, from_host: dict[str, str], keep_docstrings: bool) -> None:
        self._keep_docstrings = keep_docstrings
        self._from_host = from_host

    def host_name(self, node: ast.expr | None) -> str | None:
        """The name of scouthost's that an expression is, or calls, such as `Dep.each`."""
        text = _called(node) or (ast.unparse(node) if isinstance(node, ast.Name | ast.Attribute) else "")
        first, dot, rest = text.partition(".")
        return f"{self._from_host[first]}{dot}{rest}".lstrip(".") if first in self._from_host else None

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, _FUNCTIONS) and "task" in map(self.host_name, node.decorator_list):
            # Any other docstring stays, since libraries make prompts and schemas of them.
            if not self._keep_docstrings and ast.get_docstring(node, clean=False) is not None:
                node.body = node.body[1:] or [ast.Pass()]
            node.decorator_list = [mark for mark in node.decorator_list if self.host_name(mark) != "task"]
        elif isinstance(node, ast.Subscript) and isinstance(parts := node.slice, ast.Tuple):
            # A dependency counts through its own job, which honours its pinned version and its effect.
            parts.elts = [each for each in parts.elts if self.host_name(each) not in ("Dep", "Dep.each")]
        return super().generic_visit(node)
