"""Which modules a call of `import_module` or `__import__` may load, as far as its syntax tells."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from scouthost.projects.statement import ANY_MODULE

_IMPORTERS = ("__import__", "import_module")


def modules_named(text: str, calls: Sequence[ast.Call], literals: Sequence[str], package: str) -> list[str]:
    """For a statement, given as its text, calls and literals. A package in the answer stands for all below it."""
    mentions = len(re.findall(r"\b(?:__import__|import_module)\b", text))
    if not mentions:
        return []
    importing = [call for call in calls if ast.unparse(call.func).rpartition(".")[2] in _IMPORTERS]
    named = [_named_by(call, package) for call in importing]
    # One that is mentioned but not called has been handed on, to be called with anything.
    if all(named) and mentions == len(importing):
        return named
    # Any module means the project's. Of installed ones, the literals are the best guess.
    return [ANY_MODULE, *(each for each in literals if re.fullmatch(r"\w+(\.\w+)*", each))]


def _named_by(call: ast.Call, package: str) -> str:
    """Empty if that cannot be told."""
    if not call.args or len(call.args) > 4 or any(each.arg == "level" for each in call.keywords):
        return ""
    start = _known_start(call.args[0], package)
    further = [*call.args[1:], *(each.value for each in call.keywords)]
    if start.startswith("."):
        return _known_start(further[0], package).partition(".")[0] if further else ""
    named = start if isinstance(call.args[0], ast.Constant) else start.rpartition(".")[0]
    return named.partition(".")[0] if ast.unparse(call.func).endswith("__import__") else named  # it returns the top


def _known_start(node: ast.expr, package: str) -> str:
    """How the text of an expression is sure to begin."""
    match node:
        case ast.Constant(value=str(text)):
            return text
        case ast.Name(id="__name__" | "__package__") if package:
            return f"{package}."
        case ast.JoinedStr(values=[first, *_]) | ast.FormattedValue(value=first) | ast.BinOp(left=first, op=ast.Add()):
            return _known_start(first, package)
    return ""
