"""Noticing changes to the protected paths that no mount can guard, such as a `.git` that does not exist yet."""

import os
from collections.abc import Iterable

from scouthost import Access


class Unguarded:
    """Some paths, as they were before a launch."""

    def __init__(self, access: Access, paths: Iterable[str]) -> None:
        self._access = access
        self._before = {path: _identity(path) for path in paths}

    def warnings(self) -> list[str]:
        """One for each that has appeared since, or leads elsewhere."""
        return [
            f"The command, or something else while it ran, created or redirected {self._access.relative(path)}, "
            "which tools may not change. Look at it before git or scouthost acts on it."
            for path, before in self._before.items()
            if _identity(path) != before
        ]


def _identity(path: str) -> str | None:
    return os.path.realpath(path) if os.path.lexists(path) else None
