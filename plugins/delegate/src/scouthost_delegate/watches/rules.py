"""What an observation and the time mean for a watch: which events they make, and whom those wake. No I/O."""

from typing import Any

from scouthost_delegate.clock import iso
from scouthost_delegate.shapes import compact
from scouthost_delegate.values import TERMINAL
from scouthost_delegate.watches.record import Event, Observation, Watch

_EVENT_BYTES = 2048
_FIELD_BYTES = 512
_PENDING_BYTES = 64 * 1024


def is_due(moment: float | None, now: float) -> bool:
    return moment is not None and moment <= now


def wants_probe(watch: Watch, now: float) -> bool:
    """A deadline and a report must tell how things stand now, so they force a probe between intervals."""
    times = (watch.next_probe, watch.deadline, watch.next_report)
    return watch.probe_command is not None and any(is_due(each, now) for each in times)


def is_progress(event: Event) -> bool:
    return bool(event["reasons"] == ["progress"])


def wakes(watch: Watch) -> bool:
    """Trouble, deadlines and reports wake the owner; success only if it is parked here; progress never."""
    quiet = {"progress"} if watch.parked else {"progress", "terminal"}
    return any(set(event["reasons"]) - quiet for event in watch.events)


def unseen(why: str, detail: str = "", *, for_good: bool = False) -> Observation:
    """A look that failed, which says nothing of the job. The same `why` twice in a row makes one event."""
    more = ({"observation_detail": detail[-500:]} if detail else {}) | ({"lost": True} if for_good else {})
    return {"state": "unknown", "observation_error": why, **more}


def advance(watch: Watch, seen: Observation | None, now: float) -> None:
    """Take in an observation, if there is a new one, and the passing of time."""
    previous_state = watch.observation["state"]
    reasons = _take(watch, {"observed_at": iso(now)} | seen) if seen else []
    scheduled = []
    if watch.active and watch.deadline is not None and watch.deadline <= now:
        reasons.append("deadline")
        scheduled.append(watch.deadline)
        watch.deadline = None
    if watch.active and watch.report_every and watch.next_report is not None and watch.next_report <= now:
        reasons.append("report")
        scheduled.append(watch.next_report)
        # Reports that were missed are not made up for.
        watch.next_report += ((now - watch.next_report) // watch.report_every + 1) * watch.report_every
    if reasons:
        more = {"previous_state": previous_state}
        if scheduled:
            more |= {"scheduled_for": iso(scheduled[0]), "late_by_ms": round((now - scheduled[0]) * 1000)}
        _add_event(watch, reasons, more, now)
    if watch.active and _size(watch.events) > _PENDING_BYTES:
        advance(watch, unseen("Too many events were left unread. Consume them, and watch again.", for_good=True), now)


def _take(watch: Watch, seen: Observation) -> list[str]:
    before, watch.observation = watch.observation, seen
    if seen.pop("lost", False):
        watch.active = False
        return ["monitoring_unavailable"]
    reasons = []
    if seen["state"] in TERMINAL:
        watch.active = False
        reasons.append("terminal" if seen["state"] == "succeeded" else "failure")
    elif seen["state"] == "unknown" and any(seen.get(key) != before.get(key) for key in ("state", "observation_error")):
        reasons.append("observability")
    if "observation_error" not in seen:
        attention, progress = seen.get("attention", []), _chosen(watch, seen.get("progress", {}))
        if any(each not in watch.attention for each in attention):
            reasons.append("attention")
        if watch.notify == "changes" and watch.active and progress != watch.progress:
            reasons.append("progress")
        watch.attention, watch.progress = attention, progress
    return reasons


def _chosen(watch: Watch, progress: dict[str, Any]) -> dict[str, Any]:
    return progress if watch.fields is None else {key: progress[key] for key in watch.fields if key in progress}


def _add_event(watch: Watch, reasons: list[str], more: dict[str, Any], now: float) -> None:
    watch.event_count += 1
    event: Event = {"watch_id": watch.id, "event_id": f"{watch.id}-{watch.event_count}", "job_id": watch.job_id}
    event |= watch.observation | more | {"reasons": reasons, "elapsed_seconds": round(now - watch.registered_at)}
    # `fields` choose among what a probe prints. A handle's last progress is its own, with the exit code.
    is_exit = watch.source == "handle" and event["state"] in TERMINAL
    if "progress" in event and not is_exit:
        event["progress"] = _chosen(watch, event["progress"])
    if is_progress(event) and (unread := next(filter(is_progress, watch.events), None)):
        watch.events.remove(unread)
        event["superseded_snapshots"] = unread.get("superseded_snapshots", 0) + 1
    watch.events.append(_shortened(event))


def _shortened(event: Event) -> Event:
    """What is left out is named in `omitted`. The watch's status keeps the whole observation."""
    progress = event.get("progress", {})
    omitted = [f"progress.{key[:40]}" for key, value in progress.items() if _size(value) > _FIELD_BYTES]
    if omitted:
        event["progress"] = {key: value for key, value in progress.items() if _size(value) <= _FIELD_BYTES}
    for key in ("progress", "evidence", "attention"):
        if _size(event) > _EVENT_BYTES and event.get(key):
            omitted.append(key)
            event[key] = {} if key == "progress" else list(event[key])
            while event[key] and _size(event) > _EVENT_BYTES:
                del event[key][len(event[key]) // 2 :]
    return event | {"omitted": omitted} if omitted else event


def _size(value: object) -> int:
    return len(compact(value).encode(errors="replace"))
