"""A task as a model sees it, through an MCP server or an agent's loop."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from scouthost.base.errors import DefinitionError, ParameterError
from scouthost.base.wording import suggest
from scouthost.tasks.grants import Grant, ToolSpec, refusal
from scouthost.tasks.info import TaskInfo

if TYPE_CHECKING:
    from scouthost.host import Host


class Tool(NamedTuple):
    """A task, with the spec that restricts it."""

    task: TaskInfo
    spec: ToolSpec

    @property
    def name(self) -> str:
        return self.task.name

    def schema(self) -> dict[str, Any]:
        """Return the JSON Schema of the inputs that a caller may give."""
        return self.task.schema(self.spec.offers)

    def fill(self, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return a call's inputs with the pre-filled ones added. Any that the spec hides are refused."""
        return Grant((self.spec,)).check(self.spec.workflow, self.name, inputs)


def resolve_tools(host: Host, specs: Iterable[ToolSpec | str]) -> list[Tool]:
    grant = host.caller.grant
    tools: dict[str, Tool] = {}
    for given in specs:
        spec = ToolSpec.parse(given) if isinstance(given, str) else given
        if not grant.covers(spec.workflow, spec.task):
            raise refusal(spec)
        for tool in _expand(host, grant, spec):
            earlier = tools.get(tool.name)
            if earlier and _gives_way(tool, to=earlier):
                continue
            if earlier and _gives_way(earlier, to=tool):
                earlier = None
            if earlier and earlier.task.workflow != tool.task.workflow:
                raise DefinitionError(
                    f"The tool name {tool.name} is claimed by both {earlier.task.workflow} and {tool.task.workflow}. "
                    "Choose tools so that only one is offered, or rename one."
                )
            # A spec that names the task says more about it than one for its whole workflow.
            if not earlier or spec.task:
                tools[tool.name] = tool
    return list(tools.values())


def _gives_way(tool: Tool, to: Tool) -> bool:
    """Return whether an installed task leaves its name to a task of the project."""
    return tool.task.gives_way and to.task.plugin is None


def _expand(host: Host, grant: Grant, spec: ToolSpec) -> list[Tool]:
    tasks = [host.task(spec.workflow, spec.task)] if spec.task else host.workflow(spec.workflow).usable_tasks()
    narrowed = grant.narrow(spec._replace(task=task.name) for task in tasks).specs or ()
    for task, granted in zip(tasks, narrowed, strict=True):
        for name in (*(granted.inputs or ()), *granted.fixed):
            if name not in task.inputs:
                raise ParameterError(f"In the tool spec `{spec}`, {name} is not an input. {suggest(name, task.inputs)}")
        for name, declared in task.inputs.items():
            if declared.required and not granted.offers(name) and name not in granted.fixed:
                raise ParameterError(
                    f"The tool spec `{spec}` hides the required input {name}. Add {name} or {name}=..."
                )
    return [Tool(task, granted) for task, granted in zip(tasks, narrowed, strict=True)]
