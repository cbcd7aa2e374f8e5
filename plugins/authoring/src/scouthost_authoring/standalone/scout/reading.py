"""Read a script's tasks from its syntax tree. Nothing of it is imported or run."""

from __future__ import annotations

import ast
import contextlib
import copy
import hashlib
import importlib.util
import json
import warnings
from collections.abc import Callable, Iterator
from typing import Any

Parser = Callable[[bytes], ast.Module]
"""In scouthost's own process, which has threads, pass its `parse_python`."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NAMELESS = "<unknown>"  # as `ast.parse` calls a source


def parse(source: bytes, parser: Parser = ast.parse) -> ast.Module | str:
    """Return the syntax tree; or, if this Python would refuse the file, `<line>: <cause and cure>`."""
    if b"\0" in source:
        return "1: it holds NUL bytes, as UTF-16 does. Save the file as UTF-8."
    try:
        with _without_syntax_warnings():
            # Only the compiler notices such faults as a `return` outside a function.
            compile(source, _NAMELESS, "exec", dont_inherit=True)
            return parser(source)
    except SyntaxError as error:
        is_misencoded = "can't decode" in error.msg or "Non-UTF-8" in error.msg  # Python 3.14 words it anew
        cure = "Save the file as UTF-8." if is_misencoded else "Mend the syntax there."
        return f"{error.lineno or 1}: {type(error).__name__}: {error.msg}. {cure}"
    except (RecursionError, MemoryError):
        return "1: it is nested too deeply for Python. Split the long expression."


def tree_of(source: bytes, parser: Parser = ast.parse) -> ast.Module | None:
    """Return the syntax tree, or None. This takes half the time of `parse`, but does not say what is wrong."""
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError), _without_syntax_warnings():
        return parser(source)
    return None


def digest(source: bytes, tree: ast.Module | None) -> str:
    """Return the SHA-256 of a file's syntax tree, or of its bytes if it has none.

    Comments and layout thus do not count.
    """
    with contextlib.suppress(RecursionError):
        source = ast.dump(tree).encode() if tree else source
    return hashlib.sha256(source).hexdigest()


def read(source: bytes, parser: Parser = ast.parse) -> dict[str, Any]:
    """Describe a script.

    Returns:
        `syntax_error` alone; or `has_docstring`, `is_empty`, `registers`, and `tasks`, which is None if only running
        the script can tell them. A task has `name`, `line`, `doc`, `returns` and `parameters`; a parameter has
        `name`, `annotation`, `has_default` and, if that is plain data, `default`.
    """
    if isinstance(tree := parse(source, parser), str):
        return {"syntax_error": tree}
    names = _Names(tree)
    nodes = list(_outside_functions(tree))
    functions = {statement.name: statement for statement in tree.body if isinstance(statement, _FUNCTIONS)}
    decorated = [
        node for node in nodes if isinstance(node, _FUNCTIONS) and any(map(names.is_task, node.decorator_list))
    ]
    calls = [node for node in nodes if isinstance(node, ast.Call) and names.is_task(node.func)]
    called = [functions.get(ast.unparse(call.args[0])) if call.args else None for call in calls]
    found = [function for function in dict.fromkeys([*decorated, *called]) if function]
    mentions = sum(map(names.is_task, ast.walk(tree)))
    is_plain = mentions == len(decorated) + len(calls) and all(called)
    is_plain = is_plain and not any(function.name in names.assigned for function in found)
    return {
        "has_docstring": bool(ast.get_docstring(tree)),
        "is_empty": not tree.body,
        "registers": bool(decorated) or any(map(names.is_task, nodes)),
        "tasks": [_describe(function, names) for function in found] if is_plain else None,
    }


def default_entry(value: Any) -> dict[str, Any]:
    """`{"default": value}` if JSON can carry the value unchanged; else nothing, and the function supplies it."""
    try:
        return {"default": value} if json.loads(json.dumps(value, allow_nan=False)) == value else {}
    except (TypeError, ValueError):
        return {}


class _Names:
    """What a script's top-level names stand for."""

    def __init__(self, tree: ast.Module) -> None:
        self.imported: dict[str, str] = {}
        self.assigned: dict[str, ast.expr | None] = {}
        for node in _outside_functions(tree):
            if isinstance(node, ast.Import):
                self.imported.update({alias.asname or alias.name: alias.name for alias in node.names})
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    name = "task" if (node.module, alias.name) == ("scout", "*") else alias.name
                    self.imported[alias.asname or name] = f"{node.module}.{name}"
            elif isinstance(node, (ast.Assign, ast.AnnAssign)):
                for name in map(ast.unparse, node.targets if isinstance(node, ast.Assign) else [node.target]):
                    self.assigned[name] = None if name in self.assigned else node.value

    def is_task(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            return node.attr == "task" and self.imported.get(node.value.id) == "scout"
        return isinstance(node, ast.Name) and self.imported.get(node.id) == "scout.task"

    def spelled_out(self, annotation: ast.expr | None) -> str:
        """Return an annotation's text, with aliases and imported names replaced by what they stand for."""
        imported, pending = self.imported, dict(self.assigned)

        class Expand(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> Any:
                if (alias := pending.pop(node.id, None)) is None:
                    return ast.Name(imported.get(node.id, node.id))
                expanded = self.visit(copy.deepcopy(alias))
                pending[node.id] = alias
                return expanded

        return ast.unparse(Expand().visit(copy.deepcopy(annotation))) if annotation else ""


@contextlib.contextmanager
def _without_syntax_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        # Only these: two threads in here at once can leave the filter in place.
        warnings.filterwarnings("ignore", module=_NAMELESS)
        yield


def _outside_functions(tree: ast.Module) -> Iterator[ast.AST]:
    pending: list[ast.AST] = [tree]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.Lambda)):
            pending += reversed(list(ast.iter_child_nodes(node)))


def _describe(function: ast.FunctionDef | ast.AsyncFunctionDef, names: _Names) -> dict[str, Any]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults, *arguments.kw_defaults]
    parameters = [
        {
            "name": parameter.arg,
            "annotation": names.spelled_out(parameter.annotation),
            **_default(defaults[index], names),
        }
        for index, parameter in enumerate([*positional, *arguments.kwonlyargs])
    ]
    return {
        "name": function.name,
        "line": function.lineno,
        "doc": ast.get_docstring(function) or "",
        "returns": names.spelled_out(function.returns),
        "parameters": parameters,
    }


def _default(node: ast.expr | None, names: _Names) -> dict[str, Any]:
    if node is None:
        return {"has_default": False}
    if isinstance(node, ast.Call) and len(node.args) == 1 and names.spelled_out(node.func) == "pathlib.Path":
        node = node.args[0]
    try:
        return {"has_default": True, **default_entry(ast.literal_eval(node))}
    except (ValueError, TypeError):
        return {"has_default": True}


def missing_imports(source: bytes) -> dict[str, list[str]]:
    """Return, under `missing`, the modules that a script imports at its top level and that cannot be found."""
    tops = []
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import):
            tops += [alias.name.partition(".")[0] for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            tops.append(str(node.module).partition(".")[0])
    # A script that extends its path may well find more than this can.
    return {"missing": [] if b"sys.path" in source else [top for top in tops if not importlib.util.find_spec(top)]}
