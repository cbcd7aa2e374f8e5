"""Changing several files of one folder, all or none, whichever project is killed and whichever comes next.

The host's journal belongs to one project, while a store may be shared by many. So the lock and the plan lie in the
store's own folder, and only for as long as a change lasts.

New files are staged in `.pending`, with a plan that is a list of renames. The first rename commits the change: whoever
finds a plan finishes it if that one was done, and drops it if not. Neither touches a resource's own file again, so an
edit made by hand after a kill is safe.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scouthost import AccessDenied, FileLock, ParameterError, make_ignored_folder

FORMAT = 1

_PENDING = ".pending"
_PLAN = f"{_PENDING}/plan.json"


class Commit:
    """The steps of one change. Names are relative to the folder, whose lock the caller holds."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._steps: list[tuple[str, str]] = []
        self._witness: list[Any] | None = None

    def write(self, name: str, content: bytes) -> None:
        """Create or replace a file, which keeps its mode."""
        with open(staged := self._stage(name), "wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(self._folder / name, staged)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def copy(self, source: Path, name: str) -> None:
        """Bring in a file or a folder, from any file system. A file may stay one with its source."""
        if source.is_dir():
            shutil.copytree(source, self._stage(name), symlinks=True, copy_function=_link_or_copy)
        else:
            _link_or_copy(source, self._stage(name))

    def rename(self, name: str, new_name: str) -> None:
        self._steps.append((name, new_name))

    def delete(self, name: str) -> None:
        self._steps.append((name, self._spare_name()))

    def follow(self, arrival: "Commit") -> None:
        """Tie this change to one in another folder, which copies the file that this one first deletes.

        From now on it counts as committed as soon as that one does, so a kill leaves one copy, never two or none.
        """
        staged, name = arrival._steps[0]
        self._witness = [str(arrival._folder / name), os.stat(arrival._folder / staged).st_ino]
        self._seal()

    def apply(self) -> None:
        """Pass the point of no return."""
        self._seal()
        source, target = self._steps[0]
        os.replace(self._folder / source, self._folder / target)

    def _seal(self) -> None:
        with open(partial := self._folder / f"{_PLAN}.partial", "w") as file:
            json.dump({"format": FORMAT, "steps": self._steps, "witness": self._witness}, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, self._folder / _PLAN)
        # Whatever could refuse a later step must refuse now.
        for parent in {(self._folder / name).parent for step in self._steps for name in step}:
            parent.mkdir(parents=True, exist_ok=True)
            if not os.access(parent, os.W_OK):
                raise AccessDenied(f"{parent} is write-protected. Run chmod u+w on it first.")

    def _stage(self, name: str) -> Path:
        self._steps.append((staged := self._spare_name(), name))
        return self._folder / staged

    def _spare_name(self) -> str:
        return f"{_PENDING}/{len(self._steps)}"


@contextmanager
def locked(folder: Path, while_waiting: Callable[[], object]) -> Iterator[None]:
    """Have the folder to oneself, with no change left half done in it."""
    folder.mkdir(parents=True, exist_ok=True)
    with _lock(folder, while_waiting):
        _settle(folder)
        yield


@contextmanager
def committing(folder: Path) -> Iterator[Commit]:
    """Gather a change in a locked folder. Unless the block calls `apply`, nothing changes."""
    try:
        make_ignored_folder(folder / _PENDING)
        yield Commit(folder)
    finally:
        _settle(folder)


def recover(folder: Path) -> None:
    """Finish or drop a change whose process was killed."""
    if os.path.lexists(f"{folder}/{_PENDING}") and (lock := _lock(folder)).try_acquire():
        try:
            _settle(folder)
        finally:
            lock.release()


def is_unsettled(folder: Path) -> bool:
    """Whether a change may be half done."""
    return os.path.lexists(f"{folder}/{_PLAN}")


def is_locked(folder: Path) -> bool:
    return _lock(folder).is_held()


def _lock(folder: Path, while_waiting: Callable[[], object] | None = None) -> FileLock:
    return FileLock(folder / ".lock", while_waiting)


def _settle(folder: Path) -> None:
    pending = folder / _PENDING
    if pending.is_symlink():
        pending.unlink()
    if not pending.exists():
        return
    if is_unsettled(folder):
        steps, witness = _read_plan(folder)
        if _is_committed(folder, *steps[0]):
            _carry_out(folder, steps[1:])
        elif witness and _has_arrived(folder / steps[0][0], *witness):
            _carry_out(folder, steps)
        for name in {name for step in steps for name in step if not name.startswith(_PENDING)}:
            _prune(folder, name)
        (folder / _PLAN).unlink()
    shutil.rmtree(pending)


def _read_plan(folder: Path) -> tuple[list[tuple[str, str]], Any]:
    with suppress(ValueError, KeyError, TypeError):
        plan = json.loads((folder / _PLAN).read_bytes())
        steps = [(source, target) for source, target in plan["steps"]]
        # A repository can ship a plan, so it may only move the folder's own files.
        if plan["format"] == FORMAT and steps and all(_is_inside(folder, name) for step in steps for name in step):
            return steps, plan["witness"]
    raise ParameterError(
        f"{folder / _PENDING} holds an interrupted change that this scouthost cannot finish. "
        "Upgrade it, or look at that folder and remove it."
    )


def _is_inside(folder: Path, name: str) -> bool:
    is_plain = {"", ".", ".."}.isdisjoint(str(name).split("/"))
    return is_plain and (folder / name).parent.resolve().is_relative_to(folder)


def _is_committed(folder: Path, source: str, target: str) -> bool:
    if source.startswith(f"{_PENDING}/"):
        return not os.path.lexists(folder / source)
    return os.path.lexists(folder / target)


def _has_arrived(original: Path, copy: str, inode: int) -> bool:
    with suppress(OSError):
        return os.stat(copy).st_ino == inode and filecmp.cmp(original, copy, shallow=False)
    return False


def _carry_out(folder: Path, steps: list[tuple[str, str]]) -> None:
    for source, target in steps:
        if os.path.lexists(folder / source) and _is_inside(folder, source) and _is_inside(folder, target):
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            os.replace(folder / source, folder / target)


def _prune(folder: Path, name: str) -> None:
    """Remove the folders above a name that are left empty."""
    for parent in Path(name).parents[:-1]:
        try:
            os.rmdir(folder / parent)
        except FileNotFoundError:
            continue
        except OSError:
            return


def _link_or_copy(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)
        with open(target, "rb") as file:
            os.fsync(file.fileno())
