"""From a job or a stored record to all that it rests on."""

import json
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from scouthost import Citation, Host, JobRecord, ParameterError, suggest
from scouthost_jobs.results.checking import Checker
from scouthost_jobs.results.claims import Claim
from scouthost_jobs.results.recipes import path_in
from scouthost_secrets import Secrets

Kind = Literal["job", "record", "file"]


class Link(NamedTuple):
    """How an item rests on another: a dependency's parameter, or `reads`, `code`, `ran`, `cites` or `made by`."""

    label: str
    target: str


@dataclass
class Item:
    """A job, a record of a plugin's store, or a file.

    Attributes:
        name: A job's id, a record's source or a file's path.
        status: A job's; `gone` for whatever is no longer there; `changed` for a file that is not as a job read it.
        digest: That of the content that is meant, if it is a file.
        left_out: How many of its links the limit has cut.
    """

    name: str
    kind: Kind
    title: str
    status: str = ""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    record: JobRecord | None = None
    links: list[Link] = field(default_factory=list)
    digest: str | None = None
    left_out: int = 0

    @property
    def seconds(self) -> float | None:
        if self.record is None or self.record.details.end is None:
            return None
        return self.record.details.end - self.record.details.start

    @property
    def summary(self) -> str:
        return " ".join(filter(None, (self.status, "" if self.seconds is None else f"{self.seconds:.2f} s")))

    @property
    def shown_inputs(self) -> dict[str, str]:
        return {name: json.dumps(value, ensure_ascii=False) for name, value in self.inputs.items()}


Graph = dict[str, Item]
"""By name. The first is the one that was asked for. Records may cite each other, so it may have cycles."""


def trace(host: Host, target: str | Claim, limit: int | None, checker: Checker | None = None) -> Graph:
    """Return what a file, a job or a record rests on: the nearest items, up to a limit.

    Given a `Claim`, it follows the evidence alone, which spares reading every other record.
    """
    tracer = _Tracer(host, checker or Checker(host))
    first = tracer.find(target) if isinstance(target, str) else tracer.follow(target)
    graph, pending = {first.name: first}, deque([first])
    while pending:
        item = pending.popleft()
        for label, found in tracer.below(item):
            if found.name not in graph:
                if len(graph) == limit:
                    item.left_out += 1
                    continue
                graph[found.name] = found
                pending.append(found)
            item.links.append(Link(label, found.name))
    return graph


def without_secrets(graph: Graph, secrets: Secrets) -> Graph:
    """Return the graph with its names and inputs redacted. It must be done before any of them is cut or escaped."""
    safe: Graph = {}
    for item in graph.values():
        name, title, inputs = secrets.redact(item.name), secrets.redact(item.title), secrets.redact_data(item.inputs)
        links = [Link(label, secrets.redact(target)) for label, target in item.links]
        safe.setdefault(name, replace(item, name=name, title=title, inputs=inputs, links=links))
    return safe


