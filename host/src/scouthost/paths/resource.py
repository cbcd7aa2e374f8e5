"""A project file, addressed by its kind, location and name."""

from __future__ import annotations

import codecs
import hashlib
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from scouthost.base.errors import AccessDenied, ParameterError
from scouthost.base.paths import is_within
from scouthost.base.wording import suggest
from scouthost.tasks.context import Context
from scouthost_hookspecs import PathKind

MAX_SIZE = 16 * 1024 * 1024


class Resource:
    """What an operation acts on.

    Attributes:
        kind: Its kind.
        location: One of the kind's locations.
        name: Its path as callers write it, without root or extension; empty for the whole location.
        folder: The root of that location.
    """

    def __init__(
        self, context: Context, kind: PathKind, name: str, location: str | None, access: Literal["read", "write"]
    ) -> None:
        self.kind = kind
        self.location = location or next(iter(kind.roots))
        if self.location not in kind.roots:
            raise ParameterError(
                f"The kind {kind.name} has no location {location}. Choose from: {', '.join(kind.roots)}."
            )
        self._context = context
        self._access = access
        self._root = kind.roots[self.location].format(workflow=context.host.project.name)
        self.folder = context.root / self._root
        self.name = self._normal(name)

    @cached_property
    def file(self) -> Path:
        """Its file, which may not exist. It lies inside the location, and the operation's access to it is allowed."""
        if not self.name:
            raise ParameterError(f"path must name one {self.kind.name}. path_list shows them.")
        relative = self.kind.to_file(self.name, self.location) if self.kind.to_file else self.name
        file = self.folder / f"{relative}{self.kind.extension}"
        access = self._context.host.access
        if not is_within(access.checked(file, self._access), access.resolve(self.folder)):
            raise self._escapes(self.name)
        return file

    @property
    def shown(self) -> str:
        """Its file, relative to the project."""
        return self._context.host.access.relative(self.file)

    def at(self, name: str, location: str | None = None) -> Resource:
        """Another resource of the same kind, by default in the same location."""
        return Resource(self._context, self.kind, name, location or self.location, self._access)

    def members(self) -> list[Resource]:
        """Return the existing resources that have this name or lie below it, sorted by name."""
        names = set()
        for parent, folders, files in os.walk(self.folder):
            folders[:] = [name for name in folders if name != "__pycache__"]
            for file in files:
                if file.endswith(self.kind.extension):
                    names.add(self._name_of(os.path.join(parent, file)))

        members = []
        for name in sorted(filter(None, names)):
            is_below = not self.name or is_within(name, self.name)
            if is_below and (member := self._if_usable(name)):
                members.append(member)
        return members

    def require(self) -> Path:
        """Return its file, or an error that says where it or its like can be found."""
        if self.file.is_file():
            return self.file

        for location in self.kind.roots:
            if location != self.location and self._if_usable(self.name, location):
                hint = f"It is at the location {location}. Pass that as location."
                break
        else:
            hint = suggest(self.name, (member.name for member in self.at(".").members()))
        raise ParameterError(f"There is no {self.kind.name} {self.name} at the location {self.location}. {hint}")

    def read_bytes(self) -> bytes:
        if self.require().stat().st_size > MAX_SIZE:
            raise ParameterError(
                f"{self.shown} is over {MAX_SIZE >> 20} MiB, the limit of path tools. Use the file tools."
            )
        return self.file.read_bytes()

    def read_text(self) -> str:
        """Return its text, without a byte order mark, and with its line ends as they are."""
        return self._decode(self.read_bytes())

    def rewrite(self, transform: Callable[[str], str], expected_hash: str | None = None) -> dict[str, Any]:
        """Replace its text with a function of that text, and return what `path_edit` returns."""
        with self._context.change(f"edit {self.shown}") as change:
            before = self.read_bytes()
            if expected_hash and expected_hash.lower() != hashlib.sha256(before).hexdigest():
                raise ParameterError(
                    f"{self.shown} has changed since it was read. Read it again, then repeat the edit."
                )
            text = transform(self._decode(before))
            whole = f"\ufeff{text}" if before.startswith(codecs.BOM_UTF8) else text
            change.write(self.file, whole)
        after = whole.encode(errors="surrogateescape")
        return self.identity() | {
            "changed": after != before,
            "content": text,
            "hash": hashlib.sha256(after).hexdigest(),
        }

    def identity(self) -> dict[str, Any]:
        """Return the keys with which results name it."""
        return {
            "doc_id": f"{self.kind.name}::{self.name}",
            "kind": self.kind.name,
            "path": self.name,
            "location": self.location,
        }

    def _decode(self, content: bytes) -> str:
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise ParameterError(f"{self.shown}:{line} is not UTF-8 text. Save the file as UTF-8.") from None

    def _name_of(self, file: str) -> str | None:
        """Return the name of a file in this location, or None if it is not of this kind."""
        relative = os.path.relpath(file, self.folder).removesuffix(self.kind.extension)
        return self.kind.to_name(relative, self.location) if self.kind.to_name else relative

    def _if_usable(self, name: str, location: str | None = None) -> Resource | None:
        try:
            return resource if (resource := self.at(name, location)).file.is_file() else None
        except ParameterError:
            return None

    def _normal(self, given: str) -> str:
        if "\0" in given or any(len(part.encode(errors="replace")) > 200 for part in given.split("/")):
            raise ParameterError(
                f"{given[:80]!r} is not a name: it holds a NUL, or a part of it is over 200 bytes long."
            )
        if os.path.isabs(given):
            if not is_within(os.path.normpath(given), str(self.folder)):
                raise self._escapes(given)
            given = self._name_of(given) or os.path.relpath(given, self.folder)
        parts = [part for part in given.split("/") if part not in ("", ".")]
        if ".." in parts:
            raise self._escapes(given)
        name = "/".join(parts).removesuffix(self.kind.extension)
        if name.startswith(f"{self._root}/"):
            raise ParameterError(f"path is relative to the kind's root: leave out {self._root}/ from {given}.")
        return name

    def _escapes(self, name: str) -> AccessDenied:
        return AccessDenied(f"{name} leads outside {self._root}, the root of {self.kind.name}. Use a name inside it.")
