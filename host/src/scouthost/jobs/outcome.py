"""How a job ended, and the way of its result from memory into the store."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scouthost.base.digests import digest_file
from scouthost.base.errors import ScouthostError, error_as_data, error_from, explaining_storage_faults
from scouthost.jobs.record import JobRecord, facts_of
from scouthost.jobs.store import JobStore, partial_path
from scouthost.tasks.results import FILE, Encoding


class Outcome:
    """A job's record, with its result until that is stored.

    Attributes:
        info: Its record, whether or not that is on disk.
        began_as: The id under which it ran. A job that is observed learns its own only at the end.
        is_recorded: False for a `read` job whose path nobody has asked for; it then holds its result itself.
        error: What it raised. A result that is only marked as failed has none.
    """

    def __init__(self, store: JobStore, info: dict[str, Any], *, is_recorded: bool, replayed: bool = False) -> None:
        self.info = info
        self.began_as: str = info["id"]
        self.is_recorded = is_recorded
        self.replayed = replayed
        self.error: ScouthostError | None = None
        self._store = store
        self._held: list[Any] = []
        self._staged: str | None = None

    @property
    def id(self) -> str:
        return str(self.info["id"])

    @property
    def failed(self) -> bool:
        return bool(self.info["status"] != "done")

    @property
    def digest(self) -> str | None:
        """The SHA-256 of its result, or None if it failed."""
        if self.failed:
            return None
        if self.is_recorded:
            return str(self.info["result"]["digest"])
        return self.record().digest if self.as_text() is None else hashlib.sha256(self._held[0]).hexdigest()

    @property
    def is_staged(self) -> bool:
        return self._staged is not None

    def hold(self, value: Any) -> None:
        """Take the task's return value, in the form in which it would be stored."""
        format = self._store.format_named(self.info["type"])
        self._held = [format.encode(value) if isinstance(format, Encoding) else value]

    def value(self) -> Any:
        format = self._store.format_named(self.info["type"])
        if self._held and isinstance(format, Encoding):
            return format.decode(self._held[0])
        return self._held[0] if self._held and not self.is_recorded else self._store.load(self.record())

    def as_text(self) -> str | None:
        """Return the stored form of an unrecorded result, if it can travel inside JSON."""
        format = self._store.format_named(self.info["type"])
        can_travel = not self.is_recorded and self._held and isinstance(format, Encoding) and format.textual
        return str(self._held[0], errors="surrogatepass") if can_travel else None

    def stage(self) -> str | None:
        """Write the result beside its place in the store, if that is yet to be done, and return its digest."""
        if self._held and self._staged is None:
            format, value, partial = self._store.format_named(self.info["type"]), self._held[0], self._partial()
            self._store.prepare(self.began_as)
            is_own_file = format is FILE and str(value).startswith(f"{self._store.location(self.id)}.files/")
            if isinstance(format, Encoding):
                with open(partial, "wb") as file:
                    file.write(value)
            elif is_own_file and not os.path.islink(value):
                os.replace(value, partial)
            else:
                format.save(value, Path(partial))
            self._staged = hashlib.sha256(value).hexdigest() if isinstance(format, Encoding) else digest_file(partial)
        return self._staged

    @explaining_storage_faults()
    def record(self) -> JobRecord:
        """Return its record, which is written now if it was not before."""
        store, location = self._store, self._store.location(self.id)
        if not self.is_recorded:
            store.prepare(self.id)
            if digest := self.stage():
                os.replace(self._partial(), location)
                self.info["result"] = facts_of(location, digest)
            if outputs := _outputs(f"{location}.files"):
                self.info["outputs"] = outputs
            if self.began_as != self.id:
                self.info["began_as"] = self.began_as
                with suppress(FileNotFoundError):
                    os.replace(f"{store.location(self.began_as)}.log", f"{location}.log")
            store.write_info(self.id, self.info)
            if self.began_as != self.id:
                store.clear(self.began_as)
            self.is_recorded = True
        return JobRecord(self.id, location, self.info)

    def to_json(self) -> dict[str, Any]:
        """Return it for another process on the same file system. A result that is not text goes by its file."""
        text = None if self.is_staged else self.as_text()
        staged = self.stage() if text is None and not self.is_recorded else None
        flags = {"recorded": self.is_recorded, "replayed": self.replayed}
        return {"info": self.info, "began_as": self.began_as, "text": text, "staged": staged} | flags

    @classmethod
    def from_json(cls, store: JobStore, data: Mapping[str, Any]) -> Outcome:
        outcome = cls(store, data["info"], is_recorded=data["recorded"], replayed=data["replayed"])
        outcome.began_as, outcome._staged = data["began_as"], data["staged"]
        if data["text"] is not None:
            outcome._held = [data["text"].encode(errors="surrogatepass")]
        if (error := outcome.info.get("error")) and error["type"]:
            outcome.error = error_from(error)
        return outcome

    def fail(self, error: ScouthostError, traceback: str = "") -> Outcome:
        self.info |= {"status": "error", "error": error_as_data(error) | {"traceback": traceback}}
        self.error = error
        self.drop_result()
        return self

    def drop_result(self) -> None:
        self._held, self._staged = [], None
        with suppress(OSError):
            os.unlink(self._partial())

    def _partial(self) -> str:
        return partial_path(self._store.location(self.began_as))


def _outputs(folder: str) -> dict[str, Any]:
    if not os.path.isdir(folder):
        return {}
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return {os.path.relpath(path, folder): facts_of(path, None) for path in paths}
