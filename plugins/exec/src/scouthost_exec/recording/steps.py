"""From an ended command's log to the steps of its journal entry."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost import State, Step
from scouthost_exec.recording.log import TICK, Log, Stamp, copy_file, stamp_of, state_of, status_in_place, status_of

if TYPE_CHECKING:
    from scouthost import Host

_EDITED_BY_ANOTHER = "edited meanwhile"
"""In the place of a digest. No file ever matches it, so an undo refuses rather than overwrite that edit."""


class Kept(NamedTuple):
    """A path as it was before the command changed it. `links` counts its hard links."""

    number: int
    state: State | None
    stamp: Stamp | None
    links: int


class Effects:
    """What a command did to files.

    Args:
        host: Of the project.
        log: The command's.
        lines: Those of the log.
        is_abandoned: Whether it ended some time ago, so that others may have changed its files since.

    Attributes:
        steps: One for each path that is not as it was, and can be restored.
        lost: The paths that are not as they were, and cannot.
        wrote: By absolute path, the digest of each file that it wrote, even with the same bytes; None for one removed.
    """

    def __init__(self, host: Host, log: Log, lines: Iterable[list[Any]], *, is_abandoned: bool) -> None:
        self.steps: list[Step] = []
        self.lost: list[str] = []
        self.wrote: dict[str, str | None] = {}
        self._host = host
        self._log = log
        self._ended = log.last_beat() + 4 * TICK if is_abandoned else float("inf")
        self._kept: dict[str, Kept] = {}
        self._settled: dict[str, tuple[State | None, Stamp | None]] = {}
        self._unkept: set[str] = set()
        self._moved_inodes: set[int] = set()
        self._read(lines)
        self._add_what_moved_in()
        # Where each file that was only moved, or given another mode, is now.
        self._by_inode = {status.st_ino: path for path in self._kept if (status := status_in_place(path))}
        self._earlier_inodes = {kept.stamp[0] for kept in self._kept.values() if kept.stamp}
        for path, kept in self._kept.items():
            self._add(path, kept)

    def earlier_digest(self, path: str) -> str | None:
        """Return the digest that a file had before the command changed or moved it, if that can still be told."""
        kept = self._kept.get(path)
        if (
            kept is None
            or kept.state is None
            or kept.stamp is None
            or kept.state.kind != "file"
            or path in self._unkept
        ):
            return None
        if os.path.isfile(copy := self._copy_of(kept)):
            return _digest(copy)
        moved_to = self._by_inode.get(kept.stamp[0])
        return _digest(moved_to) if moved_to and stamp_of(status_of(moved_to)) == kept.stamp else None

    def drop_unused_copies(self) -> None:
        used = {f"{step.number}.before" for step in self.steps if not (step.before and step.before.content)}
        for entry in os.scandir(self._log.folder):
            if entry.name.endswith((".before", ".partial")) and entry.name not in used:
                (os.rmdir if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)

    def _read(self, lines: Iterable[list[Any]]) -> None:
        for line in lines:
            match line:
                # A recording may have come with a cloned repository, and could then name any path.
                case ["kept", int(number), path, state, stamp, links] if self._may_write(path):
                    self._kept[path] = Kept(number, State(*state) if state else None, stamp, links)
                    self._unkept.discard(path)
                case ["moved", inodes]:
                    self._moved_inodes.update(inodes)
                case ["lost", path]:
                    self._unkept.add(path)
                case ["settled", path, state, stamp]:
                    self._settled[path] = State(*state) if state else None, stamp
                case ["touched", path]:
                    self._settled.pop(path, None)

    def _may_write(self, path: str) -> bool:
        return path == os.path.normpath(path) and path.startswith(
            tuple(f"{top}/" for top in self._host.access.writable)
        )

    def _add_what_moved_in(self) -> None:
        """A folder that was renamed brings its content along, with no call for any of it.

        Only those inodes count, since someone else may have put a file into a folder that the command made.
        """
        numbers = iter(range(max((kept.number for kept in self._kept.values()), default=0) + 1, 2**62))
        walked: set[str] = set()
        for top, kept in list(self._kept.items()):
            status = status_in_place(top)
            is_another = status is not None and (kept.stamp is None or kept.stamp[0] != status.st_ino)
            if not is_another or top in walked or os.path.islink(top):
                continue
            for parent, folders, files in os.walk(top):
                walked.add(parent)
                for path in (f"{parent}/{name}" for name in (*folders, *files)):
                    if path not in self._kept and (inner := status_of(path)) and inner.st_ino in self._moved_inodes:
                        self._kept[path] = Kept(next(numbers), None, None, 0)

    def _add(self, path: str, kept: Kept) -> None:
        status = status_in_place(path)
        before, after = kept.state, self._later_state(path, status)
        is_untouched = stamp_of(status) == kept.stamp
        if after and after.kind == "file" and not after.content:
            # A file that was only opened for writing may be huge, and is not worth reading.
            if is_untouched and before and before.mode == after.mode and not os.path.exists(self._copy_of(kept)):
                return
            after = after._replace(content=_digest(path))
        if not is_untouched and any(state and state.kind == "file" for state in (before, after)):
            self.wrote[path] = after.content if after and after.kind == "file" else None
        if path in self._unkept:
            self.lost += [] if is_untouched else [path]
        elif before and before.kind == "file":
            self._add_file(path, kept, before, after, status)
        elif before != after:
            self.steps.append(Step(kept.number, self._host.access.relative(path), before, after))

    def _add_file(
        self, path: str, kept: Kept, before: State, after: State | None, status: os.stat_result | None
    ) -> None:
        copy = self._copy_of(kept)
        has_copy = os.path.isfile(copy)
        is_same = after and after.kind == "file" and after.mode == before.mode
        # An equal file that was moved here needs its step all the same, since that tells an undo where it went.
        if after and is_same and self.earlier_digest(path) == after.content and not self._was_moved_here(kept, status):
            return
        if has_copy and os.stat(copy).st_nlink > 1:  # its removal failed, so it could still be written into
            copy_file(copy, copy)
        elif not has_copy:
            if (digest := self.earlier_digest(path)) is None:
                self.lost.append(path)
                return
            before = before._replace(content=digest)
        in_place = kept.links > 1 and status is not None and kept.stamp is not None and status.st_ino == kept.stamp[0]
        self.steps.append(Step(kept.number, self._host.access.relative(path), before, after, in_place))

    def _was_moved_here(self, kept: Kept, status: os.stat_result | None) -> bool:
        """Return whether a path now has a file that another path had before the command."""
        if status is None or kept.stamp is None:
            return False
        return status.st_ino != kept.stamp[0] and status.st_ino in self._earlier_inodes

    def _later_state(self, path: str, status: os.stat_result | None) -> State | None:
        """Return the state in which the command left a path. A file has a digest only if it is in another by now."""
        spelled = state_of(path, status)
        state = State(*spelled) if spelled else None
        if path in self._settled and self._settled[path][1] != stamp_of(status):
            state = self._settled[path][0]
        elif status is None or status.st_ctime <= self._ended:
            return state
        if state and state.kind == "file" and not state.content:
            return state._replace(content=_EDITED_BY_ANOTHER)
        return state

    def _copy_of(self, kept: Kept) -> str:
        return f"{self._log.folder}/{kept.number}.before"


def _digest(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return "unreadable"
