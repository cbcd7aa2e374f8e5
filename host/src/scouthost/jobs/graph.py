"""From a task and its inputs to the graph of jobs behind it, each checked and identified. Nothing here runs a task."""

from __future__ import annotations

import json
from collections.abc import Container, Generator, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from scouthost.base.errors import DefinitionError
from scouthost.jobs.inputs import check_inputs
from scouthost.jobs.node import Edge, Node, Request
from scouthost.projects.revision import DescribedTask, Revision
from scouthost.tasks.info import IS_A_JOB, TaskInfo
from scouthost.tasks.values import Scope
from scouthost_hookspecs import Dep

if TYPE_CHECKING:
    from scouthost.host import Host
    from scouthost.projects.answers import Answers

MAX_DEPTH = 100_000
MAX_JOBS = 1_000_000

_Identity = tuple[TaskInfo, str, str]
"""A task, a job's name and its checked inputs as text. Requests that agree in these are answered by one node."""

_Steps = Generator[Request, Node, Node]
"""The making of a node: it yields each request that it depends on, and is sent that one's node."""


def build_graph(host: Host, request: Request) -> list[Node]:
    """Return the jobs behind a request, each once, each after those that it uses; the requested one is last."""
    with ExitStack() as sessions:
        return _Builder(host, sessions).build(request)


class _Builder:
    """Builds one graph. This runs for every job of every replay, so it does as little as it can for each."""

    def __init__(self, host: Host, sessions: ExitStack) -> None:
        self._host = host
        self._sessions = sessions
        self._by_prefix: dict[str, Node] = {}
        self._made: dict[_Identity, Node] = {}
        self._unfinished: dict[_Identity, Request] = {}
        self._answers: dict[Revision, Answers] = {}

    def build(self, request: Request) -> list[Node]:
        # Generators on a stack stand in for recursion, since chains of jobs can be far deeper than Python's own stack.
        stack: list[_Steps] = []
        found = self._find(request)
        while stack or not isinstance(found, Node):
            if len(stack) > MAX_DEPTH or len(self._made) > MAX_JOBS:
                raise DefinitionError(
                    f"The graph of {request.task} is over {MAX_DEPTH:,} deep or {MAX_JOBS:,} jobs large. Check that "
                    f"the dependencies of {next(reversed(self._unfinished.values()), request).task} come to an end."
                )
            try:
                if isinstance(found, Node):  # the job on top has waited for this one
                    wanted = stack[-1].send(found)
                else:
                    stack.append(found)
                    wanted = next(found)
            except StopIteration as finished:
                stack.pop()
                found = finished.value
            else:
                found = self._find(wanted)
        for answers in self._answers.values():
            answers.keep()
        return list(self._by_prefix.values())

    def _find(self, request: Request) -> Node | _Steps:
        """Return a request's node; or, if that takes other nodes first, the steps that make it."""
        task, takes_jobs = request.task, False
        for value in request.inputs.values():
            if isinstance(value, Request):
                return _link(request)
            takes_jobs |= isinstance(value, Node)
        inputs, paths = check_inputs(task, request.inputs, self._host.access)
        identity = task, request.name, repr(inputs)
        if node := self._made.get(identity):
            return node
        checked = Request(task, inputs, request.name)
        if takes_jobs or task.signature.dependencies:
            return self._expand(identity, checked, paths)
        node = self._made[identity] = self._add(checked, paths, [], inputs)
        return node

    def _expand(self, identity: _Identity, request: Request, paths: Scope) -> _Steps:
        if identity in self._unfinished:
            trail = list(self._unfinished.values())
            raise _cycle(trail[list(self._unfinished).index(identity) :])
        self._unfinished[identity] = request
        task, inputs = request.task, request.inputs
        own = {name: inputs[name] for name in task.own_inputs}
        edges = [Edge(name, "input", value) for name, value in own.items() if isinstance(value, Node)]
        for parameter, dependency in task.signature.dependencies.items():
            if isinstance(dep := dependency.declared, Dep):
                edges.append(Edge(parameter, "one", (yield _request_for(dep, task, inputs)), dep.may_fail))
                continue
            for listed in self._ask(task, parameter, inputs):
                edges.append(Edge(parameter, "each", (yield _request_for(listed, task, inputs)), listed.may_fail))
        del self._unfinished[identity]
        if task.declaration.alias_of:
            node = edges[0].node
        else:
            node = self._add(Request(task, _without(own, ()), request.name), paths, edges, inputs)
        self._made[identity] = node
        return node

    def _add(self, own: Request, paths: Scope, edges: list[Edge], all_inputs: Mapping[str, Any]) -> Node:
        task = own.task
        effect = "write" if paths.writes else task.declaration.effect
        if callable(effect):
            effect = self._ask(task, None, all_inputs)
        node = Node(own, effect, paths, edges)
        if edges:
            node.passed_on = _without(all_inputs, task.own_inputs)
        # Requests that are spelled differently, such as with and without a default, may come to the same job.
        return self._by_prefix.setdefault(node.prefix, node)

    def _ask(self, task: TaskInfo, parameter: str | None, inputs: Mapping[str, Any]) -> Any:
        """Call a task's effect function, or a parameter's `Dep.each` function, wherever its code is."""
        known = {name: IS_A_JOB if isinstance(value, Node) else value for name, value in inputs.items()}
        if isinstance(task, DescribedTask):
            if task.revision not in self._answers:
                from scouthost.projects.answers import Answers

                self._answers[task.revision] = Answers(self._host, task.revision, self._sessions)
            return self._answers[task.revision].ask(task, parameter, known)
        from scouthost.projects.faults import explaining_question

        with explaining_question(task, parameter, self._host.root):
            return task.ask(parameter, known, self._host.root)


def _without(inputs: Mapping[str, Any], names: Container[str]) -> dict[str, Any]:
    """Leave out the inputs that are jobs, and those with certain names."""
    return {name: value for name, value in inputs.items() if name not in names and not isinstance(value, Node)}


def _link(request: Request) -> _Steps:
    """Turn the jobs among a request's inputs into nodes, which is what lets the request be identified."""
    inputs = dict(request.inputs)
    for name, value in inputs.items():
        if isinstance(value, Request):
            inputs[name] = yield value
    return (yield Request(request.task, inputs, request.name))


def _request_for(dep: Dep, user: TaskInfo, inputs: Mapping[str, Any]) -> Request:
    """Return the inputs of its user that a dependency takes, then those that it fixes."""
    task, given = user.resolve(dep), {}
    for name in task.inputs:
        if name in inputs:
            given[name] = inputs[name]
    for name, value in dep.inputs.items():
        given[name] = _request_for(value, user, inputs) if isinstance(value, Dep) else value
    return Request(task, given)


def _cycle(loop: list[Request]) -> DefinitionError:
    steps = []
    for request in (*loop, loop[0]):
        inputs = json.dumps(request.inputs, default=Node.id)[1:-1]
        steps.append(f"{request.task}({inputs[:80]})")
    shown = steps if len(steps) <= 12 else [*steps[:6], "...", *steps[-5:]]
    return DefinitionError(f"Jobs depend on each other in a cycle: {' -> '.join(shown)}. Remove one dependency.")
