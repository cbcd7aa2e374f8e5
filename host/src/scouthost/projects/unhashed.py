"""Project files that a job rests on although no syntax shows it, so that its hash cannot cover them.

They are code that Python runs by another way than the project's own imports, and what installed modules read while they
are imported. A job's record keeps their digests, and it replays only while those hold.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from scouthost import _project
from scouthost.jobs.digests import digest_file
from scouthost.projects.opens import project_files
from scouthost.stamps import Stamp, stamp_of

if TYPE_CHECKING:
    from scouthost.projects.packages import Code

EVERY_TASK = "every task"
PACKAGE_USERS = "tasks that import a package with no version to go by"
_CHANGED = "changed"

# For each of those two: the files, as they were when seen. Python imports a module once in a process, so
# this too lasts as long as the process does.
_seen: dict[str, dict[str, Stamp | None]] = {}


def note(concerned: str, paths: Iterable[str | Path], root: Path) -> None:
    for file in project_files(map(str, paths), root):
        if file.is_file():
            _seen.setdefault(concerned, {})[str(file)] = _stamp(str(file))


def note_imported(run: set[str], code: Code, root: Path) -> None:
    """Of the files that a job ran, those of modules will not run again for the next job that uses them."""
    if files := {str(file) for file in project_files(run, root)}:
        plain = (module for name, module in list(sys.modules.items()) if not name.startswith(_project.__name__))
        imported = files & {getattr(module, "__dict__", {}).get("__file__") for module in plain}
        note(EVERY_TASK, imported - code.sources, root)
        note(PACKAGE_USERS, imported & code.sources, root)


def digests_for(run: set[str], code: Code, root: Path) -> dict[str, str]:
    """For a job that has just run these files, by path in the project."""
    if not _seen and not run:
        return {}
    seen = {str(file): _stamp(str(file)) for file in project_files(run, root) if file.is_file()}
    seen |= _seen.get(EVERY_TASK, {})
    if code.sources or "missing" in code.parts.values():
        seen |= _seen.get(PACKAGE_USERS, {})
    return {
        str(file.relative_to(root)): digest_file(file) if _stamp(str(file)) == seen[str(file)] else _CHANGED
        for file in project_files(seen.keys() - code.sources, root)
    }


def is_process_outdated(root: Path) -> bool:
    """Whether one of them has changed since this process saw it, so that it may hold the old content."""
    inside = f"{root}/"
    seen = [each for files in list(_seen.values()) for each in list(files.items())]
    return any(path.startswith(inside) and _stamp(path) != stamp for path, stamp in seen)


def _stamp(path: str) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except OSError:
        return None
