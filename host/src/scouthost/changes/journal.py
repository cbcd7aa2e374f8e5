"""The journal, `var/journal`: one numbered folder for each change, holding its plan and the earlier content.

A change is built in the folder `pending`, and counts as made when that is renamed to its number. So a `pending` that
nobody holds the lock for is a change that was killed.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.errors import ParameterError, explaining_storage_faults
from scouthost.base.locks import FileLock
from scouthost.base.state import JOURNAL, check_project_is_there, make_ignored_folder
from scouthost.base.wording import printable

if TYPE_CHECKING:
    from scouthost.access.policy import Access
    from scouthost.changes.change import Change
    from scouthost.changes.steps import Step
    from scouthost_hookspecs import StorageMap

FORMAT = 1


class JournalEntry(NamedTuple):
    """One change that was made.

    Attributes:
        number: Later changes have higher ones. It is 0 for an interrupted change, which never got one.
        time: When, in seconds since the epoch.
        description: What it was.
        job: The job that made it.
        paths: The files and links that it touched.
        undoes: The number of the change that it took back, if it is an undo.
        folder: Where its earlier content is kept.
        passed_over: If it is an undo, the later changes that it found taken back by hand.
    """

    number: int
    time: float
    description: str
    job: str | None
    paths: list[str]
    undoes: int | None
    folder: Path
    passed_over: Sequence[int] = ()


class _Rollback(NamedTuple):
    """An interrupted change, and what the user should know of how it was dealt with."""

    entry: JournalEntry
    notice: str


class Journal:
    """The changes made to a project's files."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = root / JOURNAL
        self._pending = self._folder / "pending"
        self._pending_text = str(self._pending)

    def entries(self) -> Iterator[JournalEntry]:
        """The changes, newest first."""
        for number in sorted(self._numbers(), reverse=True):
            with suppress(ParameterError):
                yield self.entry(number)

    def entry(self, number: int) -> JournalEntry:
        folder = self._folder / str(number)
        if (plan := _read_plan(folder)) is None:
            raise ParameterError(f"There is no change {number}. `scouthost undo --list` shows the recorded ones.")
        return _entry_of(plan, number, folder)

    def forget(self, number: int) -> None:
        """Drop a change's earlier content; it can no longer be undone."""
        with self._lock():
            _discard(self._folder / str(number))

    @contextmanager
    def change(
        self,
        access: Access,
        description: str,
        *,
        job: str | None = None,
        stores: Sequence[StorageMap] = (),
        undoes: int | None = None,
        while_waiting: Callable[[], object] | None = None,
        warn: Callable[[str], object],
    ) -> Iterator[Change]:
        with self.turn(warn, while_waiting), self.staged(access, description, warn, job, stores, undoes) as change:
            yield change

    @contextmanager
    def turn(
        self, warn: Callable[[str], object], while_waiting: Callable[[], object] | None
    ) -> Iterator[JournalEntry | None]:
        """Have the journal to oneself. An interrupted change is rolled back first, and is what the block is given."""
        with explaining_storage_faults(), self._lock(while_waiting):
            rollback = self._roll_back()
            if rollback:
                warn(rollback.notice)
            yield rollback.entry if rollback else None

    @contextmanager
    def staged(
        self,
        access: Access,
        description: str,
        warn: Callable[[str], object],
        job: str | None = None,
        stores: Sequence[StorageMap] = (),
        undoes: int | None = None,
        passed_over: Sequence[int] = (),
    ) -> Iterator[Change]:
        """Gather a change during a `turn`, and apply it when the block ends."""
        from scouthost.changes import steps
        from scouthost.changes.change import Change, plan

        self._pending.mkdir()
        remarks: list[str] = []
        try:
            yield (change := Change(access, self._pending, stores))
            if planned := plan(change, remarks.append):
                about = {"format": FORMAT, "time": time.time(), "description": description, "job": job}
                about |= {"undoes": undoes, "passed_over": passed_over, "seal": self._seal(create=True)}
                self._write_plan(about | {"steps": planned})
                steps.apply(planned, self._root, lambda step: self._pending / f"{step.number}.after")
            # A plugin's store keeps its own history, and is not the user's to undo.
            if planned and not stores:
                self._publish()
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
        """Roll back a change whose process was killed, and return what the user should know of it."""
        if not os.path.lexists(self._pending_text):
            return []
        try:
            with explaining_storage_faults():
                if not (lock := self._lock()).try_acquire():
                    return []
                try:
                    rollback = self._roll_back()
                finally:
                    lock.release()
        except OSError as error:  # reading must go on working where nothing can be written
            return [f"A change was interrupted, and may be half made. It cannot be rolled back yet: {error}"]
        return [rollback.notice] if rollback else []

    def steps(self, number: int) -> list[Step]:
        from scouthost.changes.steps import Step

        return [Step.from_json(each) for each in (_read_plan(self._folder / str(number)) or {}).get("steps", ())]

    def _roll_back(self) -> _Rollback | None:
        if (plan := _read_plan(self._pending)) is None:
            _discard(self._pending)
            return None
        number, outcome = self._revert(plan)
        entry = _entry_of(plan, number, self._folder / str(number))
        return _Rollback(entry, printable(f"The change `{entry.description}` was interrupted, {outcome}"))

    def _revert(self, plan: dict[str, Any]) -> tuple[int, str]:
        """Revert the pending plan. Return the number under which it is kept, or 0 if it is gone, and what happened."""
        from scouthost.changes.steps import Step, revert

        # A repository can ship a journal. Only a plan that was made in this very folder is acted on unasked.
        if plan["seal"] != self._seal():
            number = self._publish()
            return number, f"before the project was copied here. `scouthost undo {number}` rolls it back."
        try:
            with explaining_storage_faults():
                kept = revert([Step.from_json(each) for each in plan["steps"]], self._root, self._pending)
        except OSError as error:
            # Trying again at every call would stop all work in the project.
            number = self._publish()
            return number, f"and could not be rolled back ({error}). Mend that, then run `scouthost undo {number}`."
        if not kept:
            _discard(self._pending)
            return 0, "and has been rolled back."
        number = self._publish()
        names = name_kept(kept, number)
        return number, f"and has been rolled back. These were edited since, and are kept as they are: {names}."

    def _seal(self, create: bool = False) -> list[int] | None:
        """The inode and ctime of an empty file, which no copy can reproduce."""
        if create:
            (self._pending / "seal").touch()
        with suppress(OSError):
            return [(status := os.lstat(self._pending / "seal")).st_ino, status.st_ctime_ns]
        return None

    def _write_plan(self, plan: dict[str, Any]) -> None:
        with open(self._pending / "plan.partial", "w") as file:
            json.dump(plan, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(self._pending / "plan.partial", self._pending / "plan.json")

    def _publish(self) -> int:
        # The counter spares listing the journal, and keeps numbers from being reused after old changes are dropped.
        counter = self._folder / "last"
        try:
            number = int(counter.read_text()) + 1
        except (OSError, ValueError):
            number = max(self._numbers(), default=0) + 1
        counter.unlink(missing_ok=True)
        with suppress(OSError):  # on a full disk, the next change lists the journal instead
            counter.write_text(str(number))
        self._pending.rename(self._folder / str(number))
        return number

    def _numbers(self) -> list[int]:
        return [int(name) for name in os.listdir(self._folder) if name.isdecimal()] if self._folder.is_dir() else []

    def _lock(self, while_waiting: Callable[[], object] | None = None) -> FileLock:
        return FileLock(make_ignored_folder(self._folder) / "lock", while_waiting)


def name_kept(steps: Sequence[Step], number: int) -> str:
    """The steps' paths, each with where the journal keeps its earlier content."""
    return ", ".join(
        f"{step.path} (earlier content: {JOURNAL}/{number}/{step.number}.before)"
        if step.before and step.before.kind == "file"
        else step.path
        for step in steps
    )


def _entry_of(plan: dict[str, Any], number: int, folder: Path) -> JournalEntry:
    files = [step[1] for step in plan["steps"] if any(state and state[0] != "folder" for state in step[2:])]
    paths = files or [step[1] for step in plan["steps"]]
    passed_over = tuple(plan.get("passed_over", ()))
    return JournalEntry(
        number, plan["time"], plan["description"], plan["job"], paths, plan["undoes"], folder, passed_over
    )


def _read_plan(folder: Path) -> dict[str, Any] | None:
    try:
        plan = json.loads((folder / "plan.json").read_bytes())
    except (OSError, ValueError):
        return None
    if not isinstance(plan, dict) or plan.get("format") != FORMAT:
        raise ParameterError(f"{folder} was written by a newer scouthost. Upgrade it, or remove that folder.")
    return plan


def _discard(folder: Path) -> None:
    import shutil

    if folder.is_symlink():
        folder.unlink()
    elif folder.exists():
        (folder / "plan.json").unlink(missing_ok=True)  # first, so that half a removal leaves no plan to act on
        shutil.rmtree(folder)
