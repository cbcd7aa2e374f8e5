"""From a module's source to the facts about each of its top-level statements."""

from __future__ import annotations

import ast
import hashlib
import os
import re
import symtable
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from scouthost.projects.host_syntax import HostSyntax
from scouthost.projects.parsing import parse_python
from scouthost.projects.statement import Chain, Facts, Imported, Role
from scouthost.projects.text_imports import modules_named

N = TypeVar("N", bound=ast.AST)

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_LITERAL = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.operator, ast.unaryop, ast.Load)
_LOOKS_UP_BY_TEXT = (
    r"(?<![\w.])(?<!def )(globals\(|eval\(|exec\(|vars\(\)|locals\(\))"
    r"|\b(__import__|import_module|sys\.modules|__globals__)\b"
)
_EVALUATORS = ("eval", "evaluate", "sql", "ols", "glm", "from_formula")
_SQL_SOURCE = r"(?is)\A\s*(select|with|from)\b.*\b(from|select)\b"
# These set state, or hand it out, although their result is used.
_SETTERS = ("setdefault", "getcontext", "setlocale", "seterr", "seed", "manual_seed", "load_dotenv")
_MOST_PATH_PARTS = 4


def read_facts(source: bytes, package: str, owns: Callable[[str], bool]) -> list[Facts]:
    """`package` is what the module's relative imports start from; `owns` tells whether a module is the project's."""
    try:
        tree = parse_python(source)
    except (SyntaxError, ValueError):
        # Importing it fails, and a task may catch that: all that is known of it is its bytes.
        tree = parse_python(f"print({hashlib.sha256(source).hexdigest()!r})")
    for node in tree.body:
        _shrink_data(node, source)
    ours = HostSyntax(tree, owns, keep_docstrings=b"__doc__" in source or b"getdoc" in source)
    return [_facts(node, package, ours) for node in tree.body if not _is_main_guard(node)]


class _Nodes:
    """All the nodes of some trees, by class. One walk serves every question, since walking is what takes the time."""

    def __init__(self, trees: Iterable[ast.AST]) -> None:
        self._by_class: dict[type, list[Any]] = defaultdict(list)
        pending: list[Any] = list(trees)
        for node in pending:
            self._by_class[type(node)].append(node)
            for field in getattr(node, "_fields", ()):
                if isinstance(value := getattr(node, field, None), ast.AST):
                    pending.append(value)
                elif isinstance(value, list):
                    pending += value

    def of(self, cls: type[N]) -> list[N]:
        return self._by_class[cls]

    def chains(self) -> set[Chain]:
        """Each name, with all the attributes that are taken from it."""
        named: list[ast.expr] = [*self.of(ast.Attribute), *self.of(ast.Name)]
        inner = {each.value for each in self.of(ast.Attribute)}
        chains = set()
        for node in (each for each in named if each not in inner):
            attributes: Chain = ()
            while isinstance(node, ast.Attribute):
                attributes, node = (node.attr, *attributes), node.value
            if isinstance(node, ast.Name):
                chains.add((node.id, *attributes))
        return chains

    def stored_into(self) -> list[ast.expr]:
        """The objects whose attributes or items are assigned or deleted."""
        places: list[ast.Attribute | ast.Subscript] = [*self.of(ast.Attribute), *self.of(ast.Subscript)]
        return [each.value for each in places if not isinstance(each.ctx, ast.Load)]

    def texts(self) -> list[str]:
        """The string literals, in order."""
        found = [each for each in self.of(ast.Constant) if isinstance(each.value, str)]
        return [str(each.value) for each in sorted(found, key=lambda each: (each.lineno, each.col_offset))]


