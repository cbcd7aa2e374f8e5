"""The states that a change wants its paths to have, with new content gathered in a folder until it is applied."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Callable, Sequence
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


class Staging:
    """One change or undo while it is put together. Its paths are absolute and resolved.

    Args:
        folder: Where the content of step `n` lies, as `n.before` and `n.after`.
        stores: Maps that it may write, although the access policy would refuse them.

    Attributes:
        wanted: The state for each path, or None where nothing is to be left.
        must_be_new: The paths at which it fails if anything is there.
    """

    def __init__(self, access: Access, folder: Path, stores: Sequence[StorageMap] = ()) -> None:
        self.access = access
        self.wanted: dict[str, State | None] = {}
        self.must_be_new: set[str] = set()
        self._folder = folder
        self._stores = {os.path.realpath(store.directory): store for store in stores}
        self._guard = access.write_guard()
        self._numbers: dict[str, int] = {}
        self._in_place: set[str] = set()

    def check(self, real: str, given: StrPath) -> None:
        """Raise `AccessDenied` unless a path may be changed. The error names it as it was given."""
        store = self.store_of(real)
        if store is None:
            self._guard(real, given)
        elif not store.writable:
            raise AccessDenied(f"{real} lies in the read-only map {store.name}. Write to another map.")

    def store_of(self, real: str) -> StorageMap | None:
        for folder, store in self._stores.items():
            if is_within(real, folder):
                return store
        return None

    def fresh_content(self, target: str) -> Path:
        """Return where to put a path's new content, clear of what an earlier part of this change put there."""
        staged = self._content(target)
        if staged.is_dir():
            staged.rmdir()
        staged.unlink(missing_ok=True)
        return staged

    def want(self, target: str, state: State) -> None:
        present = self._planned(target)
        if present and (present.kind == "folder") != (state.kind == "folder"):
            raise ParameterError(
                f"{self.access.relative(target)} is a {present.kind}, so a {state.kind} cannot take its place. "
                "Delete it first, or choose another path."
            )
        self.wanted[target] = state

    def want_file(
        self, target: str, digest: str, mode: int | None, like: Path | None = None, force: bool = False
    ) -> None:
        """Plan a file whose content has been staged.

        Args:
            mode: By default that of the file that it replaces.
            like: Gives it its attributes, if it replaces no file.
            force: Replace even a file that is write-protected.
        """
        content, present = self._content(target), state_at(target)
        if present and present.kind == "file":
            if not force:
                self._check_is_writable(target)
            mode = present.mode if mode is None else mode
            like = Path(target)

        if like:
            copy_attributes(like, content)
        else:
            nearest_folder = next(filter(Path.is_dir, Path(target).parents))
            inherit_attributes(nearest_folder, content)
        if mode is not None:
            os.chmod(content, mode)
        self.want(target, State("file", os.stat(content).st_mode & 0o7777, digest))

    def restore(self, target: str, step: Step, content: Path) -> None:
        """Bring a path to a step's later state, with bytes and attributes from `content`."""
        self.check(target, target)
        state = step.after
        if state is None or step.clears_first:
            self.wanted[target] = None
        if step.in_place:
            self._in_place.add(target)

        if state and state.kind == "file":
            staged = self.fresh_content(target)
            shutil.copyfile(content, staged)
            # Taking back a `chmod a-w` must not be refused because of it.
            self.want_file(target, digest_file(staged), state.mode, like=content, force=step.changes_mode)
        elif state:
            self.want(target, state)
            if state.kind == "folder" and content.is_dir():
                copy_folder_alone(content, self.fresh_content(target))

    def plan(self, warn: Callable[[str], object]) -> list[Step]:
        """Return the steps that it comes to, with a copy kept of each file that they replace or remove."""
        removed = {path.casefold(): path for path, state in self.wanted.items() if state is None}

        def is_vacated(path: str) -> bool:
            """Tell whether what is at a path is only the other spelling of it, which the change removes."""
            return is_respelling(path, removed.get(path.casefold(), path))

        steps, unlinked = [], []
        for path, after in self._with_parents(is_vacated).items():
            before = None if is_vacated(path) else state_at(path)
            if before and path in self.must_be_new:
                raise occupied(path)
            step = Step(self._number(path), self.access.relative(path), before, after, path in self._in_place)
            changes_spelling = after is not None and is_vacated(path)
            if not (step.changes_mode or changes_spelling) and holds(Path(path), after):
                continue
            has_other_names = self._keep_earlier(path, step)
            if has_other_names and after and not step.in_place:
                unlinked.append(step.path)
            steps.append(step)

        # Writing in place would reach the other names, which are often a package cache or a backup outside the project.
        if unlinked:
            warn(f"The other hard links of {printable(name_some(unlinked, 1))} keep the earlier content.")
        return steps

    def _keep_earlier(self, path: str, step: Step) -> bool:
        """Keep what a step replaces, and return whether that is a file with other hard links."""
        earlier = self._folder / f"{step.number}.before"
        if step.before is None or step.before.kind == "link":
            return False
        if step.before.kind == "folder":
            copy_folder_alone(Path(path), earlier)
            return False

        # A hard link costs nothing, but through the file's other names it could still be altered.
        has_other_names = os.stat(path).st_nlink > 1
        keep = copy_file if has_other_names or step.in_place else link_or_copy
        keep(Path(path), earlier)
        return has_other_names

    def _with_parents(self, is_vacated: Callable[[str], bool]) -> dict[str, State | None]:
        """Return the wanted states, with a new folder wherever one is missing above them."""
        wanted = dict(self.wanted)
        for path in filter(self.wanted.get, self.wanted):
            while True:
                path = os.path.dirname(path)
                state = wanted[path] if path in wanted else state_at(path)
                if state and (path in wanted or not is_vacated(path)):
                    break
                wanted[path] = _NEW_FOLDER
            if state.kind != "folder":
                raise ParameterError(
                    f"{self.access.relative(path)} is a {state.kind}, not a folder. Choose another path."
                )
        return wanted

    def _planned(self, target: str) -> State | None:
        return self.wanted[target] if target in self.wanted else state_at(target)

    def _check_is_writable(self, file: str) -> None:
        if os.access(file, os.W_OK):
            return
        if os.statvfs(file).f_flag & os.ST_RDONLY:
            raise OSError(errno.EROFS, os.strerror(errno.EROFS), file)
        raise AccessDenied(f"{self.access.relative(file)} is write-protected. Run chmod u+w on it first.")

    def _number(self, target: str) -> int:
        return self._numbers.setdefault(target, len(self._numbers))

    def _content(self, target: str) -> Path:
        return self._folder / f"{self._number(target)}.after"
