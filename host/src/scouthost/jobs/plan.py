"""Deciding, from the records alone, which jobs of a graph replay and which must run."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from scouthost.jobs.node import Node
from scouthost.jobs.orders import lineage_of
from scouthost.jobs.record import JobRecord, changed_unhashed, result_stamp
from scouthost.jobs.store import JobStore

_NEW = "no job has these inputs, files and code"


class Verdict(NamedTuple):
    """A job's record if it replays; otherwise why it does not, and whether that casts doubt on its dependents."""

    record: JobRecord | None
    reason: str = ""
    is_stale: bool = False


class PlannedJob(NamedTuple):
    """One line of a plan.

    Attributes:
        id: The job's id; where that is known only at run time, `*` stands for the end of its hash.
        runs: False if it replays.
        reason: Why.
    """

    id: str
    runs: bool
    reason: str


class _Verdicts(dict[Node, Verdict]):
    """A job without dependencies is assessed only when asked about. Most of a large graph is of that kind."""

    def __init__(self, store: JobStore) -> None:
        self._store = store

    def __missing__(self, node: Node) -> Verdict:
        return self.setdefault(node, _assess(node, self._store, self))


def assess(graph: Sequence[Node], store: JobStore) -> dict[Node, Verdict]:
    verdicts = _Verdicts(store)
    for node in graph:
        if node.edges:
            verdicts[node] = _assess(node, store, verdicts)
    return verdicts


def needed(graph: Sequence[Node], verdicts: dict[Node, Verdict]) -> list[Node]:
    """The requested job, and the dependencies of every job that will run."""
    wanted = {graph[-1]}
    for node in reversed(graph):
        if node in wanted and verdicts[node].record is None:
            wanted.update(edge.node for edge in node.edges)
    return [node for node in graph if node in wanted]


def describe_plan(graph: Sequence[Node], verdicts: dict[Node, Verdict], store: JobStore) -> list[PlannedJob]:
    @cache
    def latest_by_lineage(workflow: str, task: str) -> dict[str | None, JobRecord]:
        records = filter(None, map(store.read, reversed(store.newest(workflow, task))))
        return {record.info.get("lineage"): record for record in records}

    lineages: dict[Node, str] = {}
    for node in graph:
        lineages[node] = lineage_of(node, [lineages[edge.node] for edge in node.edges])
    plan = []
    for node in needed(graph, verdicts):
        record, reason, _ = verdicts[node]
        if reason == _NEW:
            reason = _why_new(node, latest_by_lineage(node.task.workflow, node.task.name).get(lineages[node]))
        plan.append(PlannedJob(node.id("*" if node.is_volatile else None), record is None, reason))
    return plan


def _why_new(node: Node, earlier: JobRecord | None) -> str:
    from scouthost.jobs.differences import differences

    if earlier is None:
        return "no job has these inputs"
    planned = {
        "id": node.id(),
        "inputs": node.inputs,
        "files": node.files,
        "code": node.code.parts if node.code else {},
        "dependencies": [{"parameter": edge.parameter, "id": edge.node.id()} for edge in node.edges],
    }
    said = list(dict.fromkeys(map(str, differences(earlier.info, planned))))
    return "; ".join([*said[:3], f"and {len(said) - 3} more"] if len(said) > 3 else said) or _NEW


def _assess(node: Node, store: JobStore, verdicts: dict[Node, Verdict]) -> Verdict:
    if node.effect != "pure":
        return Verdict(None, f"a {node.effect} job always runs")
    if node.is_volatile:
        return Verdict(None, "it replays only if its read and write dependencies give the same results again")
    record = store.read(node.id())
    if record and (changed := changed_unhashed(record)):
        return Verdict(None, f"{changed[0]}, which it ran or a library read for it, has changed", True)
    if record is None or not record.is_replayable:
        return Verdict(None, _why_unusable(record), any(verdicts[edge.node].is_stale for edge in node.edges))
    # A dependency that was merely cleaned away casts no doubt on what was computed from it.
    for edge, used in zip(node.edges, record.info["dependencies"], strict=True):
        if "stamp" in used and used["stamp"] == result_stamp(store.location(used["id"])):
            continue
        verdict = verdicts[edge.node]
        if verdict.is_stale or (verdict.record.digest != used["digest"] if verdict.record else used["digest"] is None):
            return Verdict(None, f"the result of {edge.node.id()} may differ from the one that it used", True)
    return Verdict(record, "nothing that it depends on has changed")


def _why_unusable(record: JobRecord | None) -> str:
    if record is None:
        return _NEW
    return {
        "running": "another process is computing it",
        "error": "its last run failed",
        "aborted": "its last run was aborted",
        "missing": "its result is gone or was altered",
    }.get(record.status, "an input file changed during its last run")
