"""From a task and its inputs to the graph of jobs behind it, each checked and identified. Nothing here runs a task."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from scouthost.errors import DefinitionError, ParameterError, ScouthostError, suggest
from scouthost.jobs.digests import digest_json
from scouthost.jobs.record import FORMAT
from scouthost.projects.packages import Code
from scouthost.tasks.info import TaskInfo
from scouthost.tasks.signature import call_with_inputs
from scouthost.tasks.values import Scope
from scouthost_hookspecs import Dep, Effect

if TYPE_CHECKING:
    from scouthost.host import Host

MAX_DEPTH = 100_000
MAX_JOBS = 1_000_000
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
        self, host: Host, request: Request, effect: Effect, reads: list[str], edges: list[Edge], code: Code | None
    ) -> None:
        self.task, self.inputs, self.name = request.task, request.inputs, request.name
        self.effect = effect
        self.reads = reads
        self.edges = edges
        self.code = code
        self.is_volatile: bool = effect != "pure" or any(edge.node.is_volatile for edge in edges)
        self.files = {} if self.is_volatile else {path: host.digests.of(path) for path in reads}
        used = [(edge.parameter, edge.node.key, edge.may_fail) for edge in edges]
        identity = (FORMAT, str(self.task), self.name, self.task.format.name, code and code.digest)
        self.key: str = digest_json([identity, sorted(self.inputs.items()), self.files, used])

    @property
    def prefix(self) -> str:
        """The start of its id, which all runs of a volatile job share."""
        return f"{self.task.workflow}/{self.task.name}/{self.name}_{self.key[:20]}"

    def id(self, ending: str | None = None) -> str:
        extension = self.task.declaration.extension or self.task.format.extension
        return f"{self.prefix}{(ending or self.key[20:])[:12]}{'.' if extension else ''}{extension}"


def check_inputs(host: Host, task: TaskInfo, given: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Scope]]:
    """The one input check: the given inputs and the task's own defaults as JSON, and the paths in each."""
    for name in given:
        if name not in task.inputs:
            hint = suggest(name, task.inputs) if task.inputs else "It takes none."
            raise ParameterError(f"{task.name} has no input {name[:200]}. {hint}")
    checked, scopes, no_paths = {}, {}, Scope()
    for name, declared in task.inputs.items():
        value = given.get(name)
        # Models often send null for an input that they mean to leave out.
        if name not in given or (value is None and not declared.type.is_nullable):
            if declared.required:
                about = next(each.description for each in task.describe_inputs() if each.name == name)
                raise ParameterError(f"{task.name} needs the input {name} ({declared.type.label}). {about}".strip())
            if name not in task.own_inputs:
                continue
            if name in task.checked_defaults:
                checked[name], scopes[name] = task.checked_defaults[name], no_paths
                continue
            value = declared.default
        scopes[name] = Scope(host.access)
        checked[name] = value if isinstance(value, (Request, Node)) else declared.type.check(value, name, scopes[name])
    return checked, scopes


def build_graph(host: Host, request: Request) -> list[Node]:
    """The jobs behind a request, each once, each after those that it uses; the requested one is last."""
    graph = _build(host, request)
    if not _is_admitted(host, graph):
        _is_admitted(host, graph := _build(host, _renewed(host, request)))
    return graph


def _is_admitted(host: Host, graph: list[Node]) -> bool:
    """Tell each task's origin which files it is about to be given. False if any must be renewed first."""
    verdicts = [
        node.task.origin.admits(node.files or {path: host.digests.of(path) for path in node.reads})
        for node in graph
        if node.reads and node.effect == "pure"
    ]
    return all(verdicts)


def _renewed(host: Host, request: Request) -> Request:
    inputs = {
        name: _renewed(host, each) if isinstance(each, Request) else each for name, each in request.inputs.items()
    }
    return Request(host.catalog.task(request.task.address, request.task.name, hidden=True), inputs, request.name)


def _build(host: Host, request: Request) -> list[Node]:
    nodes: dict[str, Node] = {}
    made: dict[tuple[TaskInfo, str], Node] = {}
    # Generators on a stack stand in for recursion, since chains of jobs can be far deeper than Python's own stack.
    stack: dict[tuple[TaskInfo, str], Generator[Request, Node, Node]] = {}
    identify = json.JSONEncoder(default=lambda node: {"job": node.key}).encode
    answer: Any = None
    wanted: Request | None = request
    while wanted or stack:
        if wanted and any(isinstance(value, Request) for value in wanted.inputs.values()):
            stack[wanted.task, f"linking {len(stack)}"] = _link(wanted)
            wanted = answer = None
        elif wanted:
            checked, scopes = check_inputs(host, wanted.task, wanted.inputs)
            identity = wanted.task, f"{wanted.name}{identify(checked)}"
            if identity in stack:
                raise _cycle(list(stack), identity)
            if len(stack) > MAX_DEPTH or len(made) > MAX_JOBS:
                raise DefinitionError(
                    f"The graph of {request.task} is over {MAX_DEPTH:,} deep or {MAX_JOBS:,} jobs large. "
                    f"Check that the dependencies of {wanted.task} come to an end."
                )
            if (answer := made.get(identity)) is None:
                stack[identity] = _expand(host, Request(wanted.task, checked, wanted.name), scopes)
            wanted = None
        try:
            wanted = next(reversed(stack.values())).send(answer)
        except StopIteration as finished:
            answer = made[stack.popitem()[0]] = nodes.setdefault(finished.value.key, finished.value)
    return list(nodes.values())


