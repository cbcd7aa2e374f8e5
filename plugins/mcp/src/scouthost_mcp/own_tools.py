"""The server's own tools, which are not tasks: they find and call unlisted tools, and follow long calls."""

from collections.abc import Container, Mapping
from typing import Any, NamedTuple

from scouthost import ParameterError, suggest
from scouthost_mcp.hints import READS_ONLY, Hints

_PREFIX = "scouthost_"
_JOB = {"job": {"type": "string"}}


class OwnTool(NamedTuple):
    """A tool of the server. Its first input is required, and is text."""

    usual_name: str
    description: str
    inputs: Mapping[str, Mapping[str, Any]]
    hints: Hints

    def name_beside(self, tasks: Container[str]) -> str:
        """Return this tool's name, which gives way to a task's."""
        name = self.usual_name
        while name in tasks:
            name = _PREFIX + name
        return name

    def may_be_called(self, name: str) -> bool:
        """Return whether it could have this name, which takes no loading of the project to tell."""
        return name.replace(_PREFIX, "") == self.usual_name

    def schema(self) -> dict[str, Any]:
        required = list(self.inputs)[:1]
        return {"type": "object", "properties": dict(self.inputs), "required": required, "additionalProperties": False}

    def first_input(self, arguments: Mapping[str, Any]) -> str:
        """Check the names of a call's inputs, and return the value of the required one."""
        for name in arguments:
            if name not in self.inputs:
                raise ParameterError(f"{self.usual_name} has no input {name[:200]}. {suggest(name, self.inputs)}")
        first = next(iter(self.inputs))
        if not isinstance(value := arguments.get(first), str):
            raise ParameterError(f"{self.usual_name} needs the input {first}, as text.")
        return value.strip()


FIND = OwnTool(
    "find_tools",
    "Search all tools, listed or not, such as those for tables and documents. Gives the best matches' schemas.",
    {"query": {"type": "string", "description": "What you want to do, or a name; empty for all names."}},
    READS_ONLY,
)
CALL = OwnTool(
    "call_tool",
    "Call any tool that you found, listed or not.",
    {"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": True}},
    Hints(read_only=False, destructive=True, idempotent=False, open_world=True),
)
WAIT = OwnTool("job_wait", "Wait for a job that is still running, and give its result.", _JOB, READS_ONLY)
CANCEL = OwnTool(
    "job_cancel",
    "Stop a call that is still running.",
    _JOB,
    Hints(read_only=False, destructive=True, idempotent=True, open_world=False),
)
