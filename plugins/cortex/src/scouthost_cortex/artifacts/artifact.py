"""An artifact with its versions, and the way back to the content of each.

A replacement keeps the earlier content in `<name>.files/history/`. An append keeps nothing, since the earlier content
is the start of the later. `<name>.files/.latest` repeats the last recorded content, so that an edit or a deletion by
hand loses no version.
"""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from scouthost import Access, ParameterError
from scouthost_cortex.artifacts import evidence
from scouthost_cortex.store.commits import Commit, committing
from scouthost_cortex.store.names import FILES, INFO
from scouthost_cortex.store.shelf import Resource
from scouthost_cortex.store.sidecar import (
    DamagedSidecar,
    Record,
    conflicting_sides,
    dump_grown_info,
    parse_info,
    timestamp,
)

BY_HAND = "external"

_HISTORY = "history"
_LATEST = ".latest"


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def versions_in(resource: Resource, info: Record) -> list[Record]:
    versions = info.get("versions") or []
    if not isinstance(versions, list) or not all(isinstance(each, dict) for each in versions):
        raise DamagedSidecar(resource, "its versions are not a list of objects")
    return versions


class Artifact:
    """An artifact as it stood when it was read. Whoever changes it holds its shelf's lock.

    Attributes:
        content: None if there is no file.
        versions: The recorded ones, then one for the content as it is, if that was changed by hand or merged.
    """

    def __init__(self, resource: Resource, access: Access) -> None:
        self.resource = resource
        self._access = access
        self._stored_info = resource.read(access, resource.info) or b""
        self._info = parse_info(resource, self._stored_info)
        self.content = resource.read(access)
        self.versions = list(versions_in(resource, self._info))
        self._recorded = len(self.versions)
        if self.content is not None and not self._is_last_version(self.content):
            self.versions.append(self._hand_edit(self.content))
        if self.content is not None and (sides := conflicting_sides(resource, self._stored_info)):
            self._join_evidence(self.content, [versions_in(resource, side) for side in sides])

    @property
    def has_foreign_info(self) -> bool:
        """Whether the name of its sidecar is taken by a file that belongs to no artifact."""
        return self.content is None and not self.versions and self.resource.info.exists()

    def content_at(self, number: int) -> bytes:
        """The content that a version had, checked against what was recorded of it."""
        if not 1 <= number <= len(self.versions):
            raise ParameterError(
                f"{self.resource.name} has no version {number}. Choose one from 1 to {len(self.versions)}."
            )
        if (index := self._last_sized(number)) is not None:
            size, digest = self.versions[index]["size"], self._digest_at(index)
            for candidate in self._candidates(index) if digest else self._sole_candidate(index):
                if candidate is not None and digest in (None, digest_of(candidate[:size])):
                    return candidate[:size]
        raise ParameterError(
            f"The content of version {number} of {self.resource.name} is no longer in {self.resource.files}: it was "
            "changed or deleted by hand. Look for it in the project's version control."
        )

    def record_hand_edit(self) -> None:
        """Give a change by hand its place in the sidecar, before anything else is built on it."""
        if self.content is None or self._recorded == len(self.versions):
            return
        with committing(self.resource.shelf.folder) as commit:
            commit.write(self._own(_LATEST), self.content)
            if (latest := self._latest()) is not None and not self.content.startswith(latest):
                self.versions[-1]["snapshot"] = self._keep(commit, latest)
            self._record(commit)

    def save(self, content: bytes, entry: Record, files: Mapping[str, bytes], *, appends: bool = False) -> None:
        """Make a new version, with some further files below `<name>.files`."""
        self.record_hand_edit()
        with committing(self.resource.shelf.folder) as commit:
            commit.write(self.resource.name, content)
            self._write_own(commit, files)
            snapshot = None
            if self.content is not None and not appends:
                snapshot = self._keep(commit, self.content)
            elif self.content is None and (deleted := self._latest()) is not None:
                snapshot = self._keep(commit, deleted)
            commit.write(self._own(_LATEST), content)
            self.versions.append(entry | {"digest": digest_of(content), "snapshot": snapshot})
            self._record(commit)
        self.content = content

    def note(self, entry: Record, files: Mapping[str, bytes]) -> None:
        """Make a new version that leaves the content as it is."""
        self.record_hand_edit()
        with committing(self.resource.shelf.folder) as commit:
            self._write_own(commit, files)
            self.versions.append(entry)
            self._record(commit)

    def _write_own(self, commit: Commit, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            commit.write(self._own(name), content)

    def _record(self, commit: Commit) -> None:
        self._stored_info = dump_grown_info(self._info | {"versions": self.versions}, self._stored_info)
        # The sidecar comes last: a reader takes an unchanged one to mean that no change has ended meanwhile.
        commit.write(self.resource.name + INFO, self._stored_info)
        commit.apply()
        self._recorded = len(self.versions)

    def _keep(self, commit: Commit, content: bytes) -> str:
        taken = set(self._snapshots())
        number = len(taken) + 1
        while (name := f"{time.strftime('%Y%m%d%H%M%S')}.{number}") in taken:
            number += 1
        commit.write(self._own(f"{_HISTORY}/{name}"), content)
        return name

    def _hand_edit(self, content: bytes) -> Record:
        modified = None
        with suppress(OSError):
            modified = self.resource.path.stat().st_mtime
        where = {"map": self.resource.shelf.map.name, "timestamp": timestamp(modified)}
        what = {"size": len(content), "digest": digest_of(content), "snapshot": None}
        return {"job": None, "agent": None, "mode": BY_HAND} | where | what

    def _join_evidence(self, content: bytes, histories: list[list[Record]]) -> None:
        """Let a merged text rest on the evidence of both branches. In one history, theirs would replace ours."""
        joined = evidence.standing(self.versions)
        items = [*(item for history in histories for item in evidence.standing(history)), *joined]
        # Of an item that both cite, the later counts. So a branch whose text was kept comes last.
        kept = [history for history in histories if _last_digest(history) == digest_of(content)]
        if len(kept) == 1:
            items += evidence.standing(kept[0])
        items = evidence.standing([{"evidence": items}])
        if any(item not in joined for item in items):
            if len(self.versions) == self._recorded:
                self.versions.append(self._hand_edit(content))
            self.versions[-1]["evidence"] = items

    def _is_last_version(self, content: bytes) -> bool:
        index = self._last_sized(len(self.versions))
        if index is None or self.versions[index]["size"] != len(content):
            return False
        return self._digest_at(index) in (None, digest_of(content))

    def _last_sized(self, number: int) -> int | None:
        """The index of the version that gave this one its content: a rename or a move has none of its own."""
        return next((at for at in reversed(range(number)) if isinstance(self.versions[at].get("size"), int)), None)

    def _digest_at(self, index: int) -> str | None:
        return self.versions[index].get("digest") or self._ruby_digests.get(str(index + 1))

    @cached_property
    def _ruby_digests(self) -> dict[str, str]:
        """Ruby keeps them in `operations`, if at all."""
        digests = {}
        for operation in self._info.get("operations") or ():
            with suppress(KeyError, TypeError):
                if digest := operation["resource"]["digest"]:
                    digests[str(operation["resource"]["version"])] = digest
        return digests

    def _candidates(self, index: int) -> Iterator[bytes | None]:
        """Everything that could start with a version's content, the likeliest first."""
        if snapshot := self._next_snapshot(index)[1]:
            yield self._snapshot(snapshot)
        yield self.content
        yield self._latest()
        yield from map(self._snapshot, self._snapshots())

    def _sole_candidate(self, index: int) -> Iterator[bytes | None]:
        """With no digest to check, only the file in the expected place and of the expected size will do."""
        end, snapshot = self._next_snapshot(index)
        content = self._snapshot(snapshot) if snapshot else self.content
        later = [each for each in self.versions[index + 1 : end] if isinstance(each.get("size"), int)]
        final_size = [self.versions[index], *later][-1]["size"]
        if content is not None and len(content) == final_size and all(each.get("mode") == "append" for each in later):
            yield content

    def _next_snapshot(self, index: int) -> tuple[int, str | None]:
        """The first later version that kept the content before it, and the file in which it did."""
        named = {at: each["snapshot"] for at, each in enumerate(self.versions) if isinstance(each.get("snapshot"), str)}
        # Ruby does not say which snapshot a version made, but each replacement makes one, in order.
        unnamed = [
            at
            for at, each in enumerate(self.versions)
            if "snapshot" not in each and each.get("mode") in ("replace", "edit")
        ]
        spare = sorted(set(self._snapshots()) - set(named.values()), key=_order_made)
        made = named | dict(zip(reversed(unnamed), reversed(spare), strict=False))
        first = min((at for at in made if at > index), default=len(self.versions))
        return first, made.get(first)

    def _snapshots(self) -> list[str]:
        try:
            return [name for name in os.listdir(self.resource.files / _HISTORY) if not name.startswith(".")]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _snapshot(self, name: str) -> bytes | None:
        return self.resource.read(self._access, self.resource.files / _HISTORY / Path(name).name)

    def _latest(self) -> bytes | None:
        return self.resource.read(self._access, self.resource.files / _LATEST)

    def _own(self, name: str) -> str:
        return f"{self.resource.name}{FILES}/{name}"


def _last_digest(versions: list[Record]) -> str | None:
    return next((each["digest"] for each in reversed(versions) if "digest" in each), None)


def _order_made(snapshot: str) -> tuple[int, str]:
    number = snapshot.rpartition(".")[2]
    return int(number) if number.isdecimal() else 0, snapshot
