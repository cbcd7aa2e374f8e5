"""A watch as it is stored. Times are seconds since the epoch."""

from typing import Any, Literal

import attrs

Source = Literal["handle", "probe", "job"]
Observation = dict[str, Any]
Event = dict[str, Any]


@attrs.define(kw_only=True)
class Watch:
    """One owner's interest in one job.

    Attributes:
        generation: Rises with each renewal.
        deadline: When the owner is to review the wait. It is cleared once that event is made.
        observation: The latest one.
        progress: The chosen fields as last seen; like `attention`, it is not forgotten while the job cannot be seen.
        events: Those that have not been consumed.
        parked: Whether the owner's turn is held for this watch.
        signature: Covers the probe's command.
    """

    id: str
    owner: str
    source: Source
    job_id: str
    probe_command: str | None = None
    probe_timeout: float = 30
    interval: float = 300
    notify: Literal["terminal", "changes"] = "terminal"
    fields: list[str] | None = None
    report_every: float | None = None
    registered_at: float = 0
    generation: int = 1
    active: bool = True
    deadline: float | None = None
    next_probe: float | None = None
    next_report: float | None = None
    observation: Observation = attrs.field(factory=lambda: {"state": "running"})
    progress: dict[str, Any] = attrs.field(factory=dict)
    attention: list[Any] = attrs.field(factory=list)
    events: list[Event] = attrs.field(factory=list)
    event_count: int = 0
    parked: bool = False
    signature: str = ""

    @property
    def is_open(self) -> bool:
        return self.active or bool(self.events)

    def signed_facts(self) -> tuple[object, ...]:
        return "probe", self.id, self.owner, self.probe_command, self.probe_timeout
