"""Work orders: what a scheduler tells whoever computes a job. An order is plain JSON, and carries no function."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from scouthost.base.digests import digest_json
from scouthost.jobs.node import Edge, Node
from scouthost.jobs.outcome import Outcome
from scouthost.jobs.record import FORMAT
from scouthost.tasks.path_values import holds_path

if TYPE_CHECKING:
    from concurrent.futures import Future

    from scouthost.host import Host

Order = dict[str, Any]
Submit = Callable[[Order], "Future[dict[str, Any]]"]
"""What an executor provides: it takes a work order, and promises what `perform` returns for it."""

_ORDER_ONLY = ("address", "resources", "recompute", "own_id", "within", "writes")
_TAIL_OF_NOTHING = digest_json([{}, []])


def make_order(host: Host, node: Node, outcomes: Mapping[Node, Outcome]) -> Order:
    """Return the order for a job whose dependencies have all ended. It is also the start of the job's record."""
    task, is_pure = node.task, node.effect == "pure"
    dependencies = [_dependency(node, edge, outcomes[edge.node]) for edge in node.edges]
    files = files_of(host, node) if is_pure else _files_of_write(host, node)
    return {
        "format": FORMAT,
        "id": slot_of(host, node, files, outcomes) if is_pure else node.id(os.urandom(6).hex()),
        "workflow": task.workflow,
        "task": task.name,
        "address": task.address,
        "effect": node.effect,
        "type": task.format.name,
        "inputs": node.inputs,
        "passed_on": node.passed_on,
        "files": files,
        "code": dict(node.code.parts) if node.code else {},
        "dependencies": dependencies,
        "writes": node.writes,
        "lineage": node.lineage,
        "sources": [id for path in node.reads if (id := host.jobs.id_of(path))],
        "resources": dict(task.declaration.resources),
        "client": host.caller.client,
        "issued": time.time(),
    }


def record_of(order: Order) -> dict[str, Any]:
    """Return the record of a job that begins now."""
    info = {key: value for key, value in order.items() if key not in _ORDER_ONLY}
    info["dependencies"] = [
        {key: value for key, value in used.items() if key != "text"} for used in order["dependencies"]
    ]
    return info | {"status": "running", "start": time.time(), "pid": os.getpid(), "hostname": os.uname().nodename}


def files_of(host: Host, node: Node) -> dict[str, str]:
    return {path: host.digests.of(path) for path in node.reads}


def _files_of_write(host: Host, node: Node) -> dict[str, str]:
    """Return the digests of a `write` job's input files, but not of the whole project, which would take too long."""
    return {path: host.digests.of(path) for path in node.reads if path != "." and node.effect == "write"}


def slot_of(host: Host, node: Node, files: Mapping[str, str], outcomes: Mapping[Node, Outcome]) -> str:
    """Return the id that a pure job has if it reads nothing but its input files and its dependencies' results."""
    if not (files or node.edges):
        return node.id(_TAIL_OF_NOTHING)
    results: list[object] = []
    for edge in node.edges:
        outcome = outcomes[edge.node]
        results.append(outcome.digest)
        # A job can find its dependency's further outputs beside the result, or be told of them by it.
        if outcome.info.get("outputs"):
            results.append(host.digests.of(f"{host.jobs.location(outcome.id)}.files"))
        if edge.form != "input" and node.task.signature.dependencies[edge.parameter].takes == "record":
            results.append(outcome.id)
    return node.id(digest_json([files, results]))


def _dependency(node: Node, edge: Edge, outcome: Outcome) -> dict[str, Any]:
    if edge.form == "input":
        wants_file = holds_path(node.task.own_inputs[edge.parameter].type)
    else:
        wants_file = node.task.signature.dependencies[edge.parameter].takes != "value"
    if wants_file and not outcome.failed:
        outcome.record()
    entry = {"parameter": edge.parameter, "form": edge.form, "task": str(edge.node.task), "digest": outcome.digest}
    entry |= {"id": outcome.id if outcome.is_recorded else None, "type": outcome.info["type"]}
    return entry if outcome.is_recorded else entry | {"inputs": edge.node.inputs, "text": outcome.as_text()}
