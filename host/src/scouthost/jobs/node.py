"""The parts of a graph: what is asked for, the jobs that answer it, and how one job fills another's parameter."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from scouthost.jobs.digests import Digests, digest_json
from scouthost.jobs.record import FORMAT
from scouthost.projects.packages import Code
from scouthost.tasks.info import TaskInfo
from scouthost_hookspecs import Effect

DEFAULT_NAME = "Default"


class Request:
    """A task with values for some of its inputs. A value may be another request, or the node made of one."""

    def __init__(self, task: TaskInfo, inputs: Mapping[str, Any], name: str = DEFAULT_NAME) -> None:
        self.task = task
        self.inputs = inputs
        self.name = name


class Edge(NamedTuple):
    """How a job fills a parameter of another: as an input, as its one dependency, or as an item of `Dep.each`."""

    parameter: str
    form: Literal["input", "one", "each"]
    node: Node
    may_fail: bool = False


class Node:
    """One job of a graph.

    Attributes:
        inputs: Its own inputs as JSON, but for those that an edge fills.
        reads: The paths among them that it reads.
        is_volatile: Whether its id is known only when it is about to run, because it or a dependency is not pure.
        files: The digests of `reads`; for a volatile job, not yet taken.
        key: A digest of all that is known of it beforehand.
    """

    def __init__(
        self, request: Request, effect: Effect, reads: list[str], edges: list[Edge], code: Code | None, digests: Digests
    ) -> None:
        self.task = task = request.task
        self.inputs = request.inputs
        self.name = request.name
        self.effect = effect
        self.reads = reads
        self.edges = edges
        self.code = code
        self.is_volatile: bool = effect != "pure"
        used = []
        for edge in edges:
            self.is_volatile |= edge.node.is_volatile
            used.append((edge.parameter, edge.node.key, edge.may_fail))
        self.files = {path: digests.of(path) for path in reads} if reads and not self.is_volatile else {}
        identity = (FORMAT, str(task), self.name, task.format.name, code and code.digest)
        self.key: str = digest_json([identity, sorted(self.inputs.items()), self.files, used])

    @property
    def prefix(self) -> str:
        """The start of its id, which all runs of a volatile job share."""
        return f"{self.task.workflow}/{self.task.name}/{self.name}_{self.key[:20]}"

    def id(self, ending: str | None = None) -> str:
        extension = self.task.declaration.extension or self.task.format.extension
        return f"{self.prefix}{(ending or self.key[20:])[:12]}{'.' if extension else ''}{extension}"


def code_of(task: TaskInfo) -> Code:
    version = task.declaration.version
    return task.origin.code(task.declaration) if version is None else Code.of({"version": str(version)})
