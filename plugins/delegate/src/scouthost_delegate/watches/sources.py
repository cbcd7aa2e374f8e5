"""The sources that can be observed without running anything: recorded jobs, and handles."""

from scouthost import Host
from scouthost_delegate.commands import jobs
from scouthost_delegate.watches.record import Observation
from scouthost_delegate.watches.rules import unseen

_STATES = {"waiting": "pending", "running": "running", "done": "succeeded", "error": "failed", "aborted": "cancelled"}


def job_observation(host: Host, id: str) -> Observation:
    record = host.jobs.read(id)
    if record is None or record.status not in _STATES:
        return unseen("The job's record or its result has been removed or altered.")
    if record.status in ("waiting", "running"):
        return {"state": _STATES[record.status]}
    seen: Observation = {"state": _STATES[record.status]}
    if id.startswith(jobs.JOBS) and (ending := jobs.ending(host, record)):
        seen = exit_observation(ending["exit_code"], ending["duration"])
    evidence = [host.access.relative(path) for path in (record.path, record.files) if path.exists()]
    failure = [record.details.error.message[:500]] if record.details.error else []
    return seen | {"evidence": [*evidence, *failure]}


def exit_observation(exit_code: int, duration: float) -> Observation:
    progress = {"exit_code": exit_code, "duration_seconds": round(duration, 3)}
    return {"state": "failed" if exit_code else "succeeded", "progress": progress}
