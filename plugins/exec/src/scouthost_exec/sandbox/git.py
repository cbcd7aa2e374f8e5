"""Where git keeps a project's repositories, and the part of the user's configuration that a command gets."""

import hashlib
import os
import re
import tempfile
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from scouthost import Process
from scouthost_exec.sandbox.paths import is_within, read_pointer

# Every command waits for the search, so it is bounded. Opening a folder costs as much as reading so many entries.
_ENTRIES_SEARCHED, _FOLDER_COST = 1000, 10
_NOT_SEARCHED = (".git", "node_modules", ".venv", "venv", "__pycache__")
# The rest can hold tokens, or name helpers and signing keys that the sandbox does not have.
_CARRIED_KEYS = ("user.name", "user.email", "core.autocrlf", "init.defaultbranch", "safe.directory")


def git_entries(folder: str, skipped: Collection[str]) -> list[str]:
    """Each `.git` in a folder: its own, its submodules', and others among its shallowest entries."""
    found = [entry for entry in (f"{folder}/.git", *_submodule_entries(folder)) if os.path.lexists(entry)]
    pending, budget = deque([folder]), _ENTRIES_SEARCHED
    while pending and budget > 0:
        with suppress(OSError), os.scandir(pending.popleft()) as listing:
            entries = list(islice(listing, budget))
            budget -= len(entries)
            found += [each.path for each in entries if each.name == ".git"]
            folders = [each for each in entries if each.is_dir(follow_symlinks=False)]
            pending += [each.path for each in folders if each.name not in _NOT_SEARCHED and each.path not in skipped]
        budget -= _FOLDER_COST
    return found


def _submodule_entries(folder: str) -> Iterator[str]:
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


def carried_configuration(git: str, root: Path, cache: Path) -> tuple[Path, Path | None]:
    """A file to stand for the user's global configuration, and the global ignore file that it names."""
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    ignores = config_home / "git/ignore"
    lines = []
    for key, value in _global_values(git, root, config_home):
        if key == "core.excludesfile":
            ignores = Path(os.path.expanduser(value))
        elif key in _CARRIED_KEYS:
            lines.append(_line(key, value))
    if has_ignores := ignores.is_absolute() and ignores.is_file():
        lines.append(_line("core.excludesfile", str(ignores)))
    text = "".join(lines)
    content = os.fsencode(text)
    file = cache / f"gitconfig-{hashlib.sha256(content).hexdigest()[:16]}"
    # The name can be foreseen, so a cloned repository could bring other settings under it, or a link to any file.
    if file.is_symlink() or not file.exists() or read_pointer(str(file)) != text:
        with tempfile.NamedTemporaryFile(dir=cache, delete=False) as partial:
            partial.write(content)
        os.replace(partial.name, file)
    return file, ignores if has_ignores else None


def _global_values(git: str, root: Path, config_home: Path) -> list[tuple[str, str]]:
    named = os.environ.get("GIT_CONFIG_GLOBAL")
    files = [named] if named else [f"{Path.home()}/.gitconfig", f"{config_home}/git/config"]
    text = "\n".join(map(read_pointer, files))
    if not text.strip():
        return []
    if "[include" in text.lower():  # included files can change while this text does not
        return _ask_git(git, root)
    return _ask_git_once(git, root, text)


@lru_cache(maxsize=8)
def _ask_git_once(git: str, root: Path, configuration: str) -> list[tuple[str, str]]:
    """Starting git takes as long as a launch, so its answer is kept for as long as the `configuration` is the same."""
    return _ask_git(git, root)


def _ask_git(git: str, root: Path) -> list[tuple[str, str]]:
    """It is asked in the project, so that `includeIf` picks the identity that it would pick there."""
    process = Process([git, "config", "--list", "--show-scope", "--null"], cwd=root)
    process.wait(10)
    fields = os.fsdecode(process.stdout.data()).split("\0")
    values = []
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        if scope == "global":
            values.append((key, value if has_value else "true"))
    return values


def _line(key: str, value: str) -> str:
    section, _, name = key.partition(".")
    quoted = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'[{section}]\n\t{name} = "{quoted}"\n'
