"""What git would leave out."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from scouthost import find_repository

# pathspec lets a pattern match all that lies below a folder, too, so its verdict on `*` with `!*/` is not git's.
# Git judges each path by itself. A last part that no real path has, added to patterns and paths, makes pathspec do so.
_FILE, _FOLDER, _EITHER = "\0f", "\0d", "\0?"


class Rules(NamedTuple):
    """One ignore file, and the folder that its patterns are relative to."""

    folder: str
    lines: list[str]
    spec: GitIgnoreSpec


def is_ignored(path: str, rules: list[Rules]) -> bool:
    """Tell whether a path is left out. The folders above it are not judged, and a folder's path must end in a slash."""
    marked = path + _FOLDER if path.endswith("/") else f"{path}/{_FILE}"
    for nearest in reversed(rules):
        if (verdict := nearest.spec.check_file(marked[len(nearest.folder) :].lstrip("/")).include) is not None:
            return verdict
    return False


def inherited_rules(top: Path, root: Path) -> list[Rules]:
    """Return the rules from above a folder, up to its repository or else the project; none if they hide the folder."""
    above = [top, *top.parents]
    outermost = find_repository(top) or (root if root in above else top)
    rules = read_rules(str(outermost), ".git/info/exclude")
    for folder in reversed(above[: above.index(outermost)]):
        rules += read_rules(str(folder.parent), ".gitignore")
        if is_ignored(f"{folder}/", rules):
            return []
    return rules


def read_rules(folder: str, name: str) -> list[Rules]:
    file = Path(folder, name)
    if not file.is_file() or not os.access(file, os.R_OK):
        return []
    lines = list(filter(_is_pattern, file.read_text(encoding="utf-8-sig", errors="replace").splitlines()))
    return [Rules(folder, lines, GitIgnoreSpec.from_lines(map(_for_whole_paths, lines)))]


def _for_whole_paths(line: str) -> str:
    """Return a pattern that matches the marked paths which a line names, and nothing below them."""
    sign = "!" if line.startswith("!") else ""
    pattern = (line if line.endswith("\\ ") else line.rstrip()).removeprefix("!")
    mark = _FOLDER if pattern.endswith("/") else _EITHER
    pattern = pattern.removesuffix("/")
    if "/" not in pattern:
        pattern = f"**/{pattern}"
    if pattern.endswith("/**"):
        pattern += "/*"
    return f"{sign}{pattern}/{mark}"


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the file."""
    if line.strip() in ("", "/", "!", "!/") or line.startswith("#"):
        return False
    try:
        GitIgnoreSpec.from_lines([_for_whole_paths(line)])
    except (ValueError, re.error):
        return False
    return True
