"""What a command should see: the host's access policy, and what programs need besides."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from scouthost import TaskError, follow_links
from scouthost_exec.sandbox.environment import search_path
from scouthost_exec.sandbox.git import named_folder, outside_repository, submodule_entries
from scouthost_exec.sandbox.paths import is_within
from scouthost_exec.sandbox.survey import Survey
from scouthost_exec.sandbox.toolchains import SYSTEM, Tool, toolchains

if TYPE_CHECKING:
    from scouthost import Access, Host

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
        real, links = follow_links(os.fspath(path))
        return cls(os.fspath(path), real, origin, (links | follow_links(reached_by)[1]) if reached_by else links)


class Grants(NamedTuple):
    """All that a mount plan is made from.

    Attributes:
        writable: By the policy.
        readable: By the policy.
        tools: System folders and toolchains, which are readable too.
        protected: What stays read-only within the writable folders. It need not exist.
        autorun: The files from which other programs start programs. Unlike the protected, a narrower grant frees them.
        state: Protected folders that must exist before a launch, or a command could plant them.
        hidden: Those of them that commands see as empty.
        survey: Where protected names were looked for.
        repositories: git's folders.
        cache: This plugin's folder in the project's cache.
        scratch: The folder that commands see as /tmp.
        home: The user's home folder, of which commands see only what is granted.
    """

    writable: list[Grant]
    readable: list[Grant]
    tools: list[Grant]
    protected: list[Grant]
    autorun: list[Grant]
    state: list[str]
    hidden: list[str]
    survey: Survey
    repositories: list[str]
    cache: str
    scratch: str
    home: Grant

    def mountable(self, protected: list[Grant]) -> list[Grant]:
        """Those of some protected paths that will exist at the launch. For the rest, see `Unmounted`."""
        return [grant for grant in protected if grant.real in self.state or os.path.exists(grant.real)]


def gather(host: Host, network: bool, more_tools: Iterable[Tool] = ()) -> Grants:
    """Look at the policy and the disk. Nothing is changed."""
    access, root = host.access, str(host.root)
    home = Grant.of(os.path.abspath(os.path.expanduser("~")), "home")
    writable = [Grant.of(path, "root" if path == host.root else "allowed_paths") for path in access.writable]
    readable = [Grant.of(path, "read_paths") for path in access.readable]
    # The policy's paths were resolved at the start, so a link on the way to one was made since, perhaps by a command.
    writable = [grant for grant in writable if not grant.links]
    readable = [grant for grant in readable if not grant.links]
    folders = [each.real for each in writable]

    entries = tuple(search_path(host.root))
    tools = [*_tools(entries, home.real, tuple(folders), _stamps([home.real, *entries])), *map(_tool, more_tools)]
    if network:
        tools.append(_tool(Tool("/etc/resolv.conf")))  # often a link into /run

    protected = [Grant.of(each.path, "protected") for each in access.protected]
    state = [grant.real for grant, each in zip(protected, access.protected, strict=True) if each.kind == "state"]
    state = [folder for folder in state if is_within(folder, *folders)]

    survey = Survey(access, folders, state)
    repositories = []
    if repository := outside_repository(root):
        repositories.append(repository)
        granted = writable if access.git else readable
        granted.append(Grant.of(repository, "git", named_folder(f"{root}/.git")))
    if not access.git:
        found = {f"{root}/.git", *(entry for entry in survey.entries if entry.endswith("/.git"))}
        found.update(entry for folder in folders for entry in submodule_entries(folder))
        repositories += [*sorted(found), *filter(None, map(named_folder, found))]
        protected += (Grant.of(path, "git") for path in dict.fromkeys(repositories))

    return Grants(
        writable=writable,
        readable=readable,
        tools=[tool for tool in tools if os.access(tool.real, os.F_OK)],
        protected=protected,
        autorun=_autorun(access, folders, [*survey.entries, *filter(os.path.lexists, repositories)]),
        state=state,
        # The journal holds old copies of every file, which a build or a search would take for the project's.
        hidden=[folder for folder in state if folder == os.path.realpath(f"{root}/var/journal")],
        survey=survey,
        repositories=repositories,
        cache=cache_folder(root),
        scratch=access.scratch,
        home=home,
    )


def _autorun(access: Access, writable: list[str], entries: list[str]) -> list[Grant]:
    """Ask the policy about each writable folder, and each in which one of the protected `entries` lies."""
    autorun = access.autorun
    origins = {entry: "autorun" for entry in entries if autorun.is_name(os.path.basename(entry))}
    found = [each for folder in writable for each in autorun.paths_above(folder)]
    for folder in dict.fromkeys([*writable, *map(os.path.dirname, entries)]):
        found += autorun.paths_of(folder)
    origins |= {each.path: "git" if each.is_gits else "autorun" for each in found}
    grants = [Grant.of(path, origin) for path, origin in origins.items()]
    return [grant for grant in grants if any(is_within(path, *writable) for path in (grant.real, *grant.links))]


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


def cache_folder(root: str) -> str:
    folder = os.path.join(os.path.realpath(f"{root}/{CACHE}"), "exec")
    # A cloned repository could bring a link here, which would have files written into any folder.
    if os.path.islink(folder):
        raise TaskError(f"{CACHE}/exec is a symbolic link. Remove the link.")
    return folder
