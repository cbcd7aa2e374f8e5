"""What a command should see: the host's access policy, and what programs need besides."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from scouthost import TaskError
from scouthost_exec.sandbox.environment import search_path
from scouthost_exec.sandbox.git import git_entries, named_folder, outside_repository
from scouthost_exec.sandbox.paths import follow, is_within
from scouthost_exec.sandbox.toolchains import SYSTEM, Tool, toolchains

if TYPE_CHECKING:
    from scouthost import Host

CACHE = "var/cache"


class Grant(NamedTuple):
    """A path that commands may use.

    Attributes:
        path: As it was asked for.
        real: With its links resolved.
        origin: Why it is granted, in the words of `sandbox_paths`.
        links: The symbolic links by which it is reached, which must work in the sandbox too.
    """

    path: str
    real: str
    origin: str
    links: Mapping[str, str]

    @classmethod
    def of(cls, path: str | os.PathLike[str], origin: str, reached_by: str | None = None) -> Grant:
        real, links = follow(os.fspath(path))
        return cls(os.fspath(path), real, origin, (links | follow(reached_by)[1]) if reached_by else links)


class Grants(NamedTuple):
    """All that a mount plan is made from.

    Attributes:
        writable: By the policy.
        readable: By the policy.
        tools: System folders and toolchains, which are readable too.
        protected: What stays read-only within the writable folders. It exists, or is in `state`.
        state: Protected folders that must exist before a launch, or a command could plant them.
        unguarded: Paths that the policy protects but no mount can, because they are missing or are links.
        repositories: git's folders.
        scratch: The folder that commands see as /tmp.
        home: The user's home folder, of which commands see only what is granted.
    """

    writable: list[Grant]
    readable: list[Grant]
    tools: list[Grant]
    protected: list[Grant]
    state: list[str]
    unguarded: list[str]
    repositories: list[str]
    scratch: str
    home: Grant


def gather(host: Host, network: bool, more_tools: Iterable[Tool] = ()) -> Grants:
    """Look at the policy and the disk. Nothing is changed."""
    access, root = host.access, str(host.root)
    home = Grant.of(os.path.abspath(os.path.expanduser("~")), "home")
    writable = [Grant.of(path, "root" if path == host.root else "allowed_paths") for path in access.writable]
    readable = [Grant.of(path, "read_paths") for path in access.readable]
    folders = [each.real for each in writable]

    entries = tuple(search_path(host.root))
    tools = [*_tools(entries, home.real, tuple(folders), _stamps([home.real, *entries])), *map(_tool, more_tools)]
    if network:
        tools.append(_tool(Tool("/etc/resolv.conf")))  # often a link into /run

    protected = [Grant.of(each.path, "protected") for each in access.protected]
    state = [grant.real for grant, each in zip(protected, access.protected, strict=True) if each.kind == "state"]
    state = [folder for folder in state if is_within(folder, *folders)]

    repositories = []
    if repository := outside_repository(root):
        repositories.append(repository)
        granted = writable if access.git else readable
        granted.append(Grant.of(repository, "git", named_folder(f"{root}/.git")))
    if not access.git:
        found = {f"{root}/.git", *(entry for folder in folders for entry in git_entries(folder, state))}
        repositories += [*sorted(found), *filter(None, map(named_folder, found))]
        protected += (Grant.of(path, "git") for path in dict.fromkeys(repositories))

    return Grants(
        writable=writable,
        readable=readable,
        tools=[tool for tool in tools if os.access(tool.real, os.F_OK)],
        protected=[each for each in protected if each.real in state or os.path.exists(each.real)],
        state=state,
        unguarded=[each.path for each in protected if _is_unguarded(each, state, folders)],
        repositories=repositories,
        scratch=_scratch(root),
        home=home,
    )


@lru_cache(maxsize=8)
def _tools(entries: tuple[str, ...], home: str, writable: tuple[str, ...], stamps: object) -> tuple[Grant, ...]:
    """Finding toolchains takes longer than a launch, so it is done anew only when the folders' `stamps` change."""
    return tuple(map(_tool, dict.fromkeys([*map(Tool, SYSTEM), *toolchains(entries, home, writable)])))


def _tool(tool: Tool) -> Grant:
    return Grant.of(tool.folder, "exec_paths", tool.reached_by)


def _stamps(folders: Iterable[str]) -> tuple[tuple[str, int, int], ...]:
    stamps = []
    for folder in folders:
        with suppress(OSError):
            status = os.stat(folder)
            stamps.append((folder, status.st_ino, status.st_ctime_ns))
    return tuple(stamps)


def _is_unguarded(protected: Grant, state: list[str], writable: list[str]) -> bool:
    is_mountable = protected.path == protected.real and (protected.real in state or os.path.exists(protected.real))
    return not is_mountable and is_within(protected.path, *writable)


def _scratch(root: str) -> str:
    scratch = os.path.join(os.path.realpath(f"{root}/{CACHE}"), "exec", "tmp")
    # A cloned repository could bring a link here, which would make any folder writable.
    if os.path.realpath(scratch) != scratch:
        raise TaskError(f"{CACHE}/exec/tmp, the commands' /tmp, leads through a symbolic link. Remove the link.")
    return scratch
