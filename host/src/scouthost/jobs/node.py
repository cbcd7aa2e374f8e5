"""The parts of a graph: what is asked for, the jobs that answer it, and how one job fills another's parameter."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from scouthost.jobs.details import Form
from scouthost.jobs.ids import DEFAULT_NAME, HEAD_DIGITS, TAIL_DIGITS
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.path_values import holds_path
from scouthost.tasks.signature import Takes
from scouthost.tasks.values import Scope
from scouthost_hookspecs import Effect


class Request:
    """A task with values for some of its inputs. A value may be another request, or the node that was made of one."""

    def __init__(self, task: TaskInfo, inputs: Mapping[str, Any], name: str = DEFAULT_NAME) -> None:
        self.task = task
        self.inputs = inputs
        self.name = name


class Edge(NamedTuple):
    """A job that fills a parameter of another job."""

    parameter: str
    form: Form
    node: Node
    may_fail: bool = False


class Node:
    """One job of a graph.

    Attributes:
        inputs: Its own inputs as JSON, but for those that an edge fills.
        passed_on: The inputs that it was given for its dependencies.
        effect: `pure` may replay. `read` always runs and changes nothing, and `write` always runs and may change files.
        reads: The paths among its inputs that it reads.
        writes: The paths among its inputs that it writes.
        code: What stands for its task's code, or None if it always runs.
        is_volatile: Whether it, or any job below it, always runs.
        lineage: A digest of its inputs and of those of all jobs below it, by which its earlier runs are found.
        prefix: The first part of its id, up to the tail.
    """

    def __init__(self, request: Request, effect: Effect, paths: Scope, edges: list[Edge]) -> None:
        self.task = task = request.task
        self.inputs = request.inputs
        self.passed_on: Mapping[str, Any] = {}
        self.effect = effect
        self.reads = paths.reads
        self.writes = paths.writes
        self.edges = edges
        self.code = task.code if effect == "pure" else None

        self.is_volatile: bool = effect != "pure"
        below = []
        for edge in edges:
            self.is_volatile |= edge.node.is_volatile
            below.append((edge.parameter, edge.node.lineage, edge.may_fail))
        self.lineage: str = _digest(ascii((str(task), request.name, sorted(self.inputs.items()), below)))[:32]

        # A dependency's code has no part in this, since a dependency counts by its result.
        head = _digest(f"{self.lineage} {task.format.name} {self.code and self.code.digest}")
        self.prefix = f"{task.workflow}/{task.name}/{request.name}_{head[:HEAD_DIGITS]}"

    def id(self, tail: str = "*") -> str:
        """Return the id that it has with some tail. The default shows people that the tail is not known yet."""
        id = self.prefix + tail[:TAIL_DIGITS]
        extension = self.task.declaration.extension or self.task.format.extension
        return f"{id}.{extension}" if extension else id

    def takes(self, edge: Edge) -> Takes:
        """Return what its function wants of the job at the end of one of its edges."""
        if edge.form != "input":
            return self.task.signature.dependencies[edge.parameter].takes
        return "path" if holds_path(self.task.own_inputs[edge.parameter].type) else "value"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
