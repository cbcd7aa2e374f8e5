"""The journal, `var/journal`: one numbered folder for each change, holding its plan and the earlier content.

A tool's change is built in the folder `pending`, and counts as made when that is renamed to its number. So a `pending`
that nobody holds the lock for is a change that was killed, and is rolled back. A command's change is recorded while it
happens, in a folder of `running`, which gets its number when the command has ended.
"""

from __future__ import annotations

import errno
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.errors import ParameterError, explaining_storage_faults
from scouthost.base.locks import FileLock
from scouthost.base.state import JOURNAL, check_project_is_there, make_ignored_folder
from scouthost.base.wording import name_some, printable
from scouthost.base.writing import write_atomically

if TYPE_CHECKING:
    from scouthost.access.policy import Access
    from scouthost.changes.change import Change
    from scouthost.changes.entries import JournalEntry
    from scouthost.changes.staging import Staging
    from scouthost.changes.steps import Step
    from scouthost_hookspecs import StorageMap

Warn = Callable[[str], object]


class _Rollback(NamedTuple):
    """An interrupted change, and what the user should know of how it was dealt with."""

    entry: JournalEntry
    notice: str


class Journal:
    """The changes made to a project's files.

    Args:
        root: The project's folder.
        finish_abandoned: Enters a recording whose process was killed, and returns what the user should know of it.
    """

    def __init__(self, root: Path, finish_abandoned: Callable[[Recording], list[str]]) -> None:
        self._root = root
        self._folder = root / JOURNAL
        self._pending = self._folder / "pending"
        self._running = self._folder / "running"
        self._finish_abandoned = finish_abandoned

    def entries(self) -> Iterator[JournalEntry]:
        """Yield the changes, newest first."""
        for number in sorted(self.numbers(), reverse=True):
            with suppress(ParameterError):
                yield self.entry(number)

    def history(self) -> Iterator[tuple[JournalEntry, bool]]:
        """Yield the changes, newest first, each with whether it is taken back at present."""
        from scouthost.changes.undo import with_undone

        return with_undone(self.entries())

    def entry(self, number: int) -> JournalEntry:
        from scouthost.changes.entries import read_entry

        if (entry := read_entry(self._folder / str(number), number)) is None:
            raise ParameterError(f"There is no change {number}. `scouthost undo --list` shows the recorded ones.")
        return entry

    def numbers(self) -> list[int]:
        """Return the changes' numbers, in no order. It reads no entry."""
        if not self._folder.is_dir():
            return []
        return [int(name) for name in os.listdir(self._folder) if name.isdecimal()]

    def forget(self, number: int) -> None:
        """Drop a change's earlier content; it can no longer be undone."""
        with self._lock():
            _discard(self._folder / str(number))

    def forget_copies(self, number: int, digests: Mapping[int, str]) -> None:
        """Drop some steps' copies, given their digests. The change can then be undone only with earlier ones."""
        with self._lock():
            entry = self.entry(number)
            steps = list(entry.steps)
            for index, step in enumerate(steps):
                if step.before and step.number in digests:
                    steps[index] = step._replace(before=step.before._replace(content=digests[step.number]))
            _amend_plan(entry.folder, steps=steps)
            for step_number in digests:
                (entry.folder / f"{step_number}.before").unlink()

    def join(self, numbers: Sequence[int]) -> None:
        """Make some changes one piece of work, so that an undo of the last of them takes them all back."""
        if len(numbers) > 1:
            *earlier, last = sorted(numbers)
            _amend_plan(self._folder / str(last), joined=earlier)

    def begin_recording(self) -> Recording:
        """Make a folder for a change that another process is about to make."""
        with explaining_storage_faults():
            make_ignored_folder(self._folder)
            self._running.mkdir(exist_ok=True)
            recording = Recording(self, self._running / os.urandom(8).hex())
            recording.lock.try_acquire()
            recording.folder.mkdir()
        return recording

    @contextmanager
    def change(
        self,
        access: Access,
        description: str,
        warn: Warn,
        while_waiting: Callable[[], object],
        job: str | None,
        stores: Sequence[StorageMap] = (),
    ) -> Iterator[Change]:
        """Wait for a turn, gather a tool's change, and apply it when the block ends."""
        from scouthost.changes.change import Change

        with self.turn(warn, while_waiting), self.staged(access, description, warn, {"job": job}, stores) as staging:
            yield Change(staging)

    @contextmanager
    def turn(self, warn: Warn, while_waiting: Callable[[], object] | None) -> Iterator[JournalEntry | None]:
        """Have the journal to oneself. An interrupted change is rolled back first, and is what the block is given."""
        with explaining_storage_faults(), self._lock(while_waiting):
            for notice in self._recover_recordings():
                warn(notice)
            rollback = self._roll_back()
            if rollback:
                warn(rollback.notice)
            yield rollback.entry if rollback else None

    @contextmanager
    def staged(
        self, access: Access, description: str, warn: Warn, about: Mapping[str, Any], stores: Sequence[StorageMap] = ()
    ) -> Iterator[Staging]:
        """Gather a change during a `turn`, and apply it when the block ends. `about` adds keys to its plan."""
        from scouthost.changes import steps
        from scouthost.changes.staging import Staging

        self._pending.mkdir()
        remarks: list[str] = []  # held back, since they are true only if the change is made
        try:
            staging = Staging(access, self._pending, stores)
            yield staging
            if planned := staging.plan(remarks.append):
                _write_plan(self._pending, description, planned, {**about, "seal": self._seal(create=True)})
                steps.apply(planned, self._root, lambda step: self._pending / f"{step.number}.after")
            # A plugin's store keeps its own history, and is not the user's to undo.
            if planned and not stores:
                self.publish(self._pending)
            else:
                # Without its plan the change stands, so failing to tidy up must not report it as failed.
                (self._pending / "plan.json").unlink(missing_ok=True)
                with suppress(OSError):
                    _discard(self._pending)
        except BaseException:
            check_project_is_there(self._root)
            # The caller takes an error to mean that nothing has changed, so it must hear if something has.
            if (rollback := self._roll_back()) and rollback.entry.number:
                warn(rollback.notice)
            raise
        for remark in remarks:
            warn(remark)

    def recover(self) -> list[str]:
        """Deal with the changes whose processes were killed, and return what the user should know of them."""
        try:
            with explaining_storage_faults():
                notices = self._recover_recordings()
                if os.path.lexists(self._pending):
                    # While someone holds the lock, the pending change is theirs and is still being made.
                    with self._lock().if_free() as is_abandoned:
                        if is_abandoned and (rollback := self._roll_back()):
                            notices.append(rollback.notice)
        except OSError as error:  # reading must go on working where nothing can be written
            return [f"A change was interrupted, and may be half made. It cannot be rolled back yet: {error}"]
        return notices

    def publish(self, folder: Path) -> int:
        """Give a change's folder the next number. This needs no lock, since no rename replaces another entry."""
        # The counter spares listing the journal, and keeps numbers from being reused after old changes are dropped.
        counter = self._folder / "last"
        try:
            number = int(counter.read_text()) + 1
        except (OSError, ValueError):
            number = max(self.numbers(), default=0) + 1
        while not _rename_unless_taken(folder, self._folder / str(number)):
            number += 1
        with suppress(OSError):  # on a full disk, the next change lists the journal instead
            counter.unlink(missing_ok=True)
            counter.write_text(str(number))
        return number

    def _recover_recordings(self) -> list[str]:
        try:
            names = [name for name in os.listdir(self._running) if not name.endswith(".lock")]
        except OSError:
            return []
        notices = []
        for name in names:
            recording = Recording(self, self._running / name)
            with recording.lock.if_free() as is_abandoned:
                # It may have been entered, and its folder renamed, since the listing.
                if is_abandoned and recording.folder.is_dir():
                    notices += self._finish_abandoned(recording)
        return notices

    def _roll_back(self) -> _Rollback | None:
        if not os.path.lexists(self._pending):
            return None
        from scouthost.changes.entries import read_entry

        if (entry := read_entry(self._pending, 0)) is None:
            _discard(self._pending)
            return None
        number, outcome = self._revert(entry)
        entry = entry._replace(number=number, folder=self._folder / str(number))
        return _Rollback(entry, printable(f"The change `{entry.description}` was interrupted, {outcome}"))

    def _revert(self, entry: JournalEntry) -> tuple[int, str]:
        """Revert the pending plan. Return the number under which it is kept, or 0 if it is gone, and what happened."""
        from scouthost.changes.steps import revert

        # A repository can ship a journal. Only a plan that was made in this very folder is acted on unasked.
        if entry.seal is None or entry.seal != self._seal():
            number = self.publish(self._pending)
            return number, f"before the project was copied here. `scouthost undo {number}` rolls it back."
        try:
            with explaining_storage_faults():
                kept = revert(entry.steps, self._root, self._pending)
        except OSError as error:
            # Trying again at every call would stop all work in the project.
            number = self.publish(self._pending)
            return number, f"and could not be rolled back ({error}). Mend that, then run `scouthost undo {number}`."
        if not kept:
            _discard(self._pending)
            return 0, "and has been rolled back."
        number = self.publish(self._pending)
        names = name_some(
            (f"{step.path} (earlier content: {JOURNAL}/{number}/{step.number}.before)" for step in kept), 10
        )
        return number, f"and has been rolled back. These were edited since, and are kept as they are: {names}."

    def _seal(self, create: bool = False) -> list[int] | None:
        """Return the inode and ctime of an empty file, which no copy can reproduce."""
        if create:
            (self._pending / "seal").touch()
        with suppress(OSError):
            status = os.lstat(self._pending / "seal")
            return [status.st_ino, status.st_ctime_ns]
        return None

    def _lock(self, while_waiting: Callable[[], object] | None = None) -> FileLock:
        return FileLock(make_ignored_folder(self._folder) / "lock", while_waiting)


