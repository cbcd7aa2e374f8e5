"""Telling which jobs of a graph would replay and which would run, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from scouthost.base.wording import name_some
from scouthost.jobs.node import Node
from scouthost.jobs.orders import files_of
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.record import JobRecord
from scouthost.jobs.replays import NEW, find_replays, known_slot, why_not_replayed

if TYPE_CHECKING:
    from scouthost.host import Host


class PlannedJob(NamedTuple):
    """One line of a plan.

    Attributes:
        id: The job's id; where that is known only once it has run, `*` stands for the end of its hash.
        runs: False if it replays.
        reason: Why.
    """

    id: str
    runs: bool
    reason: str


def describe_plan(host: Host, graph: Sequence[Node], clean: bool) -> list[PlannedJob]:
    """List the requested job, after the dependencies of every job that will run."""

    @cache
    def latest_by_lineage(workflow: str, task: str) -> dict[str | None, JobRecord]:
        records = filter(None, map(host.jobs.read, reversed(host.jobs.newest(workflow, task))))
        return {record.info.get("lineage"): record for record in records}

    replays = find_replays(host, graph[:-1] if clean else graph)
    shown = {graph[-1], *(edge.node for node in graph if node not in replays for edge in node.edges)}
    plan = []
    for node in (node for node in graph if node in shown):
        if node in replays:
            plan.append(PlannedJob(replays[node].id, False, "nothing that it depends on has changed"))
            continue
        slot = known_slot(host, node, replays)
        if clean and node is graph[-1]:
            reason = "a clean run was asked for"
        elif node.effect != "pure":
            reason = f"a {node.effect} job always runs"
        elif node.is_volatile:
            reason = "it replays only if its read and write dependencies give the same results again"
        elif (reason := why_not_replayed(host, slot) if slot else NEW) == NEW:
            earlier = latest_by_lineage(node.task.workflow, node.task.name).get(node.lineage)
            reason = _why_new(host, node, earlier, replays)
        # A plugin's job is not observed, so its slot is its id.
        is_known = slot and node.task.plugin and not clean
        plan.append(PlannedJob(slot if slot and is_known else node.id(), True, reason))
    return plan


def _why_new(host: Host, node: Node, earlier: JobRecord | None, replays: Mapping[Node, Outcome]) -> str:
    from scouthost.jobs.differences import NOT_YET_KNOWN, differences

    if earlier is None:
        return "no job has these inputs"
    planned = {
        "id": node.id(),
        "inputs": node.inputs,
        "files": files_of(host, node),
        "code": node.code.parts if node.code else {},
        "seen": {fact: host.facts.state(fact) for fact in earlier.info.get("seen", ())},
        "dependencies": [
            {
                "parameter": edge.parameter,
                "id": replays[edge.node].id if edge.node in replays else edge.node.id(),
                "digest": NOT_YET_KNOWN,
            }
            for edge in node.edges
        ],
    }
    said = list(dict.fromkeys(map(str, differences(earlier.info, planned))))
    return name_some(said, 3, "; ") or NEW
