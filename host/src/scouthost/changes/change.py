"""What a task can do to users' files. Nothing in the project is touched until all of it is known to be allowed."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from scouthost.base.digests import digest_file
from scouthost.base.errors import AccessDenied, ParameterError
from scouthost.base.paths import StrPath, is_within
from scouthost.changes.staging import Staging
from scouthost.changes.steps import Step, is_respelling, occupied, state_at


class Change:
    """A set of writes, copies, moves and deletions, which `Host.change` applies all together or not at all.

    Paths are absolute or relative to the project. Missing parent folders are made.
    """

    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self._access = staging.access

    def write(self, path: StrPath, content: str | bytes | Iterable[bytes], *, mode: int | None = None) -> None:
        """Create or replace a file; through a link, its target. It keeps its attributes, and by default its mode."""
        target = self._allowed(path, follow=True)
        digest = hashlib.sha256()
        with open(self._staging.fresh_content(target), "wb") as file:
            for chunk in _chunks(content):
                digest.update(chunk)
                file.write(chunk)
            file.flush()
            os.fsync(file.fileno())
        self._staging.want_file(target, digest.hexdigest(), mode)

    def create(self, path: StrPath, content: str | bytes | Iterable[bytes], *, mode: int | None = None) -> None:
        """Write a new file. The change fails with `FileExistsError` if anything is there, however late it came."""
        target = self._allowed(path, follow=False)
        if os.path.lexists(target):
            raise occupied(target)
        self._staging.must_be_new.add(target)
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
        if not self._staging.store_of(target):
            self._check_holds_nothing_protected(target)

        for entry in _tree(target):
            self._staging.check(entry, entry)
            self._staging.wanted[entry] = None

    def copy(self, source: StrPath, target: StrPath) -> None:
        """Copy a file, or merge a folder's content into the target. Links inside a folder are copied as links."""
        staging, origin = self._staging, self._access.resolve(source)
        if not staging.store_of(origin):
            self._access.check_read(source)

        for entry, destination in self._pairs(origin, self._allowed(target, follow=True)):
            staging.check(destination, destination)
            state, present = state_at(entry), state_at(destination)
            if state is None:  # it has gone since it was listed
                continue
            # As with cp, a file or a folder that is there already keeps its own permissions.
            kept = present if present and present.kind == state.kind != "link" else None
            if state.kind == "file":
                staged = staging.fresh_content(destination)
                shutil.copyfile(entry, staged)
                staging.want_file(destination, digest_file(staged), (kept or state).mode)
            else:
                staging.want(destination, kept or state)

    def move(self, source: StrPath, target: StrPath) -> None:
        """Give a file, link or folder a new path, replacing any file that is there."""
        origin = self._allowed(source, follow=False)
        staging, arrived = self._staging, {}
        for entry, destination in self._pairs(origin, self._allowed(target, follow=False), may_respell=True):
            if entry not in arrived and staging.wanted.get(entry):
                raise ParameterError(
                    f"{self._access.relative(entry)} cannot be moved by the change that writes it. Write it to its "
                    "new place instead."
                )
            staging.restore(destination, Step(0, destination, None, state_at(entry)), Path(entry))
            arrived[destination] = staging.wanted[destination]

        self.delete(origin)
        # What is merged into a folder above it can arrive inside its own old tree, as `a/a/x` does at `a/x`.
        staging.wanted.update(arrived)

    def written(self) -> dict[str, str | None]:
        """Return the digest of each file that it writes, and None for each path that it removes."""
        written = {}
        for path, state in self._staging.wanted.items():
            if state is None or state.kind == "file":
                written[self._access.relative(path)] = state.content if state else None
        return written

    def _allowed(self, path: StrPath, *, follow: bool) -> str:
        real = self._access.resolve(path, follow=follow)
        self._staging.check(real, path)
        return real

    def _check_holds_nothing_protected(self, folder: str) -> None:
        for protected in self._access.protected:
            if is_within(str(protected.path), folder):
                raise AccessDenied(
                    f"{self._access.relative(folder)} cannot be removed: it holds "
                    f"{self._access.relative(protected.path)}, which is read-only to tools because "
                    f"{protected.reason}. Remove what is inside it instead."
                )

    def _pairs(self, origin: str, target: str, *, may_respell: bool = False) -> list[tuple[str, str]]:
        """Return each path of the tree at `origin`, with its place under `target`."""
        if not os.path.lexists(origin):
            raise ParameterError(f"{self._access.relative(origin)} does not exist. Check the path.")
        is_itself = os.path.exists(target) and os.path.samefile(origin, target)
        is_rename = may_respell and is_respelling(origin, target)
        if is_within(target, origin) or (is_itself and not is_rename):
            raise ParameterError(
                f"{self._access.relative(origin)} cannot go onto or into itself. Choose another target."
            )
        return [(entry, target + entry.removeprefix(origin)) for entry in _tree(origin)]


def _chunks(content: str | bytes | Iterable[bytes]) -> Iterable[bytes]:
    if isinstance(content, bytes):
        return [content]
    if not isinstance(content, str):
        return content
    try:
        return [content.encode(errors="surrogateescape")]
    except UnicodeEncodeError as error:
        raise ParameterError(
            f"The text is not valid Unicode at character {error.start}. Send it again whole."
        ) from None


def _tree(top: str) -> Iterator[str]:
    """Yield a path and all below it, each folder before what it holds. Links are not followed."""
    pending = [top]
    while pending:
        path = pending.pop()
        yield path
        if os.path.isdir(path) and not os.path.islink(path):
            pending += (os.path.join(path, name) for name in os.listdir(path))
