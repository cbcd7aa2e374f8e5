"""Which files configure git in a work tree, and which folders they name for hooks.

The files are read here rather than by git, because every write asks, and because git tells only what holds at this
moment. Here each level counts, and so does each conditional include, which another branch may switch on.
"""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

# The system's file lies under the prefix for which git was built.
_SYSTEM_FILES = ("/etc/gitconfig", "/usr/local/etc/gitconfig", "/opt/homebrew/etc/gitconfig")
_MOST_FILES = 100
_STATEMENT = re.compile(
    r"""
      \[ (?P<section>[\w.-]+) (?:[ \t]+"(?:[^"\\\n]|\\.)*")? \]
    | (?P<key>[A-Za-z][\w-]*) [ \t]* (?: = (?P<value>(?:[^"\\\n\#;]|\\[\s\S]|"(?:[^"\\\n]|\\[\s\S])*")*) )?
    | [\#;].*
    """,
    re.VERBOSE,
)
_ESCAPES = {"\n": "", "n": "\n", "t": "\t", "b": "\b"}


class GitPaths(NamedTuple):
    """Absolute paths, which need not exist.

    Attributes:
        files: The configuration files, with those that they include.
        hook_folders: The repository's own, and each that `core.hooksPath` names.
    """

    files: list[str]
    hook_folders: list[str]


def git_paths(work_tree: str) -> GitPaths:
    """Read git's configuration for a work tree. Where there is no repository yet, the user's own still applies."""
    own, common = _repository_folders(work_tree)
    files = [*_user_and_system_files(), f"{common}/config", f"{own}/config.worktree"]
    named = list(_hook_paths_in_environment())
    for file in files:
        for key, value in _entries(_read(file)):
            if key == "core.hookspath":
                named.append(value)
            elif key in ("include.path", "includeif.path") and value:
                included = os.path.join(os.path.dirname(file), os.path.expanduser(value))
                if included not in files and len(files) < _MOST_FILES:
                    files.append(included)
    folders = [os.path.join(work_tree, os.path.expanduser(value)) for value in named if value]
    return GitPaths(files, [f"{common}/hooks", *folders])


def _repository_folders(work_tree: str) -> tuple[str, str]:
    """Return the work tree's own git folder, and the one that it shares with the repository's other work trees."""
    own = os.path.join(work_tree, ".git")
    if pointer := re.match(r"gitdir: (.+)", _read(own)):
        own = os.path.join(work_tree, pointer[1])
    if common := _read(f"{own}/commondir").strip():
        return own, os.path.join(own, common)
    return own, own


def _user_and_system_files() -> list[str]:
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    files = [*_SYSTEM_FILES, f"{config_home}/git/config", os.path.expanduser("~/.gitconfig")]
    files += filter(None, map(os.environ.get, ("GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL")))
    return [os.path.abspath(file) for file in files]


def _hook_paths_in_environment() -> Iterator[str]:
    number = 0
    while key := os.environ.get(f"GIT_CONFIG_KEY_{number}"):
        if key.lower() == "core.hookspath":
            yield os.environ.get(f"GIT_CONFIG_VALUE_{number}", "")
        number += 1


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Yield each `section.key`, in lower case and without its subsection, with its value."""
    section = ""
    for statement in _STATEMENT.finditer(text):
        if statement["section"]:
            section = statement["section"]
        elif statement["value"]:
            yield f"{section}.{statement['key']}".lower(), _unquoted(statement["value"].strip(" \t"))


def _unquoted(value: str) -> str:
    def meaning(found: re.Match[str]) -> str:
        escaped = found[1] or ""
        return _ESCAPES.get(escaped, escaped)

    return re.sub(r'"|\\([\s\S])', meaning, value)


def _read(file: str) -> str:
    """Return a file's text, or nothing if it is missing, unreadable, or a pipe that would block."""
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return ""
    with open(file, "rb") as opened:
        return os.fsdecode(opened.read(1 << 22)).replace("\r\n", "\n").replace("\0", "")
