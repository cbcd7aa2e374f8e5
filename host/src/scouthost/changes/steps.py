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
    """What is at a path.

    Attributes:
        content: A link's target, or a file's digest. It is empty for an earlier file that is kept as `n.before`.
    """

    kind: Literal["file", "link", "folder"]
    mode: int = 0
    content: str = ""


class Step(NamedTuple):
    """What a change does to one path.

    Attributes:
        number: Names its files in the change's folder.
        path: Relative to the project, where it lies inside.
        before: None if nothing was there.
        after: None if nothing is left there.
        in_place: Whether the file is written into rather than replaced, so that its other hard links change too.
    """

    number: int
    path: str
    before: State | None
    after: State | None
    in_place: bool = False

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> Step:
        number, path, before, after, *in_place = data  # the last came later, so older plans lack it
        return cls(int(number), str(path), before and State(*before), after and State(*after), any(in_place))

    @property
    def is_of_folder(self) -> bool:
        return all(state is None or state.kind == "folder" for state in (self.before, self.after))

    @property
    def clears_first(self) -> bool:
        """Whether the old entry must go before the new one comes. A rename replaces a file or link, not a folder."""
        kinds = {state.kind for state in (self.before, self.after) if state}
        return self.before is not None and (self.after is None or ("folder" in kinds and len(kinds) > 1))

    @property
    def changes_mode(self) -> bool:
        """Whether it gives a file or a folder other permissions, which may be all that it does."""
        before, after = self.before, self.after
        return bool(before and after and before.kind == after.kind and before.mode != after.mode)


def state_at(path: str | Path) -> State | None:
    """Return what is at a resolved path. Nothing is, if a link has taken the place of one of its folders."""
    if _lies_behind_link(path):
        return None
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return State("link", 0, os.readlink(path))
    if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
        raise ParameterError(f"{path} is a device, pipe or socket, which could not be restored. Handle it by hand.")
    return State("folder" if stat.S_ISDIR(mode) else "file", stat.S_IMODE(mode))


def is_respelling(path: str | Path, other: str | Path) -> bool:
    """Tell whether two paths differ in case only, on a file system that takes them for one, as macOS's does."""
    if str(path) == str(other) or str(path).casefold() != str(other).casefold():
        return False
    return os.path.lexists(path) and os.path.lexists(other) and os.path.samestat(os.lstat(path), os.lstat(other))


def holds(path: Path, state: State | None, copy: Path | None = None) -> bool:
    """Return whether a path is in a state.

    A file's content is compared with `copy`, or else with the state's digest.
    """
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
    # A folder that its owner may not write in is opened for the length of the change.
    for step in ordered:
        if step.before and step.before.kind == "folder" and step.before.mode & 0o700 != 0o700:
            os.chmod(root / step.path, step.before.mode | 0o700)
    for step in reversed(ordered):
        if step.before and step.clears_first:
            remove = os.rmdir if step.before.kind == "folder" else os.unlink
            remove(root / step.path)
    for step in ordered:
        if step.after:
            _create(step, step.after, root / step.path, content(step), keep_content)
    # Folders get their own modes last, since one may forbid writing in it.
    for step in reversed(ordered):
        if step.after and step.after.kind == "folder" and (step.changes_mode or _is_folder(content(step))):
            with suppress(PermissionError):  # some file systems have no modes
                os.chmod(root / step.path, step.after.mode)


def _create(step: Step, state: State, path: Path, content: Path, keep_content: bool) -> None:
    if state.kind == "folder":
        path.mkdir(state.mode | 0o700, exist_ok=True)
        if _is_folder(content):
            copy_folder_alone(content, path)
    elif state.kind == "link":
        os.symlink(state.content, _beside(path))
        os.replace(_beside(path), path)
    elif step.in_place and step.before:
        _write_into(content, path)
    else:
        _place(content, path, keep_content, _move_to_new if step.before is None else os.replace)


