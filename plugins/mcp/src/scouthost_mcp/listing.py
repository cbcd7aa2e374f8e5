"""The list of tools that a client is shown: all of them, or a lean choice."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from scouthost import Host, Tool, name_some
from scouthost_mcp.hints import Hints, hints_of
from scouthost_mcp.instructions import Instructions
from scouthost_mcp.own_tools import CALL, CANCEL, FIND, WAIT, OwnTool
from scouthost_mcp.replies import OUTPUT_SCHEMA
from scouthost_mcp.selection import Selection
from scouthost_mcp.text import sendable

_MOST_LEAN_TOOLS = 25
_MOST_LEAN_CHARACTERS = 15_800  # which leaves 200 of 16,000 for the message around the list
# What everyday work needs, the most needed first. The project's tasks take what room is left.
_EVERYDAY = (
    *("read", "search", "list_directory", "write", "precise_edit", "patch", "bash", "undo_change", "list_changes"),
    *("cortex_write", "cortex_search", "cortex_read", "status", "refresh", "python_repl", "sql_query", "move"),
    *("bash_status", "bash_stop", "delete", "python", "job_prov"),
)
_RETURN_PATH = {"type": "boolean"}  # the instructions explain it once, for all tools


class Entry(NamedTuple):
    """A tool's description, as data."""

    name: str
    description: str
    schema: dict[str, Any]
    hints: Hints

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "inputSchema": self.schema,
            "annotations": self.hints.as_annotations(),
        }


class Listing:
    """Describes the tools of one server.

    Attributes:
        own_tools: Those that the server adds to the tasks.
        instructions: What a model is told about them all.
    """

    def __init__(self, host: Host, selection: Selection, *, is_lean: bool, calls_go_on: bool) -> None:
        self.own_tools = [*([FIND, CALL] if is_lean else []), *([WAIT, CANCEL] if calls_go_on else [])]
        self.instructions = Instructions(host, selection.fixed, is_lean=is_lean)
        self._host = host
        self._is_lean = is_lean
        self._fixed = {tool.task: self._describe(tool) for tool in selection.fixed.values()}

    def entry(self, tool: Tool) -> Entry:
        return self._fixed.get(tool.task) or self._describe(tool)

    def listed(self, tools: Mapping[str, Tool]) -> list[dict[str, Any]]:
        """Return the answer to `tools/list`, given the tasks that are served now."""
        own = [self._own_entry(tool, tools) for tool in self.own_tools]
        if self._is_lean:
            return [entry.as_json() for entry in self._lean(tools, own)]
        # Without find_tools to tell them, the habits that the instructions had no room for go with their first tool.
        entries, told = [], set()
        for tool in tools.values():
            entry = self.entry(tool)
            if (habits := self.instructions.untold_habits(tool)) and habits not in told:
                told.add(habits)
                entry = entry._replace(description=f"{entry.description}\n\n{habits}")
            entries.append(entry)
        return [entry.as_json() | {"outputSchema": OUTPUT_SCHEMA} for entry in (*entries, *own)]

    def _lean(self, tools: Mapping[str, Tool], own: list[Entry]) -> list[Entry]:
        if _is_lean(everything := [*map(self.entry, tools.values()), *own]):
            return everything
        everyday = [tools[name] for name in _EVERYDAY if name in tools]
        projects = [tool for tool in tools.values() if tool.task.plugin is None and tool.name not in _EVERYDAY]
        chosen: list[Entry] = []
        for entry in map(self.entry, (*everyday, *projects)):
            if _is_lean([*chosen, entry, *own]):
                chosen.append(entry)
        return [*chosen, *own]

    def _own_entry(self, own: OwnTool, tools: Mapping[str, Tool]) -> Entry:
        entry = Entry(own.name_beside(tools), own.description, own.schema(), own.hints)
        if own is CALL:
            return entry._replace(hints=Hints.worst_of(hints_of(self._host, tool.task) for tool in tools.values()))
        if own is FIND and (projects := [name for name, tool in tools.items() if tool.task.plugin is None]):
            return entry._replace(description=f"{own.description} The project has {name_some(projects, 12)}.")
        return entry

    def _describe(self, tool: Tool) -> Entry:
        schema = tool.schema()
        for about in schema["properties"].values():
            if about.get("default") in (False, 0, "", [], {}):  # a model takes these for granted
                del about["default"]
        schema["properties"]["return_path"] = _RETURN_PATH
        return Entry(
            tool.name,
            sendable(tool.task.description or f"The task {tool.task}."),
            json.loads(sendable(json.dumps(schema, ensure_ascii=False))),
            hints_of(self._host, tool.task),
        )


def _is_lean(entries: list[Entry]) -> bool:
    if len(entries) > _MOST_LEAN_TOOLS:
        return False
    return len(json.dumps([entry.as_json() for entry in entries])) <= _MOST_LEAN_CHARACTERS