class Recording:
    """The folder in which a command's earlier content gathers, as `<step's number>.before`, while the command runs.

    Attributes:
        folder: Whoever records may keep notes of their own there too.
        lock: Held by the process that will enter it. Without a holder, it goes to `scouthost_abandoned_recording`.
    """

    def __init__(self, journal: Journal, folder: Path) -> None:
        self.folder = folder
        self.lock = FileLock(f"{folder}.lock")
        self._journal = journal

    def enter(
        self, description: str, job: str | None, steps: Sequence[Step], lost: Sequence[str]
    ) -> JournalEntry | None:
        """Make it the journal's newest entry, and return that. If nothing but caches has changed, it is dropped."""
        from scouthost.changes.entries import is_cache, notable

        try:
            if not notable(steps) and all(map(is_cache, lost)):
                _discard(self.folder)
                return None
            _write_plan(self.folder, description, steps, {"job": job, "lost": lost})
            return self._journal.entry(self._journal.publish(self.folder))
        finally:
            self.lock.release()


def _write_plan(folder: Path, description: str, steps: Sequence[Step], about: Mapping[str, Any]) -> None:
    from scouthost.changes.entries import FORMAT

    plan = {"format": FORMAT, "time": time.time(), "description": description, "job": None, "undoes": None}
    write_atomically(folder / "plan.json", json.dumps({**plan, **about, "steps": steps}), durable=True)


def _amend_plan(folder: Path, **keys: Any) -> None:
    file = folder / "plan.json"
    write_atomically(file, json.dumps(json.loads(file.read_bytes()) | keys), durable=True)


def _rename_unless_taken(folder: Path, target: Path) -> bool:
    try:
        folder.rename(target)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
            raise
        return False
    return True


def _discard(folder: Path) -> None:
    import shutil

    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        (folder / "plan.json").unlink(missing_ok=True)  # first, so that half a removal leaves no plan to act on
        shutil.rmtree(folder)
