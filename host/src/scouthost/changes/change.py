"""Gathering the parts of one change. Nothing in the project is touched until all of them are known to be allowed."""

from __future__ import annotations

import errno
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from scouthost.access.policy import Access
from scouthost.base.digests import digest_file
from scouthost.base.errors import AccessDenied, ParameterError
from scouthost.base.paths import StrPath, is_within
from scouthost.base.wording import name_some, printable
from scouthost.changes.attributes import copy_attributes, inherit_attributes
from scouthost.changes.steps import (
    State,
    Step,
    copy_file,
    copy_folder_alone,
    holds,
    is_respelling,
    link_or_copy,
    occupied,
    state_at,
)
from scouthost_hookspecs import StorageMap

_NEW_FOLDER = State("folder", 0o777)


class Change:
    """A set of writes, copies, moves and deletions, which `Host.change` applies all together or not at all.

    Paths are absolute or relative to the project. Missing parent folders are made.
    """

    def __init__(self, access: Access, folder: Path, stores: Sequence[StorageMap] = ()) -> None:
        self._access = access
        self._folder = folder
        self._stores = {os.path.realpath(store.directory): store for store in stores}
        self._guard = access.write_guard()
        self._wanted: dict[str, State | None] = {}
        self._numbers: dict[str, int] = {}
        self._new: set[str] = set()
        self._in_place: set[str] = set()

    def write(self, path: StrPath, content: str | bytes | Iterable[bytes], *, mode: int | None = None) -> None:
        """Create or replace a file; through a link, its target. It keeps its attributes, and by default its mode."""
        target = self._allowed(path, follow=True)
        digest = hashlib.sha256()
        with open(self._fresh_content(target), "wb") as file:
            for chunk in _chunks(content):
                digest.update(chunk)
                file.write(chunk)
            file.flush()
            os.fsync(file.fileno())
        self._want_file(target, digest.hexdigest(), mode)

    def create(self, path: StrPath, content: str | bytes | Iterable[bytes], *, mode: int | None = None) -> None:
        """Write a new file. The change fails with `FileExistsError` if anything is there, however late it came."""
        if os.path.lexists(target := self._allowed(path, follow=False)):
            raise occupied(target)
        self._new.add(target)
        self.write(target, content, mode=mode)

    def delete(self, path: StrPath) -> None:
        """Remove a file, a link (not its target), or a folder with all that it holds."""
        target = self._allowed(path, follow=False)
        if not os.path.lexists(target):
            raise ParameterError(f"{self._access.relative(target)} does not exist, so it cannot be deleted.")
        if Path(target) in self._access.writable:
            raise AccessDenied(
                f"{target} is a root of the tools' reach, and cannot be removed. Remove what is inside it."
            )
        for protected in self._access.protected if not self._store_of(target) else ():
            if is_within(str(protected.path), target):
                raise AccessDenied(
                    f"{self._access.relative(target)} cannot be removed: it holds "
                    f"{self._access.relative(protected.path)}, which is read-only to tools because "
                    f"{protected.reason}. Remove what is inside it instead."
                )
        for entry in _tree(target):
            self._check(entry, entry)
            self._wanted[entry] = None

    def copy(self, source: StrPath, target: StrPath) -> None:
        """Copy a file, or merge a folder's content into the target. Links inside a folder are copied as links."""
        origin = self._access.resolve(source)
        if not self._store_of(origin):
            self._access.check_read(source)
        for entry, destination in self._pairs(origin, self._allowed(target, follow=True)):
            self._check(destination, destination)
            state, present = state_at(entry), state_at(destination)
            if state and state.kind == "file":
                # As with cp, a file that is replaced keeps its own permissions.
                mode = None if present and present.kind == "file" else state.mode
                shutil.copyfile(entry, staged := self._fresh_content(destination))
                self._want_file(destination, digest_file(staged), mode)
            elif state:
                self._want(destination, present if present and present.kind == state.kind == "folder" else state)

    def move(self, source: StrPath, target: StrPath) -> None:
        """Give a file, link or folder a new path, replacing any file that is there."""
        origin = self._allowed(source, follow=False)
        for entry, destination in self._pairs(origin, self._allowed(target, follow=False), may_respell=True):
            restore(self, destination, Step(0, destination, None, state_at(entry)), Path(entry))
        self.delete(origin)

    def written(self) -> dict[str, str | None]:
        """Return the digest of each file that it writes, and None for each path that it removes."""
        written = {}
        for path, state in self._wanted.items():
            if state is None or state.kind == "file":
                written[self._access.relative(path)] = state.content if state else None
        return written

    def _pairs(self, origin: str, target: str, *, may_respell: bool = False) -> list[tuple[str, str]]:
        """Return each path of the tree at `origin`, with its place under `target`."""
        if not os.path.lexists(origin):
            raise ParameterError(f"{self._access.relative(origin)} does not exist. Check the path.")
        is_itself = os.path.exists(target) and os.path.samefile(origin, target)
        if is_within(target, origin) or (is_itself and not (may_respell and is_respelling(origin, target))):
            raise ParameterError(
                f"{self._access.relative(origin)} cannot go onto or into itself. Choose another target."
            )
        return [(entry, target + entry[len(origin) :]) for entry in _tree(origin)]

    def _want_file(
        self, target: str, digest: str, mode: int | None, like: Path | None = None, force: bool = False
    ) -> None:
        """Plan a staged file. Its attributes are those of the file that it replaces, else of `like`, else new."""
        content, present = self._content(target), state_at(target)
        if present and present.kind == "file":
            if not force:
                self._check_is_writable(target)
            mode = present.mode if mode is None else mode
            like = Path(target)
        if like:
            copy_attributes(like, content)
        else:
            inherit_attributes(next(filter(Path.is_dir, Path(target).parents)), content)
        if mode is not None:
            os.chmod(content, mode)
        self._want(target, State("file", os.stat(content).st_mode & 0o7777, digest))

    def _check_is_writable(self, file: str) -> None:
        if os.access(file, os.W_OK):
            return
        if os.statvfs(file).f_flag & os.ST_RDONLY:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), file)
        raise AccessDenied(f"{self._access.relative(file)} is write-protected. Run chmod u+w on it first.")

    def _want(self, target: str, state: State) -> None:
        present = self._wanted[target] if target in self._wanted else state_at(target)
        if present and (present.kind == "folder") != (state.kind == "folder"):
            raise ParameterError(
                f"{self._access.relative(target)} is a {present.kind}, so a {state.kind} cannot take its place. "
                "Delete it first, or choose another path."
            )
        self._wanted[target] = state

    def _content(self, target: str) -> Path:
        return self._folder / f"{self._numbers.setdefault(target, len(self._numbers))}.after"

    def _fresh_content(self, target: str) -> Path:
        """Return where to stage a path's content, clear of what an earlier part of this change staged there."""
        staged = self._content(target)
        if staged.is_dir():
            staged.rmdir()
        staged.unlink(missing_ok=True)
        return staged

    def _allowed(self, path: StrPath, *, follow: bool) -> str:
        real = self._access.resolve(path, follow=follow)
        self._check(real, path)
        return real

    def _check(self, real: str, given: StrPath) -> None:
        if (store := self._store_of(real)) is None:
            self._guard(real, given)
        elif not store.writable:
            raise AccessDenied(f"{real} lies in the read-only map {store.name}. Write to another map.")

    def _store_of(self, real: str) -> StorageMap | None:
        return next((store for folder, store in self._stores.items() if is_within(real, folder)), None)


