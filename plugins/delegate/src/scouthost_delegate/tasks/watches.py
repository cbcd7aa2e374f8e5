"""Watches. Probes have a task of their own, since a grant must be able to withhold the running of commands."""

from typing import TYPE_CHECKING, Any, Literal

from scouthost import Context, task

if TYPE_CHECKING:
    from scouthost_delegate.watches.calls import Watches


@task(effect="write")
def delegate_watch(
    context: Context,
    job: str,
    wait_budget: float | None = None,
    deadline: str | None = None,
    report_every: str | None = None,
) -> dict[str, Any]:
    """Watch a recorded job, such as a background command or a child, until it ends.

    Args:
        job: Its id or its path.
        wait_budget: Seconds after which you are woken once to review the wait. Nothing is cancelled.
        deadline: The same as an ISO time with its zone. Give this or wait_budget.
        report_every: Also be woken at this interval, such as 30m.
    """
    from scouthost_delegate.watches.terms import Terms

    id = context.host.jobs.get(job).id
    terms = Terms(source="job", job_id=id, wait_budget=wait_budget, deadline=deadline, report_every=report_every)
    return _watches(context).watch(terms)


@task(effect="write")
def delegate_probe(
    context: Context,
    job_id: str,
    probe_command: str,
    interval: str = "5m",
    notify: Literal["terminal", "changes"] = "terminal",
    fields: list[str] | None = None,
    report_every: str | None = None,
    deadline: str | None = None,
    wait_budget: float | None = None,
    probe_timeout: float = 30,
) -> dict[str, Any]:
    """Watch a job that runs elsewhere, through a read-only command that is repeated in the sandbox.

    Args:
        job_id: The job's own id.
        probe_command: Must exit with 0 and print one JSON object: observed_at (ISO), job_id, state (pending, running,
            unknown, succeeded, failed or cancelled), and optionally progress {}, attention [] and evidence [].
        interval: Between probes, such as 30s or 5m.
        notify: With changes, a change in one of the fields makes an event too.
        fields: The keys of progress to keep.
        report_every: Also be woken at this interval.
        deadline: An ISO time with its zone, at which you are woken once to review the wait. Nothing is cancelled.
        wait_budget: The same in seconds from now. Give this or deadline; with neither, it is 15 minutes.
        probe_timeout: Seconds that one probe may take.
    """
    from scouthost_delegate.watches.terms import Terms
    from scouthost_exec import confine

    # Without a sandbox the watch is refused now, rather than turn `unknown` at its first probe.
    confine(context.host, ["true"])
    terms = Terms(
        source="probe",
        job_id=job_id,
        probe_command=probe_command,
        interval=interval,
        notify=notify,
        fields=fields,
        report_every=report_every,
        deadline=deadline,
        wait_budget=wait_budget,
        probe_timeout=probe_timeout,
    )
    return _watches(context).watch(terms)


@task(effect="read")
def delegate_watch_status(context: Context, id: str | None = None) -> dict[str, Any]:
    """Give what is known of a watch, or of all your open ones. It runs no probe and consumes nothing.

    Args:
        id: The watch.
    """
    return _watches(context).status(id)


@task(effect="write")
def delegate_consume(context: Context, id: str | None = None) -> dict[str, Any]:
    """Run the probes that are due, and hand over unread events, each once. Read their evidence before you act.

    Args:
        id: The watch; by default all.
    """
    return _watches(context).consume(id)


@task(effect="write")
def delegate_watch_wait(context: Context, ids: list[str] | None = None, timeout: float = 50) -> dict[str, Any]:
    """Wait for a watch's next event other than progress, and consume what is unread.

    Args:
        ids: The watches; by default all.
        timeout: The most seconds to wait. Running out of them cancels nothing.
    """
    return _watches(context).wait(ids, timeout)


@task(effect="write")
def delegate_park(context: Context, ids: list[str]) -> dict[str, Any]:
    """Sleep until one of these watches has an event. For a wait with a time limit, use delegate_watch_wait.

    If parked is true, end your turn: you will be resumed with the event. If the reason is event_available, consume it
    now, since no further turn will come.

    Args:
        ids: The watches.
    """
    return _watches(context).park(ids)


@task(effect="write")
def delegate_renew(
    context: Context, id: str, wait_budget: float | None = None, deadline: str | None = None
) -> dict[str, Any]:
    """Set the next review of an active watch, by default 15 minutes from now.

    Args:
        id: The watch.
        wait_budget: Seconds from now.
        deadline: An ISO time with its zone. Give this or wait_budget.
    """
    return _watches(context).renew(id, deadline, wait_budget)


@task(effect="write")
def delegate_unregister(context: Context, id: str) -> dict[str, Any]:
    """Stop watching. The job goes on, and unread events other than progress can still be consumed.

    Args:
        id: The watch.
    """
    return _watches(context).unregister(id)


def _watches(context: Context) -> "Watches":
    from scouthost_delegate.watches.calls import Watches

    return Watches(context.host)
