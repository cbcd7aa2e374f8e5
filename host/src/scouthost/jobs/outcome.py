"""How a job ended, and the way of its result from memory into the store."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from scouthost.base.digests import digest_file
from scouthost.base.errors import Failure, ScouthostError, explaining_storage_faults
from scouthost.jobs.details import JobDetails, StoredFile
from scouthost.jobs.store import JobStore, partial_path
from scouthost.tasks.results import FILE, Encoding, Format, load_result

_NOTHING: Any = object()  # None is a result like any other


class Outcome:
    """A job that runs or has ended, with its result until that is stored.

    A result is first *held* in memory, then *staged* in a file beside its place, and last *recorded* under its id.

    Attributes:
        details: What its record says, whether or not that is on disk.
        began_as: The id under which it ran. A job that is observed learns its own only at the end.
        is_recorded: False for a `read` job whose path nobody has asked for. It then holds its result itself.
        replayed: Whether it is a stored result that answers this call too.
        error: What it raised. A result that is only marked as failed has none.
    """

    def __init__(
        self, store: JobStore, details: JobDetails, *, is_recorded: bool = False, replayed: bool = False
    ) -> None:
        self.details = details
        self.began_as = details.id
        self.is_recorded = is_recorded
        self.replayed = replayed
        self.error = details.error.as_error() if details.error and details.error.type else None
        self._store = store
        self._held = _NOTHING
        self._staged_digest: str | None = None

    @property
    def id(self) -> str:
        return self.details.id

    @property
    def location(self) -> str:
        """Where its result lies, once it is recorded."""
        return self._store.location(self.id)

    @property
    def format(self) -> Format:
        return self._store.format_named(self.details.type)

    @property
    def failed(self) -> bool:
        return self.details.status != "done"

    @property
    def failure(self) -> str | None:
        """The message that says why it failed, or None if it did not."""
        return self.details.error.message if self.details.error else None

    @property
    def is_staged(self) -> bool:
        return self._staged_digest is not None

    @property
    def digest(self) -> str | None:
        """The SHA-256 of its result, or None if it failed. A result that is not text is recorded for this."""
        if self.failed:
            return None
        if not self.is_recorded:
            if self.as_text() is not None:
                return hashlib.sha256(self._held).hexdigest()
            self.record()
        assert self.details.result
        return self.details.result.digest

    def update(self, **changes: Any) -> None:
        """Give some fields of its details new values."""
        self.details = self.details._replace(**changes)

    def warn(self, message: str) -> None:
        self.update(warnings=[*self.details.warnings, message])

    def bar_from_replays(self, changed: Sequence[str]) -> None:
        """Note that some files changed while the job ran, so that nobody knows which content its result rests on."""
        self.update(replayable=False)
        names = ", ".join(changed[:5])
        self.warn(f"{names} changed while {self.details.task} ran, so this result will not be replayed.")

    def fail(self, error: ScouthostError, traceback: str = "") -> Outcome:
        """Make it a failure without a result, and return it."""
        self.update(status="error", error=Failure.of(error, traceback))
        self.error = error
        self.drop_result()
        return self

    def hold(self, value: Any) -> None:
        """Take the task's return value, in the form in which it would be stored."""
        format = self.format
        self._held = format.encode(value) if isinstance(format, Encoding) else value

    def mentions(self, text: str) -> bool:
        """Return whether a result that is held as bytes has some text in it."""
        return isinstance(self._held, bytes) and os.fsencode(text) in self._held

    def value(self) -> Any:
        """Return its result. One that can be encoded is decoded again, so that a first run gives what a replay does."""
        format = self.format
        if self._held is not _NOTHING:
            if isinstance(format, Encoding):
                return format.decode(self._held)
            if not self.is_recorded:
                return self._held
        return load_result(format, self.record())

    def as_text(self) -> str | None:
        """Return the stored form of an unrecorded result, if it can travel inside JSON."""
        if self.is_recorded or self._held is _NOTHING:
            return None
        format = self.format
        return str(self._held, errors="surrogatepass") if isinstance(format, Encoding) and format.textual else None

    def stage(self) -> str | None:
        """Write the result beside its place in the store, if that is yet to be done, and return its digest."""
        if self._held is _NOTHING or self.is_staged:
            return self._staged_digest

        format, partial = self.format, self._partial()
        self._store.prepare(self.began_as)
        if isinstance(format, Encoding):
            with open(partial, "wb") as file:
                file.write(self._held)
            self._staged_digest = hashlib.sha256(self._held).hexdigest()
            return self._staged_digest

        # A file in the job's own folder is nobody else's, so it need not be copied.
        if format is FILE and str(self._held).startswith(f"{self.location}.files/") and not os.path.islink(self._held):
            os.replace(self._held, partial)
        else:
            format.save(self._held, Path(partial))
        self._staged_digest = digest_file(partial)
        return self._staged_digest

    @explaining_storage_faults()
    def record(self) -> Path:
        """Put the result and its record into the store, unless they are there, and return the path of the result."""
        if not self.is_recorded:
            self._store.prepare(self.id)
            if digest := self.stage():
                os.replace(self._partial(), self.location)
                self.update(result=StoredFile.at(self.location, digest))
            if outputs := _outputs_in(f"{self.location}.files", with_digests=self.details.effect == "pure"):
                self.update(outputs=outputs)
            self._write_details()
            self.is_recorded = True
        return Path(self.location)

    def drop_result(self) -> None:
        self._held, self._staged_digest = _NOTHING, None
        with suppress(OSError):
            os.unlink(self._partial())

    def to_json(self) -> dict[str, Any]:
        """Return it for another process on the same file system. A result that is not text goes by its file."""
        text = None if self.is_staged else self.as_text()
        if text is None and not self.is_recorded:
            self.stage()
        return {
            "info": self.details.to_json(),
            "began_as": self.began_as,
            "recorded": self.is_recorded,
            "replayed": self.replayed,
            "text": text,
            "staged": self._staged_digest,
        }

    @classmethod
    def from_json(cls, store: JobStore, data: Mapping[str, Any]) -> Outcome:
        details = JobDetails.from_json(data["info"])
        outcome = cls(store, details, is_recorded=data["recorded"], replayed=data["replayed"])
        outcome.began_as = data["began_as"]
        outcome._staged_digest = data["staged"]
        if data["text"] is not None:
            outcome._held = data["text"].encode(errors="surrogatepass")
        return outcome

    def _write_details(self) -> None:
        if self.id == self.began_as:
            self._store.write(self.details)
            return
        # The running record goes only once the finished one is there, so whoever follows the job always finds one.
        self.update(began_as=self.began_as)
        with suppress(FileNotFoundError):
            os.replace(f"{self._store.location(self.began_as)}.log", f"{self.location}.log")
        self._store.write(self.details)
        self._store.clear(self.began_as)

    def _partial(self) -> str:
        return partial_path(self._store.location(self.began_as))


def _outputs_in(folder: str, with_digests: bool) -> dict[str, StoredFile]:
    """Describe the files in a job's folder. Only a job that may replay is worth reading them for."""
    outputs = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            path = os.path.join(parent, name)
            is_read = with_digests and stat.S_ISREG(os.lstat(path).st_mode)
            outputs[os.path.relpath(path, folder)] = StoredFile.at(path, digest_file(path) if is_read else None)
    return outputs
