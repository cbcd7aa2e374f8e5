"""Finding, from records and files alone, the stored result that answers a job. Nothing here runs project code."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from scouthost.jobs.ids import TAIL_DIGITS
from scouthost.jobs.node import Node
from scouthost.jobs.orders import Order, input_digests, slot_of
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.store import JobStore
from scouthost.observations.facts import describe_change
from scouthost.projects.revision import DescribedTask
from scouthost.startup.scouthost_remarks import remark
from scouthost_hookspecs import Effect

if TYPE_CHECKING:
    from scouthost.host import Host

NEW = "no job has these inputs, files and code"
CLEAN = "a clean run was asked for"
_UNUSABLE = {
    "running": "another process is computing it",
    "error": "its last run failed",
    "aborted": "its last run was aborted",
    "missing": "its result is gone or was altered",
}


def find_replays(host: Host, graph: Iterable[Node]) -> dict[Node, Outcome]:
    """Return the jobs that replay without anything having to run first."""
    outcomes: dict[Node, Outcome] = {}
    for node in graph:
        slot = known_slot(host, node, outcomes)
        if slot and (outcome := _stored(host, slot)):
            outcomes[node] = outcome
    return outcomes


def known_slot(host: Host, node: Node, replays: Mapping[Node, Outcome]) -> str | None:
    """Return a pure job's slot, or None while it waits for a dependency's result."""
    if node.is_volatile:
        return None
    for edge in node.edges:
        if edge.node not in replays:
            return None
    return slot_of(host, node, input_digests(host, node), replays)


def replay(host: Host, order: Order) -> Outcome | None:
    """Return the stored outcome that answers an order, if there is one."""
    if order.job.effect != "pure" or order.recompute:
        return None
    return _stored(host, order.job.id)


def reason_to_run(host: Host, effect: Effect, slot: str | None, is_clean: bool) -> str:
    """Say why a job does not replay. For a pure one, that is what is wrong with the latest record of its slot."""
    if effect != "pure":
        return f"a {effect} job always runs"
    if is_clean:
        return CLEAN
    if slot is None:
        return NEW

    # A first run that failed lies under the slot's own id, and is not on the list of its results.
    record = host.jobs.read(slot)
    if record is None or record.status == "done":
        record = next(host.jobs.results_for(slot), None)
    if record is None:
        return NEW
    if record.status != "done":
        return _UNUSABLE[record.status]

    seen = record.details.seen or {}
    for fact in host.facts.changed(seen):
        return describe_change(fact, seen[fact], host.facts.state(fact))
    return "its last result was not kept for replays"


def id_before_running(host: Host, graph: Sequence[Node]) -> str:
    """Return the id of the result that would replay, else that of the latest run that has none, else the job's slot."""
    node, replays = graph[-1], find_replays(host, graph)
    if node in replays:
        return replays[node].id

    for id in host.jobs.newest(node.task.workflow, node.task.name, node.prefix):
        record = host.jobs.read(id)
        if record and (node.is_volatile or record.status != "done"):
            return id

    slot = known_slot(host, node, replays)
    if slot and host.jobs.read(slot) is None:
        return slot
    # The slot is unknown, or has a stale result. No record has this id, so the job reads as waiting.
    return node.id("0" * TAIL_DIGITS)


def relink(store: JobStore, node: Node, outcomes: Mapping[Node, Outcome]) -> None:
    """Point a replayed job at the pure jobs that give it the same results today, so that its provenance is current."""
    outcome = outcomes[node]
    recorded = outcome.details.dependencies
    current = list(recorded)
    for index, edge in enumerate(node.edges):
        if edge.node.effect == "pure" and recorded[index].id != outcomes[edge.node].id:
            current[index] = recorded[index]._replace(id=outcomes[edge.node].id)
    if current == recorded:
        return

    outcome.update(dependencies=current)
    with store.lock(outcome.id).if_free() as is_ours:
        if is_ours and store.read(outcome.id):
            store.write(outcome.details)


def show_to_enclosing_job(host: Host, outcomes: Mapping[Node, Outcome]) -> None:
    """Check these jobs' facts again, so that the observer of the job which ran them sees that it rests on the same.

    A `remark` tells that observer what no system call shows. `hidden` keeps the enclosing job from being replayed.
    """
    for node, outcome in outcomes.items():
        if isinstance(node.task, DescribedTask):
            remark("reflection")  # the task was named in a string, so any of the project's code may count
            if node.task.data.with_times:
                remark("times")
            if outcome.failed or node.effect != "pure" or not host.facts.hold(outcome.details.seen or {}):
                remark(f"hidden it ran the job {node.task.name}, which does not replay")


def _stored(host: Host, slot: str) -> Outcome | None:
    for record in host.jobs.results_for(slot):
        seen = record.details.seen
        if record.is_replayable and (not seen or host.facts.hold(seen)):
            return Outcome(host.jobs, record.details, is_recorded=True, replayed=True)
    return None
