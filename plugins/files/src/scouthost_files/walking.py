"""Walking a folder as git sees it."""

import itertools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from scouthost import Context, ParameterError

_PRUNED = {".git", ".hg", ".svn", "node_modules", "__pycache__"}


class Entry(NamedTuple):
    """A regular file that may be read, or something that was passed over."""

    path: str
    kind: Literal["file", "skipped_directory", "skipped_file", "denied"]


class _Rules(NamedTuple):
    """One ignore file, and the folder that its patterns are relative to."""

    folder: str
    spec: GitIgnoreSpec


def walk(context: Context, top: Path, glob: str | None, include_ignored: bool) -> Iterator[Entry]:
    """What lies below `top`, by name. Links to folders are not followed; a link to a file is, if that may be read."""
    if not top.is_dir():
        yield Entry(str(top), "file" if top.is_file() else "skipped_file")
        return
    wanted = _glob(glob) if glob else None
    pending = [(str(top), [] if include_ignored else _inherited_rules(top, context.root))]
    while pending:
        folder, rules = pending.pop()
        try:
            children = sorted(os.scandir(folder), key=lambda child: child.name)
        except OSError:
            yield Entry(folder, "denied")
            continue
        if not include_ignored and any(child.name == ".gitignore" for child in children):
            rules = [*rules, *_read_rules(folder, ".gitignore")]
        below = []
        for child in children:
            if child.is_dir(follow_symlinks=False):
                is_pruned = child.name == ".git" if include_ignored else child.name in _PRUNED
                if is_pruned or _is_ignored(f"{child.path}/", rules):
                    yield Entry(child.path, "skipped_directory")
                else:
                    below.append((child.path, rules))
            elif wanted is None or _matches(wanted, child.path, top, context):
                yield _file_entry(context, child, rules)
        pending += reversed(below)


def _file_entry(context: Context, child: os.DirEntry[str], rules: list[_Rules]) -> Entry:
    if _is_ignored(child.path, rules) or not os.path.isfile(child.path):
        return Entry(child.path, "skipped_file")
    return Entry(
        child.path, "denied" if child.is_symlink() and not context.host.access.may_read(child.path) else "file"
    )


def _glob(pattern: str) -> GitIgnoreSpec:
    try:
        lines = [each.removeprefix("./") for each in _alternatives(pattern)]
        return GitIgnoreSpec.from_lines(["*", *lines] if pattern.startswith("!") else lines)
    except ValueError:
        raise ParameterError(f"glob {pattern!r} is not a pattern. Write it as in .gitignore, such as *.py.") from None


def _alternatives(pattern: str) -> list[str]:
    """`*.{py,md}` as two patterns."""
    pieces = re.split(r"\{([^{}]*,[^{}]*)\}", pattern)
    choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
    if max(len(pattern), math.prod(map(len, choices))) > 1000:
        raise ParameterError("glob is over 1,000 characters long, or stands for over 1,000 patterns. Shorten it.")
    return list(map("".join, itertools.product(*choices)))


def _matches(wanted: GitIgnoreSpec, path: str, top: Path, context: Context) -> bool:
    # People write a glob from the searched folder or from the project, and neither is wrong.
    spellings = (os.path.relpath(path, top), context.host.access.relative(path))
    verdicts = [wanted.check_file(each).include for each in spellings]
    return True in verdicts and False not in verdicts


def _is_ignored(path: str, rules: list[_Rules]) -> bool:
    for each in reversed(rules):
        if (verdict := each.spec.check_file(path[len(each.folder) :].lstrip("/")).include) is not None:
            return verdict
    return False


def _inherited_rules(top: Path, root: Path) -> list[_Rules]:
    """The rules from above a folder, up to its repository or else the project; none if they hide the folder itself."""
    above = [top, *top.parents]
    outermost = next((each for each in above if (each / ".git").exists()), root if root in above else top)
    rules = _read_rules(str(outermost), ".git/info/exclude")
    for folder in reversed(above[1 : above.index(outermost) + 1]):
        rules += _read_rules(str(folder), ".gitignore")
    return [] if _is_ignored(f"{top}/", rules) else rules


def _read_rules(folder: str, name: str) -> list[_Rules]:
    file = Path(folder, name)
    if not file.is_file() or not os.access(file, os.R_OK):
        return []
    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    return [_Rules(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
