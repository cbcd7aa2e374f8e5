"""Noticing that git would leave out what is meant to be committed. A stock Python .gitignore has `lib/` and `var/`."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from scouthost.base.paths import find_repository
from scouthost.processes.process import Process


def git_ignore_warning(root: Path, path: Path) -> str | None:
    """Return a warning with its cure, if git ignores this existing file or folder of a project."""
    # The system's git: a command could have planted one on the project's PATH.
    git = shutil.which("git", path=os.defpath)
    if not git or root not in path.parents or not find_repository(root):
        return None
    relative = path.relative_to(root)
    names = [str(folder) for folder in (*reversed(relative.parents), relative)]
    # Without the index, git starts no helper that the repository's settings name.
    command = [git, "-c", "core.fsmonitor=false", "check-ignore", "--no-index", "--stdin", "-z"]
    process = Process(command, cwd=root, input=os.fsencode("\0".join(names)))
    process.wait(timeout=10)
    # Nothing is gained by adding a line for a project that is itself ignored.
    if (topmost := process.stdout.text().partition("\0")[0]) in ("", "."):
        return None
    return f"git ignores {topmost}, so {relative} will not be committed. Add the line !/{topmost} to .gitignore."
