"""The parts of a graph: what is asked for, the jobs that answer it, and how one job fills another's parameter."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from scouthost.jobs.record import HEAD_DIGITS, TAIL_DIGITS
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.values import Scope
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
        passed_on: The inputs that it was given for its dependencies.
        reads: The paths among them that it reads.
        writes: The paths among them that it writes.
        is_volatile: Whether it or a dependency always runs.
        lineage: A digest of its inputs and of those of all below it, without files or code: what reruns share.
        prefix: The first part of its id, which stands for all that is known beforehand.
    """

    def __init__(self, request: Request, effect: Effect, paths: Scope, edges: list[Edge]) -> None:
        self.task = task = request.task
        self.inputs = request.inputs
        self.passed_on: Mapping[str, Any] = {}
        self.name = request.name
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
        self.lineage: str = _digest(ascii((str(task), self.name, sorted(self.inputs.items()), below)))[:32]
        # A dependency's code has no part in this, since a dependency counts by its result.
        head = _digest(f"{self.lineage} {task.format.name} {self.code and self.code.digest}")
        self.prefix = f"{task.workflow}/{task.name}/{self.name}_{head[:HEAD_DIGITS]}"

    def id(self, tail: str = "*") -> str:
        extension = self.task.declaration.extension or self.task.format.extension
        return f"{self.prefix}{tail[:TAIL_DIGITS]}{'.' if extension else ''}{extension}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
