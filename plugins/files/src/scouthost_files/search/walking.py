"""Walking a folder as git sees it."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from scouthost import Access
from scouthost_files.search.globs import Glob
from scouthost_files.search.ignoring import inherited_rules, is_ignored, read_rules

_OWNED_BY_TOOLS = (".git", ".hg", ".svn", "__pycache__")


class Entry(NamedTuple):
    """A regular file that may be read, or something that was passed over. A `cleared` file is known not to match."""

    path: str
    kind: Literal["file", "cleared", "denied", "ignored_file", "ignored_directory", "skipped_file", "skipped_directory"]


class Scope(NamedTuple):
    """The files that a search covers."""

    access: Access
    top: Path
    glob: Glob | None
    include_ignored: bool

    @property
    def pruned_names(self) -> tuple[str, ...]:
        """The folders that are left out whatever the ignore files say."""
        return (".git",) if self.include_ignored else (*_OWNED_BY_TOOLS, "node_modules")

    def wants(self, file: str) -> bool:
        return self.glob is None or self.glob.matches(file)

    def entry_of_file(self, path: str) -> Entry:
        if not os.path.isfile(path):
            return Entry(path, "skipped_file")
        return Entry(path, "denied" if os.path.islink(path) and not self.access.may_read(path) else "file")


def entry_of_pruned(folder: str) -> Entry:
    """Return the entry for a folder that is not searched.

    Only what a person may miss counts as ignored, since the result names it.
    """
    return Entry(folder, "skipped_directory" if os.path.basename(folder) in _OWNED_BY_TOOLS else "ignored_directory")


def walk(scope: Scope) -> Iterator[Entry]:
    """Yield a folder's files by name, and then what its subfolders hold. Only links to files are followed."""
    if not scope.top.is_dir():
        yield scope.entry_of_file(str(scope.top))
        return
    pending = [(str(scope.top), [] if scope.include_ignored else inherited_rules(scope.top, scope.access.root))]
    while pending:
        folder, rules = pending.pop()
        try:
            children = sorted(os.scandir(folder), key=lambda child: child.name)
        except OSError:
            yield Entry(folder, "denied")
            continue
        if not scope.include_ignored and any(child.name == ".gitignore" for child in children):
            rules = [*rules, *read_rules(folder, ".gitignore")]
        below = []
        for child in children:
            if child.is_dir(follow_symlinks=False):
                if child.name in scope.pruned_names or is_ignored(f"{child.path}/", rules):
                    yield entry_of_pruned(child.path)
                else:
                    below.append((child.path, rules))
            elif not scope.wants(child.path):
                continue
            elif is_ignored(child.path, rules):
                yield Entry(child.path, "ignored_file")
            elif child.is_file(follow_symlinks=False):
                yield Entry(child.path, "file")
            elif not os.path.isdir(child.path):
                yield scope.entry_of_file(child.path)
        pending += reversed(below)


def place_in_walk(entry: Entry) -> tuple[list[str], str]:
    """Return a key that sorts entries as `walk` yields them."""
    *folders, name = entry.path.split("/")
    return folders, name
