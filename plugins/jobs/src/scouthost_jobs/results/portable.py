"""Taking the project's folder and jobs' ids out of a step's inputs, and putting those of another clone back in."""

from __future__ import annotations

import re
import shlex
from collections.abc import Callable, Mapping
from typing import Any

# Plain `{project}` would also be found in a script's own f-strings.
PROJECT = "{scouthost:project}"

_QUOTED_OR_ESCAPED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")


def job_placeholder(digest: str) -> str:
    """Return what stands in a recipe for the id of a job with this result."""
    return f"{{job:{digest[:12]}}}"


def without_folder(text: str, root: str) -> str:
    """Replace each mention of the project's folder, but not a longer path that merely holds its name."""
    for spelling in {root, root.replace(" ", "\\ ")}:
        text = re.sub(rf"(?<![\w.-]){re.escape(spelling)}(?=$|[/\s\"'`;&|()<>,:])", PROJECT, text)
    return text


def command_in_folder(command: str, root: str) -> str:
    """Put a folder into a shell command. Outside quotes it is quoted, since its name may hold a space."""

    def spelled(found: re.Match[str]) -> str:
        line_so_far = command[: found.start()].rpartition("\n")[2]
        unclosed = _QUOTED_OR_ESCAPED.sub("", line_so_far)
        return root if "'" in unclosed or '"' in unclosed else shlex.quote(root)

    return re.sub(re.escape(PROJECT), spelled, command)


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """Return JSON data with a function applied to each string among its values."""
    if isinstance(value, Mapping):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
