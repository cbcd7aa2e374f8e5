"""The files from which git, MCP clients, editors and shells start programs, outside any sandbox and often unasked.

A tool that could write one could run anything as the user, so they are read-only until the person grants them.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

from scouthost.access.git_config import git_paths

_CLIENTS = (
    *(".mcp.json", ".claude", ".claude.json", ".codex", ".gemini", ".qwen", ".amazonq", ".continue", ".factory"),
    *(".junie", ".kilocode", ".roo", ".clinerules", ".opencode", "opencode.json", "opencode.jsonc", ".aider.conf.yml"),
)
_EDITORS = (
    *(".vscode", ".devcontainer", ".devcontainer.json", ".cursor", ".windsurf", ".kiro", ".trae", ".zed", ".idea"),
    *(".fleet", ".helix", ".nvim.lua", ".nvimrc", ".exrc", ".dir-locals.el"),
)
_SHELLS = (".envrc", ".direnv", "mise.toml", ".mise.toml", "mise.local.toml")
_WORKSPACE_SUFFIX = ".code-workspace"
# These count only at the top of a project, and the rest of their folder is ordinary content.
_AT_THE_TOP = (".github/hooks", ".github/mcp.json")
_GIT_HOOKS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg"),
    *("commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "post-rewrite"),
    *("pre-auto-gc", "reference-transaction", "post-index-change", "sendemail-validate", "push-to-checkout"),
    *("pre-receive", "update", "proc-receive", "post-receive", "post-update"),
)


class AutorunPath(NamedTuple):
    """An absolute path from which programs are started. It may be missing, or lead through links."""

    path: str
    is_gits: bool = False


class Autorun:
    """Which of these files a policy keeps read-only. `.git` itself has a rule of its own.

    Args:
        writable: The policy's writable paths, resolved. One that names such a file, or a part of it, frees that much.
        git: Whether git's files may be changed.

    Attributes:
        names: Of the files and folders that count at any depth.
    """

    names = frozenset((*_CLIENTS, *_EDITORS, *_SHELLS))

    def __init__(self, writable: Sequence[str], git: bool) -> None:
        self._writable = writable
        self._git = git

    def is_name(self, name: str) -> bool:
        """Return whether a file or folder of this name counts.

        Case is folded because on macOS `.VSCode` is `.vscode`.
        """
        folded = name.casefold()
        return folded in self.names or folded.endswith(_WORKSPACE_SUFFIX)

    def paths_of(self, folder: str) -> list[AutorunPath]:
        """Return what counts because of this folder: its entries with such names, and its repository's hooks.

        The disk is read at each call, since a hook manager may be installed while a server runs.
        """
        if not os.path.isdir(folder):
            return []
        found = [AutorunPath(path) for path in self._named_entries(folder)]
        if folder in self._writable or os.path.lexists(f"{folder}/.git"):
            found += [AutorunPath(f"{folder}/{name}") for name in _AT_THE_TOP]
            if not self._git:
                found += [AutorunPath(path, is_gits=True) for path in _git_files(folder)]
        return [place for place in found if place.path not in self._writable]

    def paths_above(self, folder: str) -> list[AutorunPath]:
        """Return the same for the repositories that hold a folder, whose hooks may lie inside it."""
        repositories = [str(parent) for parent in PurePath(folder).parents if os.path.lexists(parent / ".git")]
        return [path for repository in repositories for path in self.paths_of(repository)]

    def _named_entries(self, folder: str) -> Iterator[str]:
        for name in sorted(self.names):
            entry = os.path.join(folder, name)
            if os.access(entry, os.F_OK, follow_symlinks=False):
                yield entry
                # A settings file may be a link to one that lies elsewhere in the project.
                if entry not in self._writable:
                    yield from (link for link in _links_in(entry) if link.endswith((".json", ".toml")))


def _git_files(work_tree: str) -> Iterator[str]:
    files, hook_folders = git_paths(work_tree)
    yield from files
    for folder in hook_folders:
        folder = folder.rstrip("/") or "/"
        # Husky's `.husky/_` only calls the scripts in `.husky`.
        if os.path.basename(folder) == "_":
            yield from _hooks_in(os.path.dirname(folder), work_tree)
        yield from _hooks_in(folder, work_tree)


def _hooks_in(folder: str, work_tree: str) -> list[str]:
    if PurePath(work_tree).is_relative_to(os.path.realpath(folder)):
        # Protecting this folder whole would leave nothing to write.
        return [os.path.join(folder, name) for name in _GIT_HOOKS]
    return [folder, *_links_in(folder)]


def _links_in(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_symlink()]
    return []