class _Tracer:
    def __init__(self, host: Host, checker: Checker) -> None:
        self._host = host
        self._checker = checker
        self._digests: dict[str, str | None] = {}
        self._followed: dict[str, Claim] = {}

    def follow(self, claim: Claim, status: str = "") -> Item:
        self._followed[claim.name] = claim
        return Item(claim.name, "record", claim.name, status)

    def find(self, target: str) -> Item:
        if (id := self._host.jobs.id_of(target) or target).count("/") == 2 and self._host.jobs.read(id):
            return self._job(id)
        wanted = self._source_of(self._host.access.relative(self._host.root / target)) or target
        if ":" in wanted and wanted in self._citations:
            return Item(wanted, "record", wanted)
        path = self._host.access.relative(self._host.access.resolve(target, follow=False))
        if (self._host.root / path).exists() and not self._host.jobs.id_of(path):
            return self._file(path, self._host.digests.of(self._host.access.check_read(path)))
        if len(endings := [each for each in self._citations if each.endswith((f"/{target}", f":{target}"))]) == 1:
            return Item(endings[0], "record", endings[0])
        try:
            return self._job(self._host.jobs.get(target).id)
        except ParameterError as error:
            if not self._citations:
                raise
            hint = suggest(wanted, endings or self._citations)
            raise ParameterError(f"{error} Nor is it one record that cites a job or a file. {hint}") from None

    def below(self, item: Item) -> Iterator[tuple[str, Item]]:
        if item.kind == "record":
            for cited in {cited.name: cited for cited in self._cited_by(item)}.values():
                yield "made by" if _is_job_of_store(cited.name, item) else "cites", cited
        elif item.record:
            yield from self._below_job(item.record)
        elif item.digest:
            yield from (("made by", maker) for maker in self._makers(item.title, item.digest))

    def _cited_by(self, item: Item) -> Iterator[Item]:
        if item.name in self._followed:
            yield from self._evidence_of(self._followed[item.name])
            return
        citation = self._citations[item.name]
        ids = [self._host.jobs.id_of(id) or id for id in citation.jobs]
        if (claim := self._claims.get(item.name)) is None:
            yield from (*map(self._job, ids), *map(self._file, citation.files))
            return
        # A citation covers all versions, but a claim rests only on the evidence of its present one.
        yield from (self._job(id) for id in ids if _is_job_of_store(id, item))
        yield from self._evidence_of(claim)

    def _evidence_of(self, claim: Claim) -> Iterator[Item]:
        for evidence in claim.evidence:
            path = self._host.access.relative(evidence.project / evidence.path)
            yield self._file(path, evidence.digest)

    def _makers(self, path: str, digest: str) -> Iterator[Item]:
        """Yield the job that gave a file this content: the last of its recipe, or else the tool that wrote it."""
        lineage = self._checker.lineage
        steps = [step for step in lineage.recipe_for_file(path, digest).steps if step.writes.get(path) == digest]
        ids = [step.job for step in steps[-1:]] or [record.id for record, _ in lineage.writers((path, digest))][:1]
        yield from map(self._job, filter(None, ids))

    def _below_job(self, record: JobRecord) -> Iterator[tuple[str, Item]]:
        details = record.details
        parameters = {used.id: used.parameter for used in details.dependencies}
        sources = set(details.sources)
        for id in record.links:
            yield parameters.get(id) or ("reads" if id in sources else "ran"), self._job(id)
        for used in details.dependencies:
            if used.id is None:
                name = f"{used.task}({json.dumps(used.inputs, ensure_ascii=False)})"
                yield used.parameter, Item(name, "job", used.task, "unrecorded", used.inputs or {})
        for path, digest in record.reads.items():
            if not self._host.jobs.id_of(path):
                yield "reads", self._file(path, digest)
        for fact, state in details.written_in.items():
            is_same = self._checker.lineage.state(fact, state) == state
            code = self._file(path := path_in(fact), self._host.digests.of(path))
            yield "code", code if is_same else replace(code, status=code.status or "changed")

    def _job(self, id: str) -> Item:
        title = "#".join(id.split("/")[:2])
        if (record := self._host.jobs.read(id) if self._host.jobs.id_meant_by(id) else None) is None:
            return Item(id, "job", title, "gone")
        return Item(id, "job", title, record.status, record.details.call.inputs, record)

    def _file(self, path: str, digest: str | None = None) -> Item:
        if id := self._host.jobs.id_of(path):
            return self._job(id)
        if not (self._host.root / path).exists():
            status = "gone"
        else:
            status = "changed" if digest and self._host.digests.of(path) != digest else ""
        if self._followed and (claim := self._checker.claim_at(self._host.root / path)):
            return self.follow(claim, status)
        if (source := self._source_of(path)) and source in self._citations:
            return Item(source, "record", source, status)
        # A file that has had several contents is in the graph once for each.
        is_first = self._digests.setdefault(path, digest) == digest or digest is None
        return Item(path if is_first else f"{path}@{str(digest)[:8]}", "file", path, status, digest=digest)

    @staticmethod
    def _source_of(path: str) -> str | None:
        """A record that lies in `var/<store>/<name>` is cited as `<store>:<name>`."""
        parts = PurePosixPath(path).parts
        return f"{parts[1]}:{'/'.join(parts[2:])}" if len(parts) > 2 and parts[0] == "var" else None

    @cached_property
    def _claims(self) -> dict[str, Claim]:
        return {claim.name: claim for claim in self._checker.claims.values()}

    @cached_property
    def _citations(self) -> dict[str, Citation]:
        return {each.source: each for each in self._host.plugins.collect("scouthost_citations", host=self._host)}


def _is_job_of_store(id: str, record: Item) -> bool:
    """Return whether a job is of the workflow that keeps a record, as `Cortex/...` is for `cortex:...`."""
    store = record.name.partition(":")[0]
    return id.lower().startswith(f"{store}/")
