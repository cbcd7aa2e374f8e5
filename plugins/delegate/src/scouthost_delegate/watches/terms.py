"""Reading the terms of a watch: its intervals, its deadline and its limits."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, datetime

import attrs

from scouthost_delegate.errors import BadValue
from scouthost_delegate.store import new_id
from scouthost_delegate.watches.record import Source, Watch

DEFAULT_REVIEW = 15 * 60
_SHORTEST_INTERVAL = 10
_LAST_MOMENT = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC).timestamp()
_UNITS = {"s": 1, "m": 60, "h": 3600}
_INTERVAL = re.compile(r"(\d{1,9}(?:\.\d+)?) *(?:([smh])|(sec|second|min|minute|hr|hour)s?)")


@attrs.frozen(kw_only=True)
class Terms:
    """A watch as it is asked for. `job_watch.watch` documents the fields."""

    source: Source
    job_id: str
    probe_command: str | None = None
    interval: str = "5m"
    notify: str = "terminal"
    fields: Sequence[str] | None = None
    report_every: str | None = None
    deadline: str | None = None
    wait_budget: float | None = None
    probe_timeout: float = 30

    def watch(self, owner: str, now: float) -> Watch:
        self.check()
        interval = seconds_of("interval", self.interval)
        report_every = None if self.report_every is None else seconds_of("report_every", self.report_every)
        default_review = now + DEFAULT_REVIEW if self.source == "probe" else None
        deadline = deadline_of(self.deadline, self.wait_budget, now)
        return Watch(
            id=new_id("watch"),
            owner=owner,
            source=self.source,
            job_id=self.job_id,
            probe_command=self.probe_command,
            probe_timeout=self.probe_timeout,
            interval=interval,
            notify="changes" if self.notify == "changes" else "terminal",
            fields=None if self.fields is None else list(self.fields),
            report_every=report_every,
            registered_at=now,
            deadline=default_review if deadline is None else deadline,
            next_probe=now + interval if self.probe_command else None,
            next_report=now + report_every if report_every else None,
        )

    def check(self) -> None:
        _check_text("job_id", self.job_id, 256)
        if self.source == "probe" or self.probe_command is not None:
            _check_text("probe_command", self.probe_command, 8192)
        if not _is_positive(self.probe_timeout) or self.probe_timeout > 300:
            raise BadValue("probe_timeout must be more than 0 and at most 300 seconds. It limits one probe.")
        if self.notify not in ("terminal", "changes"):
            raise BadValue(f'notify must be "terminal" or "changes", not {self.notify!r}.')
        if self.fields is not None and (not isinstance(self.fields, list | tuple) or len(self.fields) > 16):
            raise BadValue("fields must be a list of at most 16 keys of the probe's progress.")
        for field in self.fields or ():
            _check_text("Each of fields", field, 256)
        if self.notify == "changes" and not self.fields:
            raise BadValue('notify="changes" needs fields: the keys of progress whose changes matter.')


def deadline_of(deadline: str | None, wait_budget: float | None, now: float) -> float | None:
    if wait_budget is not None:
        if deadline is not None:
            raise BadValue("Give wait_budget or deadline, not both.")
        if not _is_positive(wait_budget) or wait_budget > _LAST_MOMENT - now:
            raise BadValue("wait_budget must be a positive number of seconds that ends before the year 10000.")
        return now + wait_budget
    if deadline is None:
        return None
    try:
        moment = datetime.fromisoformat(deadline)
        if moment.tzinfo and 0 <= moment.timestamp() <= _LAST_MOMENT:
            return moment.timestamp()
    except (TypeError, ValueError):
        pass
    raise BadValue(f"deadline is {deadline!r:.80}. Give an ISO time with its zone, such as 2030-01-31T17:00:00Z.")


def seconds_of(name: str, text: str) -> float:
    found = _INTERVAL.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    seconds = float(found[1]) * _UNITS[(found[2] or found[3])[0]] if found else 0
    if not _SHORTEST_INTERVAL <= seconds <= 366 * 86400:
        raise BadValue(f"{name} is {text!r:.80}. Write it like 30s, 5m or 2h, from {_SHORTEST_INTERVAL}s to a year.")
    return seconds


def _is_positive(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 < value < math.inf


def _check_text(name: str, value: object, limit: int) -> None:
    if not isinstance(value, str) or not value.strip() or "\0" in value or len(value.encode(errors="replace")) > limit:
        raise BadValue(f"{name} must be text of 1 to {limit} bytes.")
