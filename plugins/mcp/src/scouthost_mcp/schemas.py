"""A tool as MCP describes it."""

import json

from mcp import types

from scouthost import Tool
from scouthost_mcp.text import sendable

_RETURN_PATH = {"type": "boolean", "description": "Return the path of the result file, not the result."}


def describe(tool: Tool) -> types.Tool:
    schema = tool.schema()
    schema["properties"]["return_path"] = _RETURN_PATH
    return types.Tool(
        name=tool.name,
        description=sendable(tool.task.description or f"The task {tool.task}."),
        input_schema=json.loads(sendable(json.dumps(schema, ensure_ascii=False))),
        annotations=types.ToolAnnotations(read_only_hint=tool.task.read_only),
    )
