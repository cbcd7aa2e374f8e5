"""The list of a delivery's files and their dependencies, checked without looking at the disk."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from scouthost_delegate.errors import BadValue


class Manifest(NamedTuple):
    """Normalized relative paths, in the order in which they were declared."""

    files: tuple[str, ...]
    dependencies: tuple[tuple[str, tuple[str, ...]], ...]

    @classmethod
    def checked(
        cls, files: Iterable[tuple[str, str]], dependencies: Iterable[tuple[str, str, Sequence[str]]]
    ) -> Manifest:
        """Each entry starts with the place where it was declared, for the error."""
        listed: dict[str, str] = {}
        for where, given in files:
            if (path := _normalized(given, where)) in listed:
                raise BadValue(f"{where}: {path} is listed twice. Remove one.")
            listed[path] = where
        for path, where in listed.items():
            if folder := next((each for each in map(str, PurePosixPath(path).parents) if each in listed), None):
                raise BadValue(f"{where}: {path} lies in {folder}, which is listed as a file. List files only.")

        def declared(given: str, where: str) -> str:
            if (path := _normalized(given, where)) not in listed:
                raise BadValue(f"{where}: {path} is not among the files. List it there too: nothing is inferred.")
            return path

        needs: dict[str, tuple[str, ...]] = {}
        for where, given, needed in dependencies:
            if (path := declared(given, where)) in needs:
                raise BadValue(f"{where}: the dependencies of {path} are given twice. Join them.")
            needs[path] = tuple(declared(each, f"{where}[{index}]") for index, each in enumerate(needed))
        return cls(tuple(listed), tuple(needs.items()))


def _normalized(given: str, where: str) -> str:
    path = PurePosixPath(given)
    if not path.parts or path.is_absolute() or ".." in path.parts or "\0" in given or len(given) > 4096:
        raise BadValue(
            f"{where}: {given[:200]!r} does not name a file in the workspace. Give a relative path without `..`."
        )
    return str(path)
