"""Work orders, which tell whoever computes a job what to do. An order names a function, and never carries one."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.digests import digest_json
from scouthost.base.fields import parse_fields
from scouthost.jobs.details import JobDetails, UsedJob
from scouthost.jobs.ids import random_tail
from scouthost.jobs.node import Edge, Node
from scouthost.jobs.outcome import Outcome

if TYPE_CHECKING:
    from concurrent.futures import Future

    from scouthost.host import Host

Submit = Callable[[dict[str, Any]], "Future[dict[str, Any]]"]
"""What an executor provides: it takes a work order as JSON, and promises what `perform` returns for it."""

held_slots: ContextVar[Sequence[str]] = ContextVar("held_slots", default=())
"""The slots of the jobs that a thread is inside. Their locks are held on its behalf, perhaps by another process."""

_TAIL_OF_NOTHING = digest_json([{}, []])


class Order(NamedTuple):
    """A job whose dependencies have all ended.

    Attributes:
        job: The start of its record. A pure job's id is its slot, and any other job's is random.
        address: What `Host.task` takes for its workflow.
        writes: The paths that it was given to write.
        texts: For each dependency, its result if it left no record to read that from, and otherwise None.
        resources: What it needs of a cluster's worker.
        recompute: Whether to run it even if a stored result would do.
        enclosing: The slots of the jobs from within which it was asked for.
    """

    job: JobDetails
    address: str
    writes: Sequence[str]
    texts: Sequence[str | None]
    resources: Mapping[str, float]
    recompute: bool
    enclosing: Sequence[str]

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Order:
        return parse_fields(cls, {**data, "job": JobDetails.from_json(data)})

    def to_json(self) -> dict[str, Any]:
        """Return one flat object, in which an executor finds keys such as `task` and `resources`."""
        data = self._asdict()
        del data["job"]
        return self.job.to_json() | data


def make_order(host: Host, node: Node, outcomes: Mapping[Node, Outcome], run: str, recompute: bool) -> Order:
    """Return the order for a job, given how its dependencies ended."""
    dependencies, texts = [], []
    for edge in node.edges:
        dependencies.append(_as_used(node, edge, outcomes[edge.node]))
        texts.append(outcomes[edge.node].as_text())

    files = input_digests(host, node)
    job = JobDetails(
        id=slot_of(host, node, files, outcomes) if node.effect == "pure" else node.id(random_tail()),
        workflow=node.task.workflow,
        task=node.task.name,
        effect=node.effect,
        type=node.task.format.name,
        inputs=node.inputs,
        dependencies=dependencies,
        client=host.caller.client,
        status="waiting",
        passed_on=node.passed_on,
        files=files,
        code=node.code.parts if node.code else {},
        sources=list(filter(None, map(host.jobs.id_of, node.reads))),
        lineage=node.lineage,
        run=run,
        issued=time.time(),
    )
    resources = dict(node.task.declaration.resources)
    return Order(job, node.task.address, node.writes, texts, resources, recompute, held_slots.get())


def input_digests(host: Host, node: Node) -> dict[str, str]:
    """Return the digest of each file or folder that a job is given to read, as far as its record needs them."""
    digests = {}
    for path in node.reads:
        # A `write` job has them only to tell what its files were made from. That is not worth reading a whole project.
        if node.effect == "pure" or (node.effect == "write" and path != "."):
            digests[path] = host.digests.of(path)
    return digests


def slot_of(host: Host, node: Node, files: Mapping[str, str], outcomes: Mapping[Node, Outcome]) -> str:
    """Return the id that a pure job has if it reads nothing but its input files and its dependencies' results."""
    if not (files or node.edges):
        return node.id(_TAIL_OF_NOTHING)

    results: list[str | None] = []
    for edge in node.edges:
        outcome = outcomes[edge.node]
        # The same bytes mean something else under another type, or to a job that looks at their file's extension.
        results += outcome.digest, outcome.details.type, edge.node.task.declaration.extension
        # A job can find its dependency's further outputs beside the result, or be told of them by it.
        if outcome.details.outputs:
            results.append(host.digests.of(f"{outcome.location}.files"))
        # A job that is handed a record can see the id in it.
        if node.takes(edge) == "record":
            results.append(outcome.id)
    return node.id(digest_json([files, results]))


def _as_used(node: Node, edge: Edge, outcome: Outcome) -> UsedJob:
    if node.takes(edge) != "value" and not outcome.failed:
        outcome.record()  # a `read` job has no file until someone needs one

    digest = outcome.digest  # this too records a result that is not text
    id, inputs = (outcome.id, None) if outcome.is_recorded else (None, edge.node.inputs)
    return UsedJob(edge.parameter, edge.form, str(edge.node.task), id, digest, outcome.details.type, inputs)