def revert(steps: Sequence[Step], root: Path, folder: Path) -> list[Step]:
    """Take back the steps that were carried out. Return those left alone because their path has changed since."""

    def earlier_content(step: Step) -> Path:
        return folder / f"{step.number}.before"

    for step in steps:
        with suppress(OSError):
            _beside(root / step.path).unlink()
    backward, changed = reversal(steps, root, earlier_content)
    apply(backward, root, earlier_content, keep_content=True)
    return changed


def reversal(steps: Sequence[Step], root: Path, earlier: Callable[[Step], Path]) -> tuple[list[Step], list[Step]]:
    """Return the steps that lead back from what is there now, and those whose path is in neither of their states."""
    backward: dict[Path, Step] = {}
    changed = []
    made = {step.path.casefold(): step for step in steps if step.before is None}
    for step in sorted(steps, key=lambda step: step.path.split("/")):
        path = root / step.path
        now = state_at(path)
        if step.after is None and _is_under_its_new_spelling(path, made.get(step.path.casefold()), root):
            backward[path] = step._replace(before=None, after=step.before)
            continue
        if _is_as_before(step, path, earlier(step)):
            continue
        # Going back must not write through a link that has taken a folder's place, unless it removes that link.
        if _lies_behind_link(path) and not any(folder in backward and folder.is_symlink() for folder in path.parents):
            changed.append(step)
        elif holds(path, step.after):
            backward[path] = step._replace(before=now, after=_earlier_state(step, now))
        elif step.clears_first and now is None:  # the step was stopped halfway
            backward[path] = step._replace(before=None, after=step.before)
        else:
            changed.append(step)

    possible = _without_occupied_folders(list(backward.values()), root)
    # A folder that has gained other files just stays. But if it stands where something else was, that cannot come back.
    numbers = {step.number for step in possible}
    changed += [step for step in steps if root / step.path in backward and step.number not in numbers and step.before]
    return possible, changed


def _lies_behind_link(path: str | Path) -> bool:
    folder = os.path.dirname(path)
    return os.path.realpath(folder) != folder


def _is_under_its_new_spelling(path: Path, made: Step | None, root: Path) -> bool:
    """Tell whether what seems to be at a path is what another step made, and what going back will remove."""
    return made is not None and is_respelling(path, root / made.path) and holds(path, made.after)


def _is_as_before(step: Step, path: Path, copy: Path) -> bool:
    now = state_at(path)
    if step.changes_mode and not (now and step.before and now.mode == step.before.mode):
        return False
    return holds(path, step.before, None if step.before and step.before.content else copy)


def _earlier_state(step: Step, now: State | None) -> State | None:
    """Return the state to go back to.

    Permissions that someone has given the file since are theirs to keep, unless the step set them.
    """
    if step.before and now and step.before.kind == now.kind == "file" and not step.changes_mode:
        return step.before._replace(mode=now.mode)
    return step.before


def _without_occupied_folders(steps: Sequence[Step], root: Path) -> list[Step]:
    """Drop the removal of each folder that holds something which the steps do not remove."""
    removed: set[str] = set()
    left = []
    for step in sorted(steps, key=lambda step: step.path.split("/"), reverse=True):
        removes_folder = step.before is not None and step.before.kind == "folder" and step.clears_first
        if not removes_folder or all(f"{step.path}/{name}" in removed for name in os.listdir(root / step.path)):
            left.append(step)
            if step.after is None:
                removed.add(step.path)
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
    """Move a file to a path that must be free. A rename would replace one that another program has just made."""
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


def _write_into(content: Path, path: Path) -> None:
    os.chmod(path, os.stat(path).st_mode | stat.S_IWUSR)
    shutil.copyfile(content, path)
    shutil.copymode(content, path)


def _beside(path: Path) -> Path:
    # One fixed name will do: changes take turns, and recovery knows what to sweep up.
    return path.with_name(".scouthost-partial")
