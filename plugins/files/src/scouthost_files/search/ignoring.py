"""What git would leave out."""

import os
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from scouthost import find_repository


class Rules(NamedTuple):
    """One ignore file, and the folder that its patterns are relative to."""

    folder: str
    lines: list[str]
    spec: GitIgnoreSpec


def is_ignored(path: str, rules: list[Rules]) -> bool:
    """Tell whether a path is left out. A folder's path must end in a slash."""
    for nearest in reversed(rules):
        if (verdict := nearest.spec.check_file(path[len(nearest.folder) :].lstrip("/")).include) is not None:
            return verdict
    return False


def inherited_rules(top: Path, root: Path) -> list[Rules]:
    """Return the rules from above a folder, up to its repository or else the project; none if they hide the folder."""
    above = [top, *top.parents]
    outermost = find_repository(top) or (root if root in above else top)
    rules = read_rules(str(outermost), ".git/info/exclude")
    for folder in reversed(above[1 : above.index(outermost) + 1]):
        rules += read_rules(str(folder), ".gitignore")
    return [] if is_ignored(f"{top}/", rules) else rules


def read_rules(folder: str, name: str) -> list[Rules]:
    file = Path(folder, name)
    if not file.is_file() or not os.access(file, os.R_OK):
        return []
    lines = list(filter(_is_pattern, file.read_text(encoding="utf-8-sig", errors="replace").splitlines()))
    return [Rules(folder, lines, GitIgnoreSpec.from_lines(lines))]


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the file."""
    if not line.strip() or line.startswith("#"):
        return False
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
