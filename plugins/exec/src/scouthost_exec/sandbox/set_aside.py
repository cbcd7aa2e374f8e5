"""Taking out of force what a command made where no mount could stop it.

A mount needs something to lie on, and placeholders for all that is protected would litter the project. So a protected
path that is missing, or is a link, is looked at again once the command has ended.
"""

from __future__ import annotations

import os
import shlex
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from scouthost import Access, ScouthostError, make_ignored_folder
from scouthost_exec.sandbox import SET_ASIDE
from scouthost_exec.sandbox.baselines import Baseline, Published
from scouthost_exec.sandbox.grants import Grants
from scouthost_exec.sandbox.paths import is_within, parents
from scouthost_exec.sandbox.plan import Plan

_MOST_NAMED = 10


class Unmounted:
    """The protected paths that no mount guards, as they are before a launch.

    Args:
        access: The policy.
        grants: What the launch's mounts were made from.
        plan: Those mounts.
        running: The baselines of other commands, read before the grants were gathered. They outrank the disk.
    """

    def __init__(self, access: Access, grants: Grants, plan: Plan, running: list[Baseline]) -> None:
        self._access = access
        self._survey = grants.survey
        self._writable = [grant.real for grant in grants.writable]
        self._store = Path(os.path.realpath(access.root / SET_ASIDE))
        self._links: dict[str, str] = {}
        # Each missing path, with the origin of its protection.
        self._missing: dict[str, str] = {}
        earlier_absent = {path for baseline in running for path in baseline.absent}
        earlier_links = {link: target for baseline in running for link, target in baseline.links.items()}
        for grant in (*grants.protected, *grants.autorun):
            is_granted = grant in grants.autorun and grant.real in self._writable
            for path in grant.links if is_granted else (*grant.links, grant.real):
                if not plan.is_writable(os.path.dirname(path)):
                    continue
                if path in earlier_links:
                    self._links[path] = earlier_links[path]
                elif path in earlier_absent or (path in grant.links and _holds_any(path, earlier_absent)):
                    self._missing[path] = grant.origin
                elif path in grant.links:
                    self._links[path] = grant.links[path]
                elif not os.path.lexists(path):
                    self._missing[path] = grant.origin
        baseline = Baseline([*self._missing, *self._survey.absent_at_the_top()], self._links)
        self._published = Published(baseline, grants.cache)

    def set_aside(self) -> str | None:
        """Move away what has appeared there, and restore the links. Return a warning that says so, if there was any."""
        with ExitStack() as cleanup:
            unlock = _Unlocker(self._writable, cleanup)
            planted = dict(self._planted(unlock))
            # Renaming in place comes first: it needs no space, and `var` may be one of the links to restore.
            token = os.urandom(4).hex()
            outcomes = {path: _disarm(path, f"{path}.set-aside-{token}", unlock) for path in sorted(planted)}
            restored = [link for link in self._links if self._restore(link, unlock)]
            batch = self._store / f"{time.strftime('%Y%m%d-%H%M%S')}-{token}"
            notes = []
            for path, outcome in outcomes.items():
                if isinstance(outcome, str):
                    notes.append(self._note(path, self._shelve(path, outcome, batch), planted[path]))
                elif not isinstance(outcome, FileNotFoundError):
                    shown = self._access.relative(path)
                    notes.insert(0, f"{shown} could not be set aside ({outcome.strerror}): remove it now.")
        notes += [f"The link {self._access.relative(link)} was put back." for link in restored]
        if not notes:
            return None
        if len(notes) > _MOST_NAMED:
            notes[_MOST_NAMED:] = [f"There are {len(notes) - _MOST_NAMED} more; see {self._access.relative(batch)}."]
        return " ".join(["The command, or something else while it ran, wrote where tools may not.", *notes])

    def close(self) -> None:
        """Stop telling other launches how things stood."""
        self._published.withdraw()

    def _planted(self, unlock: _Unlocker) -> Iterator[tuple[str, str]]:
        """Yield each path to move away, with the origin of its protection."""
        for entry in self._survey.new_entries(unlock):
            if entry.endswith("/.git"):
                yield entry, "git"
            else:
                yield from ((part, "autorun") for part in self._ungranted_parts(entry))
        for path, origin in self._missing.items():
            if _exists(path, unlock):
                # Nothing is moved through a link, which may lead out of the project. The link itself goes.
                yield _first_link(path) or path, origin
        for link, target in self._links.items():
            if _exists(link, unlock) and not _is_link_to(link, target):
                yield _first_link(link) or link, "protected"

    def _ungranted_parts(self, entry: str) -> Iterator[str]:
        """A grant of `.vscode/settings.json` covers the folder that had to be made for it, but nothing else there."""
        if entry in self._writable:
            return
        holds_grant = any(is_within(granted, entry) for granted in self._writable)
        if holds_grant and os.path.isdir(entry) and not os.path.islink(entry):
            for name in os.listdir(entry):
                yield from self._ungranted_parts(f"{entry}/{name}")
        else:
            yield entry

    def _restore(self, link: str, unlock: _Unlocker) -> bool:
        folder = os.path.dirname(link)
        if os.path.lexists(link) or not os.path.isdir(folder) or _first_link(folder):
            return False
        unlock(folder)
        with suppress(OSError):
            os.symlink(self._links[link], link)
        return os.path.islink(link)

    def _shelve(self, path: str, disarmed: str, batch: Path) -> str:
        """Move it on into the store, and return where it now lies. Where that fails it is harmless as it is."""
        # The suffix keeps git and editors from acting on it in its new place.
        target = batch / f"{self._access.relative(path).lstrip('/')}.set-aside"
        try:
            make_ignored_folder(self._store)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(disarmed, target)
        except (OSError, ScouthostError):
            return disarmed
        return str(target)

    def _note(self, path: str, kept: str, origin: str) -> str:
        shown = self._access.relative(path)
        flag = {"git": "--allow-git", "autorun": f"--allow-write {shlex.quote(shown)}"}.get(origin)
        cure = "The user can move it back"
        if flag:
            cure += f", or start scouthost with {flag} to permit this"
        return f"{shown} was set aside as {self._access.relative(kept)}. {cure}."


