"""Where git keeps a project's repositories."""

import os
import re
from collections.abc import Iterator

from scouthost_exec.sandbox.paths import is_within, read_pointer


def submodule_entries(folder: str) -> Iterator[str]:
    """The `.git` of each submodule of a folder, however deep. It is missing until the submodule is checked out."""
    pending, seen = [folder], {folder}
    while pending:
        parent = pending.pop()
        for name in re.findall(r'(?m)^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]+)', read_pointer(f"{parent}/.gitmodules")):
            module = os.path.realpath(os.path.join(parent, name.strip()))
            if module not in seen and is_within(module, parent):
                seen.add(module)
                pending.append(module)
                yield f"{module}/.git"


def named_folder(entry: str) -> str | None:
    """The folder that a `.git` file names, as worktrees and submodules have it."""
    if named := re.match(r"gitdir: ([^\r\n]+)", read_pointer(entry)):
        return os.path.normpath(os.path.join(os.path.dirname(entry), named[1]))
    return None


def outside_repository(root: str) -> str | None:
    """The repository of a project that is a worktree or a submodule.

    A command can plant a `.git` file where there was none, so only a repository that names the project in turn counts.
    """
    if not (folder := named_folder(f"{root}/.git")):
        return None
    real = os.path.realpath(folder)
    if os.path.realpath(os.path.join(real, read_pointer(f"{real}/gitdir").rstrip("\r\n"))) == f"{root}/.git":
        common = os.path.dirname(os.path.dirname(real))
        is_worktree = os.path.dirname(real) == f"{common}/worktrees" and os.path.isfile(f"{common}/HEAD")
        return common if is_worktree else None
    trees = re.findall(r'(?m)^[ \t]*worktree = "?([^"\r\n]+)', read_pointer(f"{real}/config"))
    return real if any(os.path.realpath(os.path.join(real, tree)) == root for tree in trees) else None