def _facts(node: ast.stmt, package: str, ours: HostSyntax) -> Facts:
    role = _role(node, ours)
    ours.strip(node)
    text, nodes = ast.unparse(node), _Nodes([node])
    symbols = symtable.symtable(text, "<unknown>", "exec")
    globals_ = _globals(symbols)
    imports = _imports(nodes, package)
    imported = {each.name for each in imports}
    chains, texts = nodes.chains(), nodes.texts()
    uses = sorted(
        {chain for chain in chains if chain[0] in globals_} | _quoted_annotations(nodes) | _quoted_expressions(nodes)
    )
    called_for_effect = [each.value.func for each in nodes.of(ast.Expr) if isinstance(each.value, ast.Call)]
    altered = {chain[0] for chain in _Nodes([*nodes.stored_into(), *called_for_effect]).chains()}
    altered |= {chain[0] for chain in chains if chain[-1] in _SETTERS}
    return Facts(
        role=role,
        digest=hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16],
        binds=_binds(node, nodes, symbols),
        uses=uses,
        runs=_runs(node, role, uses, globals_),
        imports=imports,
        import_uses=sorted(chain for chain in chains if chain[0] in imported),
        altered=sorted(altered & (globals_ | imported)),
        is_declaration=isinstance(node, _DEFINITIONS),
        is_fixed=_is_fixed(node, role),
        rebinds=bool(nodes.of(ast.Global) or nodes.stored_into() or any(each[0] == "setattr" for each in chains)),
        is_dynamic=re.search(_LOOKS_UP_BY_TEXT, text) is not None,
        runs_a_file=any(name in text for name in ("spec_from_file_location", "SourceFileLoader", "run_path")),
        imported_by_text=modules_named(text, nodes.of(ast.Call), texts, package),
        folder_name=os.path.join(*texts) if _is_path(texts) else None,
        file_names=list(dict.fromkeys(_file_names(texts))),
    )


def _role(node: ast.stmt, ours: HostSyntax) -> Role:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "import"
    if isinstance(node, _DEFINITIONS):
        return "definition"
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        if any(isinstance(each, ast.Attribute | ast.Subscript) for target in targets for each in ast.walk(target)):
            return "effect"
        return "inert" if ours.name_of(node.value) == "Workflow" else "definition"
    if isinstance(node, ast.Expr):
        return "inert" if isinstance(node.value, ast.Constant) or _is_wiring(node.value) else "effect"
    return "definition" if type(node).__name__ == "TypeAlias" else "effect"


def _binds(node: ast.stmt, nodes: _Nodes, symbols: symtable.SymbolTable) -> list[str]:
    declared = [name for each in nodes.of(ast.Global) for name in each.names]
    if isinstance(node, _DEFINITIONS):
        return [node.name, *declared]
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ["__doc__"]
    bound = (each.get_name() for each in symbols.get_symbols() if each.is_assigned() or each.is_imported())
    return sorted({*declared, *bound})


def _runs(node: ast.stmt, role: Role, uses: list[Chain], globals_: set[str]) -> list[Chain]:
    if role != "definition":
        return uses if role == "effect" else []
    evaluated: list[ast.AST]
    if isinstance(node, ast.ClassDef):
        body = (each for each in node.body if not isinstance(each, _FUNCTIONS) and _has_call(each))
        methods = (mark for each in node.body if isinstance(each, _FUNCTIONS) for mark in each.decorator_list)
        evaluated = [*node.decorator_list, *node.bases, *node.keywords, *body, *methods]
    elif isinstance(node, _FUNCTIONS):
        defaults = (each for each in (*node.args.defaults, *node.args.kw_defaults) if each and _has_call(each))
        evaluated = [*node.decorator_list, *defaults]
    else:
        return uses if _has_call(node) else []
    return sorted(chain for chain in _Nodes(evaluated).chains() if chain[0] in globals_)


def _imports(nodes: _Nodes, package: str) -> list[Imported]:
    statements: list[ast.Import | ast.ImportFrom] = [*nodes.of(ast.Import), *nodes.of(ast.ImportFrom)]
    found = []
    for node in sorted(statements, key=lambda each: (each.lineno, each.col_offset)):
        if isinstance(node, ast.Import):
            for each in node.names:
                path = tuple(each.name.split("."))
                found.append(Imported(each.asname or path[0], each.name, path if each.asname else path[:1]))
        else:
            base = package.split(".")[: package.count(".") + 2 - node.level] if node.level else []
            path = tuple(filter(None, (*base, *(node.module or "").split("."))))
            found += [Imported(each.asname or each.name, ".".join(path), (*path, each.name)) for each in node.names]
    return found