def restore(change: Change, target: str, step: Step, content: Path) -> None:
    """Have a change bring one resolved path to a step's later state, with bytes and attributes from `content`."""
    change._check(target, target)
    state = step.after
    if step.clears_first:
        change._wanted[target] = None
    if step.in_place:
        change._in_place.add(target)
    if state is None:
        change._wanted[target] = None
    elif state.kind == "file":
        shutil.copyfile(content, staged := change._fresh_content(target))
        # Taking back a `chmod a-w` must not be refused because of it.
        change._want_file(target, digest_file(staged), state.mode, like=content, force=step.changes_mode)
    else:
        change._want(target, state)
        if state.kind == "folder" and content.is_dir():
            copy_folder_alone(content, change._fresh_content(target))


def plan(change: Change, warn: Callable[[str], object]) -> list[Step]:
    """Return the steps that a change comes to, with a copy kept of each file that they replace or remove."""
    removed = {path.casefold(): path for path, state in change._wanted.items() if state is None}

    def is_vacated(path: str) -> bool:
        """Tell whether what is at a path is only the other spelling of it, which the change removes."""
        return is_respelling(path, removed.get(path.casefold(), path))

    wanted, steps, unlinked = _with_parents(change, is_vacated), [], []
    for path, after in wanted.items():
        before = None if is_vacated(path) else state_at(path)
        if before and path in change._new:
            raise occupied(path)
        number = change._numbers.setdefault(path, len(change._numbers))
        step = Step(number, change._access.relative(path), before, after, in_place=path in change._in_place)
        if not step.changes_mode and not (after and is_vacated(path)) and holds(Path(path), after):
            continue
        earlier = change._folder / f"{number}.before"
        if before and before.kind == "folder":
            copy_folder_alone(Path(path), earlier)
        elif before and before.kind == "file":
            # A hard link costs nothing, but through the file's other names it could still be altered.
            has_other_names = os.stat(path).st_nlink > 1 or step.in_place
            (copy_file if has_other_names else link_or_copy)(Path(path), earlier)
            if has_other_names and after and not step.in_place:
                unlinked.append(step.path)
        steps.append(step)
    # Writing in place would reach the other names, which are often a package cache or a backup outside the project.
    if unlinked:
        warn(f"The other hard links of {printable(name_some(unlinked, 1))} keep the earlier content.")
    return steps


def _with_parents(change: Change, is_vacated: Callable[[str], bool]) -> dict[str, State | None]:
    wanted = dict(change._wanted)
    for path in [path for path, state in wanted.items() if state]:
        while True:
            path = os.path.dirname(path)
            state = wanted[path] if path in wanted else state_at(path)
            if state and (path in wanted or not is_vacated(path)):
                break
            wanted[path] = _NEW_FOLDER
        if state.kind != "folder":
            raise ParameterError(
                f"{change._access.relative(path)} is a {state.kind}, not a folder. Choose another path."
            )
    return wanted


def _chunks(content: str | bytes | Iterable[bytes]) -> Iterable[bytes]:
    if not isinstance(content, str):
        return [content] if isinstance(content, bytes) else content
    try:
        return [content.encode(errors="surrogateescape")]
    except UnicodeEncodeError as error:
        raise ParameterError(
            f"The text is not valid Unicode at character {error.start}. Send it again whole."
        ) from None


def _tree(top: str) -> Iterator[str]:
    pending = [top]
    while pending:
        yield (path := pending.pop())
        if os.path.isdir(path) and not os.path.islink(path):
            pending += (os.path.join(path, name) for name in os.listdir(path))
