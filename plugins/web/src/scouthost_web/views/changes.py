"""The journal's changes, gathered by the turn or the command that made them."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from scouthost import Host
from scouthost_web.stock.jobs import JobRow, Jobs
from scouthost_web.stock.journal import Change


class Group(NamedTuple):
    """Changes that follow one another, and were made for one job.

    Attributes:
        job: The turn, the refresh or the command, if it is still recorded.
        changes: Newest first.
    """

    job: JobRow | None
    changes: list[Change]


def origin_of(change: Change, jobs: Jobs) -> str | None:
    return jobs.origin_of(change.entry.job, change.entry.time) if change.entry.job else None


def grouped(host: Host, changes: Iterable[Change], jobs: Jobs) -> list[Group]:
    groups = []
    for origin, members in itertools.groupby(changes, lambda change: origin_of(change, jobs) or change.entry.number):
        record = host.jobs.read(origin) if isinstance(origin, str) and host.jobs.id_meant_by(origin) else None
        groups.append(Group(JobRow.of(record) if record else None, list(members)))
    return groups


def made_by(id: str, changes: Iterable[Change], jobs: Jobs) -> list[Change]:
    """Return the changes of a job, and of those that acted on its behalf."""
    family = jobs.family_of(id)
    of_family = [change for change in changes if change.entry.job in family]
    # A job that it only replayed made its changes for someone else.
    return [change for change in of_family if id in (change.entry.job, origin_of(change, jobs))]
