"""Finding, from records and files alone, the stored result that answers a job. Nothing here runs project code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from scouthost.jobs.node import Node
from scouthost.jobs.orders import Order, files_of, slot_of
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.store import JobStore
from scouthost.observations.facts import describe_change
from scouthost.projects.revision import DescribedTask
from scouthost.startup.scouthost_remarks import remark

if TYPE_CHECKING:
    from scouthost.host import Host

NEW = "no job has these inputs, files and code"
_UNUSABLE = {
    "running": "another process is computing it",
    "error": "its last run failed",
    "aborted": "its last run was aborted",
    "missing": "its result is gone or was altered",
}


def find_replays(host: Host, graph: Sequence[Node]) -> dict[Node, Outcome]:
    """Return the jobs that replay without anything having to run first."""
    outcomes: dict[Node, Outcome] = {}
    for node in graph:
        if (slot := known_slot(host, node, outcomes)) and (outcome := _stored(host, slot)):
            outcomes[node] = outcome
    return outcomes


def known_slot(host: Host, node: Node, replays: Mapping[Node, Outcome]) -> str | None:
    """Return a pure job's slot, or None while it waits for a dependency's result."""
    if node.is_volatile or (node.edges and not all(edge.node in replays for edge in node.edges)):
        return None
    return slot_of(host, node, files_of(host, node), replays)


def replay(host: Host, order: Order) -> Outcome | None:
    """Return the stored outcome that answers an order, if there is one."""
    return _stored(host, order["id"]) if order["effect"] == "pure" and not order.get("recompute") else None


def why_not_replayed(host: Host, slot: str) -> str:
    """Return why the latest record for a slot does not answer it."""
    record = host.jobs.read(slot)
    if record is None or record.status == "done":
        record = next(host.jobs.results_for(slot), None)
    if record is None:
        return NEW
    if record.status != "done":
        return _UNUSABLE[record.status]
    seen = record.info.get("seen", {})
    if fact := next(host.facts.changed(seen), None):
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
    return slot if slot and host.jobs.read(slot) is None else node.id("0" * 32)


def relink(store: JobStore, node: Node, outcomes: Mapping[Node, Outcome]) -> None:
    """Point a replayed job at the pure jobs that give it the same results today, so that its provenance is current."""
    info, is_changed = outcomes[node].info, False
    for edge, used in zip(node.edges, info["dependencies"], strict=True):
        if edge.node.effect == "pure" and used["id"] != outcomes[edge.node].id:
            used["id"], is_changed = outcomes[edge.node].id, True
    if is_changed and (lock := store.lock(info["id"])).try_acquire():
        try:
            if store.read(info["id"]):
                store.write_info(info["id"], info)
        finally:
            lock.release()


def show_to_enclosing_job(host: Host, outcomes: Mapping[Node, Outcome]) -> None:
    """Check these jobs' facts again, so that the observer of the job which ran them sees that it rests on the same."""
    for node, outcome in outcomes.items():
        if isinstance(node.task, DescribedTask):
            remark("reflection")
            if node.effect != "pure" or not host.facts.hold(outcome.info.get("seen", {})):
                remark(f"hidden it ran the job {node.task.name}, which does not replay")


def _stored(host: Host, slot: str) -> Outcome | None:
    for record in host.jobs.results_for(slot):
        if record.is_replayable and ("seen" not in record.info or host.facts.hold(record.info["seen"])):
            return Outcome(host.jobs, record.info, is_recorded=True, replayed=True)
    return None
