"""A change as a list of steps, each turning one path from one state into another; applying and reverting them.

The content of step number n lies in the change's folder as `n.before` and `n.after`. For a folder these are
empty folders, which carry its attributes.
"""

from __future__ import annotations

import errno
import filecmp
import os
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from scouthost.base.digests import digest_file
from scouthost.base.errors import ParameterError
from scouthost.changes.attributes import copy_attributes


class State(NamedTuple):
    """What is at a path. `content` is a link's target, or the digest of a file that the change wrote."""

    kind: Literal["file", "link", "folder"]
    mode: int = 0
    content: str = ""


class Step(NamedTuple):
    number: int
    path: str
    before: State | None
    after: State | None

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Step:
        return cls(int(data[0]), str(data[1]), *(State(*each) if each else None for each in data[2:4]))

    @property
    def clears_first(self) -> bool:
        """Whether the old entry must go before the new one comes. A rename replaces a file or link, not a folder."""
        kinds = {each.kind for each in (self.before, self.after) if each}
        return self.before is not None and (self.after is None or ("folder" in kinds and len(kinds) > 1))

    @property
    def changes_mode(self) -> bool:
        """Whether it gives a file other permissions, which may be all that it does."""
        before, after = self.before, self.after
        return bool(before and after and before.kind == after.kind == "file" and before.mode != after.mode)


def state_at(path: str | Path) -> State | None:
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return State("link", 0, os.readlink(path))
    if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
        raise ParameterError(f"{path} is a device, pipe or socket, which could not be restored. Handle it by hand.")
    return State("folder" if stat.S_ISDIR(mode) else "file", stat.S_IMODE(mode))


def holds(path: Path, state: State | None, copy: Path | None = None) -> bool:
    """Whether a path is in a state. A file's content is compared with `copy`, or else with the state's digest."""
    now = state_at(path)
    if now is None or state is None or now.kind != state.kind:
        return now is state
    if now.kind != "file":
        return now.content == state.content
    if copy:
        filecmp.clear_cache()
        return copy.samefile(path) or filecmp.cmp(copy, path, shallow=False)
    return digest_file(path) == state.content


def apply(steps: Sequence[Step], root: Path, content: Callable[[Step], Path], *, keep_content: bool = False) -> None:
    """Carry out steps: removals from the deepest up, then creations from the top down."""
    ordered = sorted(steps, key=lambda step: step.path.split("/"))
    for step in reversed(ordered):
        if step.before and step.clears_first:
            (os.rmdir if step.before.kind == "folder" else os.unlink)(root / step.path)
    for step in ordered:
        path = root / step.path
        if step.after and step.after.kind == "folder":
            path.mkdir(step.after.mode | 0o700, exist_ok=True)
            if _is_folder(content(step)):
                copy_folder_alone(content(step), path)
        elif step.after and step.after.kind == "link":
            os.symlink(step.after.content, _beside(path))
            os.replace(_beside(path), path)
        elif step.after:
            _place(content(step), path, keep_content, _move_to_new if step.before is None else os.replace)


def revert(steps: Sequence[Step], root: Path, folder: Path) -> list[Step]:
    """Take back the steps that were carried out. Return those left alone because their path has changed since."""
    for step in steps:
        with suppress(OSError):
            _beside(root / step.path).unlink()
    backward, changed = reversal(steps, root, folder)
    apply(backward, root, lambda step: folder / f"{step.number}.before", keep_content=True)
    return changed


def reversal(steps: Sequence[Step], root: Path, folder: Path) -> tuple[list[Step], list[Step]]:
    """The steps that lead back from what is there now, and the steps whose path is in neither of their states."""
    backward, changed = [], []
    for step in steps:
        path = root / step.path
        if path.parent.resolve() != path.parent:  # a link has taken the place of one of its folders
            changed.append(step)
        elif _is_as_before(step, path, folder):
            continue
        elif holds(path, step.after):
            backward.append(Step(step.number, step.path, step.after, _earlier_state(step, path)))
        elif step.clears_first and not os.path.lexists(path):
            backward.append(Step(step.number, step.path, None, step.before))
        else:
            changed.append(step)
    return _without_occupied_folders(backward, root), changed


def _is_as_before(step: Step, path: Path, folder: Path) -> bool:
    if step.changes_mode and state_at(path) != step.before:
        return False
    return holds(path, step.before, folder / f"{step.number}.before")


def _earlier_state(step: Step, path: Path) -> State | None:
    """Permissions that someone has given the file since are theirs to keep, unless the step set them."""
    now = state_at(path)
    is_rewrite = step.before and now and step.before.kind == now.kind == "file"
    return now if is_rewrite and not step.changes_mode else step.before


def _without_occupied_folders(steps: Sequence[Step], root: Path) -> list[Step]:
    """Drop the removal of each folder that holds something which the steps do not remove."""
    removed: set[str] = set()
    left = []
    for step in sorted(steps, key=lambda step: step.path.split("/"), reverse=True):
        is_folder = step.before is not None and step.before.kind == "folder" and step.clears_first
        if not is_folder or all(f"{step.path}/{name}" in removed for name in os.listdir(root / step.path)):
            removed.update([step.path] if step.after is None else [])
            left.append(step)
    return left


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:
        copy_file(source, target)


def copy_file(source: Path, target: Path) -> None:
    """Copy a file with its times, attributes and mode."""
    target.touch(0o600)  # nobody else may read it before it has its own permissions
    shutil.copyfile(source, target)
    copy_attributes(source, target)
    shutil.copystat(source, target)


def copy_folder_alone(source: Path, target: Path) -> None:
    """Make a folder with another's attributes and mode, but nothing in it. Its owner can always fill it."""
    target.mkdir(exist_ok=True)
    copy_attributes(source, target)
    with suppress(PermissionError):  # some file systems have no modes
        target.chmod(stat.S_IMODE(source.stat().st_mode) | 0o700)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def occupied(path: str | Path) -> FileExistsError:
    return FileExistsError(errno.EEXIST, "Another program has made this file meanwhile", os.fspath(path))


def _move_to_new(source: Path, target: Path) -> None:
    """A rename would replace a file that another program has just made, and of which no copy is kept."""
    try:
        os.link(source, target)
    except OSError:  # also where there are no hard links
        if os.path.lexists(target):
            raise occupied(target) from None
        os.replace(source, target)
    else:
        source.unlink()


def _place(content: Path, path: Path, keep_content: bool, move: Callable[[Path, Path], None]) -> None:
    if not keep_content:
        try:
            move(content, path)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        else:
            return
    link_or_copy(content, _beside(path))
    if not keep_content and path.is_file():
        # The journal lies on another file system, which may not have been able to hold the attributes.
        copy_attributes(path, _beside(path))
        shutil.copymode(content, _beside(path))
    move(_beside(path), path)


def _beside(path: Path) -> Path:
    # One fixed name will do: changes take turns, and recovery knows what to sweep up.
    return path.with_name(".scouthost-partial")
