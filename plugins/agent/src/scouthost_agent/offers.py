"""Which tools a chat's `tool:` and `path_kind:` lines offer, within the caller's grant."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import attrs

from scouthost import AccessDenied, Host, ParameterError, TaskInfo, Tool, ToolSpec, suggest
from scouthost_agent.chats.expanding import granted_workflow, split_words
from scouthost_agent.chats.reading import Message

_ADDRESS = {"kind", "path", "location"}


@attrs.frozen
class Offer:
    """A tool, and for a path operation the kinds that it is limited to."""

    tool: Tool
    kinds: Sequence[str] = ()

    def specs(self) -> list[ToolSpec]:
        spec = self.tool.spec
        return [spec._replace(fixed={**spec.fixed, "kind": kind}) for kind in self.kinds] or [spec]

    def definition(self) -> dict[str, Any]:
        schema = self.tool.schema()
        if self.kinds:
            schema["properties"]["kind"] = {**schema["properties"]["kind"], "enum": list(self.kinds)}
        return {"name": self.tool.name, "description": self.tool.task.description, "parameters": schema}

    def check(self, arguments: Mapping[str, Any]) -> None:
        """Refuse what the grant would, but without its message, which shows the pre-filled values."""
        spec, inputs = self.tool.spec, self.tool.task.inputs
        offered = [name for name in inputs if spec.offers(name)]
        for name in arguments:
            if name not in offered:
                raise ParameterError(f"{self.tool.name} has no input {name[:80]}. {suggest(name, offered)}")
        implied = self.kinds[0] if len(self.kinds) == 1 else None
        if self.kinds and arguments.get("kind", implied) not in self.kinds:
            raise ParameterError(f"kind must be one of: {', '.join(self.kinds)}.")


def offers_of(host: Host, messages: Sequence[Message]) -> list[Offer]:
    """Return the tools that a chat offers. One beyond the grant is an error."""
    kinds = _kinds_by_workflow(host, (content for role, content in messages if role == "path_kind"))
    specs = []
    for workflow, wanted in kinds.items():
        tasks = host.workflow(workflow).usable_tasks()
        serving = (task for task in tasks if task.name == "path_kinds" or wanted & set(_kinds_of(task)))
        specs += [ToolSpec(workflow, task.name) for task in serving]
    specs += [ToolSpec.parse(content) for role, content in messages if role == "tool"]
    offers = []
    for tool in host.tools(specs):
        served = _kinds_of(tool.task) if tool.spec.workflow in kinds and tool.spec.offers("kind") else []
        limited = [kind for kind in served if kind in kinds[tool.spec.workflow]]
        if limited or not served:
            offers.append(Offer(tool, limited))
    return offers


def granted_part(host: Host, specs: Iterable[str]) -> list[str]:
    """Specs for those tasks of these specs that the caller may run."""
    granted: list[str] = []
    for spec in map(ToolSpec.parse, specs):
        if host.caller.grant.covers(spec.workflow, spec.task):
            for name in [spec.task] if spec.task else host.workflow(spec.workflow).tasks:
                with suppress(AccessDenied):
                    granted += (str(tool.spec) for tool in host.tools([spec._replace(task=name)]))
    return granted


def _kinds_by_workflow(host: Host, lines: Iterable[str]) -> dict[str, set[str]]:
    kinds: dict[str, set[str]] = {}
    for line in lines:
        workflow, *names = split_words("path_kind", line)
        known = {kind for task in granted_workflow(host, workflow).usable_tasks() for kind in _kinds_of(task)}
        if not known:
            raise ParameterError(f"The workflow {workflow} has no path kinds. Write `path_kind: ScoutCoder [kind]`.")
        for name in names:
            if name not in known:
                raise ParameterError(f"There is no path kind {name[:80]}. {suggest(name, known)}")
        kinds.setdefault(workflow, set()).update(names or known)
    return kinds


def _kinds_of(task: TaskInfo) -> list[str]:
    """Return the kinds that a path operation serves; none for any other task."""
    return list(task.schema()["properties"]["kind"].get("enum", ())) if task.inputs.keys() >= _ADDRESS else []