def _link(request: Request) -> Generator[Request, Node, Node]:
    """Turn the jobs among a request's inputs into nodes, which is what lets the request be identified."""
    inputs = dict(request.inputs)
    for name, value in inputs.items():
        if isinstance(value, Request):
            inputs[name] = yield value
    return (yield Request(request.task, inputs, request.name))


def _expand(host: Host, request: Request, scopes: Mapping[str, Scope]) -> Generator[Request, Node, Node]:
    """Make a request's node. It yields each request that it depends on, and is sent that one's node."""
    task, inputs = request.task, request.inputs
    own = {name: inputs[name] for name in task.own_inputs}
    edges = [Edge(name, "input", value) for name, value in own.items() if isinstance(value, Node)]
    for parameter, dependency in task.signature.dependencies.items():
        if isinstance(dep := dependency.declared, Dep):
            edges.append(Edge(parameter, "one", (yield _request_for(dep, task, inputs)), dep.may_fail))
            continue
        for each in _ask(host, task, "Dep.each", dep.compute, inputs, _as_deps):
            edges.append(Edge(parameter, "each", (yield _request_for(each, task, inputs)), each.may_fail))
    if task.declaration.alias_of:
        return edges[0].node

    effect = task.declaration.effect
    if any(scopes[name].writes for name in own):
        effect = "write"
    elif callable(effect):
        effect = _ask(host, task, "effect", effect, inputs, _as_effect)
    code = code_of(task) if effect == "pure" else None
    plain = {name: value for name, value in own.items() if not isinstance(value, Node)}
    reads = [path for name in plain for path in scopes[name].reads]
    return Node(host, Request(task, plain, request.name), effect, reads, edges, code)


def code_of(task: TaskInfo) -> Code:
    version = task.declaration.version
    return task.origin.code(task.declaration) if version is None else Code.of({"version": str(version)})


def _request_for(dep: Dep, user: TaskInfo, inputs: Mapping[str, Any]) -> Request:
    task = user.resolve(dep)
    handed_down = {name: value for name, value in inputs.items() if name in task.inputs}
    fixed = {
        name: _request_for(each, user, inputs) if isinstance(each, Dep) else each for name, each in dep.inputs.items()
    }
    return Request(task, handed_down | fixed)


def _ask(
    host: Host,
    task: TaskInfo,
    role: str,
    function: Callable[..., Any],
    inputs: Mapping[str, Any],
    convert: Callable[[Any], Any],
) -> Any:
    """Call one of the author's functions of the inputs."""
    from scouthost.projects.faults import describe_exception

    values = {name: each.default for name, each in task.inputs.items() if name not in inputs}
    for name, value in inputs.items():
        if not isinstance(value, Node):
            values[name] = task.inputs[name].type.build(value, host.root)
    try:
        return convert(call_with_inputs(function, values))
    except Exception as error:
        if isinstance(error, ScouthostError) and not isinstance(error, DefinitionError):
            raise
        raise DefinitionError(f"The {role} function of {task}: {describe_exception(error, host.root)}") from error


def _as_deps(value: Any) -> list[Dep]:
    deps = list(value)
    if not all(isinstance(each, Dep) for each in deps):
        raise DefinitionError("it must return a list of Dep(...).")
    return deps


def _as_effect(value: Any) -> Any:
    if value not in ("pure", "read", "write"):
        raise DefinitionError(f"it returned {value!r}, not 'pure', 'read' or 'write'.")
    return value


def _cycle(trail: list[tuple[TaskInfo, str]], again: tuple[TaskInfo, str]) -> DefinitionError:
    loop = (*trail[trail.index(again) :], again)
    steps = [f"{task}({key.partition('{')[2][:-1][:80]})" for task, key in loop if key.endswith("}")]
    shown = steps if len(steps) <= 12 else [*steps[:6], "...", *steps[-5:]]
    return DefinitionError(f"Jobs depend on each other in a cycle: {' -> '.join(shown)}. Remove one dependency.")
