"""Turning grants into bubblewrap's mounts."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from scouthost_exec.sandbox.grants import Grant, Grants
from scouthost_exec.sandbox.paths import is_within, parents

TMP = "/tmp"
Mode = Literal["ro", "rw", "empty", "proc", "dev"]
_OPTIONS = {"ro": "--ro-bind", "rw": "--bind", "empty": "--tmpfs", "proc": "--proc", "dev": "--dev"}


class Mount(NamedTuple):
    """One mount. Without a source it is a new file system: /proc, /dev, or an `empty` and read-only folder."""

    destination: str
    mode: Mode
    source: str | None = None
    requested: str | None = None


class Plan:
    """Mounts for some grants.

    Each is made at its real path, and the links that lead there are made again. So nothing has a second name under
    which its protected parts could be written.

    Args:
        grants: What commands should see.
        own: Paths of this one job, which the protection of the job store does not cover.

    Attributes:
        links: Symbolic links to make, with their targets.
    """

    def __init__(self, grants: Grants, own: Iterable[tuple[str, Mode]] = ()) -> None:
        self._mounts = {"/proc": Mount("/proc", "proc"), "/dev": Mount("/dev", "dev")}
        self._scratch = Mount(TMP, "rw", grants.scratch, TMP)
        writable = [each.real for each in grants.writable]
        if not is_within(TMP, *writable):
            self._mounts[TMP] = self._scratch
        self._hide_home(grants)
        self._show([(each, "rw") for each in grants.writable if os.path.exists(each.real)])
        in_view = [*writable, grants.scratch]
        readable = (each for each in (*grants.readable, *grants.tools) if not is_within(each.real, *in_view))
        self._show([(each, "ro") for each in readable if os.path.exists(each.real) and each.real != TMP])
        self._protect_unless_granted(grants.mountable(grants.autorun), writable)
        self._protect(grants.mountable(grants.protected), writable)
        self._mounts |= {path: Mount(path, "empty") for path in grants.hidden}
        self._mounts |= {path: Mount(path, mode, path, path) for path, mode in own}
        granted = [*grants.readable, *grants.tools, *grants.writable, grants.home]
        if self._mounts.get(TMP) is self._scratch:  # file tools name the scratch folder by its real path
            granted.append(Grant(TMP, TMP, "dirs", {grants.scratch: TMP}))
        self.links = self._links(granted)
        for folder in self.scratch_mount_points():
            self._mounts.setdefault(folder, Mount(folder, "empty"))

    @property
    def mounts(self) -> list[Mount]:
        """Parents first."""
        return sorted(self._mounts.values(), key=lambda mount: mount.destination.split("/"))

    def covering(self, path: str) -> Mount | None:
        """The mount in which a path lies."""
        while path and path not in self._mounts:
            path = path.rpartition("/")[0]
        return self._mounts.get(path or "/")

    def shows(self, path: str) -> bool:
        """Whether a real path means in the sandbox what it means outside."""
        mount = self.covering(path)
        return mount is not None and mount.source == mount.destination

    def is_writable(self, path: str) -> bool:
        """Whether a command can change what lies at a real path."""
        mount = self.covering(path)
        return mount is not None and mount.mode == "rw" and mount.source == mount.destination

    def scratch_mount_points(self) -> set[str]:
        """The entries of /tmp that hold mounts, as when the project itself lies there.

        Each is a mount too. Otherwise a command could swap it for a link, or write beside the project in vain.
        """
        if self._mounts.get(TMP) is not self._scratch:
            return set()
        below = (path for path in (*self._mounts, *self.links) if path.startswith(f"{TMP}/"))
        return {"/".join(path.split("/")[:3]) for path in below}

    def arguments(self) -> Iterator[str]:
        mounts = self.mounts
        for mount in mounts:
            yield from filter(None, (_OPTIONS[mount.mode], mount.source, mount.destination))
        for link, target in self.links.items():
            yield from ("--symlink", target, link)
        # A write to the folders that only hold mounts must fail, not succeed and vanish.
        for folder in (mount.destination for mount in mounts if mount.mode == "empty"):
            yield from ("--remount-ro", folder)
        if "/" not in self._mounts:
            yield from ("--remount-ro", "/")

    def _hide_home(self, grants: Grants) -> None:
        """The home folder may lie within a system folder."""
        home, granted = grants.home.real, (each.real for each in (*grants.writable, *grants.readable))
        if home != "/" and os.path.isdir(home) and not is_within(home, *granted):
            self._mounts.setdefault(home, Mount(home, "empty"))

    def _show(self, wanted: list[tuple[Grant, Mode]]) -> None:
        for grant, mode in sorted(wanted, key=lambda each: len(each[0].real)):
            if not self.shows(grant.real):
                self._mounts[grant.real] = Mount(grant.real, mode, grant.real, grant.path)

    def _protect(self, protected: list[Grant], writable: list[str]) -> None:
        reals = [each.real for each in protected]
        for path, mount in self._mounts.items():
            if mount.mode == "rw" and mount is not self._scratch and is_within(path, *reals):
                self._mounts[path] = mount._replace(mode="ro")
        for grant in sorted(protected, key=lambda each: len(each.real)):
            self._make_read_only(grant, writable)

    def _protect_unless_granted(self, autorun: list[Grant], writable: list[str]) -> None:
        """Go from the outside in, so that for each path the narrowest rule holds."""
        rules: dict[str, Grant | None] = {grant.real: grant for grant in autorun}
        rules |= dict.fromkeys(writable)
        for path in sorted(rules, key=len):
            if grant := rules[path]:
                self._make_read_only(grant, writable)
            elif os.path.exists(path) and not self.is_writable(path):
                self._mounts[path] = Mount(path, "rw", path, path)

    def _make_read_only(self, grant: Grant, writable: list[str]) -> None:
        if not self.is_writable(grant.real):
            return
        self._mounts[grant.real] = Mount(grant.real, "ro", grant.real, grant.path)
        # Renaming a parent would move the mount aside, but a mount point cannot be renamed.
        for parent in parents(grant.real):
            if is_within(parent, *writable) and self.is_writable(parent):
                self._mounts.setdefault(parent, Mount(parent, "rw", parent, parent))

    def _links(self, grants: list[Grant]) -> dict[str, str]:
        links = {link: target for grant in grants for link, target in grant.links.items()}
        # One directly in /tmp would have to be written into the scratch folder.
        return {
            link: target
            for link, target in links.items()
            if not self.shows(link) and os.path.dirname(link) != TMP and not is_within(link, "/proc", "/dev")
        }
