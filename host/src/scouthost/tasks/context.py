"""What a running task can ask of the host."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import attrs

from scouthost.base.errors import DefinitionError
from scouthost.base.fields import EMPTY
from scouthost.tasks.caller import Observer, SilentObserver

if TYPE_CHECKING:
    from scouthost.changes.change import Change
    from scouthost.host import Host


current_context: ContextVar[Context | None] = ContextVar("current_context", default=None)
"""The innermost job that a thread is inside."""


class Context:
    """The running job. A task gets it through a parameter annotated `Context`, which is not an input.

    Attributes:
        root: The project's folder.
        cancel: Set when the caller stops the run; pass it to `Process.wait`.
    """

    def __init__(self, host: Host, effect: str, notes: Notes) -> None:
        self.root = host.root
        self.cancel: threading.Event = host.caller.cancel
        self._host = host
        self._effect = effect
        self._notes = notes

    @property
    def job(self) -> str:
        """The job's id."""
        # Its result may now hold this id, so the job must keep it, whatever it goes on to read.
        self._notes.shown = self._notes.shown or "id"
        return self._notes.own_id

    @staticmethod
    def current() -> Context | None:
        """Return the job that this thread is running, for code that cannot be handed its context."""
        return current_context.get()

    @cached_property
    def host(self) -> Host:
        """The host, acting for this job's caller. Jobs that are run through it are recorded as this job's children."""
        caller = self._host.caller
        return self._host.acting_for(attrs.evolve(caller, observer=_ChildObserver(caller.observer, self._notes)))

    @cached_property
    def files(self) -> Path:
        """A folder, made on first use, for further outputs. A `read` job that uses it is recorded."""
        self._host.jobs.prepare(self.job)
        folder = Path(f"{self._host.jobs.location(self.job)}.files")
        folder.mkdir(exist_ok=True)
        self._notes.shown = "files"
        return folder

    def log(self, message: str) -> None:
        """Add a line to the job's log, and show it to the caller."""
        self._notes.messages.append(message)
        if self._effect != "read":
            location = self._host.jobs.location(self._notes.running_as)
            with open(f"{location}.log", "a", encoding="utf-8", errors="replace") as log:
                log.write(f"{message}\n")
        self._host.caller.observer.log(self._notes.running_as, message)

    def warn(self, message: str) -> None:
        """Attach a warning to the job. Every door shows it, on a replay too."""
        self._notes.warnings[message] = None

    def progress(self, done: float, total: float | None = None, message: str = "") -> None:
        """Report how far the job has come. Like `check_cancelled`, it stops a job that was cancelled."""
        self.check_cancelled()
        self._host.caller.observer.progress(self._notes.running_as, done, total, message)

    def check_cancelled(self) -> None:
        """Raise `Cancelled` if the caller has stopped the run. Long loops should call it."""
        self._host.caller.check_cancelled()

    def mark_failed(self, reason: str) -> None:
        """Make the result that the task is about to return a failure: callers get it, but it is never replayed."""
        self._notes.failure = reason

    def conceal(self, redact: Callable[[str], str]) -> None:
        """Keep secrets out of this job's `.info`, inputs included, by applying `redact` to it now and at the end."""
        self._notes.redact = redact
        if record := self._host.jobs.read(self._notes.running_as):
            details = record.details.redacted(redact)
            if details != record.details:
                self._host.jobs.write(details)

    @contextmanager
    def change(self, description: str) -> Iterator[Change]:
        """Gather a change as `Host.change` does, on behalf of this job, whose record then says which files it wrote."""
        if self._effect != "write":
            raise DefinitionError(f'A {self._effect} job cannot change files. Declare its task with effect="write".')
        host = self._host
        with host.journal.change(host.access, description, self.warn, self.check_cancelled, self.job) as change:
            yield change
        self.note_files(wrote=change.written())

    def note_files(
        self,
        *,
        wrote: Mapping[str, str | None],
        seen: Mapping[str, str] | None = None,
        unseen: Sequence[str] = (),
        repeat: tuple[str, Mapping[str, Any]] | None = None,
    ) -> None:
        """Add to the job's record what a program that it ran wrote, and from what.

        Args:
            wrote: The digest of each file, or None for one that was removed, by its path in the project.
            seen: All the facts that its files rest on, with their states, as `host.facts` tells them.
            unseen: What else they may rest on, each in a phrase such as `its standard input`.
            repeat: A task of the same workflow, and its inputs, that writes them again; by default this job's own.
        """
        notes = self._notes
        notes.wrote = {**notes.wrote, **wrote}
        if repeat:
            notes.repeat = repeat[0], dict(repeat[1])
        if seen is not None:
            notes.seen, notes.unseen = dict(seen), list(unseen)


class Notes:
    """What a running job has told its context. `JobDetails` has fields of the same names, and explains them.

    Attributes:
        running_as: The id of its running record and its log.
        own_id: The id that it is told if it asks.
    """

    def __init__(self, running_as: str, own_id: str) -> None:
        self.running_as = running_as
        self.own_id = own_id
        self.shown: Literal["id", "files"] | None = None
        self.messages: list[str] = []
        # These two are dictionaries in order to keep each item once, and in order.
        self.warnings: dict[str, None] = {}
        self.children: dict[str, None] = {}
        self.failure: str | None = None
        self.redact: Callable[[str], str] | None = None
        self.wrote: Mapping[str, str | None] = EMPTY
        self.seen: Mapping[str, str] | None = None
        self.unseen: Sequence[str] = ()
        self.repeat: tuple[str, Mapping[str, Any]] | None = None


class _ChildObserver(SilentObserver):
    """Passes on what a job's children report, but for their warnings: those are for the job to read and use."""

    def __init__(self, outer: Observer, notes: Notes) -> None:
        self._outer = outer
        self._notes = notes

    def log(self, job: str, message: str) -> None:
        self._outer.log(job, message)

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        self._outer.progress(job, done, total, message)

    def finished(self, job: str | None) -> None:
        if job:
            self._notes.children[job] = None
