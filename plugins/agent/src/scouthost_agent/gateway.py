"""One tool that stands for all those that a request has no room for."""

from typing import Any

from scouthost import ParameterError
from scouthost_agent.chats.records import as_text, parse_arguments
from scouthost_agent.providers.api import ToolCall

# A task's name has at most 48 characters, so no task can have this one. The APIs allow 64.
NAME = "run_one_of_the_tools_that_are_listed_in_this_description"

_PARAMETERS = {
    "type": "object",
    "properties": {
        "name": {"type": "string", "description": "The tool."},
        "arguments": {"type": "string", "description": "Its inputs, as a JSON object. Leave it out to learn them."},
    },
    "required": ["name"],
}


def within_limit(definitions: list[dict[str, Any]], most: int | None) -> list[dict[str, Any]]:
    """Return the tools' definitions. If they are too many, the gateway takes the place of the last ones."""
    if most is None or len(definitions) <= most:
        return definitions
    lines = ["Run one of the tools below. First give its name alone, to get its description and its inputs."]
    for definition in definitions[most - 1 :]:
        summary = " ".join(definition["description"].split("\n\n")[0].split())
        lines.append(f"- {definition['name']}: {summary}")
    return [*definitions[: most - 1], {"name": NAME, "description": "\n".join(lines), "parameters": _PARAMETERS}]


def unwrapped(call: ToolCall) -> ToolCall:
    """Return the call that a call of the gateway stands for. Any other call, or a question about a tool, stays."""
    if call.name != NAME:
        return call
    try:
        given = parse_arguments(call.arguments)
    except ParameterError:
        return call
    if given.get("arguments") in (None, ""):
        return call
    return ToolCall(call.id, as_text(given.get("name", "")), as_text(given["arguments"]))


def asked_about(call: ToolCall) -> str:
    """Return the name of the tool that a call of the gateway asks about."""
    return as_text(parse_arguments(call.arguments).get("name", ""))
