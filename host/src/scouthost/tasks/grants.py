"""Tool specs, `Workflow [task [input | name=value ...]]`, and the grants that are made of them."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from scouthost.base.errors import AccessDenied, ParameterError

_NAME = r"[\w.:-]+"


class ToolSpec(NamedTuple):
    """A workflow's tasks, or one task, perhaps with its inputs restricted or pre-filled.

    Attributes:
        workflow: Its name, or the path of its folder.
        task: None for every task.
        inputs: The inputs that a caller may give; None for all that are not fixed.
        fixed: Values filled in at each call and hidden from the caller.
    """

    workflow: str
    task: str | None = None
    inputs: tuple[str, ...] | None = None
    fixed: Mapping[str, str] = MappingProxyType({})

    @classmethod
    def parse(cls, text: str) -> ToolSpec:
        """Read a spec's syntax. Whether its names exist is checked when it is used."""
        form = "Write `Workflow [task [input | name=value ...]]`."
        try:
            workflow, *words = shlex.split(text)
        except ValueError:
            raise ParameterError(f"The tool spec {text!r} is empty or has an unclosed quote. {form}") from None
        task = words[0] if words else None
        fixed = dict(word.split("=", 1) for word in words[1:] if "=" in word)
        bare = tuple(word for word in words[1:] if "=" not in word)
        # A workflow may be given as the path of its folder.
        for name in (workflow.replace("/", ".").replace(" ", "_"), *words[:1], *bare, *fixed):
            if not re.fullmatch(_NAME, name):
                raise ParameterError(f"In the tool spec {text!r}, {name!r} is not a name. {form}")

        if bare in (("noinputs",), ("none",)):
            return cls(workflow, task, (), fixed)
        return cls(workflow, task, bare or None, fixed)

    def __str__(self) -> str:
        inputs = ("noinputs",) if self.inputs == () else self.inputs or ()
        fixed = (f"{name}={value}" for name, value in self.fixed.items())
        return shlex.join([self.workflow, *([self.task] if self.task else []), *inputs, *fixed])

    def offers(self, name: str) -> bool:
        """Return whether a caller may choose this input's value."""
        return name not in self.fixed and (self.inputs is None or name in self.inputs)

    def covers(self, workflow: str, task: str | None) -> bool:
        return self.workflow == workflow and self.task in (None, task)

    def admits(self, inputs: Mapping[str, Any]) -> bool:
        """Return whether a call with these inputs is allowed. It may repeat a fixed input's value."""
        for name, value in inputs.items():
            is_repeated = name in self.fixed and self.fixed[name] == value
            if not (self.offers(name) or is_repeated):
                return False
        return True


class Grant(NamedTuple):
    """The tasks that a caller may run. Whoever inherits a grant can only narrow it.

    Attributes:
        specs: None for every task.
    """

    specs: tuple[ToolSpec, ...] | None = None

    def covers(self, workflow: str, task: str | None = None) -> bool:
        """Return whether the task, or without one any task of the workflow, may be called in some form."""
        return self.specs is None or any(spec.covers(workflow, task or spec.task) for spec in self.specs)

    def check(self, workflow: str, task: str, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
        """Return a call's inputs with the pre-filled ones added, or raise `AccessDenied`."""
        if self.specs is None:
            return inputs
        covering = [spec for spec in self.specs if spec.covers(workflow, task)]
        # A spec that leaves everything open wins over one that would pre-fill.
        for spec in sorted(covering, key=lambda spec: len(spec.fixed)):
            if spec.admits(inputs):
                return {**inputs, **spec.fixed}
        if covering:
            refused = ", ".join(name for name in inputs if not covering[0].offers(name))
            raise AccessDenied(f"{task} is granted only as `{covering[0]}`. Leave out: {refused}.")
        raise refusal(ToolSpec(workflow, task))

    def narrow(self, specs: Iterable[ToolSpec]) -> Grant:
        """Return a grant of these specs, each of which must name a task that this grant holds."""
        return Grant(tuple(self._narrow(spec) for spec in specs))

    def _narrow(self, wanted: ToolSpec) -> ToolSpec:
        if self.specs is None:
            return wanted
        # The widest spec that is held comes first, so that no more is taken away than must be.
        for held in sorted(self.specs, key=lambda spec: (len(spec.fixed), spec.inputs is not None)):
            asks_more = not all(map(held.offers, wanted.inputs or ())) or not held.admits(wanted.fixed)
            if held.covers(wanted.workflow, wanted.task) and not asks_more:
                inputs = held.inputs if wanted.inputs is None else wanted.inputs
                return wanted._replace(inputs=inputs, fixed={**wanted.fixed, **held.fixed})
        raise refusal(wanted)


def refusal(spec: ToolSpec) -> AccessDenied:
    return AccessDenied(
        f"`{spec}` is not among the tools granted to this caller. A server grants it when started with "
        f"--tool {shlex.quote(str(spec))} or --all; an agent needs the line `tool: {spec}`."
    )