def _is_fixed(node: ast.stmt, role: Role) -> bool:
    if isinstance(node, _FUNCTIONS):
        return not node.decorator_list
    value = getattr(node, "value", None) if role == "definition" else None
    return value is not None and all(isinstance(each, _LITERAL) for each in ast.walk(value))


def _globals(symbols: symtable.SymbolTable) -> set[str]:
    names, tables = set[str](), [symbols]
    for table in tables:
        # A class body falls back on a global even for a name that it also assigns.
        names.update(table.get_globals() if isinstance(table, symtable.Function) else table.get_identifiers())
        tables += table.get_children()
    return names


def _quoted_annotations(nodes: _Nodes) -> set[Chain]:
    annotations = [
        *(each.annotation for each in nodes.of(ast.arg)),
        *(each.annotation for each in nodes.of(ast.AnnAssign)),
        *(each.returns for each in nodes.of(ast.FunctionDef)),
        *(each.returns for each in nodes.of(ast.AsyncFunctionDef)),
    ]
    return {(name,) for text in _Nodes(filter(None, annotations)).texts() for name in re.findall(r"\w+", text)}


def _quoted_expressions(nodes: _Nodes) -> set[Chain]:
    """The globals that a library may look up in its caller, from a pandas query, a model's formula or SQL."""
    prose = {each.value for each in nodes.of(ast.Expr)}
    texts = [each.value for each in nodes.of(ast.Constant) if isinstance(each.value, str) and each not in prose]
    calls = (each for each in nodes.of(ast.Call) if isinstance(each.func, ast.Attribute))
    evaluated = _Nodes(arg for each in calls if getattr(each.func, "attr", "") in _EVALUATORS for arg in each.args)
    expressions = [*evaluated.texts(), *(text for text in texts if " ~ " in text or re.search(_SQL_SOURCE, text))]
    marked = (name for text in texts if "@" in text for name in re.findall(r"(?<!\w)@(\w+)", text))
    return {(name,) for name in (*marked, *(word for text in expressions for word in re.findall(r"\w+", text)))}


def _file_names(texts: Sequence[str]) -> Iterator[str]:
    for end in (index + 1 for index, text in enumerate(texts) if os.path.splitext(text)[1][1:2].isalpha()):
        runs = (texts[start:end] for start in range(max(0, end - _MOST_PATH_PARTS), end))
        yield from (os.path.join(*run) for run in runs if _is_path(run))


def _is_path(parts: Sequence[str]) -> bool:
    return 0 < len(parts) <= _MOST_PATH_PARTS and all(0 < len(part) < 200 and part.isprintable() for part in parts)


def _shrink_data(node: ast.stmt, source: bytes) -> None:
    """A huge literal counts by its text, since analysing it would take longer than most jobs."""
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and (end := node.end_lineno):
        is_huge = end - node.lineno > 1000 or (node.end_col_offset or 0) > 20_000
        if is_huge and not _Nodes([node.value]).of(ast.Name):
            digest = hashlib.sha256(b"".join(source.splitlines(keepends=True)[node.lineno - 1 : end])).hexdigest()
            node.value = ast.fix_missing_locations(ast.List([ast.Constant(digest)], ast.Load()))


def _is_wiring(node: ast.expr) -> bool:
    is_include = isinstance(node, ast.Call) and ast.unparse(node.func).endswith(".include")
    return is_include and ast.unparse(node).endswith(".py')")


def _has_call(node: ast.AST) -> bool:
    return any(isinstance(each, ast.Call) for each in ast.walk(node))


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == "__name__ == '__main__'"
