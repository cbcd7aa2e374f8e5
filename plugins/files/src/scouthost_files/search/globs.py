"""Patterns for paths, as in .gitignore, with braces for alternatives."""

import itertools
import math
import re

from pathspec import GitIgnoreSpec

from scouthost import ParameterError


class Glob:
    """Chooses among the files below the folder `top`, in the project at `root`."""

    def __init__(self, pattern: str, top: str, root: str, *, ignore_case: bool = False) -> None:
        self._ignore_case = ignore_case
        # People write a glob from the searched folder or from the project, and neither is wrong.
        self._starts = {f"{folder.rstrip('/')}/" for folder in (top, root)}
        lines = [line.removeprefix("./") for line in _alternatives(pattern.lower() if ignore_case else pattern)]
        names_extensions = not ignore_case and all(re.fullmatch(r"(?:\*\*/)?\*\.[a-zA-Z0-9]+", line) for line in lines)
        self._extensions = tuple(line.rpartition("*")[2] for line in lines) if names_extensions else ()
        try:
            self._spec = GitIgnoreSpec.from_lines(["*", *lines] if pattern.startswith("!") else lines)
        except (ValueError, re.error):
            raise ParameterError(f"{pattern!r} is not a glob. Write it as in .gitignore, such as *.py.") from None

    def matches(self, path: str) -> bool:
        # This is asked of every file, and the usual glob can be answered ten times as fast.
        if path.endswith(self._extensions):
            return True
        if self._extensions and not any(f"{extension}/" in path for extension in self._extensions):
            return False
        is_wanted = False
        for start in self._starts:
            spelling = path.removeprefix(start)
            verdict = self._spec.check_file(spelling.lower() if self._ignore_case else spelling).include
            if verdict is False:
                return False
            is_wanted = is_wanted or bool(verdict)
        return is_wanted


def _alternatives(pattern: str) -> list[str]:
    """Return `*.{py,md}` as two patterns."""
    pieces = re.split(r"\{([^{}]*,[^{}]*)\}", pattern)
    choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
    if max(len(pattern), math.prod(map(len, choices))) > 1000:
        raise ParameterError("glob is over 1,000 characters long, or stands for over 1,000 patterns. Shorten it.")
    return list(map("".join, itertools.product(*choices)))
