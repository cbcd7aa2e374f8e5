"""Who is running jobs: what they may call, how they are told of progress, and how they stop a run."""

from __future__ import annotations

import threading

import attrs

from scouthost.base.errors import Cancelled
from scouthost.tasks.grants import Grant
from scouthost_hookspecs.shown import Shown


class Observer:
    """Hears of a run as it goes, on any thread. A door overrides what it can show."""

    def log(self, job: str, message: str) -> None:
        """Hear that a job has logged a line."""

    def progress(self, job: str, done: float, total: float | None, message: str) -> None:
        """Hear how far a job, or a graph of jobs, has come."""

    def finished(self, job: str | None) -> None:
        """Hear that a job which was asked for has ended or was replayed. None stands for one that left no record."""

    def warning(self, message: str) -> None:
        """Hear of something that the user should know. By default it goes to the logger `scouthost`."""
        import logging

        logging.getLogger("scouthost").warning("%s", message)


class SilentObserver(Observer):
    """Shows no warnings: for a caller who reads them from each job, or whose parent has already shown them."""

    def warning(self, message: str) -> None:
        pass


@attrs.frozen(kw_only=True, eq=False, repr=False)
class Caller(Shown):
    """The party on whose behalf a `Host` acts. Jobs that a task starts inherit it.

    Attributes:
        grant: The tasks that it may call.
        client: The name of the MCP client, when the call came from one.
        agent: The name of the agent whose model chose the call, when one did.
        observer: Hears of logs, progress and warnings.
        cancel: Set it to stop the run and its child processes.
    """

    grant: Grant = attrs.field(factory=Grant)
    client: str | None = None
    agent: str | None = None
    observer: Observer = attrs.field(factory=Observer)
    cancel: threading.Event = attrs.field(factory=threading.Event)

    @property
    def is_model(self) -> bool:
        """Whether a model chooses the calls: an MCP client's, or that of an agent, whose tools are its grant."""
        return self.client is not None or self.grant.specs is not None

    def check_cancelled(self) -> None:
        if self.cancel.is_set():
            raise Cancelled
