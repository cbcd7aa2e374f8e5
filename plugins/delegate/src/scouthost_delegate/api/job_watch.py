"""Waiting for long jobs through events. A watch never starts, retries or cancels its job."""

import asyncio
import os
from collections.abc import Sequence
from typing import Any

from scouthost import Job, JobRecord
from scouthost_delegate.api.caller import call, current_host, given
from scouthost_delegate.clock import now
from scouthost_delegate.commands.handle import BashHandle
from scouthost_delegate.errors import BadValue
from scouthost_delegate.values import ChildHandle, print_receipt
from scouthost_delegate.watches.calls import Watches
from scouthost_delegate.watches.record import Source
from scouthost_delegate.watches.terms import Terms, deadline_of

__all__ = ["consume", "park", "renew", "status", "unregister", "wait", "watch"]


async def watch(
    job: BashHandle | ChildHandle | Job | JobRecord | str | os.PathLike[str] | None = None,
    *,
    job_id: str | None = None,
    completion_source: Source | None = None,
    probe_command: str | None = None,
    interval: str | None = None,
    notify: str | None = None,
    fields: Sequence[str] | None = None,
    report_every: str | None = None,
    deadline: str | None = None,
    wait_budget: float | None = None,
    probe_timeout: float | None = None,
) -> dict[str, Any]:
    """Register a watch, and return its status. A job that is watched already keeps its watch and its deadline.

    Args:
        job: A handle from `bash`; or a child, a job, or a job's path or id.
        job_id: The id that the probe prints; by default the handle's.
        completion_source: What can tell that the job has ended: its `handle`, a `probe`, or the `job`'s record.
            By default it follows from `job`.
        probe_command: Prints the job's state; see `delegate_probe`. Beside a handle it adds only progress.
        interval: Between probes; "5m" by default.
        notify: "terminal" by default. With "changes", a change in one of the `fields` makes an event too.
        fields: The keys of `progress` to keep.
        report_every: An interval at which to be woken whatever happens.
        deadline: An ISO time with its zone, at which the owner is woken once. Nothing is cancelled.
        wait_budget: The same in seconds from now. With neither, a probe watch gets 15 minutes.
        probe_timeout: Seconds for one probe; 30 by default.
    """
    handle = job if isinstance(job, BashHandle) else None
    source = completion_source or _usual_source(job)
    timing = given({"report_every": report_every, "deadline": deadline, "wait_budget": wait_budget})
    reading = given({"interval": interval, "notify": notify, "fields": fields})
    probing = given({"probe_command": probe_command, "probe_timeout": probe_timeout}) | reading
    # A task would refuse these too, but not with a ValueError.
    deadline_of(deadline, wait_budget, now())
    if source == "job":
        if isinstance(job, BashHandle) or probing or (job is None) == (job_id is None):
            raise BadValue('completion_source="job" takes one job, and none of the settings of a probe.')
        return _monitored(await call("delegate_watch", job=job_id if job is None else _reference(job), **timing))
    if source not in ("handle", "probe") or job is not handle or (source == "handle" and not handle):
        raise BadValue('Give a handle from bash() with completion_source="handle", or job_id with "probe".')
    inputs = given({"job_id": job_id or (handle.id if handle else "")}) | probing | timing
    terms = Terms(source=source, **inputs)
    terms.check()
    if source == "probe":
        return _monitored(await call("delegate_probe", **inputs))
    # A handle cannot be a task's input, so the grant is asked here.
    host = current_host()
    if probe_command:
        host.caller.grant.check("Delegate", "delegate_probe", inputs)
    else:
        host.caller.grant.check("Delegate", "delegate_watch", timing)
    return _monitored(await asyncio.to_thread(Watches(host).watch, terms, handle))


async def status(id: str | None = None) -> dict[str, Any]:
    """What is known of a watch; or `watches` and `parked` for all open ones. It runs no probe and consumes nothing."""
    return dict(await call("delegate_watch_status", id=id))


async def consume(id: str | None = None) -> dict[str, Any]:
    """Run the probes that are due, and return the unread `events`, each once. It prints a receipt of terminal ones."""
    consumed = dict(await call("delegate_consume", id=id))
    print_receipt(consumed["events"])
    return consumed


async def wait(ids: Sequence[str] | None = None, *, timeout: float | None = None) -> dict[str, Any]:
    """As `consume`, after waiting for an event other than progress, by default for at most 50 seconds."""
    consumed = dict(await call("delegate_watch_wait", ids=ids, timeout=timeout))
    print_receipt(consumed["events"])
    return consumed


async def park(ids: Sequence[str]) -> dict[str, Any]:
    """Hold your work until one of these watches has an event.

    If `parked` is true, end the turn. Only a child can be resumed, so any other caller waits here instead, and gets the
    `reason` `event_available`: consume the event then.
    """
    return dict(await call("delegate_park", ids=ids))


async def renew(id: str, *, wait_budget: float | None = None, deadline: str | None = None) -> dict[str, Any]:
    """Set the next review of an active watch, by default 15 minutes from now. It keeps its id."""
    deadline_of(deadline, wait_budget, now())
    return dict(await call("delegate_renew", id=id, wait_budget=wait_budget, deadline=deadline))


async def unregister(id: str) -> dict[str, Any]:
    """Stop watching. The job goes on, and unread events other than progress can still be consumed."""
    return dict(await call("delegate_unregister", id=id))


def _monitored(status: dict[str, Any]) -> dict[str, Any]:
    """Keep a new watch up to date while the caller does other things, and return its status."""
    if status["active"] and not status.get("already_watched"):
        Watches(current_host()).monitor_in_background(status["id"])
    return status


def _usual_source(job: object) -> Source:
    if job is None:
        return "probe"
    return "handle" if isinstance(job, BashHandle) else "job"


def _reference(job: ChildHandle | Job | JobRecord | str | os.PathLike[str]) -> str:
    if isinstance(job, ChildHandle):
        return job.job
    return job.id if isinstance(job, Job | JobRecord) else os.fspath(job)
