"""Finding the name of a project's workflow without running its code."""

from __future__ import annotations

import ast
import re

from scouthost.base.parsing import parse_python

WORKFLOW_FILE = "workflow.py"
WORKFLOW_NAME = r"\w[\w-]{0,79}"

_IMPORTS_SCOUTHOST = rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(?:from\s+scouthost\b|import\s[^#\n]*\bscouthost\b)"


def is_ours(source: bytes | None) -> bool:
    """Return whether a workflow.py is written for scouthost. Another tool's file of that name must never be run."""
    return source is not None and re.search(_IMPORTS_SCOUTHOST, source) is not None


def declared_name(source: bytes) -> str | None:
    """Return the literal name in `Workflow("Name", ...)`."""
    try:
        name = _name_in(parse_python(source))
    except (SyntaxError, ValueError):
        # A broken workflow.py must not rename the project: its drafts and path kinds still have to work.
        match = re.search(r"""=\s*[\w.]*Workflow\(\s*(?:name\s*=\s*)?["'](.+?)["']""", source.decode(errors="replace"))
        name = match[1] if match else None
    return name if name and re.fullmatch(WORKFLOW_NAME, name) else None


def name_from_folder(folder: str) -> str:
    return re.sub(r"[^\w-]+", "_", folder).strip("_-")[:80] or "Project"


def _name_in(tree: ast.Module) -> str | None:
    for statement in tree.body:
        call = statement.value if isinstance(statement, ast.Assign | ast.AnnAssign) else None
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("Workflow"):
            by_keyword = [keyword.value for keyword in call.keywords if keyword.arg == "name"]
            for argument in (*call.args[:1], *by_keyword):
                if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
                    return argument.value
    return None
