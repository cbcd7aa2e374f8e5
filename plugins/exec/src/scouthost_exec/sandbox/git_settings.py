"""The part of the user's git configuration that a command gets. The rest can hold tokens, or name absent helpers."""

import hashlib
import os
import shlex
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from scouthost import Process
from scouthost_exec.sandbox.git import outside_repository
from scouthost_exec.sandbox.paths import read_pointer

FILTER_WITHHELD = "is set in the global git configuration, which commands do not get"

_CARRIED_KEYS = (
    *("user.name", "user.email", "core.autocrlf", "core.eol", "core.safecrlf"),
    *("init.defaultbranch", "safe.directory", "lfs.storage", "filter.lfs.required"),
)
# The keys that name a file, with that file's default name.
_FILE_KEYS = {"core.excludesfile": "ignore", "core.attributesfile": "attributes"}
_LFS_COMMANDS = ("filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process")
# LFS stores each file that it looks at, even for `git status`. In a read-only repository, where nothing can be
# committed, it gets a store in the scratch folder, and finds the repository's objects as an alternate.
_LFS_PRELUDE = (
    'repository=$(git rev-parse --git-common-dir); test -w "$repository" || export '
    'GIT_ALTERNATE_OBJECT_DIRECTORIES="$(cd "$repository" && pwd)/objects" '
    "GIT_CONFIG_PARAMETERS=\"'lfs.storage=/tmp/.cache/git-lfs'${GIT_CONFIG_PARAMETERS:+ $GIT_CONFIG_PARAMETERS}\"; "
)


class _Value(NamedTuple):
    scope: str
    key: str
    value: str


class Carried(NamedTuple):
    """What git needs in the sandbox.

    Attributes:
        variables: To add to the environment.
        configuration: A file that stands for the user's global configuration.
        files: The global ignore and attributes files, which it names.
    """

    variables: dict[str, str]
    configuration: Path
    files: list[Path]


def carried_settings(git: str, root: Path, cache: Path, may_commit: bool) -> Carried:
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    values = _configured_values(git, root, config_home)
    named = {key: config_home / "git" / name for key, name in _FILE_KEYS.items()}
    settings: list[tuple[str, str]] = []
    local_lfs = {}
    for scope, key, value in values:
        if key in _LFS_COMMANDS and value:
            if scope in ("system", "global"):
                settings.append((key, _LFS_PRELUDE + value))
            elif scope != "command" and not may_commit:
                local_lfs[key] = _LFS_PRELUDE + value
        elif scope == "global" and key in _FILE_KEYS:
            named[key] = Path(os.path.expanduser(value))
        elif scope == "global" and key in _CARRIED_KEYS:
            settings.append((key, value))
    files = {key: file for key, file in named.items() if file.is_absolute() and file.is_file()}
    settings += [(key, str(file)) for key, file in files.items()]
    settings += _withheld_filters(values)
    configuration = _saved("".join(_line(key, value) for key, value in settings), cache)

    variables = {"GIT_CONFIG_GLOBAL": str(configuration)}
    # Only the environment outranks the repository's own file, to which `git lfs install --local` writes.
    for number, (key, value) in enumerate(local_lfs.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        variables["GIT_CONFIG_COUNT"] = str(number + 1)
    return Carried(variables, configuration, list(files.values()))


def _withheld_filters(values: list[_Value]) -> Iterator[tuple[str, str]]:
    """Make git stop at any other global filter, which it would silently skip. Its command may hold a password."""
    commands: dict[str, set[str]] = {}
    local = set()
    for scope, key, value in values:
        section, _, role = key.rpartition(".")
        if section.startswith("filter.") and section != "filter.lfs" and role in ("clean", "smudge", "process"):
            if scope == "global" and value:
                commands.setdefault(section, set()).add(role)
            elif scope in ("local", "worktree"):
                local.add(section)
    for section in sorted(commands.keys() - local):
        message = f"The filter {section.removeprefix('filter.')} {FILTER_WITHHELD}.".replace("%", "%%")
        for role in ("clean", "smudge"):
            is_defined = commands[section] & {role, "process"}
            yield f"{section}.{role}", f"echo {shlex.quote(message)} >&2; exit 1" if is_defined else "cat"
        yield f"{section}.required", "true"


def _saved(text: str, cache: Path) -> Path:
    content = os.fsencode(text)
    file = cache / f"gitconfig-{hashlib.sha256(content).hexdigest()[:16]}"
    # The name can be foreseen, so a cloned repository could bring other settings under it, or a link to any file.
    if file.is_symlink() or not file.exists() or read_pointer(str(file)) != text:
        with tempfile.NamedTemporaryFile(dir=cache, delete=False) as partial:
            partial.write(content)
        os.replace(partial.name, file)
    return file


def _configured_values(git: str, root: Path, config_home: Path) -> list[_Value]:
    named = os.environ.get("GIT_CONFIG_GLOBAL")
    files = [named] if named else [f"{Path.home()}/.gitconfig", f"{config_home}/git/config"]
    users = "\n".join(map(read_pointer, files))
    repository = outside_repository(str(root)) or f"{root}/.git"
    system = os.environ.get("GIT_CONFIG_SYSTEM") or "/etc/gitconfig"
    others = "\n".join(map(read_pointer, (system, f"{repository}/config")))
    if "[include" in (users + others).lower():  # included files can change while this text does not
        return _ask_git(git, root)
    if not users.strip() and "lfs" not in others:
        return []
    return _ask_git_once(git, root, users + others)


@lru_cache(maxsize=8)
def _ask_git_once(git: str, root: Path, configuration: str) -> list[_Value]:
    """Starting git takes as long as a launch, so its answer is kept for as long as the `configuration` is the same."""
    return _ask_git(git, root)


def _ask_git(git: str, root: Path) -> list[_Value]:
    """It is asked in the project, so that `includeIf` picks the identity that it would pick there."""
    process = Process([git, "config", "--list", "--show-scope", "--null"], cwd=root)
    process.wait(10)
    fields = os.fsdecode(process.stdout.data()).split("\0")
    values = []
    for scope, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        values.append(_Value(scope, key, value if has_value else "true"))
    return values


def _line(key: str, value: str) -> str:
    section, _, rest = key.partition(".")
    subsection, _, name = rest.rpartition(".")
    header = f"{section} {_quoted(subsection)}" if subsection else section
    return f"[{header}]\n\t{name} = {_quoted(value)}\n"


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return f'"{escaped}"'
