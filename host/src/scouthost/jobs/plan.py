"""Telling which jobs of a graph would replay and which would run, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from scouthost.base.wording import name_some
from scouthost.jobs.details import JobDetails, UsedJob
from scouthost.jobs.differences import NOT_YET_KNOWN, differences
from scouthost.jobs.node import Node
from scouthost.jobs.orders import input_digests
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.replays import CLEAN, NEW, find_replays, known_slot, reason_to_run

if TYPE_CHECKING:
    from scouthost.host import Host


class PlannedJob(NamedTuple):
    """One line of a plan.

    Attributes:
        id: The job's id. Where that is known only once it has run, `*` stands for the end of its hash.
        runs: False if it replays.
        reason: Why it runs or replays.
    """

    id: str
    runs: bool
    reason: str


def describe_plan(host: Host, graph: Sequence[Node], clean: bool) -> list[PlannedJob]:
    """List the requested job, after the dependencies of every job that will run."""
    replays = find_replays(host, graph[:-1] if clean else graph)
    shown = {graph[-1]}
    for node in graph:
        if node not in replays:
            shown.update(edge.node for edge in node.edges)

    @cache
    def latest_by_lineage(workflow: str, task: str) -> dict[str | None, JobDetails]:
        oldest_first = map(host.jobs.read, reversed(host.jobs.newest(workflow, task)))
        return {record.details.lineage: record.details for record in oldest_first if record}

    def reason_for(node: Node, slot: str | None) -> str:
        if clean and node is graph[-1]:
            return CLEAN
        if node.effect == "pure" and node.is_volatile:
            return "it replays only if its read and write dependencies give the same results again"
        if (reason := reason_to_run(host, node.effect, slot, is_clean=False)) != NEW:
            return reason
        if earlier := latest_by_lineage(node.task.workflow, node.task.name).get(node.lineage):
            return _what_changed(host, node, earlier, replays)
        return "no job has these inputs"

    plan = []
    for node in graph:
        if node not in shown:
            continue
        if node in replays:
            plan.append(PlannedJob(replays[node].id, runs=False, reason="nothing that it depends on has changed"))
            continue
        slot = known_slot(host, node, replays)
        # A plugin's job is not observed, so its slot will be its id.
        id = slot if slot and node.task.plugin and not clean else node.id()
        plan.append(PlannedJob(id, runs=True, reason=reason_for(node, slot)))
    return plan


def _what_changed(host: Host, node: Node, earlier: JobDetails, replays: Mapping[Node, Outcome]) -> str:
    """Say how a job that is yet to run differs from an earlier one with the same inputs."""
    dependencies = []
    for edge in node.edges:
        id = replays[edge.node].id if edge.node in replays else edge.node.id()
        dependencies.append(UsedJob(edge.parameter, edge.form, str(edge.node.task), id, NOT_YET_KNOWN, ""))

    planned = earlier._replace(
        id=node.id(),
        inputs=node.inputs,
        files=input_digests(host, node),
        code=node.task.code.parts,
        seen={fact: host.facts.state(fact) for fact in earlier.seen or ()},
        dependencies=dependencies,
    )
    sentences = dict.fromkeys(map(str, differences(earlier, planned)))
    return name_some(sentences, 3, "; ") or NEW