class _Unlocker:
    """Opens a folder to its owner until the stack closes, since a command could shield what it made with chmod."""

    def __init__(self, writable: list[str], stack: ExitStack) -> None:
        self._writable = writable
        self._stack = stack

    def __call__(self, folder: str) -> None:
        with suppress(OSError):
            mode = os.lstat(folder).st_mode
            is_locked = stat.S_ISDIR(mode) and mode & stat.S_IRWXU != stat.S_IRWXU
            if is_locked and is_within(folder, *self._writable) and not _first_link(folder):
                os.chmod(folder, mode | stat.S_IRWXU)
                self._stack.callback(self._lock, folder, mode)

    @staticmethod
    def _lock(folder: str, mode: int) -> None:
        with suppress(OSError):
            os.chmod(folder, mode)


def _disarm(path: str, renamed: str, unlock: _Unlocker) -> str | OSError:
    """Rename it within its folder. Return the new path, or why that failed."""
    unlock(os.path.dirname(path))
    try:
        os.rename(path, renamed)
    except OSError as error:
        return error
    unlock(renamed)  # a folder must be writable to move to another parent
    return renamed


def _exists(path: str, unlock: _Unlocker) -> bool:
    try:
        os.lstat(path)
    except PermissionError:
        for folder in reversed(list(parents(path))):
            unlock(folder)
        return os.path.lexists(path)
    except OSError:
        return False
    return True


def _holds_any(folder: str, paths: set[str]) -> bool:
    return any(is_within(path, folder) for path in paths)


def _is_link_to(path: str, target: str) -> bool:
    return _first_link(path) == path and os.readlink(path) == target


def _first_link(path: str) -> str | None:
    """Return the first link on the way to a path that had none before the launch."""
    return next(filter(os.path.islink, reversed([path, *parents(path)])), None)
