"""Deciding, from the records alone, which jobs of a graph replay and which must run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from scouthost.jobs.graph import Node
from scouthost.jobs.record import JobRecord
from scouthost.jobs.store import JobStore


class Verdict(NamedTuple):
    """A job's record if it replays; otherwise why it does not, and whether that casts doubt on its dependents."""

    record: JobRecord | None
    reason: str = ""
    is_stale: bool = False


class PlannedJob(NamedTuple):
    """One line of a plan.

    Attributes:
        id: The job's id; where that is known only at run time, its start and `*`.
        runs: False if it replays.
        reason: Why.
    """

    id: str
    runs: bool
    reason: str


def assess(graph: Sequence[Node], store: JobStore) -> dict[Node, Verdict]:
    verdicts: dict[Node, Verdict] = {}
    for node in graph:
        verdicts[node] = _assess(node, store, verdicts)
    return verdicts


def needed(graph: Sequence[Node], verdicts: dict[Node, Verdict]) -> list[Node]:
    """The requested job, and the dependencies of every job that will run."""
    wanted = {graph[-1]}
    for node in reversed(graph):
        if node in wanted and verdicts[node].record is None:
            wanted.update(edge.node for edge in node.edges)
    return [node for node in graph if node in wanted]


def describe_plan(graph: Sequence[Node], verdicts: dict[Node, Verdict]) -> list[PlannedJob]:
    return [
        PlannedJob(
            f"{node.prefix}*" if node.is_volatile else node.id(), not verdicts[node].record, verdicts[node].reason
        )
        for node in needed(graph, verdicts)
    ]


def _assess(node: Node, store: JobStore, verdicts: dict[Node, Verdict]) -> Verdict:
    if node.effect != "pure":
        return Verdict(None, f"a {node.effect} job always runs")
    if node.is_volatile:
        return Verdict(None, "it replays only if its read and write dependencies give the same results again")
    below = [verdicts[edge.node] for edge in node.edges]
    record = store.read(node.id())
    if record is None or not record.is_replayable:
        return Verdict(None, _why_unusable(record), any(each.is_stale for each in below))
    # A dependency that was merely cleaned away casts no doubt on what was computed from it.
    for edge, verdict, used in zip(node.edges, below, record.info["dependencies"], strict=True):
        if verdict.is_stale or (verdict.record.digest != used["digest"] if verdict.record else used["digest"] is None):
            return Verdict(None, f"the result of {edge.node.id()} may differ from the one that it used", True)
    return Verdict(record, "nothing that it depends on has changed")


def _why_unusable(record: JobRecord | None) -> str:
    if record is None:
        return "no job has these inputs, files and code"
    return {
        "running": "another process is computing it",
        "error": "its last run failed",
        "aborted": "its last run was aborted",
        "missing": "its result is gone or was altered",
    }.get(record.status, "an input file changed during its last run")
